/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The channel between the two ends: one JSON object a line, each with a "type".
 * Whatever goes wrong on it ends the process with a message, within seconds.
 */
#ifndef CONTROL_H
#define CONTROL_H

#include <jansson.h>
#include <netinet/in.h>

#include "util.h"

#define PROTOCOL_VERSION 2

struct control {
	int fd;
	const char *peer;	/* "server" or "client" */
	char *input;
	size_t used;
	json_t *next;		/* read, and not yet taken */
	int heard_at;		/* in ticks */
	bool failed;		/* the peer has gone, or has sent its own error */
};

void control_init(struct control *control, int fd, const char *peer);
/* IPv4 as v4-mapped; unspecified for NULL and for other families. */
struct in6_addr ip_of(const struct sockaddr *name);
/* Of this end; unspecified if both ends are on one machine. */
struct in6_addr control_address(const struct control *control);

/* Consumes @body, which may be NULL. */
void control_send(struct control *control, const char *type, json_t *body);
/* Tells the peer why we are ending, if it can still be told. */
void control_send_error(struct control *control, int status, const char *message);
/* Whether a message has come. Never waits. */
bool control_ready(struct control *control);
/* The next message, which must be of @type unless that is NULL. */
json_t *control_receive(struct control *control, const char *type);

/* A member of a peer's message. */
__u64 message_number(const json_t *message, const char *key, __u64 min, __u64 max);
/* Sixteen bytes, written as an IPv6 address. */
json_t *json_address(const void *address);
void message_address(const json_t *message, const char *key, void *address);
__noreturn void bad_message(const char *what);

#endif

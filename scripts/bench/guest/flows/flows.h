/* SPDX-License-Identifier: GPL-2.0 */
/* A flow is a QP or a TCP connection that is kept busy, with both ends in this process. */
#ifndef FLOWS_H
#define FLOWS_H

#include "check.h"

/* Progress is counted in pieces of this size, which is also the QPs' path MTU. */
#define PACKET		KIB
#define MAX_DEPTH	16
#define MAX_FLOWS	4096	/* of each kind */

enum { CLIENT, SERVER, ENDS };

struct place {
	const char *device;	/* the RDMA device */
	const char *netdev;
	const char *address;
	const char *netns;	/* a file */
};

struct settings {
	struct place places[ENDS];
	unsigned int size;	/* of a message */
	unsigned int depth;	/* messages that a flow has outstanding */
	bool read;
};

struct flow {
	/* The bytes that have arrived. */
	__u64 (*progress)(struct flow *flow);
	__u64 messages;		/* complete ones */
	double last;		/* when the latest was complete */
	double longest_wait;
	bool dead;
};

/* What epoll's events point to. */
struct handler {
	void (*ready)(struct handler *handler);
};

extern struct settings settings;
/* Read once for each turn of the loop, as it may be a dear system call. */
extern double now;

void watch(int fd, __u32 events, struct handler *handler);
void flow_completed(struct flow *flow);

/* Both fill @flows. Nothing is sent before the loop's first turn. */
void qps_connect(struct flow **flows, unsigned int count);
void tcp_connect(struct flow **flows, unsigned int count);
/* Posts a few messages, and tells whether there is room for more. */
bool qps_post(void);
/* Checks every word that the QPs have delivered last. */
void qps_check(void);

#endif

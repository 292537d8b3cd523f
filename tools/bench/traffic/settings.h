/* SPDX-License-Identifier: GPL-2.0 */
/* What is measured. Both ends run on the same settings. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <jansson.h>

#include "util.h"

#define MAX_QPS		16384
#define MAX_BYTES	(1U << 31)
#define MAX_ITERATIONS	1000000000U
#define MAX_SECONDS	86400
#define ATOMIC_BYTES	8

enum verb { VERB_SEND, VERB_WRITE, VERB_READ, VERB_ATOMIC };
enum connection { CONNECTION_RC, CONNECTION_UC, CONNECTION_UD };

/* A zero that is out of a setting's range leaves the choice to us. */
struct settings {
	__u32 verb;
	__u32 latency;
	__u32 all_sizes;
	__u32 size;
	__u32 iterations;	/* of one run, for each QP */
	__u32 duration;		/* seconds */
	__u32 mtu;
	__u32 qps;
	__u32 tx_depth;
	__u32 rx_depth;
	__u32 connection;
	__u32 bidirectional;
	__u32 inline_size;
	__u32 post_list;
	__u32 cq_mod;
	__u32 rdma_cm;
	__u32 events;
	__u32 outstanding;	/* READs and atomics */
	__u32 verify;
	__u32 one_thread;

	__u32 given;		/* a bit for each that the user has set */
};

extern const struct settings default_settings;
extern const char *const verb_names[];
extern const char *const connection_names[];

/* @key is the field's name. NULL @text sets a switch. Dies on a bad value. */
void settings_set(struct settings *settings, const char *key, const char *text);
bool settings_given(const struct settings *settings, const char *key);
/* Dies unless they make sense together. */
void settings_check(const struct settings *settings);

json_t *settings_to_json(const struct settings *settings);
/* Takes a client's settings; dies if they are bad, or contradict those given here. */
void settings_adopt(struct settings *own, const json_t *theirs);

__u32 settings_first_size(const struct settings *settings);
/* Needs the MTU to be settled. */
__u32 settings_last_size(const struct settings *settings);

static inline bool verb_fetches(const struct settings *settings)
{
	return settings->verb == VERB_READ || settings->verb == VERB_ATOMIC;
}

/* Whether the server answers each message with one of its own. */
static inline bool is_ping_pong(const struct settings *settings)
{
	return settings->latency && !verb_fetches(settings);
}

#endif

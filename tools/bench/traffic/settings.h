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
/* Between two messages. An end that hears nothing for twice as long gives up. */
#define MAX_PAUSE_SECONDS	5
#define SETTING_TEXT	512

enum verb { VERB_SEND, VERB_WRITE, VERB_READ, VERB_ATOMIC };
enum connection { CONNECTION_RC, CONNECTION_UC, CONNECTION_UD };
enum atomic_type { FETCH_AND_ADD, CMP_AND_SWAP };
enum rate_units { RATE_GBITS, RATE_MIB, RATE_MESSAGES };

/* What an end takes from its own command line, and never from its peer. */
struct local_settings {
	const char *mmap_path;
	__u64 mmap_offset;
	bool both_ends;		/* are ours, so they share that file */
	const __u8 *payload;
	size_t payload_bytes;
};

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

	__u32 immediate;	/* of a WRITE */
	__u32 atomic_type;
	__u32 srq;
	__u32 recv_post_list;
	__u32 multicast;
	char mgid[SETTING_TEXT];	/* as an IPv6 address */
	__u32 reversed;
	__u32 comp_vector;

	__u32 odp;
	__u32 hugepages;
	__u32 mr_per_qp;
	__u32 mmap;
	__u32 payload;

	__u32 qp_timeout;
	__u32 retry_count;
	__u32 sl;
	__u32 traffic_class;
	char flow_label[SETTING_TEXT];	/* numbers, with commas between them */
	__u32 hop_limit;
	__u32 pkey_index;

	char rate_limit[SETTING_TEXT];	/* a real number */
	__u32 rate_units;
	__u32 burst_size;
	__u32 latency_gap;	/* microseconds */
	__u32 margin;		/* seconds, besides the duration */

	__u64 given;		/* a bit for each that the user has set */
	struct local_settings local;
};

extern const struct settings default_settings;
extern const char *const verb_names[];
extern const char *const connection_names[];
extern const char *const atomic_names[];

/* @key is the field's name. NULL @text sets a switch. Dies on a bad value. */
void settings_set(struct settings *settings, const char *key, const char *text);
bool settings_given(const struct settings *settings, const char *key);
/* Whether it is given here, or has come from the client with another value than its default. */
bool settings_asked(const struct settings *settings, const char *key);
/* rules.c. Dies unless they make sense together. */
void settings_check(const struct settings *settings);

/* From @immediate on, those that have their default are left out. */
json_t *settings_to_json(const struct settings *settings);
/* Those that differ from their default and have no line in the heading: "srq=1, sl=3", or "none". */
const char *settings_others(const struct settings *settings);
/* Takes a client's settings; dies if they are bad, or contradict those given here. */
void settings_adopt(struct settings *own, const json_t *theirs);

__u32 settings_first_size(const struct settings *settings);
/* Needs the MTU to be settled. */
__u32 settings_last_size(const struct settings *settings);
/* What the rate limit allows for each message of @bytes, in nanoseconds; 0 without one. */
double settings_message_ns(const struct settings *settings, __u32 bytes);
/* Of QP number @qp. Returns how many labels there are, which may be none. */
__u32 settings_flow_label(const struct settings *settings, __u32 qp, __u32 *label);

static inline __u32 burst_size(const struct settings *settings)
{
	return settings->burst_size ?: settings->post_list;
}

static inline bool uses_receives(const struct settings *settings)
{
	return settings->verb == VERB_SEND || settings->immediate;
}

static inline bool verb_fetches(const struct settings *settings)
{
	return settings->verb == VERB_READ || settings->verb == VERB_ATOMIC;
}

/* Whether the server answers each message with one of its own. */
static inline bool is_ping_pong(const struct settings *settings)
{
	return settings->latency && !verb_fetches(settings);
}

static inline bool both_send(const struct settings *settings)
{
	return settings->bidirectional || is_ping_pong(settings);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traffic runs in rounds. From the seed, each side works out both its own
 * requests and its peer's, so it knows what every byte must become.
 */
#ifndef PEER_H
#define PEER_H

#include "lib/wr.h"

#define ROUND_OPS	32	/* at most, for one QP and direction */
#define ROUND_RECVS	12	/* of which this many use a receive */
#define MAX_LEN		(256 * KIB)

/* The client's choices, which the server adopts. */
struct settings {
	__u32 seed;
	__u32 seconds;
	__u32 qps;
	__u32 ops;		/* a bit for each ibv_wr_opcode */
	__u32 type;		/* ibv_qp_type */
	__u32 mtu;
	__u32 lossy;
	__u32 traffic_class;
	__u32 flow_label;
	__u32 timeout;
	__u32 server_ops;	/* those of @ops that the server requests too */
	__u32 no_empty_reads;
};

struct totals {
	__u64 ops[IBV_WR_ATOMIC_WRITE + 1];
	__u64 bytes;
	__u64 lost;
};

extern struct settings settings;
extern struct totals totals;

/* The TCP control connection. Without @host, waits for a client. */
void control_open(const char *host, const char *port);
/* Sends @count words, and replaces them with the peer's. */
void control_swap(__u32 *words, size_t count);
void control_barrier(void);

struct flow;

/* One connected QP. Both sides make the calls that take it in the same order. */
struct flow *flow_new(struct dev *dev, unsigned int index, bool client);
void flow_prepare(struct flow *flow, __u64 round);
/* Posts the next request, if there is one. */
bool flow_post(struct flow *flow);
/* Checks new completions, and returns whether there were any. */
bool flow_poll(struct flow *flow);
bool flow_sent_all(const struct flow *flow);
bool flow_received_all(const struct flow *flow);
void flow_verify(struct flow *flow);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A deterministic network simulator around the driver's transport. */
#ifndef SIM_H
#define SIM_H

#include <stdio.h>
#include "network.h"

#define US	NSEC_PER_USEC
#define MS	NSEC_PER_MSEC
#define MILLION	1000000

/* The same both ways. Chances are in a million, for each packet. */
struct path {
	u64 delay;		/* one way */
	u64 longer;		/* the delay from this time on, if that is set */
	u64 longer_from;
	u32 mbits;		/* of the bottleneck; 0: there is none */
	u32 queue;		/* its depth, in bytes */
	u32 mark_above;		/* the backlog at which ECN marks; 0: never */
	bool own_queue;		/* it is the sender's, so it refuses when full */
	u64 backpressure;	/* a side waits while its packets face this long in it */
	u32 loss;
	u32 duplication;
	u32 reordering;
	u32 hurrying;		/* it skips the delay, which is how netem reorders */
	u32 refusal;
	u64 lateness;		/* the most, for a duplicate or a reordered packet */
	u64 stall;		/* nothing arrives for this long, */
	u64 stall_every;	/* this often */
	u64 down_from;		/* everything is lost between these times */
	u64 down_until;
};

/* path.c */
extern bool tracing;
void random_seed(u64 seed);
u64 random_below(u64 limit);
/* Lay @path between @hub and all other hosts. */
void path_install(const struct path *path, const struct host *hub);
/* Send @size bytes that are no RoCE packet. *@answered_at is set even if they are lost. */
bool path_round_trip(u32 size, bool to_hub, u64 *answered_at);
/* One that @dies goes down for good. */
struct path random_path(bool dies);

#define PICK(...) ({							\
	const u64 choices_[] = { __VA_ARGS__ };				\
	choices_[random_below(ARRAY_SIZE(choices_))];			\
})

/* tcp.c: the flow lasts until the world is reset. */
void tcp_start(bool to_hub);
u64 tcp_bytes(void);

/* peers.c */
enum peer_kind { PEER_OURS, PEER_GOES_BACK, PEER_STRICT };

void qp_allow_rd_atomics(struct qp *qp, u32 rd_atomics);
/* Before @qp's first packet. It affects all QPs of its host. */
void qp_only_goes_back(struct qp *qp);
/* Likewise. It also aborts if it is sent what the specification lets it refuse. */
void qp_is_strict(struct qp *qp);
/* Two connected QPs, with random attributes; @kinds has an enum peer_kind for each. */
void connect_random(struct qp **qps, struct host **hosts, const u32 *kinds);
/* Choose how two hosts number their packets, and the tunables. */
void random_hosts(struct host **hosts);
/* Page out nothing, all of @region, or a page or two that are slow to come back. */
void random_paging(struct region *region);
void sim_reset(void);
struct rxe_send_wqe *post_request(struct qp *qp, u32 opcode, struct rxe_sge local,
				  struct rxe_sge remote);

/* model.c and order.c: these abort if the transport departs from their models. */
#define TIME_LIMIT	(600 * NSEC_PER_SEC)
void check_seed(u64 seed);
void check_order(u64 seed);

/* scenarios.c: returns false if no scenario's name starts with @prefix. */
bool run_scenarios(const char *prefix, u64 seed);

#endif

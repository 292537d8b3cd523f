/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end's share of a leg: a stretch of traffic that starts and ends with both
 * ends idle. A run is one leg, or with --verify as many as its slots need.
 */
#ifndef FLOW_H
#define FLOW_H

#include "endpoint.h"

/* Latency keeps every sample, so this bounds a leg. */
#define MAX_ROUND_TRIPS	(1U << 22)

struct leg {
	__u32 bytes;
	__u64 count;		/* messages on each QP, at most */
	__u64 limit_ns;		/* then no more are started; 0: no limit */
	__u64 first;		/* the number of the first message, for --verify */
};

struct queue {
	__u64 goal;
	__u64 posted;
	__u64 completed;
	__u64 received;		/* counted only by --verify */
	__u32 unsignaled;
	__u32 lkey;
	__u32 rkey;
	__u32 remote_qpn;	/* for UD */
	struct ibv_ah *ah;
};

struct flow {
	struct endpoint *end;
	struct leg leg;
	struct queue *queues;
	__u32 cq_mod;
	struct ibv_send_wr *wrs;
	struct ibv_sge *sges;

	/* Of all QPs together. */
	__u64 goal;
	__u64 completed;
	__u64 received;

	bool may_post;		/* a queue has gained room */
	bool armed;
	__u64 start_ns;
	__u64 ping_ns;		/* when the message in flight was posted; 0: none is */
	__u8 mark;		/* the last byte of the next WRITE of a ping-pong */
	__u8 awaited;		/* the same of the next to arrive */
	float *round_trips;	/* of the leg, in nanoseconds */
	__u64 answered;

	/* For --rate_limit and --latency_gap. */
	double message_ns;	/* 0: no limit */
	__u64 due_ns;		/* nothing is posted before; 0: no wait */
	__u64 released;		/* messages in the bursts so far */
	__u64 credit;		/* those of them that are not posted yet */
	__u32 next_qp;
};

void flow_init(struct flow *flow, struct endpoint *end);
void flow_destroy(struct flow *flow);
/* The most messages that a leg of @bytes may have on each QP. */
__u64 flow_longest_leg(const struct endpoint *end, __u32 bytes);
/* How many requests of @bytes share a completion. */
__u32 flow_cq_mod(const struct settings *settings, __u32 bytes);
/* Both ends prepare before either starts. */
void flow_prepare(struct flow *flow, const struct leg *leg);
void flow_start(struct flow *flow);
/* Does what can be done without waiting. Returns false if that was nothing. */
bool flow_step(struct flow *flow);
/* With -e, sleeps until there may be more to do. Returns true if @other_fd has input. */
bool flow_idle(struct flow *flow, int other_fd);
/* Whether all its own requests are complete, and its pings answered. */
bool flow_done(const struct flow *flow);
/* Whether the peer's messages need it to step. */
bool flow_listens(const struct flow *flow);

/* verify.c. Each dies, naming the first wrong byte. */
void verify_prepare(const struct flow *flow);
void verify_receive(const struct flow *flow, __u32 queue, __u32 slot, const struct ibv_wc *wc);
/* When both ends are done, and each QP has carried the leg's whole count. */
void verify_finish(const struct flow *flow);
/* The last byte that message @index has until it lands. */
__u8 verify_last_byte(const struct flow *flow, __u64 index);

/* Of message @index, in either area. */
static inline size_t slot_offset(const struct flow *flow, __u32 qp, __u64 index)
{
	size_t base = qp * flow->end->span;

	return flow->end->settings->verify ? base + index * slot_stride(flow->leg.bytes) : base;
}

#endif

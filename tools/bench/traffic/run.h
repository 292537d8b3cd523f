/* SPDX-License-Identifier: GPL-2.0 */
/* One run: of RDMA, or of a baseline. */
#ifndef RUN_H
#define RUN_H

#include "host/meter.h"

struct latencies {
	float *usec;
	size_t count;
};

struct run {
	/* What to do. It ends at whichever bound comes first. */
	__u32 bytes;
	__u64 count;			/* messages on each QP */
	__u64 limit_ns;			/* 0: none */
	struct latencies *latencies;	/* added to, unless NULL */

	/* What happened; zero at the start. */
	__u64 messages;			/* delivered, on all QPs and both ways */
	__u64 echoes;			/* of a ping-pong, which cost as much */
	__u64 lost;
	__u64 ns;
	__u64 own_messages;		/* those of @messages that the client sent */
	__u64 own_ns;			/* how long each end was sending */
	__u64 peer_ns;
	struct cost cost;
	double peer_cpu_ns;
};

/* Returns where @count more go, or NULL if none are wanted. */
static inline float *more_latencies(struct run *run, size_t count)
{
	struct latencies *all = run->latencies;

	if (!all)
		return NULL;
	all->count += count;
	all->usec = xrealloc(all->usec, all->count, sizeof(*all->usec));
	return all->usec + all->count - count;
}

#endif

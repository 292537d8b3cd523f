/* SPDX-License-Identifier: GPL-2.0 */
/* How long the round trip to a peer takes, and how much of that is spent in a queue. */
#ifndef RXE_RTT_H
#define RXE_RTT_H

#include "base.h"

/* A part of a whole is counted in this many steps. */
#define RXE_WHOLE_PART		1024

/**
 * struct rxe_queueing - the parts of a round trip that exceed the shortest one
 * @excess: all that noise does not explain
 * @certain: the same, or 0 if the hosts' own work on a burst could explain it
 */
struct rxe_queueing {
	u16 excess;
	u16 certain;
};

/**
 * struct rxe_rtt - the estimate of a round trip, in nanoseconds
 * @smooth: the smoothed round trip, or 0 until one is measured
 * @spread: its mean deviation
 * @latest: the last sample
 * @recent: the shorter of the last two samples
 * @min: the round trip with no queue, or 0 until one is measured
 * @min_at: when a sample last agreed with @min
 * @queueing: what @recent shows
 *
 * No single sample decides anything: a host that pauses makes one too long, and an ACK that
 * jumps a queue makes one too short.
 */
struct rxe_rtt {
	u64 smooth;
	u64 spread;
	u64 latest;
	u64 recent;
	u64 min;
	u64 min_at;
	struct rxe_queueing queueing;
};

bool rxe_rtt_is_long(const struct rxe_rtt *rtt);
void rxe_rtt_sample(struct rxe_rtt *rtt, u64 sample, u32 flight, bool reorders, u64 now);
void rxe_rtt_guess(struct rxe_rtt *rtt, u64 sample);
void rxe_rtt_rebase(struct rxe_rtt *rtt, u64 min, u64 now);

#endif

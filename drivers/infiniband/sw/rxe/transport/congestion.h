/* SPDX-License-Identifier: GPL-2.0 */
/* How many packets a requester may have in flight, and how long they take. */
#ifndef RXE_CONGESTION_H
#define RXE_CONGESTION_H

#include "psn.h"

#define RXE_MAX_WINDOW		32768

/**
 * struct rxe_congestion - the congestion window and the round-trip estimate of a requester
 * @window: the packets that may be in flight
 * @threshold: below this, the window doubles each round trip
 * @credit: the packets acknowledged towards the window's next step
 * @calm_rounds: the round trips since the last cut
 * @limited: the window held the requester back, and not a lack of work
 * @cutting: the last cut answers all signs of congestion up to @cut_until
 * @cut_until: the first PSN that was new at that cut
 * @timed_psn: the one packet that is being timed
 * @timed_at: when that packet left, or 0 if none is being timed
 * @rtt: the smoothed round trip in nanoseconds, or 0 until one is measured
 * @rtt_spread: its mean deviation
 * @min_rtt: the shortest sample
 * @late: the last sample came too close to the ACK timeout
 * @unsampled_probes: the tail probes since the last sample
 */
struct rxe_congestion {
	u32 window;
	u32 threshold;
	u32 credit;
	u32 calm_rounds;
	bool limited;
	bool cutting;
	rxe_psn_t cut_until;

	rxe_psn_t timed_psn;
	u64 timed_at;
	u64 rtt;
	u64 rtt_spread;
	u64 min_rtt;
	bool late;
	u8 unsampled_probes;
};

void rxe_congestion_init(struct rxe_congestion *cc);
bool rxe_congestion_acked(struct rxe_congestion *cc, rxe_psn_t oldest, u32 packets, u64 now,
			  u64 max_rtt);
bool rxe_congestion_cut(struct rxe_congestion *cc, rxe_psn_t high);
void rxe_congestion_timeout(struct rxe_congestion *cc, rxe_psn_t high);
u64 rxe_congestion_probe_delay(const struct rxe_congestion *cc);

static inline void rxe_congestion_time(struct rxe_congestion *cc, rxe_psn_t psn, u64 now)
{
	if (!cc->timed_at) {
		cc->timed_psn = psn;
		cc->timed_at = now;
	}
}

/* An ACK that may answer a resent packet is no sample of the round trip (Karn's rule). */
static inline void rxe_congestion_resent(struct rxe_congestion *cc)
{
	cc->timed_at = 0;
}

#endif

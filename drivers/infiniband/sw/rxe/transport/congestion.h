/* SPDX-License-Identifier: GPL-2.0 */
/* How many packets a requester may have in flight, and how long they take. */
#ifndef RXE_CONGESTION_H
#define RXE_CONGESTION_H

#include "psn.h"

#define RXE_MAX_WINDOW		32768

struct rxe_congestion {
	u32 window;		/* packets */
	u32 threshold;		/* below it, the window doubles each round trip */
	u32 credit;		/* packets acknowledged towards the next step */
	u32 calm_rounds;	/* since the last cut */
	bool limited;		/* the window, not the consumer, held us back */
	bool cutting;		/* one cut answers all signals up to cut_until */
	rxe_psn_t cut_until;

	rxe_psn_t timed_psn;	/* one packet at a time is timed */
	u64 timed_at;		/* when it left; 0: none is */
	u64 rtt;		/* smoothed, in ns; 0: not measured yet */
	u64 rtt_spread;
	u64 min_rtt;
	bool late;		/* the last sample was past all patience */
	u8 doubts;		/* tail probes since the last sample */
};

void rxe_congestion_init(struct rxe_congestion *cc);
bool rxe_congestion_acked(struct rxe_congestion *cc, rxe_psn_t oldest,
			  u32 packets, u64 now, u64 patience);
bool rxe_congestion_cut(struct rxe_congestion *cc, rxe_psn_t high);
void rxe_congestion_timeout(struct rxe_congestion *cc, rxe_psn_t high);
u64 rxe_congestion_probe_delay(const struct rxe_congestion *cc);

static inline void rxe_congestion_time(struct rxe_congestion *cc, rxe_psn_t psn,
				       u64 now)
{
	if (!cc->timed_at) {
		cc->timed_psn = psn;
		cc->timed_at = now;
	}
}

/* Karn's rule: an ACK that may answer a resent packet times nothing. */
static inline void rxe_congestion_resent(struct rxe_congestion *cc)
{
	cc->timed_at = 0;
}

#endif

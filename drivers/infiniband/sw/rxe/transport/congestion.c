// SPDX-License-Identifier: GPL-2.0
#include "congestion.h"

#define INITIAL_WINDOW		16
#define MIN_WINDOW		2
#define LARGE_WINDOW		512
#define QUEUE_NOISE		NSEC_PER_MSEC
/* Each this many calm round trips, the window grows a packet faster. */
#define ROUNDS_PER_GEAR		8
#define FIRST_PROBE_DELAY	(10 * NSEC_PER_MSEC)
#define PROBE_SLACK		(100 * NSEC_PER_USEC)

void rxe_congestion_init(struct rxe_congestion *cc)
{
	*cc = (struct rxe_congestion){
		.window = INITIAL_WINDOW,
		.threshold = RXE_MAX_WINDOW,
	};
}

/* The estimator of RFC 6298. */
static void add_sample(struct rxe_congestion *cc, u64 sample)
{
	u64 error = sample > cc->rtt ? sample - cc->rtt : cc->rtt - sample;

	if (!cc->rtt) {
		cc->rtt = sample;
		cc->rtt_spread = sample / 2;
		cc->min_rtt = sample;
		return;
	}
	cc->rtt_spread = (3 * cc->rtt_spread + error) / 4;
	cc->rtt = (7 * cc->rtt + sample) / 8;
	cc->min_rtt = min(cc->min_rtt, sample);
}

/* A longer round trip than this has waited in a queue. */
static u64 queued(const struct rxe_congestion *cc)
{
	return cc->min_rtt + cc->min_rtt / 4;
}

static void grow(struct rxe_congestion *cc, u32 packets)
{
	if (cc->window < cc->threshold) {
		cc->window = min(cc->window + packets, cc->threshold);
		return;
	}
	cc->credit += packets;
	if (cc->credit < cc->window)
		return;
	cc->credit = min(cc->credit - cc->window, cc->window);
	cc->window += 1 + cc->calm_rounds++ / ROUNDS_PER_GEAR;
	cc->window = min_t(u32, cc->window, RXE_MAX_WINDOW);
	cc->calm_rounds = min(cc->calm_rounds, cc->window);
}

/*
 * @packets more are acknowledged, and @oldest is the first that is not.
 * Returns true if a queue has stretched the round trip past @patience: a deep
 * one drops nothing until long after the ACK timeout has killed the QP. One
 * late sample is no sign of that: a host that paused explains it as well.
 */
bool rxe_congestion_acked(struct rxe_congestion *cc, rxe_psn_t oldest,
			  u32 packets, u64 now, u64 patience)
{
	if (cc->cutting && !psn_before(oldest, cc->cut_until))
		cc->cutting = false;

	if (cc->timed_at && psn_before(cc->timed_psn, oldest)) {
		u64 sample = max_t(u64, now - cc->timed_at, 1);
		bool was_late = cc->late;

		cc->timed_at = 0;
		add_sample(cc, sample);
		cc->doubts = 0;
		/* Doubling on would overrun a long path's queue by thousands. */
		if (cc->window >= LARGE_WINDOW && sample > queued(cc) + QUEUE_NOISE)
			cc->threshold = min(cc->threshold, cc->window);
		/* Small windows put up with more, which evens out the shares. */
		cc->late = patience &&
			   sample > max(patience, queued(cc)) + div_u64(2 * patience, cc->window);
		if (cc->late && was_late)
			return true;
	}

	if (cc->limited && (!cc->cutting || cc->window < cc->threshold))
		grow(cc, packets);
	return false;
}

/* Answer a sign of congestion. Returns false if it has been answered. */
bool rxe_congestion_cut(struct rxe_congestion *cc, rxe_psn_t high)
{
	if (cc->cutting)
		return false;
	cc->window = max_t(u32, cc->window * 7 / 10, MIN_WINDOW);
	cc->threshold = cc->window;
	cc->credit = 0;
	cc->calm_rounds = 0;
	cc->cutting = true;
	cc->cut_until = high;
	return true;
}

void rxe_congestion_timeout(struct rxe_congestion *cc, rxe_psn_t high)
{
	rxe_congestion_cut(cc, high);
	cc->window = 1;
}

/* The silence after which a packet or its ACK is more likely lost than late. */
u64 rxe_congestion_probe_delay(const struct rxe_congestion *cc)
{
	if (!cc->rtt)
		return FIRST_PROBE_DELAY;
	return cc->rtt + max(4 * cc->rtt_spread, cc->rtt) + PROBE_SLACK;
}

// SPDX-License-Identifier: GPL-2.0
/* The congestion window of an RC requester on the wire, and its estimate of the round trip. */
#include "timers.h"

#define INITIAL_WINDOW		16
#define MIN_WINDOW		2
#define LARGE_WINDOW		512
/* After each this many round trips without a cut, the window grows a packet faster. */
#define ROUNDS_PER_STEP		8

/**
 * rxe_congestion_init() - start with a small window and no estimate
 * @cc: the state
 */
void rxe_congestion_init(struct rxe_congestion *cc)
{
	*cc = (struct rxe_congestion){ .window = INITIAL_WINDOW, .threshold = RXE_MAX_WINDOW };
}

/* This is the estimator of RFC 6298. */
static void rxe_congestion_sample(struct rxe_congestion *cc, u64 sample)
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

static void rxe_congestion_grow(struct rxe_congestion *cc, u32 packets)
{
	if (cc->window < cc->threshold) {
		cc->window = min(cc->window + packets, cc->threshold);
		return;
	}
	cc->credit += packets;
	if (cc->credit < cc->window)
		return;
	cc->credit = min(cc->credit - cc->window, cc->window);
	cc->window += 1 + cc->calm_rounds++ / ROUNDS_PER_STEP;
	cc->window = min_t(u32, cc->window, RXE_MAX_WINDOW);
	cc->calm_rounds = min(cc->calm_rounds, cc->window);
}

/**
 * rxe_congestion_acked() - grow the window, and take a sample if the timed packet is acknowledged
 * @cc: the state
 * @oldest: the first PSN that is not complete
 * @packets: the packets that have just completed
 * @now: the time
 * @max_rtt: the longest round trip that is safe from the ACK timeout, or 0 if any is
 *
 * A deep queue drops nothing until long after the ACK timeout has ended the QP, so delay counts
 * as congestion. One late sample is not enough, because a host that paused explains it as well.
 *
 * Return: true if a queue has stretched the round trip past @max_rtt.
 */
bool rxe_congestion_acked(struct rxe_congestion *cc, rxe_psn_t oldest, u32 packets, u64 now,
			  u64 max_rtt)
{
	if (cc->cutting && !psn_before(oldest, cc->cut_until))
		cc->cutting = false;

	if (cc->timed_at && psn_before(cc->timed_psn, oldest)) {
		u64 queued, sample = max_t(u64, now - cc->timed_at, 1);
		bool was_late = cc->late;

		cc->timed_at = 0;
		rxe_congestion_sample(cc, sample);
		cc->unsampled_probes = 0;
		/* A longer round trip than this has waited in a queue. */
		queued = cc->min_rtt + cc->min_rtt / 4;
		/* To keep doubling would overrun a long path's queue by thousands of packets. */
		if (cc->window >= LARGE_WINDOW && sample > queued + RXE_RTT_NOISE)
			cc->threshold = min(cc->threshold, cc->window);
		/* Small windows tolerate more delay, which evens out the shares. */
		cc->late = max_rtt &&
			   sample > max(max_rtt, queued) + div_u64(2 * max_rtt, cc->window);
		if (cc->late && was_late)
			return true;
	}

	if (cc->limited && (!cc->cutting || cc->window < cc->threshold))
		rxe_congestion_grow(cc, packets);
	return false;
}

/**
 * rxe_congestion_cut() - answer a sign of congestion
 * @cc: the state
 * @high: the first PSN that was never sent
 *
 * Return: false if an earlier cut has answered it.
 */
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

/**
 * rxe_congestion_timeout() - shrink the window to one packet after an ACK timeout
 * @cc: the state
 * @high: the first PSN that was never sent
 */
void rxe_congestion_timeout(struct rxe_congestion *cc, rxe_psn_t high)
{
	rxe_congestion_cut(cc, high);
	cc->window = 1;
}

/**
 * rxe_congestion_probe_delay() - get the delay of the first tail probe
 * @cc: the state
 *
 * Return: the silence after which a packet or its ACK is more likely lost than late.
 */
u64 rxe_congestion_probe_delay(const struct rxe_congestion *cc)
{
	if (!cc->rtt)
		return RXE_FIRST_PROBE_DELAY;
	return cc->rtt + max(4 * cc->rtt_spread, cc->rtt) + RXE_PROBE_SLACK;
}

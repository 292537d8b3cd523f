// SPDX-License-Identifier: GPL-2.0
/* Estimates a round trip, and tells a queue from noise and from the hosts' own work. */
#include "timers.h"

/* The hosts work on at least the first of these many packets at once, and at most the second. */
#define MIN_HOST_PACKETS	16U
#define MAX_HOST_PACKETS	128U

static struct rxe_queueing rxe_rtt_queueing(const struct rxe_rtt *rtt, u32 flight)
{
	u64 base = rtt->min + min_t(u64, rtt->min / 16, RXE_RTT_NOISE);
	u64 burst = clamp(flight, MIN_HOST_PACKETS, MAX_HOST_PACKETS);
	struct rxe_queueing part = {};

	if (rtt->recent <= base)
		return part;
	part.excess = div64_u64((rtt->recent - base) * RXE_WHOLE_PART, rtt->recent);
	if (rtt->recent - base > burst * RXE_HOST_PACKET_TIME ||
	    flight * part.excess > MAX_HOST_PACKETS * RXE_WHOLE_PART)
		part.certain = part.excess;
	return part;
}

/**
 * rxe_rtt_is_long() - ask whether the network, and not the hosts, makes up the round trip
 * @rtt: the estimate
 *
 * Return: true if so. Only there are packets paced, and does chance seldom lose two together.
 */
bool rxe_rtt_is_long(const struct rxe_rtt *rtt)
{
	return rtt->min >= RXE_LONG_RTT || min(rtt->smooth, rtt->recent) >= RXE_LONG_QUEUE;
}

/**
 * rxe_rtt_guess() - give the timers something to go by until a round trip is measured
 * @rtt: the estimate
 * @sample: a time that may be too short
 */
void rxe_rtt_guess(struct rxe_rtt *rtt, u64 sample)
{
	rtt->smooth = sample;
	rtt->spread = sample / 2;
}

/**
 * rxe_rtt_sample() - take in one measurement, and smooth it as RFC 6298 does
 * @rtt: the estimate
 * @sample: the time that a packet took to be answered, which is not 0
 * @flight: the packets that were in flight with it
 * @reorders: the path reorders packets, so that several samples in a row may be too short
 * @now: the time
 */
void rxe_rtt_sample(struct rxe_rtt *rtt, u64 sample, u32 flight, bool reorders, u64 now)
{
	if (likely(rtt->min)) {
		u64 error = sample > rtt->smooth ? sample - rtt->smooth : rtt->smooth - sample;

		rtt->spread = (3 * rtt->spread + error) / 4;
		rtt->smooth = (7 * rtt->smooth + sample) / 8;
	} else {
		rxe_rtt_guess(rtt, sample);
		rtt->min = sample;
		rtt->latest = sample;
	}
	rtt->min = min(rtt->min, max(reorders ? rtt->smooth : rtt->latest, sample));
	rtt->recent = min(rtt->latest, sample);
	rtt->latest = sample;
	rtt->queueing = rxe_rtt_queueing(rtt, flight);
	if (!rtt->queueing.certain)
		rtt->min_at = now;
}

/**
 * rxe_rtt_rebase() - accept that the path has become longer
 * @rtt: the estimate
 * @min: its round trip now
 * @now: the time
 */
void rxe_rtt_rebase(struct rxe_rtt *rtt, u64 min, u64 now)
{
	rtt->min = min;
	rtt->min_at = now;
	rtt->smooth = max(rtt->smooth, min);
	rtt->queueing = (struct rxe_queueing){};
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The congestion window of a path. Loss decides when it is cut, as in TCP, so that the two share
 * a queue evenly. Delay decides how far: a loss with no queue in sight is put down to chance.
 */
#include "timers.h"
#include "tunables.h"

#define PACKETS(count)		((count) * RXE_PACKET_PARTS)
/* Many senders into one short queue may each have less than a packet in it. */
#define MIN_WINDOW		(RXE_PACKET_PARTS / 32)
/* Only losses in a crowded queue take the window below this. */
#define MILD_WINDOW		PACKETS(2)
/* A window under this grows by less than a packet a round trip, or a crowd would lose too many. */
#define SMALL_WINDOW		12U
/* To keep doubling from here would overrun a long path's queue by thousands of packets. */
#define LARGE_WINDOW		PACKETS(512)

/* A cut is this many times the part of the round trip that is queueing, and at most 30%. */
#define CUT_GAIN		4
#define FULL_CUT		(RXE_WHOLE_PART * 3 / 10)
/* From this loss rate on, a full cut is a half. */
#define HEAVY_LOSS		(RXE_PACKET_PARTS / 6)
/* The loss rate is an average over about this many packets, and at first over this many. */
#define LOSS_MEMORY		256U
#define FIRST_LOSS_MEMORY	32
/* A loss rate that chance does not explain is remembered for this many packets. */
#define CROWDED_PACKETS		2048
/* Where each loss costs the whole window, a window of more runs than this is mostly waste. */
#define MAX_RUNS		3

/* After this many calm round trips with little loss, the step doubles with each. */
#define CALM_ROUNDS		2
#define CALM_LOSS		(RXE_PACKET_PARTS / 50)
/* CUBIC's slope is 1.2 segments a second for each square second since the cut; ours are smaller. */
#define CUBIC_MS2_US		600000000000ULL
#define CUBIC_MAX_MS		60000

/* A window of READs grows twice as fast at this size, and three times from twice that on. */
#define BURSTY_WINDOW		64U

#define TRIAL_SAMPLES		2
/* A trial upsets other flows, so its result stands this many times as long as a measurement. */
#define TRIAL_MEMORIES		5
/* No queue is put up with beyond this many ACK timeouts, of the 3.5 that one wait may last. */
#define MAX_QUEUE_TIMEOUTS	3

/**
 * rxe_congestion_init() - start with a small window, and know nothing of the path
 * @cc: the state, which is zeroed or has been in use
 */
void rxe_congestion_init(struct rxe_congestion *cc)
{
	*cc = (struct rxe_congestion){
		.window = PACKETS(rxe_tunable(initial_window)),
		.threshold = PACKETS(RXE_MAX_WINDOW),
		.cuts = cc->cuts,
		.step = 1,
		.memory = FIRST_LOSS_MEMORY,
		.rtt.smooth = cc->rtt.smooth,
		.rtt.spread = cc->rtt.spread,
	};
}

/* A queue may be too short to show as delay, and is then best approached slowly. */
static bool rxe_congestion_nears_ceiling(const struct rxe_congestion *cc)
{
	return cc->window > cc->ceiling - cc->ceiling / 8 && cc->window < cc->ceiling;
}

/* Return what the window may gain in the round trip that begins. */
static u32 rxe_congestion_next_step(struct rxe_congestion *cc, u64 now)
{
	u64 ms = min_t(u64, div_u64(now - cc->cut_at, NSEC_PER_MSEC), CUBIC_MAX_MS);
	u64 us = div_u64(min_t(u64, cc->rtt.smooth, NSEC_PER_SEC), NSEC_PER_USEC);
	u64 step = 1 + div64_u64(ms * ms * us, CUBIC_MS2_US);

	if (cc->rtt.queueing.certain || cc->loss > CALM_LOSS || cc->crowded_for ||
	    now < cc->calm_after || rxe_congestion_nears_ceiling(cc))
		cc->calm_rounds = 0;
	else if (cc->calm_rounds < CALM_ROUNDS + ilog2(RXE_MAX_WINDOW))
		cc->calm_rounds++;
	if (cc->calm_rounds > CALM_ROUNDS)
		step += BIT(cc->calm_rounds - CALM_ROUNDS);
	return min_t(u64, step, rxe_congestion_packets(cc) / 16 ?: 1);
}

static void rxe_congestion_grow(struct rxe_congestion *cc, const struct rxe_answer *answer)
{
	u32 packets = answer->packets, whole = rxe_congestion_packets(cc);
	u64 gain = PACKETS(min(packets, whole));

	if (cc->window < cc->threshold) {
		gain >>= cc->window >= LARGE_WINDOW;
		cc->window = min_t(u64, cc->window + gain, cc->threshold);
		return;
	}
	cc->round += packets;
	if (cc->round >= whole) {
		cc->round = 0;
		cc->step = rxe_congestion_next_step(cc, answer->now);
	}
	if (cc->calm_rounds <= CALM_ROUNDS)
		whole = max(whole, SMALL_WINDOW);
	gain = div_u64(gain * cc->step, whole) * 3 / 4;
	/* A full queue drops more of a burst than of an even flow such as TCP's. */
	if (answer->bursty && rxe_rtt_is_long(&cc->rtt))
		gain += div_u64(gain * min(whole, 2 * BURSTY_WINDOW), BURSTY_WINDOW);
	if (cc->window < PACKETS(1) && cc->calm_rounds <= CALM_ROUNDS)
		gain = min_t(u64, gain, cc->window / 32 + MIN_WINDOW);
	cc->window = min_t(u64, cc->window + gain, PACKETS(RXE_MAX_WINDOW));
}

/* Whatever cuts the window ends a trial, which could no longer tell what had helped. */
static void rxe_congestion_end_trial(struct rxe_congestion *cc)
{
	cc->window = cc->trial.window ?: cc->window;
	cc->trial.window = 0;
}

/* Take @part of the window away, but leave @floor. */
static void rxe_congestion_cut(struct rxe_congestion *cc, u32 part, u32 floor, u64 now)
{
	rxe_congestion_end_trial(cc);
	if (cc->loss > HEAVY_LOSS && part == FULL_CUT)
		part = RXE_WHOLE_PART / 2;
	cc->window = max(cc->window - cc->window / RXE_WHOLE_PART * part, min(floor, cc->window));
	cc->threshold = cc->window;
	cc->cuts++;
	cc->cut_at = now;
	cc->round = 0;
	cc->step = 1;
	cc->calm_rounds = 0;
}

/*
 * A deep queue drops nothing until long after the ACK timeout has ended the QP. Return true if
 * the round trip is close enough to that to count as congestion.
 */
static bool rxe_congestion_is_late(const struct rxe_congestion *cc, const struct rxe_answer *answer)
{
	u64 limit = max(answer->timeout / 2, cc->rtt.min + cc->rtt.min / 4);

	if (likely(cc->rtt.recent <= limit) || !answer->timeout)
		return false;
	if (answer->now < cc->tolerated_until)
		limit = max(limit, cc->tolerated);
	/* Small windows put up with more, which evens out the shares. */
	return cc->rtt.recent > limit + div_u64(answer->timeout, rxe_congestion_packets(cc));
}

static bool rxe_congestion_min_has_expired(const struct rxe_congestion *cc, u64 now)
{
	/* A delay that the full window does not add to may be the path's after all. */
	bool tried = cc->rtt.recent < 2 * cc->trial.before &&
		     cc->rtt.recent - cc->rtt.recent / 16 > cc->trial.during;

	return now - cc->rtt.min_at > (tried ? TRIAL_MEMORIES : 1) * rxe_path_memory();
}

static void rxe_congestion_begin_trial(struct rxe_congestion *cc, u32 flight, bool late)
{
	u32 used = min(cc->window, PACKETS(min(flight, RXE_MAX_WINDOW)));

	cc->trial = (struct rxe_trial){
		.window = cc->window,
		.before = cc->rtt.recent,
		.during = U64_MAX,
		.late = late,
	};
	cc->window = max(used / 2, min(cc->window, PACKETS(1)));
	cc->cuts++;
}

/*
 * Half the window halves a delay that is all of our own making. One that stays as it was is the
 * path's. One in between is a queue that others fill too, and to give way would only starve us.
 */
static void rxe_congestion_judge_trial(struct rxe_congestion *cc, const struct rxe_answer *answer)
{
	const struct rxe_trial *trial = &cc->trial;
	u64 bearable = answer->timeout ? MAX_QUEUE_TIMEOUTS * answer->timeout : U64_MAX;

	cc->rtt.min_at = answer->now;
	if (trial->late && trial->during < trial->before * 5 / 8) {
		rxe_congestion_cut(cc, FULL_CUT, PACKETS(1), answer->now);
		return;
	}
	rxe_congestion_end_trial(cc);
	if (trial->during > trial->before - trial->before / 16) {
		cc->calm_after = 0;
		cc->ceiling = 0;
		rxe_rtt_rebase(&cc->rtt,
			       max(cc->rtt.min, min(trial->during, bearable / 4 * 3)), answer->now);
	}
	if (trial->late) {
		cc->tolerated = min(2 * trial->before, bearable);
		cc->tolerated_until = answer->now + TRIAL_MEMORIES * rxe_path_memory();
	}
}

static void rxe_congestion_sample(struct rxe_congestion *cc, const struct rxe_answer *answer)
{
	struct rxe_rtt *rtt = &cc->rtt;
	bool late;

	rxe_rtt_sample(rtt, answer->sample, answer->flight, answer->reorders, answer->now);
	if (!answer->fresh_sample)
		return;
	if (unlikely(cc->trial.window)) {
		cc->trial.during = min(cc->trial.during, answer->sample);
		if (++cc->trial.samples == TRIAL_SAMPLES)
			rxe_congestion_judge_trial(cc, answer);
		return;
	}
	/* Doubling ends at the first sign of a queue. If that was noise, calm rounds make up for it. */
	if (cc->window < cc->threshold && rtt->latest > rtt->min + rtt->min / 16 +
	    (cc->window < LARGE_WINDOW ? 4 * RXE_RTT_NOISE : RXE_RTT_NOISE)) {
		cc->threshold = cc->window;
		cc->cut_at = answer->now;
	}
	if (!rtt->queueing.certain)
		return;
	late = rxe_congestion_is_late(cc, answer);
	if (late && rtt->recent > MAX_QUEUE_TIMEOUTS * answer->timeout)
		rxe_congestion_cut(cc, FULL_CUT, PACKETS(1), answer->now);
	else if (late || rxe_congestion_min_has_expired(cc, answer->now))
		rxe_congestion_begin_trial(cc, answer->flight, late);
}

/**
 * rxe_congestion_answered() - measure the path, and grow the window if it is in use
 * @cc: the state
 * @answer: what has come
 */
void rxe_congestion_answered(struct rxe_congestion *cc, const struct rxe_answer *answer)
{
	cc->memory = min(cc->memory + answer->packets, LOSS_MEMORY);
	cc->loss -= DIV_ROUND_UP(cc->loss * min(answer->packets, cc->memory), cc->memory);
	cc->crowded_for -= min(cc->crowded_for, answer->packets);
	cc->run = min(cc->run + answer->packets, RXE_MAX_WINDOW);
	if (answer->sample)
		rxe_congestion_sample(cc, answer);
	if (cc->limited && !cc->trial.window && (answer->fresh || cc->window < cc->threshold))
		rxe_congestion_grow(cc, answer);
}

/**
 * rxe_congestion_count_loss() - note that packets are lost for certain
 * @cc: the state
 * @lost: how many at one place, in %RXE_LOST_PACKET
 */
void rxe_congestion_count_loss(struct rxe_congestion *cc, u32 lost)
{
	u32 all = cc->memory * RXE_LOST_PACKET;

	cc->loss += (RXE_PACKET_PARTS - cc->loss) * min(lost, all) / all;
	/* Those who all joined a full queue cannot see it, and would keep it at this loss rate. */
	if (cc->loss * 100 > rxe_tunable(random_loss_percent) * RXE_PACKET_PARTS)
		cc->crowded_for = CROWDED_PACKETS;
	cc->mean_run = cc->mean_run ? (7 * cc->mean_run + cc->run + 7) / 8 : cc->run;
	cc->run = 0;
	cc->undo.window = 0;
}

/**
 * rxe_congestion_react() - cut the window as far as a sign calls for, which may be not at all
 * @cc: the state
 * @sign: the sign, for a packet that left after the last cut
 * @queueing: what the round trip showed when that packet was missed
 * @now: the time
 */
void rxe_congestion_react(struct rxe_congestion *cc, enum rxe_sign sign,
			  struct rxe_queueing queueing, u64 now)
{
	bool crowded = sign < RXE_SIGN_MARK && (queueing.certain || cc->crowded_for);
	u32 part = FULL_CUT;

	if (sign == RXE_SIGN_HOLE && !cc->crowded_for)
		part = min(part, CUT_GAIN * (u32)queueing.certain);
	else if (sign == RXE_SIGN_GO_BACK && !cc->crowded_for &&
		 rxe_congestion_packets(cc) <= MAX_RUNS * cc->mean_run)
		part = min(part, CUT_GAIN * (u32)queueing.excess);
	if (!part)
		return;
	/* A window that grows fast has gone further past the queue than the last samples show. */
	if (cc->calm_rounds > CALM_ROUNDS && rxe_rtt_is_long(&cc->rtt))
		part = FULL_CUT;
	/* The queue is full, and if this cut empties it, the room is TCP's as much as ours. */
	if (part == FULL_CUT && queueing.certain && rxe_rtt_is_long(&cc->rtt))
		cc->calm_after = now + rxe_path_memory();
	rxe_congestion_end_trial(cc);
	if (sign == RXE_SIGN_DENSE)
		cc->ceiling = cc->window;
	cc->undo = (struct rxe_undo){ sign < RXE_SIGN_MARK ? cc->window : 0, cc->threshold, false };
	rxe_congestion_cut(cc, part, crowded ? MIN_WINDOW : MILD_WINDOW, now);
}

/**
 * rxe_congestion_timeout() - shrink the window to one packet, because the peer has gone silent
 * @cc: the state
 * @now: the time
 */
void rxe_congestion_timeout(struct rxe_congestion *cc, u64 now)
{
	rxe_congestion_end_trial(cc);
	if (cc->window <= MILD_WINDOW)
		return;
	cc->undo = (struct rxe_undo){ now < cc->undo_after ? 0 : cc->window, cc->threshold, true };
	rxe_congestion_cut(cc, FULL_CUT, MILD_WINDOW, now);
	cc->window = PACKETS(1);
}

/**
 * rxe_congestion_undo() - take back the last cut, because its packets were only late
 * @cc: the state
 * @timeout: they brought an ACK timeout; otherwise they were counted as lost
 * @now: the time
 *
 * Return: false if there was no such cut.
 */
bool rxe_congestion_undo(struct rxe_congestion *cc, bool timeout, u64 now)
{
	/* The other recent losses may have been of the same kind. */
	if (!timeout) {
		cc->loss = 0;
		cc->crowded_for = 0;
	}
	if (!cc->undo.window || cc->undo.timeout != timeout)
		return false;
	rxe_congestion_end_trial(cc);
	cc->window = max(cc->window, cc->undo.window);
	cc->threshold = cc->undo.threshold;
	cc->undo.window = 0;
	cc->calm_after = 0;
	cc->ceiling = 0;
	if (timeout)
		cc->undo_after = now + rxe_path_memory();
	return true;
}

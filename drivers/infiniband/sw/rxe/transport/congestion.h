/* SPDX-License-Identifier: GPL-2.0 */
/* How many packets may be in flight on a path. */
#ifndef RXE_CONGESTION_H
#define RXE_CONGESTION_H

#include "rtt.h"

#define RXE_MAX_WINDOW		32768U
/* A window is counted in these parts of a packet. */
#define RXE_PACKET_PARTS	65536U

/* Silence counts as half of this, because the answer may be what was lost. */
#define RXE_LOST_PACKET		2U
#define RXE_LOST_OR_ANSWER	1U

/**
 * struct rxe_trial - a few round trips at half the window, which show whose the delay is
 * @window: the window before the trial, or 0 if none is running
 * @before: the round trip before it
 * @during: the shortest one in it
 * @samples: the round trips measured in it
 * @late: it began because the delay came close to the ACK timeout
 */
struct rxe_trial {
	u32 window;
	u64 before;
	u64 during;
	u8 samples;
	bool late;
};

/**
 * struct rxe_undo - what a cut has replaced
 * @window: the window before it, or 0 if it stands
 * @threshold: the threshold before it
 * @timeout: it was for an ACK timeout, and not for a loss
 */
struct rxe_undo {
	u32 window;
	u32 threshold;
	bool timeout;
};

/**
 * struct rxe_congestion - a congestion window; all windows here are in %RXE_PACKET_PARTS
 * @window: what may be in flight
 * @threshold: below this, the window doubles each round trip
 * @limited: the window held the senders back, and not a lack of work
 * @cuts: counts the times that the window has shrunk, each of which answers all that was in flight
 * @cut_at: when it last did
 * @round: the packets acknowledged in this round trip
 * @step: the packets by which the window grows in this round trip
 * @calm_rounds: the round trips since the last cut or sign of a queue
 * @calm_after: none counts before this time
 * @ceiling: nor just below this, the window at which losses were last dense
 * @loss: the part of recent packets that were lost, in %RXE_PACKET_PARTS
 * @memory: the packets that @loss is the average of
 * @crowded_for: the packets for which no loss is put down to chance
 * @run: the packets acknowledged since the last loss
 * @mean_run: the average of that at a loss
 * @undo: the last cut, which may prove needless
 * @undo_after: before this time, another ACK timeout is no accident and stands
 * @tolerated: a round trip that is accepted although it is close to the ACK timeout
 * @tolerated_until: when that ends
 * @trial: the trial in progress
 * @rtt: the round trip
 */
struct rxe_congestion {
	u32 window;
	u32 threshold;
	bool limited;
	u32 cuts;
	u64 cut_at;

	u32 round;
	u32 step;
	u8 calm_rounds;
	u64 calm_after;
	u32 ceiling;

	u32 loss;
	u32 memory;
	u32 crowded_for;
	u32 run;
	u32 mean_run;

	struct rxe_undo undo;
	u64 undo_after;
	u64 tolerated;
	u64 tolerated_until;
	struct rxe_trial trial;
	struct rxe_rtt rtt;
};

/**
 * struct rxe_answer - what one answer from the peer has shown
 * @now: when it came
 * @packets: the packets that it completed
 * @flight: the packets that were in flight on the path
 * @fresh: they left after the last cut
 * @bursty: they were READ responses, which come in bursts that we cannot space out
 * @reorders: the path has reordered packets lately
 * @sample: a round trip, or 0
 * @fresh_sample: the packet that was timed left after the last cut
 * @timeout: the QP's ACK timeout, or 0 if it has none
 */
struct rxe_answer {
	u64 now;
	u32 packets;
	u32 flight;
	bool fresh;
	bool bursty;
	bool reorders;
	u64 sample;
	bool fresh_sample;
	u64 timeout;
};

/**
 * enum rxe_sign - a sign that a path may be congested
 * @RXE_SIGN_HOLE: a packet was lost, and is sent again alone
 * @RXE_SIGN_GO_BACK: a packet was lost, and all behind it must travel again too
 * @RXE_SIGN_DENSE: packets were lost too close together for chance
 * @RXE_SIGN_MARK: ECN's mark
 * @RXE_SIGN_REFUSAL: this host's own queue is full
 */
enum rxe_sign {
	RXE_SIGN_HOLE,
	RXE_SIGN_GO_BACK,
	RXE_SIGN_DENSE,
	RXE_SIGN_MARK,
	RXE_SIGN_REFUSAL,
};

void rxe_congestion_init(struct rxe_congestion *cc);
void rxe_congestion_answered(struct rxe_congestion *cc, const struct rxe_answer *answer);
void rxe_congestion_count_loss(struct rxe_congestion *cc, u32 lost);
void rxe_congestion_react(struct rxe_congestion *cc, enum rxe_sign sign,
			  struct rxe_queueing queueing, u64 now);
void rxe_congestion_timeout(struct rxe_congestion *cc, u64 now);
bool rxe_congestion_undo(struct rxe_congestion *cc, bool timeout, u64 now);

/* A part of a packet lets a whole one be in flight, and pacing does the rest. */
static inline u32 rxe_congestion_packets(const struct rxe_congestion *cc)
{
	return DIV_ROUND_UP(cc->window, RXE_PACKET_PARTS);
}

#endif

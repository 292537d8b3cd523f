// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a doorbell is answered at once.
 *
 * A trip through the network stack costs far more than a small message does.
 * When a program posts faster than its messages can leave one by one, those
 * that it does not wait for are held a moment, and leave in one skb. All times
 * are multiples of what a lone message was measured to cost.
 */
#include "qp.h"

/* Doorbells in quick succession, before one is held. */
#define STREAK		8
#define MAX_DOUBLINGS	10
/* Most holds should end by filling up: a timer that fires costs several messages. */
#define HOLD_COSTS	32
#define MAX_HOLD	(500 * NSEC_PER_USEC)
/* A hold has paid from this many entries on, and ends at that many. */
#define MIN_HELD	4
#define MAX_HELD	32

static u32 streak_needed(const struct rxe_doorbell *bell)
{
	return STREAK << bell->doublings;
}

static void note_gap(struct rxe_doorbell *bell, u64 gap)
{
	/* One interruption does not end a stream. */
	if (gap >= bell->cost)
		bell->streak /= 2;
	else if (bell->streak < 2 * streak_needed(bell))
		bell->streak++;
}

/* A program that waits for what is held gets held ever more seldom. */
static void end_hold(struct rxe_doorbell *bell, u64 now)
{
	if (bell->held >= MIN_HELD) {
		bell->doublings = 0;
	} else if (bell->held && now >= bell->held_until) {
		bell->doublings = min(bell->doublings + 1, MAX_DOUBLINGS);
		bell->streak = 0;
	}
	bell->held = 0;
}

/* A long doorbell was interrupted, and a very short one sent nothing. */
static void note_cost(struct rxe_doorbell *bell, u64 cost)
{
	u64 step = bell->cost / 8 + 1;

	cost = min_t(u64, cost, MAX_HOLD);
	if (bell->cost)
		cost = clamp(cost, bell->cost - step, bell->cost + step);
	bell->cost = cost;
}

static bool hold(struct rxe_qp *qp, u64 now, u32 unsent)
{
	struct rxe_doorbell *bell = &qp->doorbell;
	u64 gap = now - bell->returned_at;

	/* Something has sent those that were held, or several were posted. */
	if (unsent != bell->held + 1U)
		end_hold(bell, now);
	note_gap(bell, gap);
	if (unsent != bell->held + 1U || unsent == MAX_HELD || gap >= bell->cost ||
	    bell->streak < streak_needed(bell) || (bell->held && now >= bell->held_until)) {
		end_hold(bell, now);
		return false;
	}

	if (!bell->held++)
		bell->held_until = now + min_t(u64, HOLD_COSTS * bell->cost, MAX_HOLD);
	/* Any run of the requester sends all that is held. */
	rxe_env_wake_at(&qp->conn.req.side, bell->held_until);
	/* The first sets the timer, which can be dear and is not the program's delay. */
	bell->returned_at = bell->held == 1 ? rxe_env_now() : now;
	return true;
}

/* Run the requester of a process's QP, now or very soon. */
void rxe_doorbell_ring(struct rxe_qp *qp)
{
	struct rxe_doorbell *bell = &qp->doorbell;
	u64 start, end;
	u32 unsent;
	bool held;

	if (READ_ONCE(qp->conn.local) || qp->conn.service != RXE_RC) {
		rxe_task_drive(&qp->requester);
		return;
	}

	spin_lock_bh(&qp->requester.lock);
	start = rxe_env_now();
	unsent = rxe_requester_unhurried(&qp->conn);
	held = hold(qp, start, unsent);
	if (held)
		rxe_count(qp->conn.shared, RXE_CNT_HELD_DOORBELLS);
	spin_unlock_bh(&qp->requester.lock);
	if (held)
		return;

	rxe_task_drive(&qp->requester);

	spin_lock_bh(&qp->requester.lock);
	end = rxe_env_now();
	if (unsent == 1)
		note_cost(bell, end - start);
	bell->returned_at = end;
	spin_unlock_bh(&qp->requester.lock);
}

/* Before a QP changes or goes: what is held was posted before that. */
void rxe_doorbell_release(struct rxe_qp *qp)
{
	bool held;

	spin_lock_bh(&qp->requester.lock);
	held = qp->doorbell.held;
	qp->doorbell.held = 0;
	spin_unlock_bh(&qp->requester.lock);
	if (held)
		rxe_task_drive(&qp->requester);
}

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
#define HOLD_COSTS	4
#define MAX_HOLD	(500 * NSEC_PER_USEC)
#define MAX_HELD	32

static void note_gap(struct rxe_doorbell *bell, u64 gap)
{
	/* One interruption does not end a stream. */
	if (gap >= bell->cost)
		bell->streak /= 2;
	else if (bell->streak < 2 * STREAK)
		bell->streak++;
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

	note_gap(bell, gap);
	if (gap >= bell->cost || bell->streak < STREAK || !unsent || unsent >= MAX_HELD)
		return false;

	if (unsent == 1)
		bell->held_until = now + min_t(u64, HOLD_COSTS * bell->cost, MAX_HOLD);
	if (now >= bell->held_until)
		return false;
	/* Any run of the requester sends all that is held. */
	rxe_env_wake_at(&qp->conn.req.side, bell->held_until);
	bell->returned_at = now;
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

// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a strict device as late as hardware: an entry starts some time after its doorbell, so
 * that the program runs on before its buffers are read and its completion is written.
 */
#include "internal.h"

unsigned int rxe_latency_us __read_mostly = 100;

/* Let the entries pass whose time has come, and start the wait of all that are behind them. */
static void rxe_latency_advance(struct rxe_qp *qp)
{
	const struct rxe_ring *ring = &qp->conn.req.ring;
	struct rxe_latency *latency = &qp->latency;
	u32 end = ring->index + rxe_ring_pending(ring);
	u64 now = ktime_get_ns();

	lockdep_assert_held(&qp->requester.lock);
	if (latency->next_at && now >= latency->next_at) {
		latency->ready = latency->next;
		latency->next_at = 0;
	}
	if (!latency->next_at && latency->ready != end) {
		latency->next = end;
		latency->next_at = now + (u64)READ_ONCE(rxe_latency_us) * NSEC_PER_USEC;
	}
}

/**
 * rxe_latency_restart() - hold back all that has not started
 * @qp: whose requester is locked
 */
void rxe_latency_restart(struct rxe_qp *qp)
{
	qp->latency = (struct rxe_latency){ .ready = qp->conn.req.fresh_index };
}

/**
 * rxe_latency_ring() - answer a doorbell later, from a timer
 * @qp: which is not locked
 */
void rxe_latency_ring(struct rxe_qp *qp)
{
	u64 delay = (u64)READ_ONCE(rxe_latency_us) * NSEC_PER_USEC;

	rxe_task_lock(&qp->requester);
	rxe_latency_advance(qp);
	rxe_env_wake_at(&qp->conn.req.side, ktime_get_ns() + delay);
	rxe_task_unlock(&qp->requester);
}

/**
 * rxe_latency_has_passed() - ask whether the next entry may start
 * @qp: whose requester is locked, and is run again when the answer changes
 *
 * Return: true if it may.
 */
bool rxe_latency_has_passed(struct rxe_qp *qp)
{
	struct rxe_requester *req = &qp->conn.req;

	rxe_latency_advance(qp);
	if ((s32)(qp->latency.ready - req->fresh_index) > 0)
		return true;
	if (qp->latency.next_at)
		rxe_env_wake_at(&req->side, qp->latency.next_at);
	return false;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The responder of UC and UD QPs. Nothing is ever sent again, so a packet whose page is absent
 * is kept until the page has come, and later packets queue behind it.
 */
#include "internal.h"

/**
 * rxe_unreliable_execute() - execute a UC or UD burst now, or drop it
 * @conn: the QP, which fails only if its own receive is at fault
 * @burst: the request
 *
 * Return: the verdict, which is %RXE_LOST in place of %RXE_REFUSED.
 */
enum rxe_verdict rxe_unreliable_execute(struct rxe_conn *conn, struct rxe_burst *burst)
{
	struct rxe_responder *resp = &conn->resp;
	enum rxe_verdict verdict;

	if (burst->flags & RXE_FIRST) {
		/* A new message abandons a broken one, whatever its PSN. */
		resp->op = RXE_OP_NONE;
		if (conn->service == RXE_UC)
			resp->psn = burst->psn;
	} else if (burst->psn != resp->psn || resp->op == RXE_OP_NONE) {
		resp->op = RXE_OP_NONE;
		return rxe_conn_drop(conn, burst, RXE_CNT_DROP_SEQUENCE);
	}

	verdict = conn->service == RXE_UD ? rxe_execute_datagram(conn, burst) :
					    rxe_execute(conn, burst);
	if (verdict != RXE_REFUSED)
		return verdict;
	resp->op = RXE_OP_NONE;
	if (resp->failure)
		rxe_conn_fail_request(conn, burst->syndrome);
	resp->failure = IB_WC_SUCCESS;
	return RXE_LOST;
}

/**
 * rxe_unreliable_receive() - execute a burst whose sender does not wait for our pages, or keep it
 * @conn: the QP
 * @burst: a datagram from either link, or a UC burst from the wire
 *
 * Return: the verdict. %RXE_WAIT means that a local sender lacks a page of its own.
 */
enum rxe_verdict rxe_unreliable_receive(struct rxe_conn *conn, struct rxe_burst *burst)
{
	rxe_assert_locked(&conn->resp.side);
	if (likely(rxe_reorder_empty(&conn->resp.held))) {
		enum rxe_verdict verdict = rxe_unreliable_execute(conn, burst);

		if (likely(verdict != (conn->service == RXE_UD ? RXE_ABSENT : RXE_WAIT)))
			return verdict;
	}
	return rxe_reorder_append(&conn->resp.held, conn, burst);
}

/**
 * rxe_unreliable_resume() - deliver one run's worth of the packets that were kept
 * @conn: the QP
 *
 * Return: true if more are ready.
 */
bool rxe_unreliable_resume(struct rxe_conn *conn)
{
	u32 left = RXE_RUN_BYTES_LOCAL >> conn->mtu_shift;
	struct rxe_responder *resp = &conn->resp;

	rxe_assert_locked(&resp->side);
	while (!rxe_reorder_empty(&resp->held) && rxe_conn_state(conn) != IB_QPS_ERR) {
		struct rxe_burst burst = *rxe_reorder_peek(&resp->held);
		enum rxe_verdict verdict;

		if (!left--)
			return true;
		burst.runner = &resp->side;
		verdict = rxe_unreliable_execute(conn, &burst);
		if (verdict == RXE_ABSENT || verdict == RXE_WAIT)
			break;
		rxe_reorder_pop(&resp->held, conn);
	}
	return false;
}

// SPDX-License-Identifier: GPL-2.0
/* Runs a requester on its link, and decides when an entry may start. */
#include "requester.h"

/**
 * rxe_requester_buffers_valid() - check the keys of all of an entry's elements
 * @conn: the QP
 * @wqe: a SEND or WRITE
 *
 * Return: true if each key covers its element.
 */
bool rxe_requester_buffers_valid(const struct rxe_conn *conn, const struct rxe_send *wqe)
{
	u32 i;

	for (i = 0; i < wqe->num_sge; i++)
		if (!rxe_sge_valid(conn->keys, &wqe->sge[i], 0))
			return false;
	return true;
}

/*
 * Return the operations that must have completed before @wqe starts, with or without a fence.
 * A READ may be executed again, and must not find what a later request did. A SEND or WRITE may
 * carry what an earlier READ or atomic brings. A registration's key is new to all in flight.
 */
static u8 rxe_requester_must_follow(const struct rxe_send *wqe)
{
	if (wqe->op == RXE_OP_SEND || wqe->op == RXE_OP_WRITE)
		return BIT(RXE_OP_READ) | BIT(RXE_OP_CMP_SWAP) | BIT(RXE_OP_FETCH_ADD);
	if (wqe->op == RXE_OP_READ || (wqe->op == RXE_OP_NONE && wqe->key.opcode == IB_WR_REG_MR))
		return 0;
	return BIT(RXE_OP_READ);
}

/**
 * rxe_requester_must_wait() - apply the rules of ordering to the next entry
 * @req: the requester
 * @wqe: the entry, which has not been started
 *
 * Return: true if earlier entries must complete first.
 */
bool rxe_requester_must_wait(const struct rxe_requester *req, const struct rxe_send *wqe)
{
	if (wqe->status != IB_WC_SUCCESS)
		return false;
	/* An earlier entry may yet be resent from the region. */
	if (wqe->op == RXE_OP_NONE && wqe->key.opcode == IB_WR_LOCAL_INV)
		return req->fresh_index != req->ring.index;
	/*
	 * Linux 6.12's own soft-RoCE ends the connection if a READ is repeated after an empty
	 * WRITE or READ, and a tail probe may repeat one although nothing was lost.
	 */
	if (wqe->fenced || (!wqe->length && (wqe->op == RXE_OP_WRITE || wqe->op == RXE_OP_READ)))
		return req->rd_atomics;
	return req->rd_atomics && (req->rd_atomic_ops & rxe_requester_must_follow(wqe));
}

/**
 * rxe_requester_prepare() - carry out a key request, or check a message's keys in advance
 * @conn: the QP
 * @wqe: the entry that is being started
 *
 * A copy checks each key as it gets to it. That is too late if an earlier element has left by
 * then, or if a message that is dropped uncopied still succeeds, as on UC and UD. The keys of an
 * RDMA READ or atomic matter only once its response has come.
 *
 * Return: false if the entry has failed.
 */
bool rxe_requester_prepare(struct rxe_conn *conn, const struct rxe_send *wqe)
{
	enum ib_wc_status status = wqe->status;

	if (status == IB_WC_SUCCESS && wqe->op == RXE_OP_NONE)
		status = rxe_env_change_key(conn->keys, &wqe->key);
	else if (status == IB_WC_SUCCESS && !rxe_op_is_rd_atomic(wqe->op) &&
		 !rxe_requester_buffers_valid(conn, wqe))
		status = IB_WC_LOC_PROT_ERR;
	if (status != IB_WC_SUCCESS)
		rxe_sq_fail(conn, conn->req.cur_index, status);
	return status == IB_WC_SUCCESS;
}

static u64 rxe_requester_earlier(u64 a, u64 b)
{
	return a && b ? min(a, b) : a | b;
}

static u64 rxe_requester_deadline(const struct rxe_requester *req)
{
	const struct rxe_recovery *rec = &req->recovery;
	u64 when = rxe_requester_earlier(rec->timeout_at, rec->probe_at);

	when = rxe_requester_earlier(when, rec->late_until);
	when = rxe_requester_earlier(when, rec->resume_at);
	return rxe_requester_earlier(when, req->share.send_at);
}

/**
 * rxe_requester_run() - do a bounded amount of a requester's work
 * @conn: the QP. Run it after a post, after bursts from the wire, and when it is woken.
 *
 * Return: true if more can be done at once.
 */
bool rxe_requester_run(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	bool more;

	rxe_assert_locked(&req->side);
	req->now = 0;
	more = rxe_requester_may_send(conn) && conn->link->send(conn);
	if (unlikely(!rxe_requester_may_send(conn)))
		return rxe_conn_state(conn) >= IB_QPS_SQE && rxe_sq_flush(conn);

	if (unlikely(req->draining) && req->fresh_index == req->ring.index) {
		req->draining = false;
		if (conn->sqd_notify)
			rxe_env_event(conn, IB_EVENT_SQ_DRAINED);
	}
	if (rxe_timers_running(rec) || req->share.send_at)
		rxe_env_wake_at(&req->side, rxe_requester_deadline(req));
	return more;
}

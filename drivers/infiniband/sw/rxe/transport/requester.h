/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk through the send queue that turns entries into bursts. Both links share it. It is
 * inline so that each gets a loop of its own, with no indirect call for a burst.
 */
#ifndef RXE_REQUESTER_H
#define RXE_REQUESTER_H

#include "internal.h"

/**
 * typedef rxe_send_fn - a link's way to send the next burst of an entry
 * @conn: the QP
 * @wqe: the entry
 * @index: the entry's first packet that has yet to be sent
 * @budget: the payload that this run may still move
 *
 * Return: what the burst cost, or 0 if nothing more can be sent now.
 */
typedef u32 (*rxe_send_fn)(struct rxe_conn *conn, const struct rxe_send *wqe, u32 index,
			   u32 budget);

bool rxe_requester_buffers_valid(const struct rxe_conn *conn, const struct rxe_send *wqe);
bool rxe_requester_must_wait(const struct rxe_requester *req, const struct rxe_send *wqe);
bool rxe_requester_prepare(struct rxe_conn *conn, const struct rxe_send *wqe);

static inline bool rxe_requester_may_send(const struct rxe_conn *conn)
{
	enum ib_qp_state state = rxe_conn_state(conn);

	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

/* Describe @count packets of @wqe, from packet @index, whose PSN is @psn. */
static __always_inline void rxe_requester_describe(const struct rxe_conn *conn,
						   const struct rxe_send *wqe, rxe_psn_t psn,
						   u32 index, u32 count, struct rxe_burst *burst)
{
	u32 offset = index << conn->mtu_shift;
	bool last = index + count == wqe->packets;

	burst->service = conn->service;
	burst->op = wqe->op;
	burst->flags = (index ? 0 : RXE_FIRST) | (last ? wqe->end_flags : 0);
	burst->psn = psn;
	burst->count = count;
	burst->length = last ? wqe->length - offset : count << conn->mtu_shift;
	burst->stride = rxe_conn_mtu(conn);
	burst->src_qpn = conn->qpn;
	burst->pkey = RXE_DEFAULT_PKEY;
	burst->inv_rkey = wqe->extra;
	burst->data = rxe_send_cursor(conn, wqe, offset);

	if (conn->service == RXE_UD) {
		burst->dest_qpn = wqe->dest_qpn;
		burst->qkey = wqe->qkey;
		burst->ah = wqe->ah;
		return;
	}
	burst->dest_qpn = conn->dest_qpn;
	burst->remote = wqe->remote;
	if (!rxe_op_is_rd_atomic(wqe->op))
		return;

	burst->flags = RXE_WHOLE;
	burst->operand = wqe->operand;
	burst->compare = wqe->compare;
	if (wqe->op == RXE_OP_READ) {
		/* The range is all that is left, so that a bad key is found at once. */
		burst->remote.addr += offset;
		burst->remote.length -= offset;
	} else if (wqe->op != RXE_OP_ATOMIC_WRITE) {
		burst->length = 0;
	}
}

/* Start an entry that is ready, unless the environment delays or fails it. */
static noinline __maybe_unused bool rxe_requester_start_intercepted(struct rxe_conn *conn,
								    const struct rxe_send *wqe)
{
	int status = rxe_env_intercept_send(conn, wqe);

	if (status < 0)
		return false;
	conn->req.fresh_index++;
	trace_rxe_post(conn, wqe);
	if (status)
		rxe_sq_fail(conn, conn->req.cur_index, status);
	return !status && rxe_requester_prepare(conn, wqe);
}

/* Do what happens once for each entry, however often it is sent. Return true if it can be sent. */
static __always_inline bool rxe_requester_start(struct rxe_conn *conn, const struct rxe_send *wqe)
{
	struct rxe_requester *req = &conn->req;
	bool message = wqe->status == IB_WC_SUCCESS && wqe->op != RXE_OP_NONE;

	if (rxe_conn_state(conn) != IB_QPS_RTS ||
	    req->fresh_index - req->ring.index >= RXE_MAX_WINDOW ||
	    ((!message || req->rd_atomics) && rxe_requester_must_wait(req, wqe)))
		return false;
	if (rxe_intercepting())
		return rxe_requester_start_intercepted(conn, wqe);
	req->fresh_index++;
	trace_rxe_post(conn, wqe);
	return (message && conn->service == RXE_RC && wqe->num_sge <= 1) ||
	       rxe_requester_prepare(conn, wqe);
}

/* Return the copy of the entry to send from, or NULL if there is none before a failed one. */
static __always_inline struct rxe_send *rxe_requester_entry(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 position = req->cur_index - req->ring.index;

	if (req->local_failure && position >= req->failed_index - req->ring.index)
		return NULL;
	if (req->cur)
		return req->cur;
	if (req->cur_index == req->fresh_index && position >= rxe_ring_pending(&req->ring))
		return NULL;

	if (!position && req->head) {
		req->cur = req->head;
	} else {
		req->cur = &req->copies[req->head == &req->copies[0]];
		rxe_send_read(conn, req->cur_index, req->cur);
	}
	return req->cur;
}

/* Send the next burst, or move on to the next entry. The result is that of an rxe_send_fn. */
static __always_inline u32 rxe_requester_step(struct rxe_conn *conn, u32 budget, rxe_send_fn send)
{
	struct rxe_send *wqe = rxe_requester_entry(conn);
	struct rxe_requester *req = &conn->req;
	u32 index;

	if (!wqe)
		return 0;
	if (req->cur_index == req->fresh_index) {
		if (!rxe_requester_start(conn, wqe))
			return 0;
	} else if (wqe->status != IB_WC_SUCCESS) {
		rxe_sq_fail(conn, req->cur_index, wqe->status);
		return 0;
	}

	index = psn_since(req->next, req->cur_psn);
	if (index < wqe->packets)
		return send(conn, wqe, index, budget);

	if (req->cur_index == req->ring.index)
		req->head = wqe;
	req->cur_psn = psn_add(req->cur_psn, wqe->packets);
	req->cur_index++;
	req->cur = NULL;
	if (wqe->packets)
		return 1;
	rxe_sq_retire(conn);
	return RXE_MIN_COST;
}

/* Send bursts through @send. Return true if it was @budget that ran out. */
static __always_inline bool rxe_requester_send(struct rxe_conn *conn, u32 budget, rxe_send_fn send)
{
	while (rxe_requester_may_send(conn)) {
		u32 cost = rxe_requester_step(conn, budget, send);

		if (!cost)
			break;
		if (cost + RXE_MIN_COST > budget)
			return true;
		budget -= cost;
	}
	return false;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* Takes in the peer's answers, and completes send queue entries in order. */
#include "internal.h"

/* The oldest entry that has been started, if any. Its status may be bad. */
struct rxe_send *rxe_head(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;

	if (req->ring.index == req->fresh_index)
		return NULL;
	if (req->head)
		return req->head;

	if (req->cur && req->cur_index == req->ring.index) {
		req->head = req->cur;
	} else {
		req->head = &req->copies[req->cur == &req->copies[0]];
		rxe_send_read(conn, req->ring.index, req->head);
	}
	return req->head;
}

void rxe_complete_head(struct rxe_conn *conn, const struct rxe_send *wqe,
		       enum ib_wc_status status)
{
	struct rxe_requester *req = &conn->req;

	req->head_psn = psn_add(req->head_psn, wqe->packets);
	req->head = NULL;
	if (req->cur_index == req->ring.index) {
		req->cur_index++;
		req->cur_psn = req->head_psn;
		req->cur = NULL;
	}
	/* The slot must be free by the time the completion is seen. */
	rxe_ring_pop(&req->ring);

	if (wqe->op == RXE_OP_SEND && status == IB_WC_SUCCESS)
		rxe_count(conn->shared, RXE_CNT_RDMA_SENDS);
	if (wqe->signaled || status != IB_WC_SUCCESS) {
		struct rxe_completion done = {
			.wr_id = wqe->wr_id,
			.status = status,
			.opcode = wqe->wc_opcode,
			.length = wqe->length,
		};

		rxe_conn_complete(&req->side, &done);
	}
}

static enum ib_wc_status head_failure(const struct rxe_requester *req,
				      const struct rxe_send *wqe)
{
	if (req->local_failure && req->failed_index == req->ring.index)
		return req->local_failure;
	if (req->remote_failure &&
	    psn_since(req->failed_psn, req->head_psn) < wqe->packets)
		return req->remote_failure;
	return wqe->status;
}

/* Complete each entry whose turn has come and whose fate is known. */
void rxe_retire(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	const struct rxe_send *wqe;

	while ((wqe = rxe_head(conn))) {
		enum ib_wc_status status = head_failure(req, wqe);
		u32 done = psn_since(req->oldest, req->head_psn);

		if (unlikely(status != IB_WC_SUCCESS)) {
			/* Whoever sees the completion finds the state changed. */
			rxe_conn_fail_sends(conn, status);
			rxe_complete_head(conn, wqe, status);
			req->fresh_index = req->ring.index;
			return;
		}
		if (done < wqe->packets && !rxe_op_fetches(wqe->op)) {
			done = min(psn_since(req->acked, req->head_psn), wqe->packets);
			req->oldest = psn_add(req->head_psn, done);
			req->next = psn_max(req->next, req->oldest);
		}
		if (done < wqe->packets)
			return;
		rxe_complete_head(conn, wqe, IB_WC_SUCCESS);
	}
}

/* Entry @index fails once those before it have completed. */
void rxe_fail_entry(struct rxe_conn *conn, u32 index, enum ib_wc_status status)
{
	struct rxe_requester *req = &conn->req;

	req->local_failure = status;
	req->failed_index = index;
	rxe_retire(conn);
}

/* Returns true if entries are left. */
bool rxe_flush_sends(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 pending = rxe_ring_pending(&req->ring);
	u32 batch = min_t(u32, pending, RXE_RUN_BYTES_LOCAL / RXE_MIN_COST);
	u32 i;

	rxe_reorder_clear(&req->held, conn->shared);
	req->cur = NULL;
	for (i = 0; i < batch; i++) {
		rxe_send_read(conn, req->ring.index, &req->copies[0]);
		rxe_complete_head(conn, &req->copies[0], IB_WC_WR_FLUSH_ERR);
	}
	req->head = NULL;
	req->cur_index = req->ring.index;
	req->fresh_index = req->ring.index;
	return batch < pending;
}

static enum ib_wc_status status_of_nak(u8 syndrome)
{
	switch (syndrome) {
	case RXE_NAK_INVALID:
		return IB_WC_REM_INV_REQ_ERR;
	case RXE_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case RXE_NAK_OPERATION:
		return IB_WC_REM_OP_ERR;
	default:
		return IB_WC_BAD_RESP_ERR;
	}
}

/* The peer has run everything before @psn, and refuses that packet. */
void rxe_refused(struct rxe_conn *conn, rxe_psn_t psn, u8 syndrome)
{
	struct rxe_requester *req = &conn->req;

	if ((syndrome & RXE_SYN_KIND) == RXE_SYN_KIND_RNR) {
		if (psn == req->oldest)
			rxe_recovery_rnr(conn, syndrome & RXE_SYN_VALUE);
		return;
	}
	req->remote_failure = status_of_nak(syndrome);
	req->failed_psn = psn;
	rxe_retire(conn);
}

static void acknowledge(struct rxe_conn *conn, rxe_psn_t until)
{
	struct rxe_requester *req = &conn->req;

	if (psn_before(req->acked, until)) {
		req->acked = until;
		req->recovery.hole = false;
		rxe_retire(conn);
	}
}

/* Whether @burst is what packets @index onward of @wqe should bring back. */
static bool answers(struct rxe_conn *conn, const struct rxe_send *wqe,
		    u32 index, const struct rxe_burst *burst)
{
	u32 length = wqe->op == RXE_OP_READ ? wqe->length : 0;
	u32 end = index + burst->count;

	if (rxe_op_is_atomic(wqe->op))
		return burst->op == RXE_OP_ATOMIC_ACK;
	if (burst->op != RXE_OP_READ_RESPONSE || !rxe_op_fetches(wqe->op) ||
	    burst->count > rxe_piece_left(&conn->req, burst->psn, wqe->packets - index) ||
	    (burst->count > 1 && burst->stride != rxe_conn_mtu(conn)))
		return false;
	/* FIRST and LAST say nothing: peers differ in how they resume a READ. */
	return burst->length ==
	       min(length, end << conn->mtu_shift) - (index << conn->mtu_shift);
}

/* Take the responses that start at the oldest PSN. False: they must wait. */
static bool take_responses(struct rxe_conn *conn, const struct rxe_burst *burst)
{
	struct rxe_requester *req = &conn->req;
	const struct rxe_send *wqe = rxe_head(conn);
	u32 index = psn_since(req->oldest, req->head_psn);
	struct rxe_cursor from = burst->data, to;
	enum rxe_mem_result result;

	if (!wqe)
		return true;
	if (wqe->status != IB_WC_SUCCESS || index >= wqe->packets ||
	    !answers(conn, wqe, index, burst)) {
		rxe_fail_entry(conn, req->ring.index, wqe->status ?: IB_WC_BAD_RESP_ERR);
		return true;
	}
	if (wqe->op == RXE_OP_READ &&
	    !rxe_reread_trusts(req, psn_add(burst->psn, burst->count - 1)))
		return false;

	to = rxe_send_cursor(conn, wqe, index << conn->mtu_shift);
	if (burst->op == RXE_OP_ATOMIC_ACK)
		result = rxe_copy_in(&req->side, &to, &burst->operand, sizeof(u64));
	else
		result = rxe_copy(&req->side, &to, &from, burst->length);
	if (result == RXE_MEM_WAIT)
		return false;
	if (result != RXE_MEM_OK) {
		rxe_fail_entry(conn, req->ring.index, IB_WC_LOC_PROT_ERR);
		return true;
	}

	req->oldest = psn_add(req->oldest, burst->count);
	if (req->fetches && !psn_before(req->oldest, *rxe_fetch_end(req, 0))) {
		req->first_fetch++;
		req->fetches--;
	}
	req->next = psn_max(req->next, req->oldest);
	if (psn_before(req->acked, req->oldest)) {
		req->acked = req->oldest;
		req->recovery.hole = false;
	}
	rxe_retire(conn);
	return true;
}

bool rxe_holds_oldest(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	const struct rxe_burst *held = rxe_reorder_first(&req->held, conn->shared, req->oldest);

	return held && held->psn == req->oldest;
}

/* Take held responses whose turn has come. Returns true if more are ready. */
static bool take_held(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 left = RXE_RUN_BYTES_LOCAL >> conn->mtu_shift;
	const struct rxe_burst *burst;

	while ((burst = rxe_reorder_first(&req->held, conn->shared, req->oldest)) &&
	       burst->psn == req->oldest && rxe_conn_state(conn) != IB_QPS_ERR) {
		if (!left--)
			return true;
		if (!take_responses(conn, burst))
			break;
		rxe_reorder_pop(&req->held, conn->shared);
	}
	return false;
}

bool rxe_completer_resume(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	rxe_psn_t before = req->oldest;
	bool more;

	more = take_held(conn);
	rxe_recovery_progress(conn, psn_since(req->oldest, before), false);
	return more;
}

static void receive_responses(struct rxe_conn *conn, struct rxe_burst *burst)
{
	rxe_psn_t end = psn_add(burst->psn, burst->count);
	struct rxe_requester *req = &conn->req;

	if (psn_before(burst->psn, req->oldest))
		rxe_burst_skip(burst, psn_since(req->oldest, burst->psn));
	if (burst->flags & RXE_CONGESTED)
		rxe_recovery_congested(conn);

	if (unlikely(burst->psn != req->acked))
		rxe_reread_out_of_turn(req, burst);
	acknowledge(conn, burst->psn);
	if (rxe_conn_state(conn) == IB_QPS_ERR)
		return;
	if (burst->psn == req->oldest && take_responses(conn, burst)) {
		take_held(conn);
		return;
	}
	rxe_reorder_hold(&req->held, conn, burst);
	if (psn_before(req->acked, end)) {
		acknowledge(conn, end);
		rxe_recovery_heard(conn);
	}
}

void rxe_completer_receive(struct rxe_conn *conn, struct rxe_burst *burst)
{
	rxe_psn_t last = psn_add(burst->psn, burst->count - 1);
	u8 kind = burst->syndrome & RXE_SYN_KIND;
	struct rxe_requester *req = &conn->req;
	rxe_psn_t before = req->oldest;
	bool is_ack = burst->op == RXE_OP_ACK;

	req->now = 0;
	if (burst->op == RXE_OP_CNP) {
		rxe_count(conn->shared, RXE_CNT_RCVD_CNP);
		if (req->oldest != req->high)
			rxe_recovery_congested(conn);
		return;
	}
	if (psn_since(last, req->oldest) >= psn_since(req->high, req->oldest) ||
	    (!is_ack && kind != RXE_SYN_KIND_ACK)) {
		rxe_count_add(conn->shared, RXE_CNT_DROP_STALE, burst->count);
		return;
	}

	if (is_ack)
		acknowledge(conn, psn_add(burst->psn, kind == RXE_SYN_KIND_ACK));
	else
		receive_responses(conn, burst);

	if (is_ack && burst->syndrome == RXE_NAK_SEQUENCE) {
		rxe_count(conn->shared, RXE_CNT_RCVD_SEQ_NAK);
		req->recovery.hole |= burst->psn == req->acked;
	}
	rxe_recovery_progress(conn, psn_since(req->oldest, before),
			      is_ack && kind == RXE_SYN_KIND_ACK);
	if (kind != RXE_SYN_KIND_ACK && burst->syndrome != RXE_NAK_SEQUENCE &&
	    (kind != RXE_SYN_KIND_RNR || burst->psn == req->acked))
		rxe_refused(conn, burst->psn, burst->syndrome);
}

// SPDX-License-Identifier: GPL-2.0
/* Turns send queue entries into bursts. */
#include "internal.h"

/* Ask for an ACK at least this often, so that the window keeps turning. */
#define ACK_EVERY	15
/* On a path this short, an ACK's trip through the stack costs more than it gains. */
#define SHORT_PATH	(40 * NSEC_PER_USEC)
#define SHORT_PATH_ACK	(240 << 10)
/* A READ's pieces are longer only if there would be too few to fill the window. */
#define PIECE_BYTES	(256 << 10)
#define PIECES_A_WINDOW	4

static bool is_local_rc(const struct rxe_conn *conn)
{
	return conn->local && conn->service == RXE_RC;
}

/* Describe @count packets of @wqe, from packet @index, whose PSN is @psn. */
static __always_inline void describe(const struct rxe_conn *conn, const struct rxe_send *wqe,
				     rxe_psn_t psn, u32 index, u32 count, struct rxe_burst *burst)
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
	burst->sender = NULL;

	if (conn->service == RXE_UD) {
		burst->dest_qpn = wqe->dest_qpn;
		burst->qkey = wqe->qkey;
		burst->ah = wqe->ah;
		return;
	}
	burst->dest_qpn = conn->dest_qpn;
	burst->remote = wqe->remote;
	if (!rxe_op_fetches(wqe->op))
		return;

	burst->flags = RXE_WHOLE;
	burst->operand = wqe->operand;
	burst->compare = wqe->compare;
	if (wqe->op == RXE_OP_READ) {
		/* The local responder checks all that is left, not one piece. */
		burst->remote.addr += offset;
		burst->remote.length = conn->local ? wqe->length - offset :
						     burst->length;
		if (conn->local)
			return;
	}
	burst->count = 1;
	if (wqe->op != RXE_OP_ATOMIC_WRITE)
		burst->length = 0;
}

static void fail_for(struct rxe_conn *conn, u32 index, enum rxe_verdict verdict)
{
	if (verdict == RXE_BAD_BUFFER)
		rxe_fail_entry(conn, index, IB_WC_LOC_PROT_ERR);
	else if (verdict == RXE_BAD_AH)
		rxe_fail_entry(conn, index, IB_WC_LOC_QP_OP_ERR);
}

static bool buffers_valid(const struct rxe_conn *conn, const struct rxe_send *wqe)
{
	u32 access = rxe_send_cursor(conn, wqe, 0).access;
	u32 i;

	for (i = 0; i < wqe->num_sge; i++)
		if (!rxe_sge_valid(conn->keys, &wqe->sge[i], access))
			return false;
	return true;
}

/* An atomic runs once, even if the buffer for its result is paged out. */
static enum rxe_verdict send_local_atomic(struct rxe_requester *req,
					  struct rxe_burst *burst)
{
	enum rxe_mem_result result;

	if (!req->has_result) {
		enum rxe_verdict verdict = rxe_env_send(&req->side, burst);

		if (verdict != RXE_DONE)
			return verdict;
		req->result = burst->operand;
	}
	result = rxe_copy_in(&req->side, &burst->data, &req->result, sizeof(u64));
	req->has_result = result == RXE_MEM_WAIT;
	if (result == RXE_MEM_OK)
		return RXE_DONE;
	return req->has_result ? RXE_WAIT : RXE_BAD_BUFFER;
}

/* On the local link each burst has its verdict before the next is sent. */
static __always_inline u32 send_local(struct rxe_conn *conn, const struct rxe_send *wqe,
				      u32 index, u32 count)
{
	struct rxe_requester *req = &conn->req;
	enum rxe_verdict verdict;
	struct rxe_burst burst;

	describe(conn, wqe, req->next, index, count, &burst);
	if (rxe_op_is_atomic(wqe->op))
		verdict = send_local_atomic(req, &burst);
	else
		verdict = rxe_env_send(&req->side, &burst);

	if (likely(verdict == RXE_DONE)) {
		req->next = psn_add(req->next, count);
		req->high = req->next;
		req->acked = req->next;
		req->oldest = req->next;
		if (unlikely(req->recovery.pauses))
			memset(&req->recovery, 0, sizeof(req->recovery));
		if (likely(index + count == wqe->packets && req->cur_index == req->ring.index))
			rxe_complete_head(conn, wqe, IB_WC_SUCCESS);
		else
			rxe_retire(conn);
		return max_t(u32, burst.length, RXE_MIN_COST);
	}

	/* The peer may have refused before a copy could find our own fault. */
	if (verdict < RXE_WAIT && !rxe_op_fetches(wqe->op) && !buffers_valid(conn, wqe))
		verdict = RXE_BAD_BUFFER;
	if (verdict == RXE_REFUSED)
		rxe_refused(conn, req->next, burst.syndrome);
	else if (verdict == RXE_LOST)
		rxe_recovery_unheard(conn);
	else
		fail_for(conn, req->cur_index, verdict);
	return 0;
}

/* Returns how many of the @count PSNs have left. */
static u32 transmit(struct rxe_conn *conn, u32 entry, struct rxe_burst *burst,
		    u32 count)
{
	struct rxe_requester *req = &conn->req;
	enum rxe_verdict verdict = rxe_env_send(&req->side, burst);
	u32 resent = psn_since(req->high, burst->psn);

	/* The local link takes a burst whole or not at all. */
	if (verdict >= RXE_WAIT)
		count = burst->sender ? 0 : burst->count;
	if (resent && count) {
		rxe_note_resent(conn, burst, min(resent, burst->count));
		rxe_congestion_resent(&req->cc);
	}
	req->high = psn_max(req->high, psn_add(burst->psn, count));
	fail_for(conn, entry, verdict);
	return count;
}

static bool more_entries(const struct rxe_requester *req)
{
	return req->cur_index + 1 - req->ring.index < rxe_ring_pending(&req->ring);
}

/* How many of the @left packets of a fetch to ask for; maybe none yet. */
static u32 next_piece(struct rxe_conn *conn, u32 left, u32 room)
{
	struct rxe_requester *req = &conn->req;
	u32 window = req->cc.window;
	u32 most = max_t(u32, window / conn->max_fetches, PIECE_BYTES >> conn->mtu_shift);
	u32 least = window / min_t(u32, conn->max_fetches, PIECES_A_WINDOW);

	if (req->next != req->high) {
		left = rxe_piece_left(req, req->next, left);
		if (!psn_before(req->acked, req->next) || psn_add(req->next, left) == req->high)
			return left;
		return psn_since(req->next, req->acked) + left <= window ? left : 0;
	}
	if (req->fetches >= conn->max_fetches || req->reread.gap || req->reread.repeated)
		return 0;
	left = min(left, most);
	return room >= min(left, least) ? min(left, room) : 0;
}

/* The packets that the window and the peer's resources allow; maybe none. */
static u32 allowance(struct rxe_conn *conn, const struct rxe_send *wqe,
		     u32 index, u32 count)
{
	struct rxe_requester *req = &conn->req;
	u32 in_flight = psn_since(req->next, req->oldest);
	u32 room = req->cc.window - min(req->cc.window, in_flight);

	if (rxe_op_fetches(wqe->op))
		count = next_piece(conn, wqe->packets - index, room);
	else
		count = min(count, room);
	req->cc.limited = 2 * (in_flight + count) >= req->cc.window;
	return count;
}

/*
 * Every message asks, signaled or not: a peer may acknowledge only when asked,
 * and its program may destroy the QP as soon as it has the message.
 */
static bool wants_ack(const struct rxe_conn *conn, const struct rxe_burst *burst)
{
	const struct rxe_requester *req = &conn->req;
	u32 in_flight = psn_since(req->next, req->oldest) + burst->count;
	u32 every = ACK_EVERY;

	if ((burst->flags & RXE_LAST) || in_flight >= req->cc.window || req->next != req->high)
		return true;
	if (req->cc.rtt && req->cc.rtt < SHORT_PATH)
		every = SHORT_PATH_ACK >> conn->mtu_shift;
	return req->unasked + burst->count >= min(req->cc.window / 2, every);
}

static u32 send_reliable(struct rxe_conn *conn, const struct rxe_send *wqe,
			 u32 index, u32 count)
{
	struct rxe_requester *req = &conn->req;
	bool fresh = req->next == req->high;
	bool fetch = rxe_op_fetches(wqe->op);
	struct rxe_burst burst;
	u32 sent;

	count = allowance(conn, wqe, index, count);
	if (!count)
		return 0;

	describe(conn, wqe, req->next, index, count, &burst);
	if (wants_ack(conn, &burst))
		burst.flags |= RXE_ACK_REQ;
	if (more_entries(req))
		burst.flags |= RXE_MORE;
	sent = transmit(conn, req->cur_index, &burst, count);
	if (!sent)
		return 0;

	req->next = psn_add(req->next, sent);
	if (fetch && fresh) {
		req->fetch_ops = (req->fetches ? req->fetch_ops : 0) | BIT(wqe->op);
		*rxe_fetch_end(req, req->fetches++) = req->next;
	}
	if (!fresh && wqe->op == RXE_OP_READ)
		rxe_reread_sent(req, burst.psn);
	req->unasked += sent;
	if (sent == count && (burst.flags & RXE_ACK_REQ)) {
		req->unasked = 0;
		if (fresh)
			rxe_congestion_time(&req->cc,
					    fetch ? burst.psn : psn_add(req->next, -1),
					    rxe_req_now(req));
	}
	rxe_recovery_sent(conn);
	return sent == count ? max_t(u32, burst.length, RXE_MIN_COST) : 0;
}

/*
 * UC and UD entries complete when their packets have left this host. Each
 * message travels apart: part of what the link refuses may have left, and a
 * whole message among that would arrive twice.
 */
static u32 send_unreliable(struct rxe_conn *conn, const struct rxe_send *wqe,
			   u32 index, u32 count)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_burst burst;
	u32 sent;

	describe(conn, wqe, req->next, index, count, &burst);
	sent = transmit(conn, req->cur_index, &burst, count);
	req->next = psn_add(req->next, sent);
	return sent == count ? max_t(u32, burst.length, RXE_MIN_COST) : 0;
}

/* The payload that the host's queues take now. 0: the link will wake us. */
static u32 room_in_host(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 room = rxe_env_room(&req->side);

	/* With nothing in flight, send one packet: that starts the ACK timeout. */
	return room ?: conn->service == RXE_RC && req->oldest == req->high;
}

/* Resend only what the peer lacks, which lies in the oldest entry: never a READ. */
static void send_repair(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	const struct rxe_send *wqe = rxe_head(conn);
	u32 index, count, room;
	struct rxe_burst burst;

	if (!wqe)
		return;
	if (wqe->status != IB_WC_SUCCESS) {
		rxe_retire(conn);
		return;
	}
	index = psn_since(req->oldest, req->head_psn);
	room = min_t(u32, room_in_host(conn), RXE_RUN_BYTES_WIRE);
	if (index >= wqe->packets || !room)
		return;

	count = min(req->recovery.size, wqe->packets - index);
	count = min(count, rxe_packets(room, conn->mtu_shift));
	count = min(count, psn_since(req->high, req->oldest));
	if (!count)
		return;

	describe(conn, wqe, req->oldest, index, count, &burst);
	burst.flags |= RXE_ACK_REQ;
	count = transmit(conn, req->ring.index, &burst, count);
	if (!count)
		return;
	req->unasked = 0;
	req->recovery.due = false;
	req->recovery.repair_end = psn_add(req->oldest, count);
	req->next = psn_max(req->next, req->recovery.repair_end);
	rxe_recovery_sent(conn);
}

/*
 * A copy checks each key as it gets to it. That is too late if an earlier
 * element has left by then, or if a message that is dropped uncopied still
 * succeeds. A fetch's keys matter only once its response has come.
 */
static bool needs_early_check(const struct rxe_conn *conn, const struct rxe_send *wqe)
{
	return conn->service != RXE_RC || (wqe->num_sge > 1 && !rxe_op_fetches(wqe->op));
}

/*
 * Linux 6.12's own soft-RoCE ends the connection if a READ is repeated after one
 * of these, and a tail probe may repeat it although nothing was lost.
 */
static bool is_empty_rdma(const struct rxe_send *wqe)
{
	return !wqe->length && (wqe->op == RXE_OP_WRITE || wqe->op == RXE_OP_READ);
}

/*
 * The fetches that must have completed before @wqe starts, fence or no fence.
 * A READ may be executed again, and must not find what a later request did. A
 * SEND or WRITE may carry what an earlier fetch brings. A registration uses a
 * key that nothing in flight can have.
 */
static u8 must_follow(const struct rxe_send *wqe)
{
	if (wqe->op == RXE_OP_SEND || wqe->op == RXE_OP_WRITE)
		return BIT(RXE_OP_READ) | BIT(RXE_OP_CMP_SWAP) | BIT(RXE_OP_FETCH_ADD);
	if (wqe->op == RXE_OP_READ || (wqe->op == RXE_OP_NONE && wqe->key.opcode == IB_WR_REG_MR))
		return 0;
	return BIT(RXE_OP_READ);
}

static __always_inline bool must_wait(const struct rxe_conn *conn, const struct rxe_send *wqe)
{
	const struct rxe_requester *req = &conn->req;
	u32 started = req->fresh_index - req->ring.index;

	if (rxe_conn_state(conn) != IB_QPS_RTS || started >= RXE_MAX_WINDOW)
		return true;
	if (wqe->status != IB_WC_SUCCESS)
		return false;
	/* An earlier entry may yet be resent from the region. */
	if (wqe->op == RXE_OP_NONE && wqe->key.opcode == IB_WR_LOCAL_INV)
		return started;
	return req->fetches && (wqe->fenced || is_empty_rdma(wqe) ||
				(req->fetch_ops & must_follow(wqe)));
}

/* Do what happens once for each entry, however often it is sent. */
static __always_inline bool start_entry(struct rxe_conn *conn, const struct rxe_send *wqe)
{
	struct rxe_requester *req = &conn->req;
	enum ib_wc_status status = wqe->status;

	if (must_wait(conn, wqe))
		return false;
	req->fresh_index++;
	trace_rxe_post(conn, wqe);

	if (status == IB_WC_SUCCESS && wqe->op == RXE_OP_NONE)
		status = rxe_env_change_key(conn->keys, &wqe->key);
	else if (status == IB_WC_SUCCESS && needs_early_check(conn, wqe) &&
		 !buffers_valid(conn, wqe))
		status = IB_WC_LOC_PROT_ERR;
	if (status != IB_WC_SUCCESS)
		rxe_fail_entry(conn, req->cur_index, status);
	return status == IB_WC_SUCCESS;
}

static __always_inline struct rxe_send *current_entry(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 position = req->cur_index - req->ring.index;

	if (req->local_failure && position >= req->failed_index - req->ring.index)
		return NULL;
	if (req->cur)
		return req->cur;
	if (req->cur_index == req->fresh_index &&
	    position >= rxe_ring_pending(&req->ring))
		return NULL;

	if (!position && req->head) {
		req->cur = req->head;
	} else {
		req->cur = &req->copies[req->head == &req->copies[0]];
		rxe_send_read(conn, req->cur_index, req->cur);
	}
	return req->cur;
}

/* Send the next burst. Returns what it cost, or 0 if nothing more can go. */
static __always_inline u32 send_next(struct rxe_conn *conn, u32 budget, bool local_rc)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_send *wqe = current_entry(conn);
	u32 index, count;

	if (!wqe)
		return 0;
	if (req->cur_index == req->fresh_index) {
		if (!start_entry(conn, wqe))
			return 0;
	} else if (wqe->status != IB_WC_SUCCESS) {
		rxe_fail_entry(conn, req->cur_index, wqe->status);
		return 0;
	}

	index = psn_since(req->next, req->cur_psn);
	if (index >= wqe->packets) {
		if (req->cur_index == req->ring.index)
			req->head = wqe;
		req->cur_psn = psn_add(req->cur_psn, wqe->packets);
		req->cur_index++;
		req->cur = NULL;
		if (wqe->packets)
			return 1;
		rxe_retire(conn);
		return RXE_MIN_COST;
	}

	if (!local_rc && !conn->local) {
		budget = min(budget, room_in_host(conn));
		if (!budget)
			return 0;
	}
	count = min(wqe->packets - index, rxe_packets(budget, conn->mtu_shift));
	if (local_rc)
		return send_local(conn, wqe, index, count);
	if (conn->service == RXE_RC)
		return send_reliable(conn, wqe, index, count);
	return send_unreliable(conn, wqe, index, count);
}

static bool may_send(const struct rxe_conn *conn)
{
	enum ib_qp_state state = rxe_conn_state(conn);

	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

/* @local_rc is a constant, so that each link has a loop of its own. */
static __always_inline bool send_bursts(struct rxe_conn *conn, bool local_rc)
{
	u32 budget = local_rc || conn->local ? RXE_RUN_BYTES_LOCAL : RXE_RUN_BYTES_WIRE;

	while (may_send(conn)) {
		u32 cost = send_next(conn, budget, local_rc);

		if (!cost)
			break;
		if (cost + RXE_MIN_COST > budget)
			return true;
		budget -= cost;
	}
	return false;
}

/* Returns true if that has cleared the way for an entry that was waiting. */
static bool retire_unreliable(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 before = req->ring.index;

	req->acked = req->next;
	rxe_retire(conn);
	return req->ring.index != before && req->cur &&
	       req->cur_index == req->fresh_index;
}

static noinline bool run_wire(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	bool resuming = !rxe_reorder_empty(&req->held) && rxe_completer_resume(conn);
	bool more = false;
	rxe_psn_t refused;

	if (req->recovery.resume_at || !may_send(conn))
		return resuming;
	if (req->recovery.due)
		send_repair(conn);
	else if (!req->recovery.active)
		more = send_bursts(conn, false);

	if (!rxe_env_flush(&req->side, &refused)) {
		rxe_recovery_refused(conn, refused);
		more = !req->recovery.resume_at;
	} else if (conn->service != RXE_RC && req->acked != req->next) {
		req->recovery.pauses = 0;
	}
	if (conn->service != RXE_RC && retire_unreliable(conn))
		more = true;
	return more || resuming;
}

u32 rxe_requester_unhurried(const struct rxe_conn *conn)
{
	const struct rxe_requester *req = &conn->req;
	u32 started = req->fresh_index - req->ring.index;
	u32 pending = rxe_ring_pending(&req->ring);

	/* A program whose ring is full waits for every entry. */
	if (rxe_conn_state(conn) != IB_QPS_RTS || pending <= started ||
	    pending == req->ring.mask ||
	    !rxe_send_is_unhurried(conn, req->ring.index + pending - 1))
		return 0;
	return pending - started;
}

bool rxe_requester_run(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	bool more = false;

	req->now = 0;
	if ((rec->timeout_at | rec->probe_at | rec->resume_at) && may_send(conn))
		rxe_recovery_expire(conn);

	/* A local pause only says when to look again: asking costs nothing. */
	if (may_send(conn))
		more = is_local_rc(conn) ? send_bursts(conn, true) : run_wire(conn);

	if (unlikely(!may_send(conn)))
		return rxe_conn_state(conn) >= IB_QPS_SQE && rxe_flush_sends(conn);

	if (unlikely(req->draining) && req->fresh_index == req->ring.index) {
		req->draining = false;
		if (conn->report_drained)
			rxe_env_event(conn, IB_EVENT_SQ_DRAINED);
	}
	if (rec->timeout_at | rec->probe_at | rec->resume_at)
		rxe_recovery_arm(conn);
	return more;
}

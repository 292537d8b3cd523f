// SPDX-License-Identifier: GPL-2.0
/* The link that sends packets, as fast as the window and this host's queues allow. */
#include "requester.h"

/* Ask for an ACK after this many packets, or bytes on a short path, to keep the window moving. */
#define ACK_EVERY		15
#define SHORT_PATH_ACK_BYTES	(240 << 10)
/* A READ's pieces are longer than this only if there would be too few to fill the window. */
#define PIECE_BYTES		(256 << 10)
#define PIECES_A_WINDOW		4

/* A READ request is one packet with no payload, and asks for just the packets described. */
static __always_inline void rxe_wire_describe(const struct rxe_conn *conn,
					      const struct rxe_send *wqe, rxe_psn_t psn, u32 index,
					      u32 count, struct rxe_burst *burst)
{
	rxe_requester_describe(conn, wqe, psn, index, count, burst);
	if (wqe->op == RXE_OP_READ) {
		burst->remote.length = burst->length;
		burst->length = 0;
		burst->count = 1;
	}
}

/* Send @burst, which takes @count PSNs of ring entry @entry. Return how many of them have left. */
static u32 rxe_wire_transmit(struct rxe_conn *conn, u32 entry, struct rxe_burst *burst, u32 count)
{
	struct rxe_requester *req = &conn->req;
	enum rxe_verdict verdict = rxe_env_send(&req->side, burst);
	u32 resent = psn_since(req->high, burst->psn);

	if (verdict >= RXE_WAIT)
		count = burst->count;
	if (resent && count) {
		rxe_note_resent(conn, burst, min(resent, burst->count));
		rxe_congestion_resent(&req->cc);
	}
	req->high = psn_max(req->high, psn_add(burst->psn, count));
	if (verdict == RXE_BAD_BUFFER)
		rxe_sq_fail(conn, entry, IB_WC_LOC_PROT_ERR);
	else if (verdict == RXE_BAD_AH)
		rxe_sq_fail(conn, entry, IB_WC_LOC_QP_OP_ERR);
	return count;
}

/* Return how many of the @left responses of an RDMA READ or atomic to ask for now, if any. */
static u32 rxe_wire_next_piece(struct rxe_conn *conn, u32 left, u32 room)
{
	struct rxe_requester *req = &conn->req;
	u32 window = req->cc.window;
	u32 most = max_t(u32, window / conn->max_rd_atomic, PIECE_BYTES >> conn->mtu_shift);
	u32 least = window / min_t(u32, conn->max_rd_atomic, PIECES_A_WINDOW);

	if (req->next != req->high) {
		left = rxe_piece_left(req, req->next, left);
		if (!psn_before(req->acked, req->next) || psn_add(req->next, left) == req->high)
			return left;
		return psn_since(req->next, req->acked) + left <= window ? left : 0;
	}
	if (req->rd_atomics >= conn->max_rd_atomic || req->reread.gap || req->reread.repeated)
		return 0;
	left = min(left, most);
	return room >= min(left, least) ? min(left, room) : 0;
}

/*
 * The end of every message asks for an ACK, signaled or not: a peer may acknowledge only when
 * asked, and its program may destroy the QP as soon as it has the message.
 */
static bool rxe_wire_wants_ack(const struct rxe_conn *conn, const struct rxe_burst *burst)
{
	const struct rxe_requester *req = &conn->req;
	u32 in_flight = psn_since(req->next, req->oldest) + burst->count;
	u32 every = ACK_EVERY;

	if ((burst->flags & RXE_LAST) || in_flight >= req->cc.window || req->next != req->high)
		return true;
	if (req->cc.rtt && req->cc.rtt < RXE_SHORT_RTT)
		every = SHORT_PATH_ACK_BYTES >> conn->mtu_shift;
	return req->unasked + burst->count >= min(req->cc.window / 2, every);
}

/* Send as many of @count packets as the window and the peer's resources allow. */
static u32 rxe_wire_send_reliable(struct rxe_conn *conn, const struct rxe_send *wqe, u32 index,
				  u32 count)
{
	struct rxe_requester *req = &conn->req;
	u32 in_flight = psn_since(req->next, req->oldest);
	u32 sent, room = req->cc.window - min(req->cc.window, in_flight);
	bool rd_atomic = rxe_op_is_rd_atomic(wqe->op), fresh = req->next == req->high;
	struct rxe_burst burst;

	count = rd_atomic ? rxe_wire_next_piece(conn, wqe->packets - index, room) :
			    min(count, room);
	req->cc.limited = 2 * (in_flight + count) >= req->cc.window;
	if (!count)
		return 0;

	rxe_wire_describe(conn, wqe, req->next, index, count, &burst);
	if (rxe_wire_wants_ack(conn, &burst))
		burst.flags |= RXE_ACK_REQ;
	if (req->cur_index + 1 - req->ring.index < rxe_ring_pending(&req->ring))
		burst.flags |= RXE_MORE;
	sent = rxe_wire_transmit(conn, req->cur_index, &burst, count);
	if (!sent)
		return 0;

	req->next = psn_add(req->next, sent);
	if (rd_atomic && fresh) {
		req->rd_atomic_ops = (req->rd_atomics ? req->rd_atomic_ops : 0) | BIT(wqe->op);
		*rxe_rd_atomic_end(req, req->rd_atomics++) = req->next;
	}
	if (!fresh && wqe->op == RXE_OP_READ)
		rxe_reread_sent(req, burst.psn);
	req->unasked += sent;
	if (sent == count && (burst.flags & RXE_ACK_REQ)) {
		req->unasked = 0;
		if (fresh)
			rxe_congestion_time(&req->cc,
					    rd_atomic ? burst.psn : psn_add(req->next, -1),
					    rxe_req_now(req));
	}
	rxe_recovery_sent(conn);
	return sent == count ? max_t(u32, burst.length, RXE_MIN_COST) : 0;
}

/* Return how many of @left packets both @budget and this host's queues take now, if any. */
static __always_inline u32 rxe_wire_room(struct rxe_conn *conn, u32 left, u32 budget)
{
	u32 room = rxe_env_room(&conn->req.side);

	/* With nothing in flight, RC sends one packet anyway, which starts the ACK timeout. */
	if (!room && (conn->service != RXE_RC || conn->req.oldest != conn->req.high))
		return 0;
	return min(left, rxe_packets(min(room, budget), conn->mtu_shift));
}

static __always_inline u32 rxe_wire_send_burst(struct rxe_conn *conn, const struct rxe_send *wqe,
					       u32 index, u32 budget)
{
	u32 sent, count = rxe_wire_room(conn, wqe->packets - index, budget);
	struct rxe_requester *req = &conn->req;
	struct rxe_burst burst;

	if (!count)
		return 0;
	if (conn->service == RXE_RC)
		return rxe_wire_send_reliable(conn, wqe, index, count);

	/*
	 * UC and UD messages do not share an skb. Part of what this host's queue refuses may have
	 * left, and a whole message in that part would arrive twice.
	 */
	rxe_requester_describe(conn, wqe, req->next, index, count, &burst);
	sent = rxe_wire_transmit(conn, req->cur_index, &burst, count);
	req->next = psn_add(req->next, sent);
	return sent == count ? max_t(u32, burst.length, RXE_MIN_COST) : 0;
}

/* Resend only what the peer lacks. That lies in the oldest entry, which is never a READ. */
static void rxe_wire_send_repair(struct rxe_conn *conn)
{
	const struct rxe_send *wqe = rxe_sq_head(conn);
	struct rxe_requester *req = &conn->req;
	u32 index = psn_since(req->oldest, req->head_psn);
	u32 count = min(req->recovery.size, psn_since(req->high, req->oldest));
	struct rxe_burst burst;

	if (wqe && wqe->status != IB_WC_SUCCESS) {
		rxe_sq_retire(conn);
		return;
	}
	if (!wqe || index >= wqe->packets)
		return;
	count = rxe_wire_room(conn, min(count, wqe->packets - index), RXE_RUN_BYTES_WIRE);
	if (!count)
		return;

	rxe_wire_describe(conn, wqe, req->oldest, index, count, &burst);
	burst.flags |= RXE_ACK_REQ;
	count = rxe_wire_transmit(conn, req->ring.index, &burst, count);
	if (!count)
		return;
	req->unasked = 0;
	req->recovery.due = false;
	req->recovery.repair_end = psn_add(req->oldest, count);
	req->next = psn_max(req->next, req->recovery.repair_end);
	rxe_recovery_sent(conn);
}

/* UC and UD entries complete once they have left. Return true if a waiting entry can now start. */
static bool rxe_wire_retire_unreliable(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 before = req->ring.index;

	req->acked = req->next;
	rxe_sq_retire(conn);
	return req->ring.index != before && req->cur && req->cur_index == req->fresh_index;
}

static bool rxe_wire_send(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	/* Responses whose page has come are progress, so they are taken before timers expire. */
	bool resuming = !rxe_reorder_empty(&req->held) && rxe_completer_resume(conn);
	bool more = false;
	rxe_psn_t refused;

	if (rxe_timers_running(&req->recovery) && rxe_requester_may_send(conn))
		rxe_recovery_expire(conn);
	if (req->recovery.resume_at || !rxe_requester_may_send(conn))
		return resuming;
	if (req->recovery.due)
		rxe_wire_send_repair(conn);
	else if (!req->recovery.active)
		more = rxe_requester_send(conn, RXE_RUN_BYTES_WIRE, rxe_wire_send_burst);

	if (!rxe_env_flush(&req->side, &refused)) {
		rxe_recovery_refused(conn, refused);
		more = !req->recovery.resume_at;
	} else if (conn->service != RXE_RC && req->acked != req->next) {
		req->recovery.pauses = 0;
	}
	if (conn->service != RXE_RC && rxe_wire_retire_unreliable(conn))
		more = true;
	return more || resuming;
}

/* The environment has checked the sender's address, and the wire does not carry its QPN. */
static void rxe_wire_receive(struct rxe_conn *conn, struct rxe_burst *burst)
{
	bool response = rxe_op_is_response(burst->op);

	rxe_assert_locked(response ? &conn->req.side : &conn->resp.side);
	if (!rxe_conn_admit(conn, burst, true))
		return;
	if (response) {
		burst->runner = &conn->req.side;
		rxe_completer_receive(conn, burst);
		return;
	}
	burst->runner = &conn->resp.side;
	rxe_conn_establish(conn);
	if (conn->service == RXE_RC)
		rxe_responder_receive(conn, burst);
	else
		rxe_unreliable_receive(conn, burst);
}

const struct rxe_link rxe_wire_link = {
	.name = "udp",
	.send = rxe_wire_send,
	.receive = rxe_wire_receive,
	.batches = true,
	.has_window = true,
};

// SPDX-License-Identifier: GPL-2.0
/* The link that sends packets, as fast as the window and this host's queues allow. */
#include "requester.h"

/* On a short path, ask for an ACK only after this many bytes. */
#define SHORT_PATH_ACK_BYTES	(240U << 10)
/* Less room than this part of the window is not used, or single packets and ACKs would persist. */
#define BURSTS_A_WINDOW		16
/* A READ's pieces are longer than this only if there would be too few to fill the window. */
#define PIECE_BYTES		(256 << 10)
#define PIECES_A_WINDOW		4
/* New data flows during a repair, until this many windows are unanswered. */
#define WINDOWS_UNANSWERED	4
/* A lone request of up to this many packets goes ahead of the QPs that have bulk data. */
#define QUICK_PACKETS		4

/* A READ request is one packet with no payload, and asks for just the packets described. */
static __always_inline void rxe_wire_describe(const struct rxe_conn *conn,
					      const struct rxe_send *wqe, rxe_psn_t psn, u32 index,
					      u32 count, struct rxe_burst *burst)
{
	rxe_requester_describe(conn, wqe, psn, index, count, burst);
	if (conn->req.share.outlook.ecn)
		burst->flags |= RXE_ECT;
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
	if (resent && count)
		rxe_note_resent(conn, burst, min(resent, burst->count));
	req->high = psn_max(req->high, psn_add(burst->psn, count));
	if (verdict == RXE_BAD_BUFFER)
		rxe_sq_fail(conn, entry, IB_WC_LOC_PROT_ERR);
	else if (verdict == RXE_BAD_AH)
		rxe_sq_fail(conn, entry, IB_WC_LOC_QP_OP_ERR);
	return count;
}

/* Return how many more packets the QP may have unanswered, whatever room the window has. */
static u32 rxe_wire_reach(const struct rxe_requester *req)
{
	u32 limit = min(WINDOWS_UNANSWERED * req->share.outlook.window, RXE_MAX_WINDOW);

	/* One packet has no gaps, so READs that never yield any data end in timeouts. */
	if (unlikely(req->recovery.restarts > 1))
		limit = req->share.outlook.window >> (req->recovery.restarts - 1) ?: 1;
	return limit - min(limit, psn_since(req->next, req->oldest));
}

/* Return how many responses a repeated request asks for, or 0 if it has to wait. */
static u32 rxe_wire_repeat_piece(struct rxe_requester *req, u32 left)
{
	left = rxe_piece_left(req, req->next, left);
	if (!psn_before(req->acked, req->next) || psn_add(req->next, left) == req->high)
		return left;
	return psn_since(req->next, req->acked) + left <= req->share.outlook.window ? left : 0;
}

/* Size the claim for the next piece of an RDMA READ or atomic. Return false if it has to wait. */
static bool rxe_wire_claim_piece(struct rxe_conn *conn, u32 left, struct rxe_claim *claim)
{
	struct rxe_requester *req = &conn->req;
	u32 window = req->share.outlook.window;
	u32 most = max_t(u32, window / conn->max_rd_atomic, PIECE_BYTES >> conn->mtu_shift);
	/* A piece comes in one burst, so on a paced path it is as short as can fill the window. */
	u32 least = req->share.outlook.paced ? DIV_ROUND_UP(window, conn->max_rd_atomic) :
		    window / min_t(u32, conn->max_rd_atomic, PIECES_A_WINDOW);

	/* The pieces of a READ are equal, because a short last one would waste its place. */
	if (left > most)
		left = DIV_ROUND_UP(left, left / most);
	claim->most = left;
	claim->least = left < 2 * least && left <= window ? left : clamp(least, 1U, left);
	/* On a short path it costs little to wait and see what else is lost. */
	return req->rd_atomics < conn->max_rd_atomic && !req->reread.repeated &&
	       (req->recovery.state != RXE_REREAD || req->share.outlook.paced);
}

static bool rxe_wire_has_more(const struct rxe_requester *req)
{
	return req->cur_index + 1 - req->ring.index < rxe_ring_pending(&req->ring);
}

/* Return how many of @count packets from @index of @wqe on may be sent or asked for now. */
static u32 rxe_wire_claim(struct rxe_conn *conn, const struct rxe_send *wqe, u32 index, u32 count,
			  struct rxe_claim *claim)
{
	struct rxe_requester *req = &conn->req;
	u32 reach = rxe_wire_reach(req);

	*claim = (struct rxe_claim){
		.most = count,
		.least = clamp(req->share.outlook.window / BURSTS_A_WINDOW, 1U, min(count, RXE_ACK_EVERY)),
		.inbound = wqe->op == RXE_OP_READ,
		.more = count == 1 && !rxe_op_is_rd_atomic(wqe->op) && rxe_wire_has_more(req),
		.quick = req->next != req->high ||
			 (wqe->packets <= QUICK_PACKETS && rxe_ring_pending(&req->ring) == 1),
	};
	if (rxe_op_is_rd_atomic(wqe->op)) {
		if (req->next != req->high)
			return rxe_wire_repeat_piece(req, wqe->packets - index);
		if (!rxe_wire_claim_piece(conn, wqe->packets - index, claim))
			return 0;
	}
	if (!reach)
		return 0;
	claim->more &= reach > RXE_MAX_SPARE;
	claim->most = min(claim->most, reach);
	claim->least = min(claim->least, reach);
	count = rxe_turn_take(conn, claim);
	claim->tight |= count == reach;
	if (!count && req->next == req->oldest)
		rxe_recovery_waits(conn);
	return claim->ask_ecn && !claim->inbound ? 1 : count;
}

/*
 * The end of every message asks for an ACK, signaled or not: a peer may acknowledge only when
 * asked, and its program may destroy the QP as soon as it has the message.
 */
static bool rxe_wire_wants_ack(const struct rxe_conn *conn, const struct rxe_burst *burst)
{
	const struct rxe_requester *req = &conn->req;
	u64 rtt = req->share.outlook.rtt;
	u32 every = rtt && rtt < RXE_SHORT_RTT ? SHORT_PATH_ACK_BYTES >> conn->mtu_shift : RXE_ACK_EVERY;

	return (burst->flags & RXE_LAST) || req->next != req->high ||
	       req->unasked + burst->count >= min(every, req->share.outlook.window / 2);
}

/* Send as many of @count packets as the window and the peer's resources allow. */
static u32 rxe_wire_send_reliable(struct rxe_conn *conn, const struct rxe_send *wqe, u32 index,
				  u32 count)
{
	struct rxe_requester *req = &conn->req;
	bool rd_atomic = rxe_op_is_rd_atomic(wqe->op), fresh = req->next == req->high;
	struct rxe_claim claim = {};
	struct rxe_burst burst;
	u32 sent;

	if (count <= req->share.spare && !rd_atomic)
		req->share.spare -= count;
	else
		count = rxe_wire_claim(conn, wqe, index, count, &claim);
	if (!count)
		return 0;

	rxe_wire_describe(conn, wqe, req->next, index, count, &burst);
	if (claim.tight || rxe_wire_wants_ack(conn, &burst))
		burst.flags |= RXE_ACK_REQ;
	if (unlikely(claim.ask_ecn))
		burst.flags |= RXE_CONGESTED;
	if (rxe_wire_has_more(req))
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
		/* Of READs that are asked for together, only the last shows the queue that they make. */
		if (fresh && rd_atomic && req->share.timed_at == rxe_req_now(req))
			req->share.timed_psn = burst.psn;
		/* A peer that has discarded the originals can only be answering what is sent again. */
		if (fresh || (req->recovery.state == RXE_GO_BACK && !rd_atomic &&
			      !req->share.outlook.reorder_quarters))
			rxe_share_time(&req->share, rd_atomic ? burst.psn : psn_add(req->next, -1),
				       rxe_req_now(req));
	}
	/* New data behind a hole brings no answer, and must not put off the probe for that. */
	if (!req->recovery.probe_at || !fresh ||
	    (req->recovery.state != RXE_REPAIR && req->recovery.state != RXE_VERIFY))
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

/* Where chance loses packets, a second copy and its ACK cost less than the waits that they save. */
static bool rxe_wire_repairs_twice(const struct rxe_requester *req)
{
	const struct rxe_outlook *outlook = &req->share.outlook;

	return req->recovery.state == RXE_REPAIR && outlook->keeps_early &&
	       outlook->lossy && !outlook->queueing.certain;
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
	/* While it waits for a page, what it had sent must not fill the window. */
	if (!count) {
		req->share.gone = req->high;
		return;
	}
	req->unasked = 0;
	rxe_repair_sent(conn, count);
	if (count == 1 && rxe_wire_repairs_twice(req)) {
		rxe_wire_describe(conn, wqe, req->oldest, index, 1, &burst);
		burst.flags |= RXE_ACK_REQ;
		rxe_wire_transmit(conn, req->ring.index, &burst, 1);
	}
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

/* Return false if this host's own queue has refused packets. */
static bool rxe_wire_flush(struct rxe_conn *conn)
{
	rxe_psn_t refused;

	if (likely(rxe_env_flush(&conn->req.side, &refused)))
		return true;
	rxe_recovery_refused(conn, refused);
	return false;
}

/* Send the resend that is due, if any. Return true if new data may follow it. */
static bool rxe_wire_repair(struct rxe_conn *conn)
{
	const struct rxe_recovery *rec = &conn->req.recovery;

	if (rec->due) {
		rxe_wire_send_repair(conn);
		rxe_wire_flush(conn);
	}
	return !rec->due && rec->state == RXE_REPAIR && conn->req.share.outlook.keeps_early;
}

static bool rxe_wire_send_all(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	bool more;

	if (unlikely(req->recovery.size) && !rxe_wire_repair(conn))
		return false;
	more = rxe_requester_send(conn, RXE_RUN_BYTES_WIRE, rxe_wire_send_burst);
	if (!rxe_wire_flush(conn))
		more = !req->recovery.resume_at;
	else if (conn->service != RXE_RC && req->acked != req->next)
		req->recovery.pauses = 0;
	return (conn->service != RXE_RC && rxe_wire_retire_unreliable(conn)) || more;
}

static bool rxe_wire_send(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	/* Responses whose page has come are progress, so they are taken before timers expire. */
	bool more = !rxe_reorder_empty(&req->held) && rxe_completer_resume(conn);

	if (rxe_timers_running(&req->recovery) && rxe_requester_may_send(conn))
		rxe_recovery_expire(conn);
	if (!req->recovery.resume_at && rxe_requester_may_send(conn))
		more |= rxe_wire_send_all(conn);
	if (req->share.peer)
		rxe_turn_end(conn);
	return more;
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

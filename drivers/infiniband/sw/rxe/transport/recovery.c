// SPDX-License-Identifier: GPL-2.0
/* Decides when a requester on the wire resends, pauses or slows down. */
#include "internal.h"

/* Each hole costs a round trip. After this many, with enough in flight, going back is quicker. */
#define MAX_REPAIRS	4
#define MIN_GO_BACK	16

/**
 * rxe_recovery_sent() - start the ACK timeout unless it is running, and start the tail probe again
 * @conn: the QP, which has packets in flight
 */
void rxe_recovery_sent(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	u64 delay = rxe_congestion_probe_delay(&req->cc);

	if (!rec->timeout_at)
		rxe_retry_start_timeout(conn);
	/* If no packet in flight asked for an ACK, none is late yet. */
	if (req->unasked >= psn_since(req->high, req->oldest))
		delay += 2 * RXE_ACK_DELAY;
	/* Probes that keep spoiling the round-trip samples may be early, so wait longer. */
	delay <<= max_t(u8, rec->probes, req->cc.unsampled_probes / 2);
	rec->probe_at = rec->probes < RXE_MAX_PROBES && !rec->timeouts ?
			rxe_req_now(req) + delay : 0;
}

/**
 * rxe_recovery_congested() - cut the window, unless it has been cut in this round trip
 * @conn: the QP
 */
void rxe_recovery_congested(struct rxe_conn *conn)
{
	if (rxe_congestion_cut(&conn->req.cc, conn->req.high))
		rxe_count(conn->shared, RXE_CNT_CONGESTION);
}

/* Return true if the oldest entry is a READ, which reread.c recovers. */
static bool rxe_recovery_is_reading(struct rxe_conn *conn)
{
	const struct rxe_send *wqe = rxe_sq_head(conn);

	return wqe && wqe->op == RXE_OP_READ;
}

/* Have the next run resend @size packets from the oldest on. */
static void rxe_recovery_repair(struct rxe_conn *conn, u32 size)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (rxe_recovery_is_reading(conn)) {
		rxe_reread_probe(&conn->req);
		return;
	}
	rec->after_nak = rec->hole || (rec->active && rec->after_nak);
	rec->going_back = false;
	rec->active = true;
	rec->due = true;
	rec->size = size;
}

/* Return true if the peer has shown that the oldest packet, or its response, is lost. */
static bool rxe_recovery_oldest_lost(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;

	return req->acked == req->oldest ? req->recovery.hole : !rxe_oldest_response(conn);
}

/* Resend all that is in flight. With @ignore_naks, holes in that range are not repaired apart. */
static void rxe_recovery_go_back(struct rxe_conn *conn, bool ignore_naks)
{
	struct rxe_requester *req = &conn->req;

	rxe_count(conn->shared, RXE_CNT_WENT_BACK);
	rxe_recovery_congested(conn);
	rxe_rewind(req, req->oldest);
	req->recovery.going_back = ignore_naks;
	req->recovery.go_back_end = req->high;
}

/* The repair has been acknowledged, and the ACK shows what the peer kept behind the hole. */
static void rxe_recovery_repaired(struct rxe_conn *conn, bool plain_ack)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	bool nothing_more = !rec->due && req->oldest == rec->repair_end;
	u32 left = psn_since(req->high, req->oldest);

	rec->active = false;
	rec->due = false;
	if (!left || !rxe_recovery_oldest_lost(conn)) {
		if (left && plain_ack && nothing_more)
			rxe_recovery_go_back(conn, false);
	} else if (rxe_recovery_is_reading(conn)) {
		rec->after_nak = false;
	} else if (rec->repairs >= MAX_REPAIRS && left > MIN_GO_BACK) {
		rxe_recovery_go_back(conn, true);
	} else {
		/* Adjacent holes are one long hole of unknown length, so the repairs double. */
		rxe_recovery_congested(conn);
		rxe_recovery_repair(conn, nothing_more ? min(2 * rec->size, req->cc.window) : 1);
	}
	rec->repairs = rec->active ? min(rec->repairs + 1, MAX_REPAIRS) : 0;
}

/**
 * rxe_recovery_heard() - note READ responses that cannot be taken yet, but show a live peer
 * @conn: the QP
 */
void rxe_recovery_heard(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (!rxe_recovery_is_reading(conn))
		return;
	/* The page that the peer waited for has come, and a pause would now run into timeouts. */
	if (rec->rnr_until)
		rec->resume_at = 0;
	rec->rnr_until = 0;
	rec->rnr_naks = 0;
	rxe_timers_stop(rec);
	rxe_recovery_sent(conn);
}

/**
 * rxe_recovery_progress() - move the window and the timers on, and repair what is known to be lost
 * @conn: the QP, which has taken an answer from the wire
 * @packets: the packets that the answer completed, which may be none
 * @plain_ack: the answer was an ACK, and neither a NAK nor a response
 */
void rxe_recovery_progress(struct rxe_conn *conn, u32 packets, bool plain_ack)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;

	rxe_assert_locked(&req->side);
	if (packets) {
		rxe_timers_stop(rec);
		rec->reads_restarted = false;
		rec->rnr_naks = 0;
		rec->pauses = 0;
		rec->rnr_until = 0;
		rec->resume_at = 0;
		if (rxe_congestion_acked(&req->cc, req->oldest, packets, rxe_req_now(req),
					 rxe_ack_timeout(conn) / 2))
			rxe_recovery_congested(conn);
		if (req->oldest != req->high)
			rxe_recovery_sent(conn);
		if (rec->active && (rec->due || !psn_before(req->oldest, rec->repair_end)))
			rxe_recovery_repaired(conn, plain_ack);
	}

	if (rec->going_back && !psn_before(req->oldest, rec->go_back_end))
		rec->going_back = false;
	if (req->oldest == req->high) {
		req->reread = (struct rxe_reread){};
	} else if (rxe_recovery_is_reading(conn)) {
		if (rxe_reread_progress(conn) || rec->hole)
			rxe_recovery_congested(conn);
		if (rec->hole && !rec->going_back)
			rxe_reread_ask_again(req);
		rec->hole = false;
	} else if (!rec->active && !rec->going_back && rxe_recovery_oldest_lost(conn)) {
		rxe_recovery_congested(conn);
		rxe_recovery_repair(conn, 1);
	}
}

/**
 * rxe_recovery_rnr() - pause for an RNR NAK, and then ask again
 * @conn: the QP
 * @nak: the NAK, which has acknowledged the packets before it
 *
 * If an earlier response was lost, that is repaired first, and the peer will repeat its NAK. A gap
 * in READ responses cannot be repaired until the peer has sent the rest, so there the NAK counts.
 */
void rxe_recovery_rnr(struct rxe_conn *conn, const struct rxe_burst *nak)
{
	struct rxe_requester *req = &conn->req;
	u64 until;

	if (nak->psn != req->acked || (nak->psn != req->oldest && !rxe_recovery_is_reading(conn)) ||
	    !rxe_retry_rnr(conn, nak->syndrome))
		return;
	until = rxe_req_now(req) + rxe_back_off(&req->recovery.pauses, RXE_RNR_DOUBLINGS);
	rxe_retry_rnr_pause(conn, max(req->recovery.rnr_until, until));
	rxe_recovery_repair(conn, 1);
}

/**
 * rxe_recovery_refused() - pause, and then send again what this host's own queue has refused
 * @conn: the QP, whose ACK timeout keeps running because a queue that stays shut is a dead path
 * @psn: the first packet that did not leave
 */
void rxe_recovery_refused(struct rxe_conn *conn, rxe_psn_t psn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	u64 now = rxe_req_now(req);

	if (conn->service != RXE_RC) {
		/* A queue that has taken some packets is slow, and not shut. */
		if (psn_before(req->acked, psn))
			rec->pauses = 0;
		if (rxe_note_refusal(&rec->refusals, &rec->pauses, now) >= RXE_MAX_REQUEST_REFUSAL)
			return;
	}

	if (rec->active)
		rec->due = true;
	else
		rxe_rewind(req, psn_max(psn, req->oldest));
	rxe_congestion_resent(&req->cc);
	if (conn->service == RXE_RC)
		rxe_recovery_congested(conn);
	if (req->next == req->oldest)
		rec->probe_at = 0;
	rec->resume_at = now + rxe_back_off(&rec->pauses, RXE_PAUSE_DOUBLINGS);
}

/**
 * rxe_recovery_expire() - act on each of the requester's timers that is due
 * @conn: the QP
 */
void rxe_recovery_expire(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;

	/* While we wait for a page of our own, the peer may well have answered. */
	if (rxe_retry_expire(conn, rec->timeout_at && rxe_env_paging(&req->side))) {
		rxe_congestion_timeout(&req->cc, req->high);
		rxe_recovery_repair(conn, 1);
	}
	if (!rec->probe_at || rxe_req_now(req) < rec->probe_at)
		return;

	rxe_count(conn->shared, RXE_CNT_TAIL_PROBES);
	rec->probes++;
	if (req->cc.unsampled_probes < RXE_MAX_UNSAMPLED_PROBES)
		req->cc.unsampled_probes++;
	rec->probe_at = 0;
	/* Silence after a response has filled the hole means that nothing behind it was kept. */
	if (rec->after_nak && !rec->active && req->oldest == rec->repair_end) {
		rec->after_nak = false;
		rxe_recovery_go_back(conn, false);
	} else {
		rxe_recovery_repair(conn, 1);
	}
}

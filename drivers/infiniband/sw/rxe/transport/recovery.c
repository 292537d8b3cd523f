// SPDX-License-Identifier: GPL-2.0
/* Decides when a requester resends, waits, slows down or gives up. */
#include "internal.h"

/* A device may set a floor under the ACK timeout, IBA 9.7.6.1.3: 4.2 ms. */
#define MIN_TIMEOUT		10
#define MAX_PROBES		12
/* Two doubts double the wait, which must outgrow a round trip 1,000 times longer. */
#define MAX_DOUBTS		20
/* Each hole costs a round trip. After this many, resending all is quicker. */
#define MAX_REPAIRS		4
#define MIN_SWEEP		16
/* Back-offs stop doubling at 1.3 ms for RNR, and otherwise at 10 ms. */
#define RNR_DOUBLINGS		6
#define PAUSE_DOUBLINGS		9
/* An endless RNR wait pauses for this part of its age, up to a limit. */
#define RNR_AGE_SHIFT		4
#define MAX_RNR_PAUSE		(100 * NSEC_PER_MSEC)
/* UC and UD packets are given up when this host's queue takes none for so long. */
#define MAX_REFUSAL		(200 * NSEC_PER_MSEC)

/* IBA table 45, in units of 10 us. */
static const u32 rnr_delays[RXE_SYN_VALUE + 1] = {
	65536, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384,
	512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576,
	32768, 49152,
};

/* 0 means that the QP waits forever. */
static u64 ack_timeout(const struct rxe_conn *conn)
{
	return conn->timeout ? 4096ULL << max_t(u8, conn->timeout, MIN_TIMEOUT) : 0;
}

/* Successive waits are 1, 2 and then 3.5 timeouts, of the 4 allowed. */
static void start_timeout(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;
	u32 halves = min(2U << rec->timeouts, 7U);

	if (conn->timeout)
		rec->timeout_at = rxe_req_now(&conn->req) +
				  ack_timeout(conn) / 2 * halves;
}

static void start_probe(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	u64 delay = rxe_congestion_probe_delay(&req->cc);

	/* If no packet in flight asked for an ACK, none is late yet. */
	if (req->unasked >= psn_since(req->high, req->oldest))
		delay += 2 * RXE_ACK_DELAY;
	/* Probes that keep spoiling the samples may be early, so wait longer. */
	delay <<= max_t(u8, rec->probes, req->cc.doubts / 2);
	rec->probe_at = rec->probes < MAX_PROBES && !rec->timeouts ?
			rxe_req_now(req) + delay : 0;
}

/* Packets have left for the wire. */
void rxe_recovery_sent(struct rxe_conn *conn)
{
	if (!conn->req.recovery.timeout_at)
		start_timeout(conn);
	start_probe(conn);
}

void rxe_recovery_congested(struct rxe_conn *conn)
{
	if (rxe_congestion_cut(&conn->req.cc, conn->req.high))
		rxe_count(conn->shared, RXE_CNT_CONGESTION);
}

/* Whether the oldest entry is a READ, which reread.c recovers. */
static bool is_reading(struct rxe_conn *conn)
{
	const struct rxe_send *wqe = rxe_head(conn);

	return wqe && wqe->op == RXE_OP_READ;
}

static void repair(struct rxe_conn *conn, u32 size)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (is_reading(conn)) {
		rxe_reread_probe(&conn->req);
		return;
	}
	rec->asked_gap = rec->hole || (rec->active && rec->asked_gap);
	rec->sweeping = false;
	rec->active = true;
	rec->due = true;
	rec->size = size;
}

/* Whether the peer has shown that the oldest packet, or its answer, is lost. */
static bool oldest_is_missing(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;

	return req->acked == req->oldest ? req->recovery.hole : !rxe_holds_oldest(conn);
}

/* Resend all that is in flight. Holes that the peer reports are then old news. */
static void go_back(struct rxe_conn *conn, bool sweeping)
{
	struct rxe_requester *req = &conn->req;

	rxe_count(conn->shared, RXE_CNT_WENT_BACK);
	rxe_recovery_congested(conn);
	rxe_rewind(req, req->oldest);
	req->recovery.sweeping = sweeping;
	req->recovery.sweep_end = req->high;
}

/* The repair has been acknowledged. What did the peer keep behind it? */
static void repaired(struct rxe_conn *conn, bool plain_ack)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	bool nothing_more = !rec->due && req->oldest == rec->repair_end;
	u32 left = psn_since(req->high, req->oldest);

	rec->active = false;
	rec->due = false;
	if (!left || !oldest_is_missing(conn)) {
		if (left && plain_ack && nothing_more)
			go_back(conn, false);
	} else if (is_reading(conn)) {
		rec->asked_gap = false;
	} else if (rec->repairs >= MAX_REPAIRS && left > MIN_SWEEP) {
		go_back(conn, true);
	} else {
		/* Adjacent holes are one long one, of unknown length. */
		rxe_recovery_congested(conn);
		repair(conn, nothing_more ? min(2 * rec->size, req->cc.window) : 1);
	}
	rec->repairs = rec->active ? min(rec->repairs + 1, MAX_REPAIRS) : 0;
}

/* Responses that cannot be taken yet still show that the peer is at work. */
void rxe_recovery_heard(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (!is_reading(conn))
		return;
	rec->timeouts = 0;
	rec->probes = 0;
	rec->timeout_at = 0;
	rxe_recovery_sent(conn);
}

static void recover_reads(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (rxe_reread_progress(conn) || rec->hole)
		rxe_recovery_congested(conn);
	if (rec->hole && !rec->sweeping)
		rxe_reread_ask_again(&conn->req);
	rec->hole = false;
}

/* An answer from the wire has completed @packets more, maybe none. */
void rxe_recovery_progress(struct rxe_conn *conn, u32 packets, bool plain_ack)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;

	if (packets) {
		rec->fruitless = false;
		rec->timeouts = 0;
		rec->rnr_naks = 0;
		rec->probes = 0;
		rec->pauses = 0;
		rec->rnr_until = 0;
		rec->resume_at = 0;
		rec->timeout_at = 0;
		rec->probe_at = 0;
		if (rxe_congestion_acked(&req->cc, req->oldest, packets,
					 rxe_req_now(req), ack_timeout(conn) / 2))
			rxe_recovery_congested(conn);
		if (req->oldest != req->high)
			rxe_recovery_sent(conn);
		if (rec->active &&
		    (rec->due || !psn_before(req->oldest, rec->repair_end)))
			repaired(conn, plain_ack);
	}

	if (rec->sweeping && !psn_before(req->oldest, rec->sweep_end))
		rec->sweeping = false;
	if (req->oldest == req->high) {
		req->reread = (struct rxe_reread){};
	} else if (is_reading(conn)) {
		recover_reads(conn);
	} else if (!rec->active && !rec->sweeping && oldest_is_missing(conn)) {
		rxe_recovery_congested(conn);
		repair(conn, 1);
	}
}

static void give_up(struct rxe_conn *conn, enum rxe_counter counter,
		    enum ib_wc_status status)
{
	rxe_count(conn->shared, counter);
	if (rxe_head(conn))
		rxe_fail_entry(conn, conn->req.ring.index, status);
	else	/* its program has rewritten the ring */
		rxe_conn_fail(conn, status);
}

/*
 * The peer had no receive for the oldest packet. Nothing announces one being
 * posted, so on the local link, where asking is free, we ask early and often;
 * but only a refusal after the full delay uses a retry.
 */
void rxe_recovery_rnr(struct rxe_conn *conn, u8 timer)
{
	struct rxe_recovery *rec = &conn->req.recovery;
	u64 now = rxe_req_now(&conn->req);

	if (!rec->rnr_until)
		rec->rnr_since = now;
	if (now >= rec->rnr_until) {
		rxe_count(conn->shared, RXE_CNT_RCVD_RNR);
		if (conn->rnr_retry != RXE_RNR_FOREVER &&
		    rec->rnr_naks++ >= conn->rnr_retry) {
			give_up(conn, RXE_CNT_RNR_RETRY_EXCEEDED,
				IB_WC_RNR_RETRY_EXC_ERR);
			return;
		}
		rec->rnr_until = now + (u64)rnr_delays[timer] * 10 * NSEC_PER_USEC;
	}

	rec->timeouts = 0;
	rec->probes = 0;
	rec->timeout_at = 0;
	rec->probe_at = 0;
	if (rec->resume_at && conn->local)
		return;

	if (conn->local) {
		rec->resume_at = now + rxe_back_off(&rec->pauses, PAUSE_DOUBLINGS);
		if (rec->pauses > RNR_DOUBLINGS)
			rec->resume_at = clamp(rec->rnr_until,
					       now + NSEC_PER_MSEC,
					       rec->resume_at);
	} else {
		rec->resume_at = max(rec->rnr_until,
				     now + rxe_back_off(&rec->pauses, RNR_DOUBLINGS));
		repair(conn, 1);
	}

	/* Or enough waiting QPs would keep a CPU in softirq for good. */
	if (conn->rnr_retry == RXE_RNR_FOREVER) {
		u64 pause = min_t(u64, (now - rec->rnr_since) >> RNR_AGE_SHIFT, MAX_RNR_PAUSE);

		rec->resume_at = max(rec->resume_at, now + pause);
	}
}

/* The local peer is absent or not ready. That is a loss like any other. */
void rxe_recovery_unheard(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	if (!rec->timeout_at)
		start_timeout(conn);
	if (!rec->resume_at)
		rec->resume_at = rxe_req_now(&conn->req) +
				 rxe_back_off(&rec->pauses, PAUSE_DOUBLINGS + 3);
}

/*
 * This host's own queue refused the packets from @psn on. They never left, so
 * they are simply sent again after a pause. The ACK timeout keeps running:
 * a queue that stays shut is a dead path.
 */
void rxe_recovery_refused(struct rxe_conn *conn, rxe_psn_t psn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;

	if (conn->service != RXE_RC) {
		/* A queue that has taken some packets is slow, and not shut. */
		if (psn_before(req->acked, psn))
			rec->pauses = 0;
		if (rxe_note_refusal(&rec->refusals, &rec->pauses, rxe_req_now(req)) >= MAX_REFUSAL)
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
	rec->resume_at = rxe_req_now(req) + rxe_back_off(&rec->pauses, PAUSE_DOUBLINGS);
}

static void timed_out(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;

	if (rec->timeouts >= conn->retry_count) {
		give_up(conn, RXE_CNT_RETRY_EXCEEDED, IB_WC_RETRY_EXC_ERR);
		return;
	}
	rxe_count(conn->shared, RXE_CNT_ACK_TIMEOUT);
	rec->timeouts++;
	rec->probe_at = 0;
	start_timeout(conn);
	if (!conn->local) {
		rxe_congestion_timeout(&req->cc, req->high);
		repair(conn, 1);
	}
}

void rxe_recovery_expire(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	struct rxe_recovery *rec = &req->recovery;
	u64 now = rxe_req_now(req);

	if (rec->resume_at &&
	    (now >= rec->resume_at || (!rec->rnr_until && rxe_env_take_turn(&req->side))))
		rec->resume_at = 0;

	if (rec->timeout_at && now >= rec->timeout_at) {
		timed_out(conn);
	} else if (rec->probe_at && now >= rec->probe_at) {
		rxe_count(conn->shared, RXE_CNT_TAIL_PROBES);
		rec->probes++;
		if (req->cc.doubts < MAX_DOUBTS)
			req->cc.doubts++;
		rec->probe_at = 0;
		/* Silence since a fetch filled the gap: nothing behind it was kept. */
		if (rec->asked_gap && !rec->active && req->oldest == rec->repair_end) {
			rec->asked_gap = false;
			go_back(conn, false);
		} else {
			repair(conn, 1);
		}
	}
}

static u64 earlier(u64 a, u64 b)
{
	return a && b ? min(a, b) : a | b;
}

void rxe_recovery_arm(struct rxe_conn *conn)
{
	struct rxe_recovery *rec = &conn->req.recovery;

	rxe_env_wake_at(&conn->req.side,
			earlier(rec->resume_at,
				earlier(rec->timeout_at, rec->probe_at)));
}

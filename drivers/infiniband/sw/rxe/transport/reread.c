// SPDX-License-Identifier: GPL-2.0
/*
 * Recovers READs without letting a later byte be older than an earlier one.
 *
 * A responder reads its memory anew for a repeated request, and its answers to the original and
 * to the repeat look alike. Filling a hole by a repeat would thus put new bytes before old ones.
 * So when a response is lost, the requester lets the rest arrive, discards it, and asks for
 * everything from the hole on under fresh PSNs. That is harmless, because only READs may be in
 * flight behind a READ.
 *
 * A request is repeated only after a NAK or silence. The first packet that it asks for can then
 * be taken from either answer, and no later one can.
 */
#include "internal.h"

/* A probe may cause this many packets to be read again although they were only late. */
#define MAX_NEEDLESS_REREAD	32

/* The peer may execute the READ at @psn once more. */
static void rxe_reread_note_repeat(struct rxe_reread *reread, rxe_psn_t psn)
{
	if (!reread->repeated || psn_before(psn, reread->repeat_psn))
		reread->repeat_psn = psn;
	reread->repeated = true;
}

/**
 * rxe_reread_sent() - note that a READ request has left, and not for the first time
 * @req: the requester
 * @psn: the request's PSN
 */
void rxe_reread_sent(struct rxe_requester *req, rxe_psn_t psn)
{
	rxe_psn_t last = psn_add(req->high, -1);

	rxe_reread_note_repeat(&req->reread, psn);
	if (req->reread.probing && psn != last)
		rxe_rewind(req, last);
	req->reread.probing = false;
}

/**
 * rxe_reread_out_of_turn() - note responses that do not follow the last ones
 * @req: the requester
 * @burst: the responses. If they fill a hole, the network may have duplicated their request.
 */
void rxe_reread_out_of_turn(struct rxe_requester *req, const struct rxe_burst *burst)
{
	if (burst->op == RXE_OP_READ_RESPONSE && psn_before(burst->psn, req->acked))
		rxe_reread_note_repeat(&req->reread, burst->psn);
	req->reread.disordered |= req->reread.repeated;
}

/**
 * rxe_reread_trusts() - ask whether READ responses may be placed
 * @req: the requester
 * @last: the PSN of the last of them
 *
 * Return: true if none of them can be older than a response that has been placed.
 */
bool rxe_reread_trusts(const struct rxe_requester *req, rxe_psn_t last)
{
	if (likely(!req->reread.repeated) || !psn_before(req->reread.repeat_psn, last))
		return true;
	/* A peer that has failed cannot be asked again, and ignores repeats. */
	return req->remote_failure && !req->reread.disordered;
}

/* Give what is left of the READs in flight the PSNs that follow them. */
static void rxe_reread_restart(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	u32 discarded = psn_since(req->high, req->oldest);

	rxe_count(conn->shared, RXE_CNT_WENT_BACK);
	rxe_count_add(conn->shared, RXE_CNT_RETRANSMITTED, discarded);
	rxe_reorder_clear(&req->held, conn);
	rxe_congestion_resent(&req->cc);
	/* A window of one has no gaps, so a path that yields no data ends in timeouts. */
	if (req->recovery.reads_restarted)
		req->cc.window = max(req->cc.window / 2, 1U);
	req->recovery.reads_restarted = true;
	req->head_psn = psn_add(req->head_psn, discarded);
	req->oldest = req->high;
	req->rd_atomics = 0;
	req->reread = (struct rxe_reread){};
	rxe_rewind(req, req->high);
}

/**
 * rxe_reread_progress() - look for a gap in the responses, and restart the READs once that is safe
 * @conn: the QP, whose oldest entry is a READ
 *
 * Return: true if a response has been lost, or is late.
 */
bool rxe_reread_progress(struct rxe_conn *conn)
{
	struct rxe_requester *req = &conn->req;
	bool gap = req->acked != req->oldest && !rxe_oldest_response(conn);

	req->next = psn_max(req->next, req->acked);
	req->reread.gap = gap;
	/* Only its last response shows that the peer expects the next PSN, and is idle. */
	if (req->acked == req->high && (gap || !rxe_reread_trusts(req, req->oldest)))
		rxe_reread_restart(conn);
	return gap;
}

/**
 * rxe_reread_ask_again() - repeat the request that the peer lacks, and all behind it
 * @req: the requester
 */
void rxe_reread_ask_again(struct rxe_requester *req)
{
	req->reread.probing = false;
	rxe_rewind(req, req->acked);
}

/**
 * rxe_reread_probe() - after silence, ask for the last packet of the READs in flight
 * @req: the requester
 *
 * That wastes nothing if the peer is only slow, and otherwise brings a gap or a NAK. A peer sends
 * that NAK only once, so later probes repeat the next request too, unless that could waste much.
 */
void rxe_reread_probe(struct rxe_requester *req)
{
	u32 unanswered = psn_since(req->high, req->acked);
	bool next_too = req->recovery.timeouts ||
			(req->recovery.probes > 1 && unanswered <= MAX_NEEDLESS_REREAD);

	if (!unanswered)
		return;
	req->reread.probing = true;
	rxe_rewind(req, next_too ? req->acked : psn_add(req->high, -1));
}

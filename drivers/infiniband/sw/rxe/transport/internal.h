/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the transport need from each other. */
#ifndef RXE_INTERNAL_H
#define RXE_INTERNAL_H

#include "conn.h"
#ifdef __KERNEL__
#include "trace.h"
#endif

/* conn.c */
void rxe_conn_fail(struct rxe_conn *conn, enum ib_wc_status why);
void rxe_conn_fail_sends(struct rxe_conn *conn, enum ib_wc_status why);
void rxe_conn_complete(struct rxe_side *side, const struct rxe_completion *done);

/* completer.c */
struct rxe_send *rxe_head(struct rxe_conn *conn);
void rxe_complete_head(struct rxe_conn *conn, const struct rxe_send *wqe,
		       enum ib_wc_status status);
void rxe_retire(struct rxe_conn *conn);
void rxe_fail_entry(struct rxe_conn *conn, u32 index, enum ib_wc_status status);
void rxe_refused(struct rxe_conn *conn, rxe_psn_t psn, u8 syndrome);
bool rxe_flush_sends(struct rxe_conn *conn);
void rxe_completer_receive(struct rxe_conn *conn, struct rxe_burst *burst);
bool rxe_completer_resume(struct rxe_conn *conn);
bool rxe_holds_oldest(struct rxe_conn *conn);

/* recovery.c */
void rxe_recovery_sent(struct rxe_conn *conn);
void rxe_recovery_progress(struct rxe_conn *conn, u32 packets, bool plain_ack);
void rxe_recovery_heard(struct rxe_conn *conn);
void rxe_recovery_rnr(struct rxe_conn *conn, u8 timer);
void rxe_recovery_unheard(struct rxe_conn *conn);
void rxe_recovery_refused(struct rxe_conn *conn, rxe_psn_t psn);
void rxe_recovery_congested(struct rxe_conn *conn);
void rxe_recovery_expire(struct rxe_conn *conn);
void rxe_recovery_arm(struct rxe_conn *conn);

/* reread.c */
void rxe_reread_sent(struct rxe_requester *req, rxe_psn_t psn);
void rxe_reread_out_of_turn(struct rxe_requester *req, const struct rxe_burst *burst);
bool rxe_reread_trusts(const struct rxe_requester *req, rxe_psn_t last);
bool rxe_reread_progress(struct rxe_conn *conn);
void rxe_reread_ask_again(struct rxe_requester *req);
void rxe_reread_probe(struct rxe_requester *req);

/* responder.c */
enum rxe_verdict rxe_responder_receive(struct rxe_conn *conn,
				       struct rxe_burst *burst);
void rxe_responder_fail(struct rxe_conn *conn, u8 syndrome);

/* execute.c */
enum rxe_verdict rxe_execute(struct rxe_conn *conn, struct rxe_burst *burst);
enum rxe_verdict rxe_execute_datagram(struct rxe_conn *conn,
				      struct rxe_burst *burst);
bool rxe_claim_recv(struct rxe_conn *conn);
void rxe_fail_recv(struct rxe_conn *conn, enum ib_wc_status status);

/* reply.c */
bool rxe_reply_room(const struct rxe_responder *resp);
void rxe_reply_add(struct rxe_conn *conn, const struct rxe_burst *request,
		   u32 packets);
void rxe_reply_again(struct rxe_conn *conn, const struct rxe_burst *request);
bool rxe_reply_reading(const struct rxe_responder *resp);
bool rxe_reply_send(struct rxe_conn *conn);

#define RXE_AT_ONCE	1	/* a time that has always passed */

static inline bool rxe_replies_owed(const struct rxe_responder *resp)
{
	return resp->replies_sent != resp->replies_made;
}

static inline void rxe_note_resent(struct rxe_conn *conn, const struct rxe_burst *burst,
				   u32 packets)
{
	rxe_count_add(conn->shared, RXE_CNT_RETRANSMITTED, packets);
	trace_rxe_retransmit(conn, burst, packets);
}

static inline u64 rxe_req_now(struct rxe_requester *req)
{
	if (!req->now)
		req->now = rxe_env_now();
	return req->now;
}

/* Waits that double from 20 us, for things that give no sign when they end. */
static inline u64 rxe_back_off(u8 *count, u8 max_doublings)
{
	u8 doublings = min(*count, max_doublings);

	if (*count < U8_MAX)
		++*count;
	return (u64)20 * NSEC_PER_USEC << doublings;
}

/* Longer than any pause after a refusal: the side has had nothing to send. */
#define RXE_REFUSAL_GAP		(50 * NSEC_PER_MSEC)

/* Note a refusal, and return the age of its spell. A new spell clears *@pauses. */
static inline u64 rxe_note_refusal(struct rxe_refusals *spell, u8 *pauses, u64 now)
{
	if (!*pauses || now - spell->last > RXE_REFUSAL_GAP) {
		spell->first = now;
		*pauses = 0;
	}
	spell->last = now;
	return now - spell->first;
}

static inline struct rxe_cursor rxe_send_cursor(const struct rxe_conn *conn,
						const struct rxe_send *wqe,
						u32 offset)
{
	return (struct rxe_cursor){
		.keys = wqe->is_inline ? NULL : conn->keys,
		.sge = wqe->sge,
		.offset = offset,
		.access = rxe_op_fetches(wqe->op) ? IB_ACCESS_LOCAL_WRITE : 0,
	};
}

/* Send again from @psn. The requester finds its entry from the oldest on. */
static inline void rxe_rewind(struct rxe_requester *req, rxe_psn_t psn)
{
	req->next = psn;
	req->cur = NULL;
	req->cur_index = req->ring.index;
	req->cur_psn = req->head_psn;
}

/* The PSN that follows the responses to the @nth oldest fetch in flight. */
static inline rxe_psn_t *rxe_fetch_end(struct rxe_requester *req, u32 nth)
{
	return &req->fetch_ends[(req->first_fetch + nth) % RXE_MAX_FETCHES];
}

/*
 * On the wire a long READ is asked for in pieces, so that the window paces
 * its responses. Their bounds are kept, because a repeated request must end
 * where the original did. Returns the packets from @psn to the end
 * of its piece, and no more than @limit.
 */
static inline u32 rxe_piece_left(struct rxe_requester *req, rxe_psn_t psn, u32 limit)
{
	u32 nth;

	for (nth = 0; nth < req->fetches; nth++)
		if (psn_before(psn, *rxe_fetch_end(req, nth)))
			return min(psn_since(*rxe_fetch_end(req, nth), psn), limit);
	return limit;
}

#endif

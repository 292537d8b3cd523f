/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a QP keeps for injected faults and for strict mode. The data path comes here only while
 * rxe_intercepting() is true, so this state is stale at other times.
 */
#ifndef RXE_INTERCEPT_H
#define RXE_INTERCEPT_H

#include "../inject/inject.h"

struct rxe_qp;
struct rxe_send;

/**
 * struct rxe_posts - what the rules have made of a send queue, under the requester's lock
 */
struct rxe_posts {
	/** @marks: the entries that rules have chosen, oldest first */
	struct list_head marks;
	/** @counted: the first entry that the rules have not seen */
	u32 counted;
	/** @announced: the first entry for which no doorbell has come */
	u32 announced;
	/** @doomed: a chosen entry will end the queue, so later ones are not counted */
	bool doomed;
	/** @refusal: the error of the last doorbell that found new entries */
	int refusal;
	/** @spoiled: the PSNs, from the requester's injected_psn on, that a bad request replaces */
	u32 spoiled;
};

/**
 * struct rxe_arrivals - what the rules have made of what a QP receives, under the responder's lock
 */
struct rxe_arrivals {
	/** @bytes: of the latest message */
	u32 bytes;
	/** @refused_by: the rule that has denied the receive in use to a message, or 0 */
	u32 refused_by;
	/** @not_ready_until: messages are refused until this time */
	u64 not_ready_until;
	/** @has_request: a request that is not a SEND has been counted */
	bool has_request;
	/** @request_psn: the PSN of the latest */
	rxe_psn_t request_psn;
};

/**
 * struct rxe_tampering - the last new packet of a side that the rules have seen, under its lock
 */
struct rxe_tampering {
	/** @has_packet: there has been one */
	bool has_packet;
	/** @psn: its PSN */
	rxe_psn_t psn;
	/** @entry: its place in the send queue */
	u32 entry;
	/** @message_at: when its message began to leave */
	u64 message_at;
	/** @owed: what could not be done to it, and waits for its next attempt */
	struct rxe_effect owed;
};

/**
 * struct rxe_latency - the entries that a strict device holds back, under the requester's lock
 */
struct rxe_latency {
	/** @ready: the first entry that may not start yet */
	u32 ready;
	/** @next: what that becomes at @next_at */
	u32 next;
	/** @next_at: that time, or 0 if @next is not set */
	u64 next_at;
};

/* latency.c */
extern unsigned int rxe_latency_us;
void rxe_latency_restart(struct rxe_qp *qp);
void rxe_latency_ring(struct rxe_qp *qp);
bool rxe_latency_has_passed(struct rxe_qp *qp);

/* victim.c */
struct rxe_subject rxe_victim_describe(const struct rxe_qp *qp, enum rxe_occasion occasion, u8 kind,
				       u64 bytes);
void rxe_victim_restart(struct rxe_qp *qp);
void rxe_victim_restart_sends(struct rxe_qp *qp, u32 first);
int rxe_victim_post(struct rxe_qp *qp);
int rxe_victim_start(struct rxe_qp *qp, const struct rxe_send *wqe, struct rxe_effect *event);
int rxe_victim_receive(struct rxe_qp *qp, const struct rxe_burst *burst, u32 bytes, bool taken,
		       struct rxe_effect *event);
void rxe_victim_request(struct rxe_qp *qp, const struct rxe_burst *burst, struct rxe_effect *event);

#endif

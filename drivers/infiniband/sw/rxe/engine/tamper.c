// SPDX-License-Identifier: GPL-2.0
/*
 * Shows a side's packets to the rules, one at a time, and says what is to be done to each.
 * link.c does it, in the way that the packet's link has.
 */
#include "internal.h"

/**
 * rxe_tamper_wanted() - ask whether a side's packets must be looked at singly
 * @task: the side's, locked
 *
 * Return: true if something may be done to one.
 */
bool rxe_tamper_wanted(const struct rxe_task *task)
{
	const struct rxe_qp *qp = task->qp;

	return rxe_rules_watch(RXE_ON_PACKET) || rxe_engine_is_silent(qp->engine) ||
	       (task == &qp->requester && qp->posts.spoiled);
}

/*
 * Replace the first packet of an entry with a request that every responder refuses, and that
 * changes no memory: a READ with a bad key, or the end of a SEND that never began. Return false
 * for the entry's other packets.
 */
static bool rxe_tamper_spoil(const struct rxe_qp *qp, struct rxe_burst *packet)
{
	bool access = qp->conn.req.injected_status == IB_WC_REM_ACCESS_ERR;
	u32 index = psn_since(packet->psn, qp->conn.req.injected_psn);

	if (index >= qp->posts.spoiled)
		return true;
	packet->op = access ? RXE_OP_READ : RXE_OP_SEND;
	packet->flags = (access ? RXE_WHOLE : RXE_LAST) | RXE_ACK_REQ;
	packet->count = 1;
	packet->length = 0;
	packet->remote = (struct rxe_sge){ .addr = U64_MAX - 1, .length = 1, .lkey = U32_MAX };
	return !index;
}

static void rxe_tamper_ask(const struct rxe_qp *qp, const struct rxe_burst *packet, u32 bytes,
			   bool repeat, struct rxe_effect *effect)
{
	bool nak = packet->op == RXE_OP_ACK && (packet->syndrome & RXE_SYN_KIND);
	u8 kind = nak ? RXE_KIND_NAK : rxe_kind_of(packet->op, packet->flags);
	struct rxe_subject subject = rxe_victim_describe(qp, RXE_ON_PACKET, kind, bytes);

	subject.repeat = repeat;
	rxe_rules_choose(&subject, effect);
}

/*
 * A packet is new when it is first about to leave, and a READ when it is first asked for, however
 * a link divides it. So both links have the same new packets.
 */
static void rxe_tamper_choose_request(struct rxe_qp *qp, const struct rxe_burst *packet,
				      struct rxe_effect *effect)
{
	struct rxe_tampering *last = &qp->requester.tampering;
	const struct rxe_requester *req = &qp->conn.req;
	bool read = packet->op == RXE_OP_READ;

	if (last->owed.action && last->psn == packet->psn && rxe_rules_hold(last->owed.rule)) {
		swap(*effect, last->owed);
		return;
	}
	if (!last->has_packet ? psn_before(packet->psn, req->high) :
	    !psn_before(last->psn, packet->psn) ||
	    (read && (s32)(req->cur_index - last->entry) <= 0)) {
		rxe_tamper_ask(qp, packet, 0, true, effect);
		return;
	}
	if (!last->has_packet || last->entry != req->cur_index)
		last->message_at = ktime_get_ns();
	last->has_packet = true;
	last->psn = packet->psn;
	last->entry = req->cur_index;
	last->owed.action = RXE_DO_NOTHING;
	rxe_tamper_ask(qp, packet, read && req->cur ? req->cur->length : packet->length, false,
		       effect);
}

/**
 * rxe_tamper_choose() - decide the fate of a packet
 * @task: its sender, locked
 * @packet: a burst of one packet, or on the local link of one READ; it may be changed
 * @effect: set to what is to be done, of which the caller tells rxe_tamper_done()
 */
void rxe_tamper_choose(struct rxe_task *task, struct rxe_burst *packet, struct rxe_effect *effect)
{
	struct rxe_qp *qp = task->qp;
	bool request = task == &qp->requester;

	lockdep_assert_held(&task->lock);
	*effect = (struct rxe_effect){};
	/* Once this host has refused a packet, no more are made. */
	if (task->tx.refused)
		return;
	if (rxe_engine_is_silent(qp->engine) || (request && !rxe_tamper_spoil(qp, packet)))
		effect->action = RXE_DO_DROP;
	else if (request)
		rxe_tamper_choose_request(qp, packet, effect);
	else
		rxe_tamper_ask(qp, packet, packet->length, false, effect);
}

/**
 * rxe_tamper_done() - count what was done to a packet, or keep that for its next attempt
 * @task: its sender, locked
 * @packet: as given to rxe_tamper_choose()
 * @effect: as the link has left it
 */
void rxe_tamper_done(struct rxe_task *task, const struct rxe_burst *packet,
		     const struct rxe_effect *effect)
{
	struct rxe_tampering *last = &task->tampering;

	if (effect->rule && effect->happened)
		rxe_rules_fire(effect);
	else if (effect->rule && last->has_packet && last->psn == packet->psn)
		last->owed = *effect;
}

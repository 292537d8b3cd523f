// SPDX-License-Identifier: GPL-2.0
/* Both links: a call within a host, and real packets between hosts. */
#include "network.h"

#define MAX_BATCH	64

static const struct rxe_envelope envelope = {
	.grh = { [0 ... RXE_GRH_BYTES - 1] = NET_GRH_FILL },
	.vlan_id = 0xffff,
};

static struct host *host_at(u32 address)
{
	for (struct qp *qp = all_qps; qp; qp = qp->next)
		if (qp->host->address == address)
			return qp->host;
	return NULL;
}

enum rxe_verdict rxe_env_deliver(struct rxe_side *side, struct rxe_burst *burst)
{
	struct qp *peer = qp_find(qp_of(side->conn)->host, burst->dest_qpn);
	enum rxe_verdict verdict = RXE_LOST;

	burst->runner = side;
	if (peer)
		LOCKED(&peer->conn.resp.side, verdict = rxe_local_receive(&peer->conn, burst));
	return verdict;
}

/* As in the driver, the envelope is gone once the call has returned. */
static enum rxe_verdict deliver_datagram(struct rxe_side *side, struct rxe_burst *burst)
{
	struct rxe_envelope copy = envelope;
	enum rxe_verdict verdict;

	burst->envelope = &copy;
	verdict = rxe_env_deliver(side, burst);
	burst->envelope = NULL;
	explicit_bzero(&copy, sizeof(copy));
	if (verdict >= RXE_WAIT)
		burst->count = 0;
	return verdict;
}

static void number(struct packet *packet, struct task *task)
{
	enum ids ids = packet->from->ids;

	packet->numbered = ids != IDS_ABSENT;
	if (ids == IDS_COUNT_UP)
		task->ip_id++;
	else if (ids == IDS_RANDOM)
		task->ip_id = rxe_env_random() << 8 | rxe_env_random();
	packet->ip_id = task->ip_id;
}

static enum rxe_verdict send_wire(struct rxe_side *side, struct host *to,
				  struct rxe_burst *burst)
{
	struct task *task = task_of(side);

	for (u32 i = 0; i < burst->count && !task->refused; i++) {
		struct rxe_packet_layout layout;
		enum rxe_mem_result result;
		struct packet *packet;

		rxe_packet_get_layout(burst, i, &layout);
		assert(layout.size <= RXE_MAX_PACKET);
		packet = packet_create(qp_of(side->conn)->host, to, layout.size);
		result = rxe_packet_build(side, burst, i, &layout, packet->bytes);
		if (result != RXE_MEM_OK) {
			free(packet);
			burst->count = i;
			return result == RXE_MEM_WAIT ? RXE_WAIT : RXE_BAD_BUFFER;
		}
		memset(packet->bytes + layout.size - RXE_ICRC_BYTES, 0, RXE_ICRC_BYTES);
		packet->sender = task;
		number(packet, task);
		packet->congested = burst->flags & RXE_CONGESTED;
		packet->ect = burst->flags & (RXE_ECT | RXE_CONGESTED);
		task->refused = !net_transmit(packet);
		task->refused_psn = psn_add(burst->psn, i);
	}
	return RXE_SENT;
}

u32 rxe_env_room(struct rxe_side *side)
{
	struct task *task = task_of(side);

	if (task->full_until <= rxe_env_now())
		return net.room;
	timer_set(&task->drained, task->full_until);
	return 0;
}

bool rxe_env_take_turn(struct rxe_side *side)
{
	bool turn = task_of(side)->has_turn;

	task_of(side)->has_turn = false;
	return turn;
}

enum rxe_verdict rxe_env_send(struct rxe_side *side, struct rxe_burst *burst)
{
	struct qp *qp = qp_of(side->conn);
	struct host *to = qp->peer_host;

	if (burst->service == RXE_UD) {
		to = host_at(burst->ah);
		if (!to) {
			burst->count = 0;
			return RXE_BAD_AH;
		}
		if (burst->length > qp->host->port_mtu)
			return RXE_LOST;
		if (to == qp->host)
			return deliver_datagram(side, burst);
	}
	return send_wire(side, to, burst);
}

bool rxe_env_flush(struct rxe_side *side, rxe_psn_t *psn)
{
	struct task *task = task_of(side);
	bool refused = task->refused;

	if (refused)
		*psn = task->refused_psn;
	task->refused = false;
	return !refused;
}

/* The side runs once all that is due has arrived. */
static void arrive(struct host *host, struct rxe_burst *burst)
{
	struct qp *qp = qp_find(host, burst->dest_qpn);
	struct rxe_side *side;

	if (!qp) {
		rxe_count_add(&host->shared, RXE_CNT_DROP_NO_QP, burst->count);
		return;
	}
	side = rxe_op_is_response(burst->op) ? &qp->conn.req.side : &qp->conn.resp.side;
	rxe_env_wake(side);
	burst->envelope = &envelope;
	if (qp->receive)
		LOCKED(side, qp->receive(qp, burst));
	else
		LOCKED(side, qp->conn.link->receive(&qp->conn, burst));
}

void net_deliver(void)
{
	struct rxe_sge payloads[MAX_BATCH];
	struct packet *batch[MAX_BATCH];
	struct rxe_burst burst, next;
	struct host *host = NULL;
	u32 taken = 0, parsed = 0;
	u16 last_id = 0;

	while (taken < min_t(u32, net.max_burst, MAX_BATCH)) {
		struct packet *packet = net_take();
		bool merges;

		if (!packet)
			break;
		batch[taken++] = packet;
		/* As in GRO, packets merge only if their IDs are equal or count up. */
		merges = host == packet->to && (u16)(packet->ip_id - last_id) <= 1;
		last_id = packet->ip_id;
		if (merges && !packet->congested &&
		    rxe_packet_extend_middle(&burst, packet->bytes, packet->size, &payloads[parsed])) {
			parsed++;
			continue;
		}
		if (!rxe_packet_parse(packet->bytes, packet->size, &next, &payloads[parsed])) {
			rxe_count(&packet->to->shared, RXE_CNT_DROP_MALFORMED);
			continue;
		}
		parsed++;
		if (packet->ect)
			next.flags |= RXE_ECT;
		if (packet->congested)
			next.flags |= RXE_CONGESTED;
		next.flags |= packet->numbered ? RXE_NUMBERED : 0;
		next.lead = packet->ip_id - psn_value(next.psn);
		if (merges && rxe_packet_extend(&burst, &next))
			continue;
		if (host)
			arrive(host, &burst);
		host = packet->to;
		burst = next;
	}
	if (host)
		arrive(host, &burst);
	while (taken)
		free(batch[--taken]);
}

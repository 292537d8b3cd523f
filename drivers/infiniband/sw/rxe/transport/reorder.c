// SPDX-License-Identifier: GPL-2.0
#include "conn.h"

/* How far back a packet's place is sought; it bounds what a peer can cost. */
#define MAX_SEARCH	1024

/*
 * Packets are copied, so that the bounds count real memory and no receive
 * buffer of the NIC stays pinned. The payload is allocated apart because an
 * MTU is a power of two.
 */
struct held_packet {
	struct list_head node;
	struct rxe_burst burst;
	struct rxe_sge sge;
	void *payload;
};

static u32 cost_of(u32 length)
{
	return sizeof(struct held_packet) + length;
}

/* The node that @psn should follow; NULL if it is there already, or too deep. */
static struct list_head *place_of(struct rxe_reorder *held, rxe_psn_t psn)
{
	struct held_packet *packet;
	u32 searched = 0;

	packet = list_first_entry_or_null(&held->packets, struct held_packet, node);
	if (!packet || psn_before(psn, packet->burst.psn))
		return &held->packets;

	list_for_each_entry_reverse(packet, &held->packets, node) {
		if (psn_before(packet->burst.psn, psn))
			return &packet->node;
		if (packet->burst.psn == psn || ++searched == MAX_SEARCH)
			break;
	}
	return NULL;
}

static struct held_packet *copy_packet(struct rxe_conn *conn,
				       const struct rxe_burst *burst, u32 index)
{
	u32 length = rxe_burst_payload(burst, index);
	struct held_packet *packet;

	packet = rxe_env_alloc(conn, sizeof(*packet));
	if (!packet)
		return NULL;
	packet->payload = length ? rxe_env_alloc(conn, length) : NULL;
	if (length && !packet->payload) {
		kfree(packet);
		return NULL;
	}

	packet->burst = *burst;
	if (index)
		rxe_burst_skip(&packet->burst, index);
	if (packet->burst.count > 1)
		packet->burst.flags &= ~RXE_END_FLAGS;
	rxe_copy_out(NULL, packet->payload, &packet->burst.data, length);
	packet->burst.count = 1;
	packet->burst.length = length;
	packet->burst.envelope = NULL;
	packet->burst.data = rxe_cursor_plain(&packet->sge, packet->payload, length);
	return packet;
}

static bool hold_packet(struct rxe_reorder *held, struct rxe_conn *conn,
			const struct rxe_burst *burst, u32 index)
{
	struct list_head *place = place_of(held, psn_add(burst->psn, index));
	u32 cost = cost_of(rxe_burst_payload(burst, index));
	struct rxe_shared *shared = conn->shared;
	struct held_packet *packet = NULL;

	if (!place)
		return true;
	if (held->bytes + cost > RXE_REORDER_SIDE_BYTES)
		return false;
	if (atomic_add_return(cost, &shared->held_bytes) <= RXE_REORDER_DEVICE_BYTES)
		packet = copy_packet(conn, burst, index);
	if (!packet) {
		atomic_sub(cost, &shared->held_bytes);
		return false;
	}
	list_add(&packet->node, place);
	held->bytes += cost;
	rxe_count(shared, RXE_CNT_HELD);
	return true;
}

/* Keep what fits of a burst from the wire. The rest is as good as lost. */
void rxe_reorder_hold(struct rxe_reorder *held, struct rxe_conn *conn,
		      const struct rxe_burst *burst)
{
	u32 index = 0;

	while (index < burst->count && hold_packet(held, conn, burst, index))
		index++;
	rxe_count_add(conn->shared, RXE_CNT_DROP_REORDER_FULL, burst->count - index);
}

void rxe_reorder_pop(struct rxe_reorder *held, struct rxe_shared *shared)
{
	struct held_packet *packet =
		list_first_entry(&held->packets, struct held_packet, node);
	u32 cost = cost_of(packet->burst.length);

	held->bytes -= cost;
	atomic_sub(cost, &shared->held_bytes);
	list_del(&packet->node);
	kfree(packet->payload);
	kfree(packet);
}

/* Forget the packets before @from, and return the first that is left. */
const struct rxe_burst *rxe_reorder_first(struct rxe_reorder *held,
					  struct rxe_shared *shared,
					  rxe_psn_t from)
{
	while (!rxe_reorder_empty(held)) {
		struct held_packet *packet =
			list_first_entry(&held->packets, struct held_packet, node);

		if (!psn_before(packet->burst.psn, from))
			return &packet->burst;
		rxe_reorder_pop(held, shared);
	}
	return NULL;
}

void rxe_reorder_clear(struct rxe_reorder *held, struct rxe_shared *shared)
{
	while (!rxe_reorder_empty(held))
		rxe_reorder_pop(held, shared);
}

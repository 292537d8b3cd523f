// SPDX-License-Identifier: GPL-2.0
/*
 * Links that cost what the driver's do, less the kernel: on the wire each packet
 * is built, given an ICRC, checked, parsed and joined to a burst.
 */
#include <libdeflate.h>
#include "bench.h"

#define WIRE_SLOTS	256
#define MAX_BURST	64
/* Stands for the CRC of the IP and UDP headers, which is done once an skb. */
#define HEADERS_CRC	0x2144df1c

static struct slot {
	struct host *to;
	u32 size;
	u8 bytes[RXE_MAX_PACKET];
} wire[WIRE_SLOTS];
static u32 produced, consumed;

static u32 icrc_of(const struct slot *slot)
{
	return libdeflate_crc32(HEADERS_CRC, slot->bytes, slot->size - RXE_ICRC_BYTES);
}

enum rxe_verdict rxe_env_deliver(struct rxe_side *side, struct rxe_burst *burst)
{
	burst->runner = side;
	return rxe_local_receive(&qp_find(qp_of(side->conn)->peer_host, burst->dest_qpn)->conn,
				 burst);
}

enum rxe_verdict rxe_env_send(struct rxe_side *side, struct rxe_burst *burst)
{
	struct host *to = qp_of(side->conn)->peer_host;

	for (u32 i = 0; i < burst->count; i++) {
		struct slot *slot = &wire[produced++ % WIRE_SLOTS];
		struct rxe_packet_layout layout;

		assert(produced - consumed <= WIRE_SLOTS);
		rxe_packet_get_layout(burst, i, &layout);
		if (rxe_packet_build(side, burst, i, &layout, slot->bytes) != RXE_MEM_OK)
			abort();
		slot->to = to;
		slot->size = layout.size;
		put_unaligned_be32(icrc_of(slot), slot->bytes + slot->size - RXE_ICRC_BYTES);
	}
	return RXE_SENT;
}

u32 rxe_env_room(struct rxe_side *side)
{
	(void)side;
	return ~0U;
}

bool rxe_env_take_turn(struct rxe_side *side)
{
	(void)side;
	return false;
}

bool rxe_env_flush(struct rxe_side *side, rxe_psn_t *psn)
{
	(void)side;
	(void)psn;
	return true;
}

/* Nothing is ever in the simulated network. */
void net_deliver(void)
{
	abort();
}

/* All that waits is for one side of one QP, which answers it once. */
static void receive_batch(void)
{
	struct host *host = wire[consumed % WIRE_SLOTS].to;
	struct rxe_sge payloads[MAX_BURST];
	struct rxe_conn *conn = NULL;
	struct rxe_burst burst, next;

	for (u32 i = 0; i < MAX_BURST && consumed != produced; i++, consumed++) {
		const struct slot *slot = &wire[consumed % WIRE_SLOTS];

		if (slot->to != host)
			break;
		if (icrc_of(slot) != get_unaligned_be32(slot->bytes + slot->size - RXE_ICRC_BYTES))
			abort();
		if (conn && rxe_packet_extend_middle(&burst, slot->bytes, slot->size, &payloads[i]))
			continue;
		if (!rxe_packet_parse(slot->bytes, slot->size, &next, &payloads[i]))
			abort();
		if (conn && rxe_packet_extend(&burst, &next))
			continue;
		if (conn)
			conn->link->receive(conn, &burst);
		conn = &qp_find(host, next.dest_qpn)->conn;
		burst = next;
	}
	conn->link->receive(conn, &burst);
	if (!rxe_op_is_response(burst.op))
		rxe_responder_run(conn);
}

void link_drain(void)
{
	while (consumed != produced)
		receive_batch();
}

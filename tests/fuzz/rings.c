// SPDX-License-Identifier: GPL-2.0
/* A program rewrites its rings: entries that wait or are in progress, and indices. */
#include "script.h"

static void rewrite(void)
{
	u32 how = take(1);
	struct rxe_ring *ring = how & 1 ? &a->conn.req.ring :
				b->conn.has_srq ? &b->host->srq : &b->conn.resp.ring;
	u8 *slot = rxe_ring_slot(ring, ring->index + (int8_t)take(1));
	u8 *field = slot + take(1) % 200 * sizeof(u32);
	struct rxe_sge sge;

	switch (how / 2 % 8) {
	case 0:
		ring->buf->producer_index = take(4);
		break;
	case 1:
		take_bytes(&ring->buf->log2_elem_size, sizeof(u32));
		take_bytes(&ring->buf->index_mask, sizeof(u32));
		take_bytes(&ring->buf->consumer_index, sizeof(u32));
		break;
	case 2:
		sge.addr = take_address();
		sge.length = take(2);
		sge.lkey = take_key();
		memcpy(field, &sge, sizeof(sge));
		break;
	case 3:
		*(u32 *)field = take_key();
		break;
	case 4:
		*(u32 *)field = take(1);
		break;
	default:
		take_bytes(field, take(1) % 32);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	play(data, size, rewrite, false);
	return 0;
}

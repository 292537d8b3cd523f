// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a burst's packets into an skb, each with its ICRC.
 *
 * Payload is copied and not referenced: its ICRC must stay true whatever the
 * program does to its buffer, and a deregistered region must not be read.
 */
#include "../transport/span.h"
#include "link.h"

/* Below this, holding a key across packets has nothing to gain. */
#define STREAM_BYTES	256

/* Where packing has got to. */
struct packer {
	struct rxe_tx *tx;
	struct rxe_side *side;
	struct rxe_burst *burst;
	struct rxe_packet_layout layout;
	u32 index;
	u32 end;		/* the first packet that the skb has no room for */
	u8 *packet;
};

/* End the packet with @icrc. Returns true if the next belongs in the same skb. */
static __always_inline bool seal(struct packer *p, u32 icrc)
{
	u32 size = p->layout.size;

	p->packet += size;
	put_unaligned_le32(icrc, p->packet - RXE_ICRC_BYTES);
	p->tx->ip_id++;
	/* Segments are of one size, but that the last may be shorter. */
	if (++p->index == p->end || size < p->tx->segment_size)
		return false;
	/* All middle packets have one layout. */
	if (p->index == 1 || p->index + 1 == p->burst->count)
		rxe_wire_layout(p->burst, p->index, &p->layout);
	return p->layout.size <= p->tx->segment_size;
}

/* A payload that lies in several pieces is summed once it is in one. */
static int gather(struct packer *p, struct rxe_span *from, u8 *to, u32 *crc)
{
	u32 done = 0, length = p->layout.payload;

	while (done < length) {
		int err = rxe_span_map(p->side, from, p->burst->length - done -
						      p->index * p->burst->stride);
		u32 piece = min(from->mapped, length - done);

		if (err)
			return err;
		memcpy(to + done, from->addr, piece);
		rxe_span_advance(from, piece);
		done += piece;
	}
	*crc = rxe_crc(&p->tx->icrc.unit, *crc, to, length);
	return 0;
}

/* Pack while payloads come whole from @from. Sets *@more as seal() returns it. */
static int stream(struct packer *p, struct rxe_span *from, bool *more)
{
	const struct rxe_packet_layout *layout = &p->layout;
	struct rxe_icrc *icrc = &p->tx->icrc;

	while (*more && layout->payload && layout->payload <= from->room) {
		u8 *payload = p->packet + layout->headers;
		u32 crc;
		int err;

		err = rxe_span_map(p->side, from, p->burst->length - p->index * p->burst->stride);
		if (unlikely(err))
			return err;
		rxe_wire_put_headers(p->burst, p->index, layout, p->packet);
		crc = rxe_icrc_start(icrc, p->tx->ip_id, p->packet, layout->size);
		if (layout->headers > RXE_BTH_BYTES)
			crc = rxe_crc_short(crc, p->packet + RXE_BTH_BYTES,
					    layout->headers - RXE_BTH_BYTES);

		if (likely(from->mapped >= layout->payload)) {
			crc = rxe_crc_copy(&icrc->unit, crc, payload, from->addr, layout->payload);
			rxe_span_advance(from, layout->payload);
		} else {
			err = gather(p, from, payload, &crc);
			if (err)
				return err;
		}
		if (layout->pad)
			crc = rxe_crc_short(crc, payload + layout->payload, layout->pad);
		*more = seal(p, ~crc);
	}
	return 0;
}

/* The packets that lie within the cursor's element; maybe none. */
static enum rxe_mem_result pack_element(struct packer *p, bool *more)
{
	struct rxe_span from;
	struct rxe_view view;
	int err;

	if (!rxe_span_open(&from, &view, &p->burst->data))
		return RXE_MEM_BAD_SOURCE;
	err = stream(p, &from, more);
	rxe_crc_leave(&p->tx->icrc.unit);
	rxe_span_close(&from);
	return err ? rxe_map_failure(err, RXE_MEM_BAD_SOURCE) : RXE_MEM_OK;
}

static enum rxe_mem_result pack_one(struct packer *p, bool *more)
{
	struct rxe_icrc *icrc = &p->tx->icrc;
	enum rxe_mem_result result;

	result = rxe_wire_build(p->side, p->burst, p->index, &p->layout, p->packet);
	if (result != RXE_MEM_OK)
		return result;
	*more = seal(p, rxe_icrc_of(icrc, p->tx->ip_id, p->packet, p->layout.size));
	rxe_crc_leave(&icrc->unit);
	return RXE_MEM_OK;
}

/*
 * Append packet *@index, which has @layout and fits, and as many of the next as
 * fit too. *@index moves past those that are complete, also after a failure.
 */
enum rxe_mem_result rxe_pack(struct rxe_tx *tx, struct rxe_side *side, struct rxe_burst *burst,
			     u32 *index, const struct rxe_packet_layout *layout)
{
	struct packer p = {
		.tx = tx,
		.side = side,
		.burst = burst,
		.layout = *layout,
		.index = *index,
		.end = min(burst->count, *index + tx->max_segments - tx->segments),
		.packet = tx->packets + tx->length,
	};
	enum rxe_mem_result result = RXE_MEM_OK;
	bool more = true;

	while (more && result == RXE_MEM_OK) {
		u32 before = p.index;

		if (p.layout.payload >= STREAM_BYTES)
			result = pack_element(&p, &more);
		if (p.index == before && result == RXE_MEM_OK)
			result = pack_one(&p, &more);
	}
	tx->length = p.packet - tx->packets;
	tx->segments += p.index - *index;
	*index = p.index;
	return result;
}

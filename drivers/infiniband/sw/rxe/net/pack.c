// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a burst's packets into an skb, each with its ICRC.
 *
 * Payload is copied and not referenced, because its ICRC must stay true whatever the program does
 * to its buffer, and a deregistered region must not be read.
 */
#include "../transport/span.h"
#include "internal.h"

/* A smaller payload gains nothing from the FPU, or from holding a key across packets. */
#define STREAM_BYTES	256

/**
 * struct rxe_packer - the progress of one rxe_pack()
 */
struct rxe_packer {
	/** @tx: the transmitter whose skb is being filled */
	struct rxe_tx *tx;
	/** @side: what the key interface runs again once a missing page is in */
	struct rxe_side *side;
	/** @burst: the burst */
	struct rxe_burst *burst;
	/** @layout: the layout of packet @index */
	struct rxe_packet_layout layout;
	/** @index: the next packet of @burst */
	u32 index;
	/** @end: the first packet that the skb has no room for */
	u32 end;
	/** @packet: where packet @index goes */
	u8 *packet;
};

static u32 rxe_pack_bytes_left(const struct rxe_packer *p)
{
	return p->burst->length - p->index * p->burst->stride;
}

/* End the packet with @icrc. Returns true if the next belongs in the same skb. */
static __always_inline bool rxe_pack_end_packet(struct rxe_packer *p, u32 icrc)
{
	u32 size = p->layout.size;

	p->packet += size;
	put_unaligned_le32(icrc, p->packet - RXE_ICRC_BYTES);
	p->tx->ip_id++;
	/* Only the last segment of a GSO skb may be short. */
	if (++p->index == p->end || size < p->tx->segment_size)
		return false;
	/* All middle packets have one layout. */
	if (p->index == 1 || p->index + 1 == p->burst->count)
		rxe_packet_get_layout(p->burst, p->index, &p->layout);
	return p->layout.size <= p->tx->segment_size;
}

/* A payload that lies in several pieces is copied first, and summed afterwards. */
static int rxe_pack_gather(struct rxe_packer *p, struct rxe_span *from, u8 *to, u32 *crc)
{
	u32 done = 0, length = p->layout.payload;

	while (done < length) {
		int err = rxe_span_map(p->side, from, rxe_pack_bytes_left(p) - done);
		u32 piece = min(from->mapped, length - done);

		if (err)
			return err;
		memcpy(to + done, from->addr, piece);
		rxe_span_advance(from, piece);
		done += piece;
	}
	*crc = rxe_crc(&p->tx->icrc.fpu, *crc, to, length);
	return 0;
}

/* This stays in the FPU from one packet to the next, so nothing here may sleep on RT. */
static int rxe_pack_stream(struct rxe_packer *p, struct rxe_span *from, bool *more)
{
	const struct rxe_packet_layout *layout = &p->layout;
	struct rxe_icrc *icrc = &p->tx->icrc;

	while (*more && layout->payload && layout->payload <= from->room) {
		u8 *payload = p->packet + layout->headers;
		int err = rxe_span_map(p->side, from, rxe_pack_bytes_left(p));
		u32 crc;

		if (unlikely(err))
			return err;
		rxe_packet_put_headers(p->burst, p->index, layout, p->packet);
		crc = rxe_icrc_start(icrc, p->tx->ip_id, p->packet, layout->size);
		if (layout->headers > RXE_BTH_BYTES)
			crc = rxe_crc_short(crc, p->packet + RXE_BTH_BYTES,
					    layout->headers - RXE_BTH_BYTES);

		if (likely(from->mapped >= layout->payload)) {
			crc = rxe_crc_copy(&icrc->fpu, crc, payload, from->addr, layout->payload);
			rxe_span_advance(from, layout->payload);
		} else {
			err = rxe_pack_gather(p, from, payload, &crc);
			if (err)
				return err;
		}
		if (layout->pad)
			crc = rxe_crc_short(crc, payload + layout->payload, layout->pad);
		*more = rxe_pack_end_packet(p, ~crc);
	}
	return 0;
}

/* Write the packets, if any, whose payloads lie wholly within the cursor's current element. */
static enum rxe_mem_result rxe_pack_element(struct rxe_packer *p, bool *more)
{
	struct rxe_span from;
	struct rxe_view view;
	int err;

	if (!rxe_span_open(&from, &view, &p->burst->data))
		return RXE_MEM_BAD_SOURCE;
	err = rxe_pack_stream(p, &from, more);
	rxe_crc_fpu_end(&p->tx->icrc.fpu);
	rxe_span_close(&from);
	return err ? rxe_map_failure(err, RXE_MEM_BAD_SOURCE) : RXE_MEM_OK;
}

/* Write one packet of any kind. Like rxe_pack_element(), this clears *@more after the last. */
static enum rxe_mem_result rxe_pack_one(struct rxe_packer *p, bool *more)
{
	struct rxe_icrc *icrc = &p->tx->icrc;
	enum rxe_mem_result result;

	result = rxe_packet_build(p->side, p->burst, p->index, &p->layout, p->packet);
	if (result != RXE_MEM_OK)
		return result;
	*more = rxe_pack_end_packet(p, rxe_icrc_of(icrc, p->tx->ip_id, p->packet, p->layout.size));
	rxe_crc_fpu_end(&icrc->fpu);
	return RXE_MEM_OK;
}

/**
 * rxe_pack() - append to a transmitter's open skb as many packets of a burst as fit
 * @tx: the transmitter, locked
 * @side: passed to the key interface
 * @burst: the burst
 * @index: the first packet, which must fit; it moves past all that are complete, even on failure
 * @layout: the layout of that packet
 *
 * Return: RXE_MEM_OK, or why the next payload could not be read.
 */
enum rxe_mem_result rxe_pack(struct rxe_tx *tx, struct rxe_side *side, struct rxe_burst *burst,
			     u32 *index, const struct rxe_packet_layout *layout)
{
	struct rxe_packer p = {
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
			result = rxe_pack_element(&p, &more);
		if (p.index == before && result == RXE_MEM_OK)
			result = rxe_pack_one(&p, &more);
	}
	tx->length = p.packet - tx->packets;
	tx->segments += p.index - *index;
	*index = p.index;
	return result;
}

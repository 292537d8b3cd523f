/* SPDX-License-Identifier: GPL-2.0 */
/* The invariant CRC that ends every RoCEv2 packet, IBA A17.3.3. */
#ifndef RXE_ICRC_H
#define RXE_ICRC_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include "../transport/wire.h"
#include "crc.h"

/*
 * The headers that the packets of one skb share, variant fields masked.
 *
 * Within a message they differ only in the IPv4 ID and the PSN. A CRC is linear,
 * so the headers are summed once with zeros there, and a packet adds what its
 * own two numbers contribute.
 */
struct rxe_icrc {
	union {
		struct iphdr ip4;
		struct ipv6hdr ip6;
		u8 bytes[sizeof(struct ipv6hdr) + sizeof(struct udphdr) +
			 RXE_BTH_BYTES];
	};
	u8 ip_bytes;
	u16 id_mask;		/* IPv6 has no ID */

	/* @sum is for packets of this size, whose BTH starts like this. */
	u32 size;
	u64 bth_start;
	u32 sum;

	struct rxe_crc_unit unit;
};

/* What the high and the low byte of an IPv4 ID contribute. */
extern u32 rxe_icrc_id_table[2][256];

void rxe_icrc_init(void);
void rxe_icrc_prepare(struct rxe_icrc *icrc, const void *ip_header, bool ipv4);
void rxe_icrc_sum_headers(struct rxe_icrc *icrc, u64 bth_start, u32 size);

/* Whether two that were just prepared would give every packet the same ICRC. */
static inline bool rxe_icrc_same_headers(const struct rxe_icrc *a, const struct rxe_icrc *b)
{
	return a->ip_bytes == b->ip_bytes &&
	       !memcmp(a->bytes, b->bytes, a->ip_bytes + sizeof(struct udphdr));
}

/*
 * The CRC's state after the BTH of the @size bytes at @packet, BTH to ICRC,
 * under the headers that they have when they travel alone.
 */
static inline u32 rxe_icrc_start(struct rxe_icrc *icrc, u16 ip_id, const u8 *packet, u32 size)
{
	u64 bth_start = get_unaligned((const u64 *)packet);

	if (unlikely(bth_start != icrc->bth_start || size != icrc->size))
		rxe_icrc_sum_headers(icrc, bth_start, size);
	ip_id &= icrc->id_mask;
	return icrc->sum ^ rxe_icrc_id_table[0][ip_id >> 8] ^ rxe_icrc_id_table[1][ip_id & 0xff] ^
	       rxe_crc_word(get_unaligned_le32(packet + sizeof(bth_start)));
}

/* That packet's ICRC. It may enter the vector unit. */
static inline u32 rxe_icrc_of(struct rxe_icrc *icrc, u16 ip_id, const u8 *packet, u32 size)
{
	return ~rxe_crc(&icrc->unit, rxe_icrc_start(icrc, ip_id, packet, size),
			packet + RXE_BTH_BYTES, size - RXE_BTH_BYTES - RXE_ICRC_BYTES);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The invariant CRC that ends every RoCEv2 packet, IBA A17.3.3. */
#ifndef RXE_ICRC_H
#define RXE_ICRC_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include "../transport/packet.h"
#include "crc.h"

/**
 * struct rxe_icrc - the headers that the packets of one skb share, with variant fields masked
 * @ip4: the IP header, if it is IPv4
 * @ip6: the IP header, if it is IPv6
 * @bytes: the IP header, the UDP header and the BTH
 * @ip_bytes: the size of the IP header
 * @id_mask: the bits of an IPv4 ID that count, which for IPv6 are none
 * @size: the size of the packets that @sum is for; 0 if there is no sum yet
 * @bth_start: the first eight bytes of their BTH
 * @sum: the CRC's state after @bytes
 * @fpu: whether the user of these headers is in the FPU
 *
 * Within a message the headers differ only in the IPv4 ID and the PSN. A CRC is linear, so they
 * are summed once with zeros there, and a packet adds what its own two numbers contribute.
 */
struct rxe_icrc {
	union {
		struct iphdr ip4;
		struct ipv6hdr ip6;
		u8 bytes[sizeof(struct ipv6hdr) + sizeof(struct udphdr) + RXE_BTH_BYTES];
	};
	u8 ip_bytes;
	u16 id_mask;
	u32 size;
	u64 bth_start;
	u32 sum;
	struct rxe_crc_fpu fpu;
};

/* This holds what the high and the low byte of an IPv4 ID contribute to the CRC. */
extern u32 rxe_icrc_id_table[2][256];

void rxe_icrc_init(void);
void rxe_icrc_prepare(struct rxe_icrc *icrc, const void *ip_header, bool ipv4);
void rxe_icrc_sum_headers(struct rxe_icrc *icrc, u64 bth_start, u32 size);

/**
 * rxe_icrc_same_headers() - compare two sets of headers that have been prepared and not yet used
 * @a: one set
 * @b: the other
 *
 * Return: whether they would give every packet the same ICRC.
 */
static inline bool rxe_icrc_same_headers(const struct rxe_icrc *a, const struct rxe_icrc *b)
{
	return a->ip_bytes == b->ip_bytes &&
	       !memcmp(a->bytes, b->bytes, a->ip_bytes + sizeof(struct udphdr));
}

/**
 * rxe_icrc_start() - sum a packet up to the end of its BTH, as if it travelled alone
 * @icrc: the prepared headers
 * @ip_id: the packet's IPv4 ID
 * @packet: its BTH
 * @size: its size, from BTH to ICRC
 *
 * Return: the CRC's state.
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

/**
 * rxe_icrc_of() - sum a whole packet; rxe_crc_fpu_end() must follow
 * @icrc: the prepared headers
 * @ip_id: the packet's IPv4 ID
 * @packet: its BTH, and all that follows
 * @size: its size, from BTH to ICRC
 *
 * Return: the ICRC that it should end with.
 */
static inline u32 rxe_icrc_of(struct rxe_icrc *icrc, u16 ip_id, const u8 *packet, u32 size)
{
	return ~rxe_crc(&icrc->fpu, rxe_icrc_start(icrc, ip_id, packet, size),
			packet + RXE_BTH_BYTES, size - RXE_BTH_BYTES - RXE_ICRC_BYTES);
}

#endif

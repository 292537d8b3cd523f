// SPDX-License-Identifier: GPL-2.0
/* Sums the headers that the ICRC covers, once for all the packets that share them. */
#include "icrc.h"

/* This is the CRC's state after the eight bytes of ones that stand for an LRH. */
#define AFTER_LRH	0xdebb20e3

u32 rxe_icrc_id_table[2][256] __read_mostly;

/**
 * rxe_icrc_init() - fill in rxe_icrc_id_table, after rxe_crc_init()
 */
void rxe_icrc_init(void)
{
	/* These are the bytes from the IPv4 ID to the end of the BTH. */
	u8 rest[sizeof(struct iphdr) - offsetof(struct iphdr, id) + sizeof(struct udphdr) +
		RXE_BTH_BYTES] = {};
	u32 value, i;

	for (value = 0; value <= U8_MAX; value++) {
		rest[0] = value;
		for (i = 0; i < ARRAY_SIZE(rxe_icrc_id_table); i++)
			rxe_icrc_id_table[i][value] = rxe_crc_short(0, rest, sizeof(rest) - i);
	}
}

/**
 * rxe_icrc_prepare() - take the headers of an skb, and mask their variant fields
 * @icrc: the result
 * @ip_header: an IP header without options, followed by the UDP header
 * @ipv4: it is IPv4 and not IPv6
 */
void rxe_icrc_prepare(struct rxe_icrc *icrc, const void *ip_header, bool ipv4)
{
	struct udphdr *udp;

	if (ipv4) {
		icrc->ip_bytes = sizeof(icrc->ip4);
		memcpy(icrc->bytes, ip_header, sizeof(icrc->ip4) + sizeof(*udp));
		icrc->ip4.tos = 0xff;
		icrc->ip4.tot_len = 0;
		icrc->ip4.id = 0;
		icrc->ip4.ttl = 0xff;
		icrc->ip4.check = CSUM_MANGLED_0;
	} else {
		icrc->ip_bytes = sizeof(icrc->ip6);
		memcpy(icrc->bytes, ip_header, sizeof(icrc->ip6) + sizeof(*udp));
		icrc->ip6.priority = 0xf;
		memset(icrc->ip6.flow_lbl, 0xff, sizeof(icrc->ip6.flow_lbl));
		icrc->ip6.payload_len = 0;
		icrc->ip6.hop_limit = 0xff;
	}
	udp = (struct udphdr *)(icrc->bytes + icrc->ip_bytes);
	udp->len = 0;
	udp->check = CSUM_MANGLED_0;
	icrc->id_mask = ipv4 ? U16_MAX : 0;
	icrc->size = 0;
}

/**
 * rxe_icrc_sum_headers() - sum the headers for packets of a new size or BTH
 * @icrc: the prepared headers
 * @bth_start: the first eight bytes of the BTH
 * @size: the packets' size, from BTH to ICRC
 */
void rxe_icrc_sum_headers(struct rxe_icrc *icrc, u64 bth_start, u32 size)
{
	struct udphdr *udp = (struct udphdr *)(icrc->bytes + icrc->ip_bytes);
	u32 before_bth = icrc->ip_bytes + sizeof(*udp);
	u8 *bth = icrc->bytes + before_bth;

	udp->len = htons(sizeof(*udp) + size);
	if (icrc->ip_bytes == sizeof(icrc->ip4))
		icrc->ip4.tot_len = htons(before_bth + size);
	else
		icrc->ip6.payload_len = udp->len;
	memset(bth, 0, RXE_BTH_BYTES);
	memcpy(bth, &bth_start, sizeof(bth_start));
	bth[RXE_BTH_VARIANT_BYTE] = 0xff;

	icrc->sum = rxe_crc_short(AFTER_LRH, icrc->bytes, before_bth + RXE_BTH_BYTES);
	icrc->bth_start = bth_start;
	icrc->size = size;
}

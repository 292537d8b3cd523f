// SPDX-License-Identifier: GPL-2.0
#include "../compat/crc.h"
#include "icrc.h"

/* The CRC's state after the eight bytes of ones that stand for an LRH. */
#define AFTER_LRH	0xdebb20e3

static struct crypto_shash *engine;

void rxe_icrc_init(void)
{
	engine = rxe_crc_alloc();
}

void rxe_icrc_exit(void)
{
	rxe_crc_free(engine);
}

/* @ip_header has no options, and the UDP header follows it. */
void rxe_icrc_prepare(struct rxe_icrc *icrc, const void *ip_header, bool ipv4)
{
	struct udphdr *udp;

	icrc->ip_bytes = ipv4 ? sizeof(icrc->ip4) : sizeof(icrc->ip6);
	memcpy(icrc->bytes, ip_header, icrc->ip_bytes + sizeof(*udp));
	if (ipv4) {
		icrc->ip4.tos = 0xff;
		icrc->ip4.ttl = 0xff;
		icrc->ip4.check = CSUM_MANGLED_0;
	} else {
		icrc->ip6.priority = 0xf;
		memset(icrc->ip6.flow_lbl, 0xff, sizeof(icrc->ip6.flow_lbl));
		icrc->ip6.hop_limit = 0xff;
	}
	udp = (struct udphdr *)(icrc->bytes + icrc->ip_bytes);
	udp->check = CSUM_MANGLED_0;
}

/*
 * The ICRC of the @size bytes at @packet, BTH to ICRC, under the headers that
 * they have when they travel alone.
 */
u32 rxe_icrc_of(struct rxe_icrc *icrc, u16 ip_id, const u8 *packet, u32 size)
{
	struct udphdr *udp = (struct udphdr *)(icrc->bytes + icrc->ip_bytes);
	u32 before_bth = icrc->ip_bytes + sizeof(*udp);
	u8 *bth = icrc->bytes + before_bth;
	u32 crc;

	udp->len = htons(sizeof(*udp) + size);
	if (icrc->ip_bytes == sizeof(icrc->ip4)) {
		icrc->ip4.tot_len = htons(before_bth + size);
		icrc->ip4.id = htons(ip_id);
	} else {
		icrc->ip6.payload_len = udp->len;
	}
	memcpy(bth, packet, RXE_BTH_BYTES);
	bth[RXE_BTH_VARIANT_BYTE] = 0xff;

	crc = crc32_le(AFTER_LRH, icrc->bytes, before_bth + RXE_BTH_BYTES);
	return ~rxe_crc(engine, crc, packet + RXE_BTH_BYTES,
			size - RXE_BTH_BYTES - RXE_ICRC_BYTES);
}

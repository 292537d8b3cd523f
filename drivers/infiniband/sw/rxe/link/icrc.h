/* SPDX-License-Identifier: GPL-2.0 */
/* The invariant CRC that ends every RoCEv2 packet, IBA A17.3.3. */
#ifndef RXE_ICRC_H
#define RXE_ICRC_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include "../transport/wire.h"

/* The headers that the packets of one skb share, variant fields masked. */
struct rxe_icrc {
	union {
		struct iphdr ip4;
		struct ipv6hdr ip6;
		u8 bytes[sizeof(struct ipv6hdr) + sizeof(struct udphdr) +
			 RXE_BTH_BYTES];
	};
	u8 ip_bytes;
};

void rxe_icrc_init(void);
void rxe_icrc_exit(void);
void rxe_icrc_prepare(struct rxe_icrc *icrc, const void *ip_header, bool ipv4);
u32 rxe_icrc_of(struct rxe_icrc *icrc, u16 ip_id, const u8 *packet, u32 size);

#endif

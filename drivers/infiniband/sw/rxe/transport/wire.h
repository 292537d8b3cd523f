/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand transport headers: bursts to packets and back. */
#ifndef RXE_WIRE_H
#define RXE_WIRE_H

#include "burst.h"

#define RXE_BTH_BYTES		12
#define RXE_BTH_VARIANT_BYTE	4	/* FECN and BECN; not under the ICRC */
#define RXE_ICRC_BYTES		4
#define RXE_MAX_HEADERS		(RXE_BTH_BYTES + 28)
#define RXE_MAX_PACKET		(RXE_MAX_HEADERS + RXE_MAX_MTU + RXE_ICRC_BYTES)

/* One packet of a burst: headers, payload, pad, ICRC. */
struct rxe_packet_layout {
	u8 opcode;
	u8 extensions;
	u8 headers;	/* in bytes */
	u8 pad;
	u32 payload;
	u32 size;
};

void rxe_wire_layout(const struct rxe_burst *burst, u32 index,
		     struct rxe_packet_layout *layout);
void rxe_wire_put_headers(const struct rxe_burst *burst, u32 index,
			  const struct rxe_packet_layout *layout, u8 *packet);
enum rxe_mem_result rxe_wire_build(struct rxe_side *side,
				   struct rxe_burst *burst, u32 index,
				   const struct rxe_packet_layout *layout,
				   u8 *packet);
bool rxe_wire_parse(const u8 *packet, u32 size, struct rxe_burst *burst,
		    struct rxe_sge *payload);
bool rxe_wire_extend(struct rxe_burst *burst, const struct rxe_burst *next);
bool rxe_wire_extend_middle(struct rxe_burst *burst, const u8 *packet, u32 size,
			    struct rxe_sge *payload);

#endif

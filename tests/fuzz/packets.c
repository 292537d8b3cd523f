// SPDX-License-Identifier: GPL-2.0
/* Packets of any content arrive at either end of a connection that is in use. */
#include "script.h"

enum { TO_REQUESTER = 1, RAW = 2, HAS_RETH = 4, WHOLE_MTU = 8, NO_PAYLOAD = 16 };

static void inject(void)
{
	u32 how = take(1), headers = take(1) % 8 * 4 + RXE_BTH_BYTES;
	struct qp *qp = how & TO_REQUESTER ? a : b;
	static u8 packet[RXE_MAX_PACKET + 8];
	u32 payload = 0;

	take_bytes(packet, headers);
	if (!(how & NO_PAYLOAD))
		payload = how & WHOLE_MTU ? MTU : take(2) % (RXE_MAX_MTU + 8);
	memset(packet + headers, 0x11, payload + RXE_ICRC_BYTES);

	/* Otherwise hardly any would get past the first checks. */
	if (!(how & RAW)) {
		rxe_psn_t due = qp == a ? a->conn.req.oldest : b->conn.resp.psn;

		packet[1] &= 0xf0;
		put_unaligned_be16(RXE_DEFAULT_PKEY, packet + 2);
		put_unaligned_be32(qp->conn.qpn, packet + 4);
		put_unaligned_be32((u32)(packet[8] & 0x80) << 24 |
				   psn_value(psn_add(due, (int8_t)packet[11])), packet + 8);
	}
	if (how & HAS_RETH) {
		put_unaligned_be64(take_address(), packet + RXE_BTH_BYTES);
		put_unaligned_be32(take_key(), packet + RXE_BTH_BYTES + 8);
	}
	net_inject(qp->host, packet, headers + payload + RXE_ICRC_BYTES);
	memset(packet, 0, RXE_MAX_HEADERS);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	play(data, size, inject, true);
	return 0;
}

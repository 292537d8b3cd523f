/* SPDX-License-Identifier: GPL-2.0 */
/* The unit of work: a run of consecutive packets of one message. */
#ifndef RXE_BURST_H
#define RXE_BURST_H

#include "cursor.h"
#include "psn.h"

/* The values are the top three bits of a BTH opcode. */
enum rxe_service {
	RXE_RC = 0,
	RXE_UC = 1,
	RXE_UD = 3,
};

/* These sets of services fill the tables of what each service allows. */
#define ON_RC			BIT(RXE_RC)
#define ON_CONNECTED		(ON_RC | BIT(RXE_UC))
#define ON_ALL			(ON_CONNECTED | BIT(RXE_UD))

enum rxe_op {
	RXE_OP_NONE,
	RXE_OP_SEND,
	RXE_OP_WRITE,
	/* Only its own response completes one of these, and they count against max_rd_atomic. */
	RXE_OP_READ,
	RXE_OP_CMP_SWAP,
	RXE_OP_FETCH_ADD,
	RXE_OP_FLUSH,
	RXE_OP_ATOMIC_WRITE,
	/* These travel to a requester. */
	RXE_OP_READ_RESPONSE,
	RXE_OP_ATOMIC_ACK,
	RXE_OP_ACK,
	RXE_OP_CNP,
};

static inline bool rxe_op_is_rd_atomic(enum rxe_op op)
{
	return op >= RXE_OP_READ && op <= RXE_OP_ATOMIC_WRITE;
}

static inline bool rxe_op_is_response(enum rxe_op op)
{
	return op >= RXE_OP_READ_RESPONSE;
}

static inline bool rxe_op_is_atomic(enum rxe_op op)
{
	return op == RXE_OP_CMP_SWAP || op == RXE_OP_FETCH_ADD;
}

/**
 * enum rxe_burst_flags - what a burst's headers say besides its operation
 * @RXE_FIRST: it begins its message
 * @RXE_LAST: it ends its message
 * @RXE_IMM: its last packet has immediate data
 * @RXE_INV: its last packet has an R_Key to invalidate
 * @RXE_SOLICITED: its last packet asks for a solicited event
 * @RXE_ACK_REQ: its last packet asks for an ACK
 * @RXE_CONGESTED: it carries ECN's mark
 * @RXE_MORE: another burst follows at once, in the same direction
 * @RXE_ECT: it is ECN-capable
 * @RXE_NUMBERED: it arrived with an IPv4 ID
 */
enum rxe_burst_flags {
	RXE_FIRST	= BIT(0),
	RXE_LAST	= BIT(1),
	RXE_IMM		= BIT(2),
	RXE_INV		= BIT(3),
	RXE_SOLICITED	= BIT(4),
	RXE_ACK_REQ	= BIT(5),
	RXE_CONGESTED	= BIT(6),
	RXE_MORE	= BIT(7),
	RXE_ECT		= BIT(8),
	RXE_NUMBERED	= BIT(9),
};

#define RXE_WHOLE		(RXE_FIRST | RXE_LAST)
#define RXE_END_FLAGS		(RXE_LAST | RXE_IMM | RXE_INV | RXE_SOLICITED)

/* AETH syndromes, IBA 9.7.5.1. */
enum {
	RXE_SYN_KIND		= 0xe0,
	RXE_SYN_VALUE		= 0x1f,
	RXE_SYN_KIND_ACK	= 0x00,
	RXE_SYN_KIND_RNR	= 0x20,
	RXE_SYN_ACK		= 0x1f,	/* no credits reported */
	RXE_NAK_SEQUENCE	= 0x60,
	RXE_NAK_INVALID		= 0x61,
	RXE_NAK_ACCESS		= 0x62,
	RXE_NAK_OPERATION	= 0x63,
};

/* FETH, IBA A19.4. */
enum {
	RXE_FLUSH_GLOBAL	= BIT(0),
	RXE_FLUSH_PERSISTENT	= BIT(1),
	RXE_FLUSH_TYPES		= 0x0f,
	RXE_FLUSH_LEVEL_SHIFT	= 4,
	RXE_FLUSH_LEVEL_MASK	= 0x03,
	RXE_FLUSH_RANGE		= 0,
	RXE_FLUSH_REGION	= 1,
};

#define RXE_GRH_BYTES		40
#define RXE_DEFAULT_PKEY	0xffff
#define RXE_GSI_QPN		1
#define RXE_MULTICAST_QPN	0xffffff

/**
 * struct rxe_envelope - how a datagram arrived, which its receiver is told
 * @grh: the GRH, which is aligned because it is also used as an IP header
 * @ipv4: the last 20 bytes of @grh are an IPv4 header
 * @vlan_id: the VLAN, or 0xffff for none
 */
struct rxe_envelope {
	u8 grh[RXE_GRH_BYTES] __aligned(4);
	bool ipv4;
	u16 vlan_id;
};

/**
 * struct rxe_burst - a run of consecutive packets of one message
 * @service: an &enum rxe_service
 * @op: an &enum rxe_op
 * @flags: a set of &enum rxe_burst_flags
 * @syndrome: the AETH's syndrome, or the reason why a request was refused
 * @psn: the PSN of the first packet
 * @count: the number of packets
 * @length: the payload bytes of all the packets
 * @stride: the payload bytes of each packet but the last
 * @dest_qpn: the QP that it is for
 * @src_qpn: the QP that sent it, which the wire carries only for a datagram
 * @qkey: a datagram's Q_Key
 * @ah: the address handle of an outgoing datagram
 * @msn: the AETH's message sequence number
 * @imm: the immediate data, with %RXE_IMM
 * @inv_rkey: the R_Key to invalidate, with %RXE_INV
 * @feth: the FETH of a FLUSH
 * @pkey: the P_Key
 * @lead: the first packet's IPv4 ID less its PSN, with %RXE_NUMBERED
 * @remote: the RETH or the AtomicETH's address, with the R_Key in its lkey
 * @operand: the operand of an atomic, and once it has been executed, its result
 * @compare: what a compare-and-swap compares with
 * @data: the payload, or for a READ on the local link, the place for its @length bytes
 * @runner: the side in whose run an arriving burst is executed, which a page fault runs again
 * @envelope: how a datagram arrived
 */
struct rxe_burst {
	u8 service;
	u8 op;
	u16 flags;
	rxe_psn_t psn;
	u32 count;
	u32 length;
	u32 stride;
	u32 dest_qpn;
	u32 src_qpn;
	u32 qkey;
	u32 ah;
	u32 msn;
	union {
		__be32 imm;
		u32 inv_rkey;
		u32 feth;
	};
	u16 pkey;
	u16 lead;
	u8 syndrome;
	struct rxe_sge remote;
	u64 operand;
	u64 compare;
	struct rxe_cursor data;
	struct rxe_side *runner;
	const struct rxe_envelope *envelope;
};

/**
 * enum rxe_verdict - what became of a burst; from %RXE_WAIT on, not all of it has left its sender
 * @RXE_SENT: it is on its way, and any answer comes later
 * @RXE_DONE: it was executed, or is a datagram that its receiver has kept
 * @RXE_REFUSED: it was refused, and its syndrome says why
 * @RXE_LOST: it was dropped and counted, and no answer will come
 * @RXE_ABSENT: a datagram's receive lacks a page; this verdict never leaves the transport
 * @RXE_WAIT: a page is missing, and the side that ran the burst will be run again
 * @RXE_BAD_BUFFER: the sender's own memory is at fault
 * @RXE_BAD_AH: a datagram's address handle is not valid
 */
enum rxe_verdict {
	RXE_SENT,
	RXE_DONE,
	RXE_REFUSED,
	RXE_LOST,
	RXE_ABSENT,
	RXE_WAIT,
	RXE_BAD_BUFFER,
	RXE_BAD_AH,
};

static inline bool rxe_syndrome_is_rnr(u8 syndrome)
{
	return (syndrome & RXE_SYN_KIND) == RXE_SYN_KIND_RNR;
}

static inline u32 rxe_packets(u32 length, u8 mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

/* Return the payload bytes of packet @index. */
static inline u32 rxe_burst_payload(const struct rxe_burst *burst, u32 index)
{
	return index + 1 < burst->count ? burst->stride : burst->length - index * burst->stride;
}

/* Forget the first @count packets, which must leave at least one. */
static inline void rxe_burst_skip(struct rxe_burst *burst, u32 count)
{
	burst->flags &= ~RXE_FIRST;
	burst->psn = psn_add(burst->psn, count);
	burst->count -= count;
	burst->length -= count * burst->stride;
	burst->data.offset += count * burst->stride;
}

/* Return packet @index of @burst as a burst of its own. */
static inline struct rxe_burst rxe_burst_pick(const struct rxe_burst *burst, u32 index)
{
	struct rxe_burst packet = *burst;

	if (index)
		rxe_burst_skip(&packet, index);
	if (packet.count > 1) {
		packet.flags &= ~(RXE_END_FLAGS | RXE_ACK_REQ);
		packet.count = 1;
		packet.length = packet.stride;
	}
	return packet;
}

/* Only a message's last packet may be short, and only its sole one empty. */
static inline bool rxe_burst_fits_mtu(const struct rxe_burst *burst, u32 mtu)
{
	u32 last = rxe_burst_payload(burst, burst->count - 1);

	if (burst->count > 1 && burst->stride != mtu)
		return false;
	if (!(burst->flags & RXE_LAST))
		return last == mtu;
	if (!last)
		return burst->count == 1 && (burst->flags & RXE_FIRST);
	return last <= mtu;
}

#endif

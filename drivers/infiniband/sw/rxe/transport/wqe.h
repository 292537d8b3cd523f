/* SPDX-License-Identifier: GPL-2.0 */
/* Private, checked copies of work queue entries. */
#ifndef RXE_WQE_H
#define RXE_WQE_H

#include "burst.h"
#include "memory.h"
#include "ring.h"

/**
 * struct rxe_send - a send queue entry
 * @wr_id: the consumer's name for it
 * @status: an &enum ib_wc_status. If it is an error, only @wr_id and @wc_opcode mean anything.
 * @wc_opcode: the opcode of its completion
 * @op: an &enum rxe_op, which is %RXE_OP_NONE for a key request
 * @end_flags: the flags of the burst that ends the message
 * @signaled: it has a completion even if it succeeds
 * @fenced: it waits for all earlier RDMA READs and atomics
 * @is_inline: its data is in @inline_data
 * @length: the length of the message
 * @packets: the number of PSNs that it takes
 * @num_sge: the number of elements in @sge, or 0 if it is inline
 * @extra: the immediate data, the R_Key to invalidate or the FETH
 * @remote: the peer's memory, with the R_Key in its lkey
 * @operand: the operand of an atomic
 * @compare: what a compare-and-swap compares with
 * @dest_qpn: the QP that a datagram is for
 * @qkey: a datagram's Q_Key
 * @ah: a datagram's address handle
 * @key: a key request
 * @sge: the local memory
 * @inline_sge: the one element of an inline message, which points at @inline_data
 * @inline_data: the copy of an inline message
 */
struct rxe_send {
	u64 wr_id;
	u8 status;
	u8 wc_opcode;
	u8 op;
	u8 end_flags;
	bool signaled;
	bool fenced;
	bool is_inline;
	u32 length;
	u32 packets;
	u32 num_sge;
	u32 extra;
	union {
		struct {
			struct rxe_sge remote;
			u64 operand;
			u64 compare;
		};
		struct {
			u32 dest_qpn;
			u32 qkey;
			u32 ah;
		};
		struct rxe_key_request key;
	};
	union {
		struct rxe_sge sge[RXE_MAX_SGE];
		struct {
			struct rxe_sge inline_sge;
			u8 inline_data[RXE_MAX_INLINE];
		};
	};
};

/**
 * struct rxe_recv - a receive queue entry
 * @wr_id: the consumer's name for it
 * @malformed: it has too many elements, and fails when a message needs it
 * @length: the bytes that it holds
 * @sge: its memory
 */
struct rxe_recv {
	u64 wr_id;
	bool malformed;
	u32 length;
	struct rxe_sge sge[RXE_MAX_SGE];
};

static inline bool rxe_recv_is_short(const struct rxe_recv *wqe, u32 length)
{
	return wqe->length < length && !wqe->malformed;
}

void rxe_send_read(const struct rxe_conn *conn, u32 index, struct rxe_send *wqe);
bool rxe_send_is_deferrable(const struct rxe_conn *conn, u32 index);
int rxe_recv_take(struct rxe_ring *ring, u32 max_sge, u32 length, struct rxe_recv *wqe);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Positions in scattered memory, and copies between them. */
#ifndef RXE_CURSOR_H
#define RXE_CURSOR_H

#include "base.h"

struct rxe_conn;
struct rxe_keyspace;

/**
 * struct rxe_side - the requester or the responder of a QP
 * @conn: the QP
 * @fault: where the environment keeps this side's page fault
 */
struct rxe_side {
	struct rxe_conn *conn;
	struct rxe_fault *fault;
};

/**
 * struct rxe_cursor - a position in a list of scatter/gather elements
 * @keys: the keys that the elements name, or NULL if their addresses are our own pointers
 * @sge: an element of the list
 * @offset: the position from the start of @sge, which may lie in a later element
 * @access: the IB_ACCESS_* rights that each key must grant
 * @pager: if set, the side that waits for a missing page here in place of the one that copies
 *
 * A cursor does not know where its list ends. Whoever makes one has added up the lengths, and
 * never asks for more.
 */
struct rxe_cursor {
	const struct rxe_keyspace *keys;
	const struct rxe_sge *sge;
	u32 offset;
	u32 access;
	struct rxe_side *pager;
};

/**
 * enum rxe_mem_result - the outcome of an access to memory
 * @RXE_MEM_OK: all bytes have moved
 * @RXE_MEM_WAIT: a page is on its way, and the side that copies will be run again
 * @RXE_MEM_ABSENT: a page of the target is on its way, and the target's pager will be run
 * @RXE_MEM_BAD_SOURCE: a key or page of the source is bad
 * @RXE_MEM_BAD_TARGET: a key or page of the target is bad
 * @RXE_MEM_MISALIGNED: an atomic's word is not aligned
 */
enum rxe_mem_result {
	RXE_MEM_OK,
	RXE_MEM_WAIT,
	RXE_MEM_ABSENT,
	RXE_MEM_BAD_SOURCE,
	RXE_MEM_BAD_TARGET,
	RXE_MEM_MISALIGNED,
};

enum rxe_atomic_op {
	RXE_ATOMIC_SWAP_IF,
	RXE_ATOMIC_ADD,
	RXE_ATOMIC_STORE,
};

/* Make a cursor over @length bytes of our own at @buf, which it describes in @sge. */
static inline struct rxe_cursor rxe_cursor_plain(struct rxe_sge *sge, const void *buf, u32 length)
{
	sge->addr = (uintptr_t)buf;
	sge->length = length;
	return (struct rxe_cursor){ .sge = sge };
}

static inline struct rxe_cursor rxe_cursor_keyed(const struct rxe_keyspace *keys,
						 const struct rxe_sge *sge, u32 offset, u32 access)
{
	return (struct rxe_cursor){ .keys = keys, .sge = sge, .offset = offset, .access = access };
}

bool rxe_sge_valid(const struct rxe_keyspace *keys, const struct rxe_sge *sge, u32 access);
enum rxe_mem_result rxe_copy(struct rxe_side *side, struct rxe_cursor *to, struct rxe_cursor *from,
			     u32 length);
enum rxe_mem_result rxe_copy_out(struct rxe_side *side, void *to, struct rxe_cursor *from,
				 u32 length);
enum rxe_mem_result rxe_copy_in(struct rxe_side *side, struct rxe_cursor *to, const void *from,
				u32 length);
enum rxe_mem_result rxe_atomic(struct rxe_side *side, const struct rxe_cursor *at,
			       enum rxe_atomic_op op, u64 operand, u64 compare, u64 *original);

#endif

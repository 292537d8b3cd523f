/* SPDX-License-Identifier: GPL-2.0 */
/* Positions in scattered memory, and the only code that moves payload. */
#ifndef RXE_CURSOR_H
#define RXE_CURSOR_H

#include "base.h"

struct rxe_keyspace;
struct rxe_side;

/*
 * A cursor does not know where its list ends: whoever makes one has added up
 * the lengths, and never asks for more.
 */
struct rxe_cursor {
	const struct rxe_keyspace *keys; /* NULL: addresses are our pointers */
	const struct rxe_sge *sge;
	u32 offset;			/* from the start of *sge; may pass it */
	u32 access;			/* IB_ACCESS_* that each key must grant */
	struct rxe_side *pager;		/* if set, the copy waits for no page here */
};

enum rxe_mem_result {
	RXE_MEM_OK,
	RXE_MEM_WAIT,		/* a page is on its way; the side will be run */
	RXE_MEM_ABSENT,		/* likewise, but for the target's pager */
	RXE_MEM_BAD_SOURCE,
	RXE_MEM_BAD_TARGET,
	RXE_MEM_MISALIGNED,
};

enum rxe_atomic_op {
	RXE_ATOMIC_SWAP_IF,
	RXE_ATOMIC_ADD,
	RXE_ATOMIC_STORE,
};

/* A cursor over @length bytes of our own at @buf, described in @sge. */
static inline struct rxe_cursor rxe_cursor_plain(struct rxe_sge *sge,
						 const void *buf, u32 length)
{
	sge->addr = (uintptr_t)buf;
	sge->length = length;
	return (struct rxe_cursor){ .sge = sge };
}

bool rxe_sge_valid(const struct rxe_keyspace *keys, const struct rxe_sge *sge,
		   u32 access);
enum rxe_mem_result rxe_copy(struct rxe_side *side, struct rxe_cursor *to,
			     struct rxe_cursor *from, u32 length);
enum rxe_mem_result rxe_copy_out(struct rxe_side *side, void *to,
				 struct rxe_cursor *from, u32 length);
enum rxe_mem_result rxe_copy_in(struct rxe_side *side, struct rxe_cursor *to,
				const void *from, u32 length);
enum rxe_mem_result rxe_atomic(struct rxe_side *side,
			       const struct rxe_cursor *at,
			       enum rxe_atomic_op op, u64 operand, u64 compare,
			       u64 *original);

#endif

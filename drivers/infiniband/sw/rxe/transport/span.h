/* SPDX-License-Identifier: GPL-2.0 */
/* The element of its list that a cursor is in, with its key checked and held. */
#ifndef RXE_SPAN_H
#define RXE_SPAN_H

#include "memory.h"

/**
 * struct rxe_span - an open element
 * @cursor: the cursor, which moves when the span is closed
 * @view: the held key, or NULL for our own memory. It is apart so that the rest fits in registers.
 * @addr: the address of the next byte
 * @mapped: the contiguous bytes at @addr
 * @room: the bytes that are left of the element
 */
struct rxe_span {
	struct rxe_cursor *cursor;
	struct rxe_view *view;
	u8 *addr;
	u32 mapped;
	u32 room;
};

/* Open the element that @cursor is in, which must have a byte left. @view is for the span's use. */
static __always_inline bool rxe_span_open(struct rxe_span *span, struct rxe_view *view,
					  struct rxe_cursor *cursor)
{
	const struct rxe_sge *sge = cursor->sge;
	u32 offset = cursor->offset;

	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	cursor->sge = sge;
	span->cursor = cursor;
	span->room = sge->length - offset;
	span->addr = (u8 *)(uintptr_t)(sge->addr + offset);
	span->view = cursor->keys ? view : NULL;
	span->mapped = cursor->keys ? 0 : span->room;
	return !cursor->keys || rxe_env_open(view, cursor->keys, sge, cursor->access);
}

static __always_inline void rxe_span_close(struct rxe_span *span)
{
	span->cursor->offset = span->cursor->sge->length - span->room;
	if (span->view)
		rxe_env_close(span->view);
}

/* Have some of the next @wanted bytes mapped. This fails as rxe_env_map() does. */
static __always_inline int rxe_span_map(struct rxe_side *side, struct rxe_span *span, u32 wanted)
{
	u32 length = min(wanted, span->room);
	u8 *addr = NULL;
	int err;

	if (span->mapped)
		return 0;
	err = rxe_env_map(side, span->view, span->view->length - span->room, &addr, &length);
	span->addr = addr;
	span->mapped = length;
	return err;
}

static __always_inline void rxe_span_advance(struct rxe_span *span, u32 length)
{
	span->addr += length;
	span->mapped -= length;
	span->room -= length;
}

static inline enum rxe_mem_result rxe_map_failure(int err, enum rxe_mem_result bad)
{
	return err == -EAGAIN ? RXE_MEM_WAIT : bad;
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "env.h"

bool rxe_sge_valid(const struct rxe_keyspace *keys, const struct rxe_sge *sge,
		   u32 access)
{
	struct rxe_view view;

	if (!sge->length)
		return true;
	if (!rxe_env_open(&view, keys, sge, access))
		return false;
	rxe_env_close(&view);
	return true;
}

/* One end of a copy, inside one element of its list. */
struct end {
	struct rxe_cursor *cursor;
	struct rxe_view view;
	u8 *addr;
	u32 mapped;	/* contiguous bytes at addr */
};

static __always_inline bool end_open(struct end *end, struct rxe_cursor *cursor)
{
	while (cursor->offset >= cursor->sge->length) {
		cursor->offset -= cursor->sge->length;
		cursor->sge++;
	}
	end->cursor = cursor;
	end->mapped = 0;
	return !cursor->keys || rxe_env_open(&end->view, cursor->keys,
					     cursor->sge, cursor->access);
}

static __always_inline void end_close(struct end *end)
{
	if (end->cursor->keys)
		rxe_env_close(&end->view);
}

static __always_inline u32 end_room(const struct end *end)
{
	return end->cursor->sge->length - end->cursor->offset;
}

static __always_inline int end_map(struct rxe_side *side, struct end *end,
				   u32 wanted)
{
	const struct rxe_cursor *cursor = end->cursor;

	if (end->mapped)
		return 0;
	end->mapped = wanted;
	if (cursor->keys)
		return rxe_env_map(side, &end->view, cursor->offset, &end->addr,
				   &end->mapped);
	end->addr = (u8 *)(uintptr_t)cursor->sge->addr + cursor->offset;
	return 0;
}

static __always_inline void end_advance(struct end *end, u32 length)
{
	end->addr += length;
	end->mapped -= length;
	end->cursor->offset += length;
}

/*
 * Programs poll the end of a buffer to learn that all of it has arrived, and
 * memcpy() promises no order. An aligned last word is stored whole, as
 * hardware stores it.
 */
static __always_inline void copy_end_last(u8 *to, const u8 *from, u32 length)
{
	uintptr_t end = (uintptr_t)to + length;
	u32 tail = 1;

	if (length >= sizeof(long) && !(end % sizeof(long)))
		tail = sizeof(long);
	else if (length >= sizeof(u32) && !(end % sizeof(u32)))
		tail = sizeof(u32);

	length -= tail;
	memcpy(to, from, length);
	to += length;
	from += length;
	/* Pairs with the read barrier of the program that polls. */
	smp_wmb();
	if (tail == sizeof(long))
		WRITE_ONCE(*(long *)to, get_unaligned((const long *)from));
	else if (tail == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, get_unaligned((const u32 *)from));
	else
		WRITE_ONCE(*to, *from);
}

static enum rxe_mem_result map_failure(int err, enum rxe_mem_result bad)
{
	return err == -EAGAIN ? RXE_MEM_WAIT : bad;
}

/* Copy until *@length is used up, or an element of either end. */
static __always_inline enum rxe_mem_result
copy_span(struct rxe_side *side, struct end *to, struct end *from, u32 *length)
{
	while (*length && end_room(to) && end_room(from)) {
		u32 piece;
		int err;

		err = end_map(side, from, min(*length, end_room(from)));
		if (unlikely(err))
			return map_failure(err, RXE_MEM_BAD_SOURCE);
		err = end_map(to->cursor->pager ?: side, to, min(*length, end_room(to)));
		if (unlikely(err))
			return err == -EAGAIN && to->cursor->pager ? RXE_MEM_ABSENT :
			       map_failure(err, RXE_MEM_BAD_TARGET);

		piece = min(to->mapped, from->mapped);
		*length -= piece;
		if (*length || !to->cursor->keys)
			memcpy(to->addr, from->addr, piece);
		else
			copy_end_last(to->addr, from->addr, piece);
		end_advance(to, piece);
		end_advance(from, piece);
	}
	return RXE_MEM_OK;
}

/* Fill what is left of @to's element, from as many of @from's as it takes. */
static __always_inline enum rxe_mem_result
fill_element(struct rxe_side *side, struct end *to, struct rxe_cursor *from, u32 *length)
{
	enum rxe_mem_result result;

	do {
		struct end source;

		if (!end_open(&source, from))
			return RXE_MEM_BAD_SOURCE;
		result = copy_span(side, to, &source, length);
		end_close(&source);
	} while (result == RXE_MEM_OK && *length && end_room(to));
	return result;
}

/*
 * Copy and advance both cursors. Each key is checked against its whole
 * element before a byte of that element moves. After a failure the cursors
 * are of no further use.
 */
enum rxe_mem_result rxe_copy(struct rxe_side *side, struct rxe_cursor *to,
			     struct rxe_cursor *from, u32 length)
{
	enum rxe_mem_result result = RXE_MEM_OK;

	while (length && result == RXE_MEM_OK) {
		struct end target;

		if (!end_open(&target, to))
			return RXE_MEM_BAD_TARGET;
		result = fill_element(side, &target, from, &length);
		end_close(&target);
	}
	return result;
}

enum rxe_mem_result rxe_copy_out(struct rxe_side *side, void *to,
				 struct rxe_cursor *from, u32 length)
{
	struct rxe_sge sge;
	struct rxe_cursor target = rxe_cursor_plain(&sge, to, length);

	return rxe_copy(side, &target, from, length);
}

enum rxe_mem_result rxe_copy_in(struct rxe_side *side, struct rxe_cursor *to,
				const void *from, u32 length)
{
	struct rxe_sge sge;
	struct rxe_cursor source = rxe_cursor_plain(&sge, from, length);

	return rxe_copy(side, to, &source, length);
}

static u64 apply_atomic(atomic64_t *word, enum rxe_atomic_op op, u64 operand,
			u64 compare)
{
	if (op == RXE_ATOMIC_SWAP_IF)
		return atomic64_cmpxchg(word, compare, operand);
	if (op == RXE_ATOMIC_ADD)
		return atomic64_fetch_add(operand, word);
	return atomic64_xchg(word, operand);
}

/* Operate on the eight bytes that @at's one element describes. */
enum rxe_mem_result rxe_atomic(struct rxe_side *side,
			       const struct rxe_cursor *at,
			       enum rxe_atomic_op op, u64 operand, u64 compare,
			       u64 *original)
{
	enum rxe_mem_result result = RXE_MEM_OK;
	u32 mapped = sizeof(u64);
	struct rxe_view view;
	u8 *addr;
	int err;

	if (at->sge->addr % sizeof(u64))
		return RXE_MEM_MISALIGNED;
	if (!rxe_env_open(&view, at->keys, at->sge, at->access))
		return RXE_MEM_BAD_TARGET;

	err = rxe_env_map(side, &view, 0, &addr, &mapped);
	if (err)
		result = map_failure(err, RXE_MEM_BAD_TARGET);
	else if ((uintptr_t)addr % sizeof(u64))	/* by the region's own offset */
		result = RXE_MEM_MISALIGNED;
	else
		*original = apply_atomic((atomic64_t *)addr, op, operand,
					 compare);
	rxe_env_close(&view);
	return result;
}

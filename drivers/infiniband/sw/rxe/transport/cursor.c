// SPDX-License-Identifier: GPL-2.0
/* The only code that moves payload, between registered memory and our own. */
#include "span.h"

/* A longer copy is too likely to cross the end of a page. */
#define SMALL_BYTES	512

/**
 * rxe_sge_valid() - check an element's key without touching its memory
 * @keys: the keys of a protection domain
 * @sge: the element
 * @access: the IB_ACCESS_* rights that the key must grant
 *
 * Return: true if the key covers the element, or the element is empty.
 */
bool rxe_sge_valid(const struct rxe_keyspace *keys, const struct rxe_sge *sge, u32 access)
{
	struct rxe_view view;

	if (!sge->length)
		return true;
	if (!rxe_env_open(&view, keys, sge, access))
		return false;
	rxe_env_close(&view);
	return true;
}

/*
 * Programs poll the end of a buffer to learn that all of it has arrived, and memcpy() promises no
 * order, so the end is copied last. An aligned last word is stored whole, as hardware stores it.
 */
static __always_inline void rxe_cursor_copy_end(u8 *to, const u8 *from, u32 length)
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
	/* This pairs with the read barrier of the program that polls. */
	smp_wmb();
	if (tail == sizeof(long))
		WRITE_ONCE(*(long *)to, get_unaligned((const long *)from));
	else if (tail == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, get_unaligned((const u32 *)from));
	else
		WRITE_ONCE(*to, *from);
}

/* Copy until *@length is used up, or an element of either end. */
static __always_inline enum rxe_mem_result
rxe_cursor_copy_span(struct rxe_side *side, struct rxe_span *to, struct rxe_span *from, u32 *length)
{
	do {
		int err = rxe_span_map(side, from, *length);
		u32 piece;

		if (unlikely(err))
			return rxe_map_failure(err, RXE_MEM_BAD_SOURCE);
		err = rxe_span_map(to->cursor->pager ?: side, to, *length);
		if (unlikely(err))
			return err == -EAGAIN && to->cursor->pager ? RXE_MEM_ABSENT :
			       rxe_map_failure(err, RXE_MEM_BAD_TARGET);

		piece = min(to->mapped, from->mapped);
		if (piece >= *length) {
			piece = *length;
			rxe_cursor_copy_end(to->addr, from->addr, piece);
		} else {
			memcpy(to->addr, from->addr, piece);
		}
		*length -= piece;
		rxe_span_advance(to, piece);
		rxe_span_advance(from, piece);
	} while (*length && to->room && from->room);
	return RXE_MEM_OK;
}

/* Copy whole packets while they fit in what is mapped. The last is left, as it ends the copy. */
static __always_inline void rxe_cursor_copy_packets(struct rxe_span *to, struct rxe_cursor *from,
						    u32 *length)
{
	const struct rxe_sge *sge = from->sge;

	if (from->keys || from->offset != sge->length)
		return;
	while (sge[1].length <= to->mapped && sge[1].length < *length) {
		sge++;
		memcpy(to->addr, (const u8 *)(uintptr_t)sge->addr, sge->length);
		*length -= sge->length;
		rxe_span_advance(to, sge->length);
	}
	from->sge = sge;
	from->offset = sge->length;
}

static noinline enum rxe_mem_result rxe_cursor_copy_lists(struct rxe_side *side,
							  struct rxe_cursor *to,
							  struct rxe_cursor *from, u32 length)
{
	enum rxe_mem_result result = RXE_MEM_OK;
	struct rxe_view target_view, source_view;
	struct rxe_span target, source;

	while (length && result == RXE_MEM_OK) {
		if (!rxe_span_open(&target, &target_view, to))
			return RXE_MEM_BAD_TARGET;
		do {
			if (!rxe_span_open(&source, &source_view, from)) {
				result = RXE_MEM_BAD_SOURCE;
				break;
			}
			result = rxe_cursor_copy_span(side, &target, &source, &length);
			rxe_span_close(&source);
			if (!length || result != RXE_MEM_OK)
				break;
			rxe_cursor_copy_packets(&target, from, &length);
		} while (target.room);
		rxe_span_close(&target);
	}
	return result;
}

static __always_inline bool rxe_cursor_within(const struct rxe_cursor *cursor, u32 length)
{
	return (u64)cursor->offset + length <= cursor->sge->length;
}

/* Copy a message that is one piece at each end. Return false if it is not, or if a key is bad. */
static __always_inline bool
rxe_cursor_copy_piece(struct rxe_side *side, const struct rxe_cursor *to,
		      const struct rxe_cursor *from, u32 length, enum rxe_mem_result *result)
{
	u8 *target = NULL, *source = (u8 *)(uintptr_t)(from->sge->addr + from->offset);
	enum rxe_mem_result bad = RXE_MEM_BAD_SOURCE;
	struct rxe_view target_view, source_view;
	const bool keyed = from->keys;
	u32 mapped = length;
	int err = 0;

	if (!rxe_env_open(&target_view, to->keys, to->sge, to->access))
		return false;
	if (keyed && !rxe_env_open(&source_view, from->keys, from->sge, from->access)) {
		rxe_env_close(&target_view);
		return false;
	}

	if (keyed)
		err = rxe_env_map(side, &source_view, from->offset, &source, &mapped);
	if (likely(!err)) {
		bad = RXE_MEM_BAD_TARGET;
		err = rxe_env_map(side, &target_view, to->offset, &target, &mapped);
	}
	if (unlikely(err))
		*result = rxe_map_failure(err, bad);
	else if (likely(mapped == length))
		rxe_cursor_copy_end(target, source, length);

	if (keyed)
		rxe_env_close(&source_view);
	rxe_env_close(&target_view);
	return err || mapped == length;
}

/**
 * rxe_copy() - copy between two lists of elements, the end last
 * @side: the side to run again if a page is missing
 * @to: the target, which is of no further use afterwards
 * @from: the source, likewise
 * @length: the number of bytes
 *
 * Each key is checked against its whole element before a byte of that element moves.
 *
 * Return: the outcome. After a failure some of the bytes may have moved.
 */
enum rxe_mem_result rxe_copy(struct rxe_side *side, struct rxe_cursor *to, struct rxe_cursor *from,
			     u32 length)
{
	enum rxe_mem_result result = RXE_MEM_OK;

	if (length && length <= SMALL_BYTES && to->keys && !to->pager &&
	    rxe_cursor_within(to, length) && rxe_cursor_within(from, length) &&
	    rxe_cursor_copy_piece(side, to, from, length, &result))
		return result;
	return rxe_cursor_copy_lists(side, to, from, length);
}

/**
 * rxe_copy_out() - copy from a list of elements to our own memory
 * @side: the side to run again if a page is missing
 * @to: the target
 * @from: the source, which moves past the bytes unless the copy fails
 * @length: the number of bytes
 *
 * Return: the outcome.
 */
enum rxe_mem_result rxe_copy_out(struct rxe_side *side, void *to, struct rxe_cursor *from,
				 u32 length)
{
	struct rxe_span source = {};
	struct rxe_view view;
	int err = 0;

	while (length && !err) {
		if (!rxe_span_open(&source, &view, from))
			return RXE_MEM_BAD_SOURCE;
		while (!(err = rxe_span_map(side, &source, length))) {
			u32 piece = min(source.mapped, length);

			memcpy(to, source.addr, piece);
			to += piece;
			length -= piece;
			rxe_span_advance(&source, piece);
			if (!length || !source.room)
				break;
		}
		rxe_span_close(&source);
	}
	return err ? rxe_map_failure(err, RXE_MEM_BAD_SOURCE) : RXE_MEM_OK;
}

/**
 * rxe_copy_in() - copy from our own memory to a list of elements
 * @side: the side to run again if a page is missing
 * @to: the target, which is of no further use afterwards
 * @from: the source
 * @length: the number of bytes
 *
 * Return: the outcome.
 */
enum rxe_mem_result rxe_copy_in(struct rxe_side *side, struct rxe_cursor *to, const void *from,
				u32 length)
{
	struct rxe_sge sge;
	struct rxe_cursor source = rxe_cursor_plain(&sge, from, length);

	return rxe_copy(side, to, &source, length);
}

/**
 * rxe_atomic() - carry out an atomic operation on registered memory
 * @side: the side to run again if the page is missing
 * @at: a cursor whose one element describes the eight bytes
 * @op: the operation
 * @operand: the value to add or to store
 * @compare: the value that %RXE_ATOMIC_SWAP_IF expects
 * @original: set to what the memory held
 *
 * Return: the outcome.
 */
enum rxe_mem_result rxe_atomic(struct rxe_side *side, const struct rxe_cursor *at,
			       enum rxe_atomic_op op, u64 operand, u64 compare, u64 *original)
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
		result = rxe_map_failure(err, RXE_MEM_BAD_TARGET);
	else if ((uintptr_t)addr % sizeof(u64))	/* The region itself may be misaligned. */
		result = RXE_MEM_MISALIGNED;
	else if (op == RXE_ATOMIC_SWAP_IF)
		*original = atomic64_cmpxchg((atomic64_t *)addr, compare, operand);
	else if (op == RXE_ATOMIC_ADD)
		*original = atomic64_fetch_add(operand, (atomic64_t *)addr);
	else
		*original = atomic64_xchg((atomic64_t *)addr, operand);
	rxe_env_close(&view);
	return result;
}

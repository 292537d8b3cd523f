// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include "events.h"

static bool precedes(const struct event *a, const struct event *b)
{
	return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void put(struct event_heap *heap, struct event *event, u32 slot)
{
	heap->slots[slot] = event;
	event->slot = slot;
}

/* Find @event's place, starting from the vacant @slot. */
static void sift(struct event_heap *heap, struct event *event, u32 slot)
{
	for (; slot > 1 && precedes(event, heap->slots[slot / 2]); slot /= 2)
		put(heap, heap->slots[slot / 2], slot);
	for (u32 child; (child = 2 * slot) <= heap->count; slot = child) {
		if (child < heap->count && precedes(heap->slots[child + 1], heap->slots[child]))
			child++;
		if (!precedes(heap->slots[child], event))
			break;
		put(heap, heap->slots[child], slot);
	}
	put(heap, event, slot);
}

void event_set(struct event_heap *heap, struct event *event, u64 at)
{
	if (heap->count + 1 >= heap->capacity) {
		heap->capacity = 2 * heap->capacity + 64;
		heap->slots = reallocarray(heap->slots, heap->capacity, sizeof(*heap->slots));
		assert(heap->slots);
	}
	event->at = at;
	event->order = heap->added++;
	sift(heap, event, event->slot ?: ++heap->count);
}

struct event *event_pop(struct event_heap *heap)
{
	struct event *first, *last;

	if (!heap->count)
		return NULL;
	first = heap->slots[1];
	last = heap->slots[heap->count--];
	if (heap->count)
		sift(heap, last, 1);
	first->slot = 0;
	return first;
}

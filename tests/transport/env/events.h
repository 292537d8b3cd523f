/* SPDX-License-Identifier: GPL-2.0 */
/* A heap of things that are due. Those due at one time keep their order. */
#ifndef EVENTS_H
#define EVENTS_H

#include "base.h"

#define NEVER		(~0ULL)

struct event {
	u64 at;
	u64 order;
	u32 slot;		/* from 1; 0: it is in no heap */
};

struct event_heap {
	struct event **slots;
	u32 count;
	u32 capacity;
	u64 added;
};

/* Add @event, or move it if it is there. */
void event_set(struct event_heap *heap, struct event *event, u64 at);
struct event *event_pop(struct event_heap *heap);

static inline u64 event_next(const struct event_heap *heap)
{
	return heap->count ? heap->slots[1]->at : NEVER;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* Delivers asynchronous events from a worker. Their object cancels it before it goes. */
#include "verbs.h"

static void rxe_events_work(struct work_struct *work)
{
	struct rxe_events *events = container_of(work, struct rxe_events, work);
	unsigned long pending = xchg(&events->pending, 0);
	unsigned int type;

	/* A connection was established before any failure that is pending with it. */
	if (__test_and_clear_bit(IB_EVENT_COMM_EST, &pending))
		events->deliver(events, IB_EVENT_COMM_EST);
	for_each_set_bit(type, &pending, BITS_PER_LONG)
		events->deliver(events, type);
}

void rxe_events_init(struct rxe_events *events,
		     void (*deliver)(struct rxe_events *events, enum ib_event_type type))
{
	INIT_WORK(&events->work, rxe_events_work);
	events->deliver = deliver;
}

void rxe_events_raise(struct rxe_events *events, enum ib_event_type type)
{
	set_bit(type, &events->pending);
	queue_work(rxe_wq, &events->work);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The asynchronous events of one object. They are delivered by a worker,
 * because a handler may call back into the driver.
 */
#ifndef RXE_EVENT_H
#define RXE_EVENT_H

#include "device.h"

struct rxe_events {
	struct work_struct work;
	unsigned long pending;	/* a bit for each enum ib_event_type */
	void (*deliver)(struct rxe_events *events, enum ib_event_type type);
};

void rxe_events_init(struct rxe_events *events,
		     void (*deliver)(struct rxe_events *events,
				     enum ib_event_type type));
void rxe_events_raise(struct rxe_events *events, enum ib_event_type type);

/* For when nothing can raise another. */
static inline void rxe_events_stop(struct rxe_events *events)
{
	cancel_work_sync(&events->work);
}

#endif

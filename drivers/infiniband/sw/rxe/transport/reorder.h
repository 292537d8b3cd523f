/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that came before their turn, or that wait for a page. */
#ifndef RXE_REORDER_H
#define RXE_REORDER_H

#include "burst.h"
#include "counters.h"
#include "tunables.h"

/* Only an RC side holds more than this, and only while its device has as much again to spare. */
#define RXE_REORDER_SIDE_BYTES		(8 << 20)
/* A UC or UD QP may keep this much, whatever other QPs' page faults have used up. */
#define RXE_REORDER_RESERVED_BYTES	(256 << 10)

/**
 * struct rxe_reorder - the packets that a side holds, guarded by that side's lock
 * @packets: copies of the packets, the next to be used first
 * @last_place: the packet at which the last search ended, or NULL
 * @bytes: the memory that they take, bookkeeping included
 */
struct rxe_reorder {
	struct list_head packets;
	struct list_head *last_place;
	u32 bytes;
};

static inline void rxe_reorder_init(struct rxe_reorder *held)
{
	INIT_LIST_HEAD(&held->packets);
	held->last_place = NULL;
	held->bytes = 0;
}

static inline u32 rxe_reorder_device_bytes(void)
{
	return rxe_tunable(reorder_mib) << 20;
}

static inline bool rxe_reorder_empty(const struct rxe_reorder *held)
{
	return list_empty(&held->packets);
}

void rxe_reorder_hold(struct rxe_reorder *held, struct rxe_conn *conn,
		      const struct rxe_burst *burst);
enum rxe_verdict rxe_reorder_append(struct rxe_reorder *held, struct rxe_conn *conn,
				    const struct rxe_burst *burst);
const struct rxe_burst *rxe_reorder_peek(const struct rxe_reorder *held);
const struct rxe_burst *rxe_reorder_first(struct rxe_reorder *held, struct rxe_conn *conn,
					  rxe_psn_t from);
void rxe_reorder_pop(struct rxe_reorder *held, struct rxe_conn *conn);
void rxe_reorder_clear(struct rxe_reorder *held, struct rxe_conn *conn);

#endif

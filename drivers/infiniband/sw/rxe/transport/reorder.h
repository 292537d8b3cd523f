/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that came before their turn, kept in PSN order. */
#ifndef RXE_REORDER_H
#define RXE_REORDER_H

#include "burst.h"
#include "counters.h"

#define RXE_REORDER_SIDE_BYTES		(8 << 20)	/* each way of a QP */
#define RXE_REORDER_DEVICE_BYTES	(64 << 20)

struct rxe_conn;

struct rxe_reorder {
	struct list_head packets;
	u32 bytes;
};

static inline void rxe_reorder_init(struct rxe_reorder *held)
{
	INIT_LIST_HEAD(&held->packets);
	held->bytes = 0;
}

static inline bool rxe_reorder_empty(const struct rxe_reorder *held)
{
	return list_empty(&held->packets);
}

void rxe_reorder_hold(struct rxe_reorder *held, struct rxe_conn *conn,
		      const struct rxe_burst *burst);
const struct rxe_burst *rxe_reorder_first(struct rxe_reorder *held,
					  struct rxe_shared *shared,
					  rxe_psn_t from);
void rxe_reorder_pop(struct rxe_reorder *held, struct rxe_shared *shared);
void rxe_reorder_clear(struct rxe_reorder *held, struct rxe_shared *shared);

#endif

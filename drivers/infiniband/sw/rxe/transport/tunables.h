/* SPDX-License-Identifier: GPL-2.0 */
/* The few constants of the protocol that an operator may change, at any time. */
#ifndef RXE_TUNABLES_H
#define RXE_TUNABLES_H

#include "base.h"

/**
 * struct rxe_tunables - the values of the module parameters of the same names
 * @initial_window: the packets that may be in flight to a peer of which nothing is known
 * @path_memory_ms: how long a measurement of a path is believed
 * @random_loss_percent: the most loss that is put down to chance while no queue is seen
 * @reorder_mib: the memory that a device may use for packets that came early
 * @ecn: find out whether a peer answers ECN marks, and send it ECN-capable packets if so
 */
struct rxe_tunables {
	unsigned int initial_window;
	unsigned int path_memory_ms;
	unsigned int random_loss_percent;
	unsigned int reorder_mib;
	bool ecn;
};

extern struct rxe_tunables rxe_tunables;

#define rxe_tunable(name)	READ_ONCE(rxe_tunables.name)

static inline u64 rxe_path_memory(void)
{
	return (u64)rxe_tunable(path_memory_ms) * NSEC_PER_MSEC;
}

#endif

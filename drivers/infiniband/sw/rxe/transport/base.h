/* SPDX-License-Identifier: GPL-2.0 */
/* The types and helpers that the transport takes from its surroundings. */
#ifndef RXE_BASE_H
#define RXE_BASE_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/jump_label.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <rdma/ib_verbs.h>	/* for its enumerations only */
#include "../compat/compat.h"

/*
 * This is true while a rule of fault injection or a strict device exists. All that the data path
 * does for either is behind it.
 */
DECLARE_STATIC_KEY_FALSE(rxe_intercept_key);
#define rxe_intercepting()	static_branch_unlikely(&rxe_intercept_key)
#else
#include "userspace.h"		/* supplied by the program that embeds us */
#endif

#include <rdma/rdma_user_rxe.h>

#define RXE_MAX_SGE		32
#define RXE_MAX_INLINE		512
#define RXE_MAX_MESSAGE		(1U << 31)
#define RXE_MAX_MTU		4096
#define RXE_MAX_RD_ATOMIC	128

#endif

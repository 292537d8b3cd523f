// SPDX-License-Identifier: GPL-2.0
/* What a device allows: all that the driver can do or, if it is strict, what hardware can. */
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include "verbs.h"

static bool rxe_limits_strict;
module_param_named(strict, rxe_limits_strict, bool, 0644);
MODULE_PARM_DESC(strict, "Make the links that are added from now on as unforgiving as hardware");

static const struct rxe_limits rxe_limits_of_driver = {
	.wr = RXE_MAX_WR,
	.sge = RXE_MAX_SGE,
	.inline_bytes = RXE_MAX_INLINE,
	.rd_atomic = RXE_MAX_RD_ATOMIC,
};

/* Each is that of a common RoCE adapter. */
static const struct rxe_limits rxe_limits_of_hardware = {
	.wr = 32768,		/* ConnectX */
	.sge = 13,		/* Intel E810 */
	.inline_bytes = 96,	/* Broadcom NetXtreme-E */
	.rd_atomic = 16,	/* ConnectX */
};

/**
 * rxe_limits_init() - decide, for a new device's whole life, whether it is strict
 * @dev: the device; ib_core keeps a copy of its limits
 */
void rxe_limits_init(struct rxe_dev *dev)
{
	dev->engine.strict = READ_ONCE(rxe_limits_strict);
	dev->limits = dev->engine.strict ? &rxe_limits_of_hardware : &rxe_limits_of_driver;
	if (dev->engine.strict)
		static_branch_inc(&rxe_intercept_key);
}

void rxe_limits_exit(struct rxe_dev *dev)
{
	if (dev->engine.strict)
		static_branch_dec(&rxe_intercept_key);
}

/**
 * rxe_limits_pin() - count a ring against the caller's limit of locked memory, as a region is
 * @pages: the ring's
 *
 * Return: the address space for rxe_limits_unpin(), or NULL if the limit does not allow it.
 */
struct mm_struct *rxe_limits_pin(unsigned long pages)
{
	struct mm_struct *mm = current->mm;

	if (atomic64_add_return(pages, &mm->pinned_vm) > rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT &&
	    !capable(CAP_IPC_LOCK)) {
		atomic64_sub(pages, &mm->pinned_vm);
		return NULL;
	}
	mmgrab(mm);
	return mm;
}

void rxe_limits_unpin(struct mm_struct *mm, unsigned long pages)
{
	if (!mm)
		return;
	atomic64_sub(pages, &mm->pinned_vm);
	mmdrop(mm);
}

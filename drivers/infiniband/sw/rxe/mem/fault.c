// SPDX-License-Identifier: GPL-2.0
/* A request for absent pages, which a pager resolves while the asker does not sleep. */
#include <linux/hmm.h>
#include "internal.h"

/*
 * The asker may have one request pending. It owns the fields from "odp" on
 * while none is, and the pager owns them otherwise.
 */
struct rxe_fault {
	struct work_struct work;
	refcount_t users;	/* The asker counts, and so does a pending request. */
	spinlock_t lock;	/* This guards "done", which is NULL once the asker has gone. */
	void (*done)(void *arg);
	void *arg;
	bool pending;

	struct rxe_odp *odp;
	u32 key;
	bool prefetch;		/* All pages are needed, and not only the first. */
	unsigned long address;
	unsigned long end;
	unsigned long flags;	/* These are HMM_PFN_REQ_*. */
	int err;
};

/* Whether a request is pending that is still worth waiting for. Under RCU. */
bool rxe_fault_is_pending(const struct rxe_fault *fault)
{
	/* Pairs with rxe_fault_work(). While a request is pending, it holds its page table. */
	return smp_load_acquire(&fault->pending) && !rxe_odp_is_abandoned(fault->odp);
}

static void rxe_fault_put(struct rxe_fault *fault)
{
	if (refcount_dec_and_test(&fault->users))
		kfree(fault);
}

static int rxe_fault_resolve(struct rxe_fault *fault)
{
	unsigned long start = fault->address;
	int err = 0;

	if (fault->prefetch) {
		while (start < fault->end && !err && READ_ONCE(fault->done))
			err = rxe_odp_fetch(fault->odp, &start, fault->end, fault->flags);
		return err;
	}
	/* The pages behind the first are fetched ahead, and may fail unnoticed. */
	if (rxe_odp_fetch(fault->odp, &start, fault->end, fault->flags))
		err = rxe_odp_fetch(fault->odp, &start, start + 1, fault->flags);
	return err == -EBUSY ? 0 : err;
}

static void rxe_fault_work(struct work_struct *work)
{
	struct rxe_fault *fault = container_of(work, struct rxe_fault, work);
	struct rxe_odp *odp = fault->odp;

	fault->err = READ_ONCE(fault->done) ? rxe_fault_resolve(fault) : 0;
	/* Pairs with the asker's acquire, after which it reads the result. */
	smp_store_release(&fault->pending, false);

	spin_lock_bh(&fault->lock);
	if (fault->done)
		fault->done(fault->arg);
	spin_unlock_bh(&fault->lock);
	rxe_odp_put(odp);
	rxe_fault_put(fault);
}

static void rxe_fault_queue(struct rxe_fault *fault, const struct rxe_region *region,
			    unsigned long address, unsigned long end, unsigned long flags)
{
	fault->odp = region->odp;
	fault->key = region->key.value;
	fault->address = address;
	fault->end = end;
	fault->flags = flags;
	WRITE_ONCE(fault->pending, true);
	refcount_inc(&fault->users);
	refcount_inc(&region->odp->users);
	rxe_pager_queue(region->odp->pager, &fault->work);
}

/**
 * rxe_fault_request() - ask for the page at @offset of @view, and those that follow it
 * @fault: the side's
 * @view: an open view of an on-demand region
 * @offset: of the byte that is absent
 *
 * Return: -EFAULT if the last request was for this page and failed, or if the process
 * is ending. Otherwise -EAGAIN, and the side is told when it is worth trying again.
 */
int rxe_fault_request(struct rxe_fault *fault, const struct rxe_view *view, u32 offset)
{
	unsigned long flags = HMM_PFN_REQ_FAULT;
	const struct rxe_region *region = view->region;
	unsigned long address = view->start + offset;

	if (rxe_odp_is_abandoned(region->odp))
		return -EFAULT;
	/* Pairs with rxe_fault_work(). */
	if (smp_load_acquire(&fault->pending)) {
		/* We cannot allocate here, so have the side call rxe_fault_renew(). */
		if (rxe_odp_is_abandoned(fault->odp))
			fault->done(fault->arg);
		return -EAGAIN;
	}
	if (view->access & RXE_ACCESS_WRITES)
		flags |= HMM_PFN_REQ_WRITE;
	if (fault->err && fault->key == region->key.value && fault->flags == flags &&
	    !((fault->address ^ address) & PAGE_MASK)) {
		fault->err = 0;
		return -EFAULT;
	}
	rxe_count(region->table->shared, RXE_CNT_PAGE_FAULTS);
	rxe_fault_queue(fault, region, address, view->start + view->length, flags);
	return -EAGAIN;
}

/**
 * rxe_fault_create() - make a place from which to ask for absent pages
 * @done: is called as each request ends, with bottom halves off; it may only schedule work
 * @arg: for @done
 * @gfp: how to allocate
 *
 * Return: the fault, or NULL if memory is short.
 */
struct rxe_fault *rxe_fault_create(void (*done)(void *arg), void *arg, gfp_t gfp)
{
	struct rxe_fault *fault = kzalloc(sizeof(*fault), gfp);

	if (!fault)
		return NULL;
	INIT_WORK(&fault->work, rxe_fault_work);
	refcount_set(&fault->users, 1);
	spin_lock_init(&fault->lock);
	fault->done = done;
	fault->arg = arg;
	return fault;
}

/**
 * rxe_fault_destroy() - abandon a pending request, which may never end, and call nobody again
 * @fault: the fault, or NULL
 */
void rxe_fault_destroy(struct rxe_fault *fault)
{
	if (!fault)
		return;
	spin_lock_bh(&fault->lock);
	WRITE_ONCE(fault->done, NULL);
	spin_unlock_bh(&fault->lock);
	rxe_fault_put(fault);
}

/**
 * rxe_fault_renew() - replace a fault that is stuck on pages that nobody needs any more
 * @fault: a side's, with that side locked; it may point to NULL
 */
void rxe_fault_renew(struct rxe_fault **fault)
{
	struct rxe_fault *new, *old = *fault;

	/* Pairs with rxe_fault_work(). */
	if (!old || !smp_load_acquire(&old->pending) || !rxe_odp_is_abandoned(old->odp))
		return;
	new = rxe_fault_create(old->done, old->arg, GFP_ATOMIC | __GFP_NOWARN);
	if (new) {
		*fault = new;
		rxe_fault_destroy(old);
	}
}

static void rxe_fault_prefetched(void *table)
{
	wake_up_all(&((struct rxe_key_table *)table)->prefetches);
}

static int rxe_fault_start_prefetch(struct rxe_fault *fault, const struct rxe_keyspace *keys,
				    const struct ib_sge *sge, unsigned long flags)
{
	struct rxe_key *key = rxe_key_find(keys->table, sge->lkey);
	int err = 0;

	if (!key)
		return -ENOENT;
	read_lock_bh(&key->lock);
	if (!READ_ONCE(key->valid) || key->value != sge->lkey) {
		err = -ENOENT;
	} else if (key->kind != RXE_KEY_ON_DEMAND) {
		err = -EINVAL;
	} else if (key->pd != keys->pd ||
		   ((flags & HMM_PFN_REQ_WRITE) && !(key->access & IB_ACCESS_LOCAL_WRITE))) {
		err = -EPERM;
	} else if (!rxe_key_covers(key, sge->addr, sge->length)) {
		err = -EFAULT;
	} else {
		unsigned long start = rxe_key_region(key)->first_byte + (sge->addr - key->iova);

		fault->prefetch = true;
		rxe_fault_queue(fault, rxe_key_region(key), start, start + sge->length, flags);
	}
	read_unlock_bh(&key->lock);
	return err;
}

/**
 * rxe_fault_prefetch() - fetch all pages of a range, and wait for them
 * @keys: the caller's PD
 * @sge: the range, in an on-demand region
 * @advice: which of the three kinds of prefetch this is
 *
 * Return: 0, -EINTR if the caller is killed or the device is being removed, or another error.
 */
int rxe_fault_prefetch(const struct rxe_keyspace *keys, const struct ib_sge *sge,
		       enum ib_uverbs_advise_mr_advice advice)
{
	struct rxe_key_table *table = keys->table;
	struct rxe_fault *fault = rxe_fault_create(rxe_fault_prefetched, table, GFP_KERNEL);
	unsigned long flags = 0;
	int err;

	if (!fault)
		return -ENOMEM;
	if (advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		flags = HMM_PFN_REQ_FAULT;
	if (advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE)
		flags |= HMM_PFN_REQ_WRITE;

	rcu_read_lock();
	err = rxe_fault_start_prefetch(fault, keys, sge, flags);
	rcu_read_unlock();
	if (!err) {
		wait_event_killable(table->prefetches,
				    !READ_ONCE(fault->pending) || READ_ONCE(table->closing));
		/* Pairs with rxe_fault_work(). */
		err = smp_load_acquire(&fault->pending) ? -EINTR : fault->err;
	}
	rxe_fault_destroy(fault);
	return err;
}

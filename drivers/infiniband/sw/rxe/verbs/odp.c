// SPDX-License-Identifier: GPL-2.0
/*
 * On-demand paging. A region keeps its own table of the pages that it may
 * touch. Copies read it under the key's lock and never sleep; a missing page
 * is fetched by a worker, and the copy is tried again.
 */
#include <linux/hmm.h>
#include <linux/memcontrol.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include "key.h"

#define BATCH_PAGES	64
#define ENTRY_WRITABLE	1UL

struct watch {
	struct mmu_interval_notifier notifier;
	struct rxe_odp *odp;
};

struct rxe_odp {
	struct rxe_mr *mr;
	struct watch whole;
	struct mutex lock;	/* changes to the table */
	struct xarray pages;	/* by virtual page: PFN << 1 | ENTRY_WRITABLE */
	bool draining;		/* copies keep off while an invalidation waits */
	refcount_t users;	/* the region, and each fault in progress */
	struct completion unused;
};

static struct page *page_of(const void *entry)
{
	return pfn_to_page(xa_to_value(entry) >> 1);
}

/* Under odp->lock. When this returns, no copy touches those pages. */
static void forget(struct rxe_odp *odp, unsigned long first, unsigned long last,
		   bool may_sleep)
{
	unsigned long index;
	bool found = false;
	void *entry;

	xa_for_each_range(&odp->pages, index, entry, first, last) {
		if (xa_to_value(entry) & ENTRY_WRITABLE)
			set_page_dirty(compound_head(page_of(entry)));
		xa_erase(&odp->pages, index);
		found = true;
		if (may_sleep)
			cond_resched();
	}
	if (!found)
		return;
	WRITE_ONCE(odp->draining, true);
	write_lock_bh(&odp->mr->key.lock);
	WRITE_ONCE(odp->draining, false);
	write_unlock_bh(&odp->mr->key.lock);
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct rxe_odp *odp = container_of(notifier, struct watch, notifier)->odp;

	if (mmu_notifier_range_blockable(range))
		mutex_lock(&odp->lock);
	else if (!mutex_trylock(&odp->lock))
		return false;
	mmu_interval_set_seq(notifier, sequence);
	forget(odp, range->start >> PAGE_SHIFT, (range->end - 1) >> PAGE_SHIFT,
	       mmu_notifier_range_blockable(range));
	mutex_unlock(&odp->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = invalidate,
};

static int start_watch(struct watch *watch, struct rxe_odp *odp, struct mm_struct *mm,
		       unsigned long start, unsigned long end)
{
	watch->odp = odp;
	return mmu_interval_notifier_insert(&watch->notifier, mm, start, end - start,
					    &notifier_ops);
}

/* Secret memory is mapped in its process, but not in the kernel. */
static bool is_reachable(const struct page *page)
{
	u8 byte;

	return !copy_from_kernel_nofault(&byte, page_address(page), sizeof(byte));
}

/* Returns -EBUSY if the pages changed while they were being looked up. */
static int remember(struct rxe_odp *odp, const struct hmm_range *range)
{
	unsigned long first = range->start >> PAGE_SHIFT;
	unsigned long count = (range->end - range->start) >> PAGE_SHIFT;
	unsigned long i;
	int err = 0;

	/* Reclaim takes the lock, so the table grows outside it. */
	for (i = 0; i < count && !err; i++)
		if (range->hmm_pfns[i] & HMM_PFN_VALID)
			err = xa_reserve(&odp->pages, first + i, GFP_KERNEL);
	if (err)
		return err;

	mutex_lock(&odp->lock);
	if (mmu_interval_read_retry(range->notifier, range->notifier_seq))
		err = -EBUSY;
	for (i = 0; i < count && !err; i++) {
		unsigned long pfn = range->hmm_pfns[i];
		unsigned long value;

		if (!(pfn & HMM_PFN_VALID))
			continue;
		if (!is_reachable(hmm_pfn_to_page(pfn))) {
			err = -EFAULT;
			break;
		}
		value = page_to_pfn(hmm_pfn_to_page(pfn)) << 1 |
			(pfn & HMM_PFN_WRITE ? ENTRY_WRITABLE : 0);
		err = xa_err(xa_store(&odp->pages, first + i, xa_mk_value(value),
				      GFP_NOWAIT | __GFP_NOWARN));
	}
	mutex_unlock(&odp->lock);
	return err;
}

/* With a watch of its own, so that only a change to these pages spoils it. */
static int try_fetch(struct rxe_odp *odp, struct mm_struct *mm, struct hmm_range *range)
{
	struct watch watch;
	int err = start_watch(&watch, odp, mm, range->start, range->end);

	if (err)
		return err;
	range->notifier = &watch.notifier;
	range->notifier_seq = mmu_interval_read_begin(range->notifier);
	mmap_read_lock(mm);
	err = hmm_range_fault(range);
	mmap_read_unlock(mm);
	if (!err)
		err = remember(odp, range);
	mmu_interval_notifier_remove(&watch.notifier);
	return err;
}

/*
 * Fetch some pages from *@start towards @end, and step past them. While the
 * pages keep changing it takes ever fewer, which have a better chance.
 */
static int fetch(struct rxe_odp *odp, unsigned long *start, unsigned long end,
		 unsigned long flags)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(HMM_RANGE_DEFAULT_TIMEOUT);
	struct mm_struct *mm = odp->whole.notifier.mm;
	unsigned long pfns[BATCH_PAGES];
	struct hmm_range range = {
		.start = *start & PAGE_MASK,
		.hmm_pfns = pfns,
		.default_flags = flags,
	};
	unsigned long bytes = min(end - range.start, BATCH_PAGES * PAGE_SIZE);
	struct mem_cgroup *payer, *previous;
	int err;

	if (!mmget_not_zero(mm))
		return -EFAULT;
	/* For page tables and our own, which a worker would get for free. */
	payer = get_mem_cgroup_from_mm(mm);
	previous = set_active_memcg(payer);
	do {
		range.end = range.start + PAGE_ALIGN(bytes);
		err = try_fetch(odp, mm, &range);
		bytes = DIV_ROUND_UP(bytes, 2);
		cond_resched();
	} while (err == -EBUSY && time_before(jiffies, deadline));
	set_active_memcg(previous);
	mem_cgroup_put(payer);
	/* The last mmput() may close the device, which waits for this call. */
	mmput_async(mm);
	if (!err)
		*start = range.end;
	return err;
}

static void put_odp(struct rxe_odp *odp)
{
	if (refcount_dec_and_test(&odp->users))
		complete(&odp->unused);
}

/* The paged region with the key @value; if @sge is given, it must cover it. */
static struct rxe_odp *get_odp(struct rxe_dev *dev, u32 value, const struct ib_pd *pd,
			       const struct ib_sge *sge, u32 access)
{
	struct rxe_odp *odp = ERR_PTR(-ENOENT);
	struct rxe_key *key;

	rcu_read_lock();
	key = rxe_key_find(dev, value);
	if (!key)
		goto out;
	read_lock_bh(&key->lock);
	if (!READ_ONCE(key->valid) || key->value != value) {
		odp = ERR_PTR(-ENOENT);
	} else if (key->kind != RXE_KEY_PAGED) {
		odp = ERR_PTR(-EINVAL);
	} else if ((pd && key->pd != pd) || (key->access & access) != access) {
		odp = ERR_PTR(-EPERM);
	} else if (sge && !rxe_key_covers(key, sge->addr, sge->length)) {
		odp = ERR_PTR(-EFAULT);
	} else {
		odp = container_of(key, struct rxe_mr, key)->odp;
		refcount_inc(&odp->users);
	}
	read_unlock_bh(&key->lock);
out:
	rcu_read_unlock();
	return odp;
}

/* Keeps the region of a fault, and so its device. NULL if the key has gone. */
struct rxe_odp *rxe_odp_hold(struct rxe_dev *dev, u32 key)
{
	struct rxe_odp *odp = get_odp(dev, key, NULL, NULL, 0);

	if (IS_ERR(odp))
		return NULL;
	rxe_count(&dev->port.shared, RXE_CNT_PAGE_FAULTS);
	return odp;
}

/* Ends that hold. Fails only if the page that was asked for cannot be had. */
int rxe_odp_resolve(struct rxe_odp *odp, const struct rxe_fault *fault)
{
	unsigned long flags = HMM_PFN_REQ_FAULT | (fault->write ? HMM_PFN_REQ_WRITE : 0);
	unsigned long start = fault->address;
	int err;

	err = fetch(odp, &start, fault->end, flags);
	if (err)
		err = fetch(odp, &start, start + 1, flags);
	put_odp(odp);
	return err == -EBUSY ? 0 : err;
}

int rxe_odp_map(struct rxe_side *side, const struct rxe_view *view, u32 offset,
		u8 **addr, u32 *length)
{
	const struct rxe_mr *mr = view->region;
	struct rxe_fault fault = {
		.key = mr->key.value,
		.write = view->access & RXE_ACCESS_WRITES,
		.address = view->start + offset,
		.end = view->start + view->length,
	};
	void *entry = xa_load(&mr->odp->pages, fault.address >> PAGE_SHIFT);

	if (!entry || (fault.write && !(xa_to_value(entry) & ENTRY_WRITABLE)) ||
	    READ_ONCE(mr->odp->draining))
		return rxe_side_fault(side, &fault);

	*addr = page_address(page_of(entry)) + offset_in_page(fault.address);
	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(fault.address));
	return 0;
}

int rxe_odp_attach(struct rxe_mr *mr, u64 start, u64 length)
{
	struct rxe_odp *odp;
	int err;

	if (start + length > TASK_SIZE_MAX)
		return -EFAULT;
	odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	if (!odp)
		return -ENOMEM;
	odp->mr = mr;
	mutex_init(&odp->lock);
	xa_init_flags(&odp->pages, XA_FLAGS_ACCOUNT);
	refcount_set(&odp->users, 1);
	init_completion(&odp->unused);

	err = start_watch(&odp->whole, odp, current->mm, start & PAGE_MASK,
			  PAGE_ALIGN(start + length));
	if (err) {
		kfree(odp);
		return err;
	}
	mr->first_byte = start;
	mr->odp = odp;
	return 0;
}

/* After the key has been removed. */
void rxe_odp_detach(struct rxe_mr *mr)
{
	struct rxe_odp *odp = mr->odp;

	put_odp(odp);
	wait_for_completion(&odp->unused);
	mutex_lock(&odp->lock);
	forget(odp, 0, ULONG_MAX, true);
	mutex_unlock(&odp->lock);
	mmu_interval_notifier_remove(&odp->whole.notifier);
	xa_destroy(&odp->pages);
	mutex_destroy(&odp->lock);
	kfree(odp);
}

static int prefetch_sge(struct ib_pd *pd, const struct ib_sge *sge, unsigned long flags)
{
	struct rxe_odp *odp = get_odp(to_rxe_dev(pd->device), sge->lkey, pd, sge,
				      flags & HMM_PFN_REQ_WRITE ? IB_ACCESS_LOCAL_WRITE : 0);
	unsigned long start, end;
	int err = 0;

	if (IS_ERR(odp))
		return PTR_ERR(odp);
	start = odp->mr->first_byte + (sge->addr - odp->mr->key.iova);
	end = start + sge->length;
	while (start < end && !err)
		err = fatal_signal_pending(current) ? -EINTR : fetch(odp, &start, end, flags);
	put_odp(odp);
	return err;
}

/* Always done before returning, which satisfies a caller that did not insist. */
static int advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice,
		     u32 how, struct ib_sge *sges, u32 count,
		     struct uverbs_attr_bundle *attrs)
{
	unsigned long flags;
	int err = 0;
	u32 i;

	if (advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH)
		flags = HMM_PFN_REQ_FAULT;
	else if (advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE)
		flags = HMM_PFN_REQ_FAULT | HMM_PFN_REQ_WRITE;
	else if (advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		flags = 0;
	else
		return -EOPNOTSUPP;

	for (i = 0; i < count && !err; i++)
		err = prefetch_sge(pd, &sges[i], flags);
	return err;
}

const struct ib_device_ops rxe_odp_ops = {
	.advise_mr = advise_mr,
};

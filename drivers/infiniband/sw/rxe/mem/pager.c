// SPDX-License-Identifier: GPL-2.0
/*
 * The workers that resolve page faults. A fault may never end, so each address
 * space with on-demand regions has a workqueue of its own, and can hold up
 * only its own faults.
 */
#include <linux/sched/mm.h>
#include "internal.h"

#define MAX_ACTIVE_FAULTS	16

struct rxe_pager {
	struct list_head node;
	const struct mm_struct *mm;	/* Its users, the page tables, hold this. */
	unsigned int users;
	struct workqueue_struct *wq;
	struct work_struct free;
};

static LIST_HEAD(rxe_pagers);
static DECLARE_WAIT_QUEUE_HEAD(rxe_pagers_wait);
static DEFINE_MUTEX(rxe_pagers_mutex);
/* A pager's last fault cannot destroy the workqueue that it runs on, so this one does. */
static struct workqueue_struct *rxe_pagers_wq;

static void rxe_pager_free(struct work_struct *work)
{
	struct rxe_pager *pager = container_of(work, struct rxe_pager, free);

	destroy_workqueue(pager->wq);
	kfree(pager);
}

static struct rxe_pager *rxe_pager_find_or_create(void)
{
	struct rxe_pager *pager;

	lockdep_assert_held(&rxe_pagers_mutex);
	list_for_each_entry(pager, &rxe_pagers, node)
		if (pager->mm == current->mm)
			return pager;

	pager = kzalloc(sizeof(*pager), GFP_KERNEL);
	if (pager)
		pager->wq = alloc_workqueue("rxe_pager", WQ_UNBOUND, MAX_ACTIVE_FAULTS);
	if (!pager || !pager->wq) {
		kfree(pager);
		return NULL;
	}
	pager->mm = current->mm;
	INIT_WORK(&pager->free, rxe_pager_free);
	list_add(&pager->node, &rxe_pagers);
	return pager;
}

/* The calling process's pager, for one more page table. NULL if memory is short. */
struct rxe_pager *rxe_pager_get(void)
{
	struct rxe_pager *pager;

	mutex_lock(&rxe_pagers_mutex);
	pager = rxe_pager_find_or_create();
	if (pager)
		pager->users++;
	mutex_unlock(&rxe_pagers_mutex);
	return pager;
}

void rxe_pager_put(struct rxe_pager *pager)
{
	mutex_lock(&rxe_pagers_mutex);
	if (!--pager->users) {
		list_del(&pager->node);
		queue_work(rxe_pagers_wq, &pager->free);
		wake_up(&rxe_pagers_wait);
	}
	mutex_unlock(&rxe_pagers_mutex);
}

void rxe_pager_queue(struct rxe_pager *pager, struct work_struct *work)
{
	queue_work(pager->wq, work);
}

int rxe_pagers_init(void)
{
	rxe_pagers_wq = alloc_workqueue("rxe_pagers", WQ_UNBOUND, 0);
	return rxe_pagers_wq ? 0 : -ENOMEM;
}

/* This waits for every fault, since each is running our code. */
void rxe_pagers_exit(void)
{
	wait_event(rxe_pagers_wait, list_empty(&rxe_pagers));
	/* The last pager may have left the list, and not be queued yet. */
	mutex_lock(&rxe_pagers_mutex);
	mutex_unlock(&rxe_pagers_mutex);
	destroy_workqueue(rxe_pagers_wq);
	rcu_barrier();
}

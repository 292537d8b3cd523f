// SPDX-License-Identifier: GPL-2.0
/*
 * The backlog: the tasks of all devices that have more to do than their budget
 * allowed, and the workers that run them.
 *
 * Responders go before requesters, because a peer's timer is running. Within
 * each class, processes take turns, and within a process its tasks do. A task
 * stays listed while it runs, and is claimed by its "order" lock. Except on
 * PREEMPT_RT, a worker therefore loses its CPU only while it has no task.
 *
 * Programs that poll may leave the workers no CPU at all. A watchdog then does
 * their work from the timer's softirq.
 */
#include "internal.h"

/* A turn is at least one run, and ends with the first run past this time. */
#define TURN_NS			(100 * NSEC_PER_USEC)
/* Requesters get one turn in this many, even while responders are waiting. */
#define REQUESTER_PERIOD	4
/* After so many turns a worker queues itself again, or it could keep the rescuer for good. */
#define WORKER_TURNS		64
/* The watchdog works this long, and then leaves the CPU alone for twice that. */
#define WATCHDOG_WORK_NS	(500 * NSEC_PER_USEC)
#define WATCHDOG_MIN_PAUSE_NS	(2 * WATCHDOG_WORK_NS)
#define WATCHDOG_MAX_PAUSE_NS	(8 * NSEC_PER_MSEC)

enum { RESPONDERS, REQUESTERS, NR_CLASSES };

/* One owner's waiting tasks of one class. It is in that class's list while it has any. */
struct rxe_waiters {
	struct list_head node;
	struct list_head tasks;
};

/* A process that has QPs. All kernel consumers are one owner. */
struct rxe_owner {
	pid_t tgid;
	unsigned int qps;
	struct rxe_waiters shares[NR_CLASSES];
};

struct rxe_worker {
	struct work_struct work;
	struct list_head node;
};

static struct rxe_backlog {
	spinlock_t lock;	/* This guards the rest, and all shares. */
	struct list_head shares[NR_CLASSES];
	unsigned int nr_tasks;
	unsigned int turns;
	struct rxe_worker *workers;
	struct list_head idle_workers;
	unsigned int nr_busy_workers;
	struct hrtimer watchdog;
	bool watching;
	unsigned int watched_turns;	/* This was "turns" when the watchdog was started. */
} rxe_backlog;

static DEFINE_XARRAY(rxe_owners);
static DEFINE_MUTEX(rxe_owners_mutex);

struct workqueue_struct *rxe_wq;
struct workqueue_struct *rxe_bh_wq;

static struct rxe_owner *rxe_backlog_create_owner(pid_t tgid)
{
	struct rxe_owner *owner = kzalloc(sizeof(*owner), GFP_KERNEL);

	if (!owner || xa_insert(&rxe_owners, tgid, owner, GFP_KERNEL)) {
		kfree(owner);
		return NULL;
	}
	owner->tgid = tgid;
	INIT_LIST_HEAD(&owner->shares[RESPONDERS].tasks);
	INIT_LIST_HEAD(&owner->shares[REQUESTERS].tasks);
	return owner;
}

/* The owner for one more QP of the process @tgid. NULL if memory is short. */
struct rxe_owner *rxe_backlog_get_owner(pid_t tgid)
{
	struct rxe_owner *owner;

	mutex_lock(&rxe_owners_mutex);
	owner = xa_load(&rxe_owners, tgid) ?: rxe_backlog_create_owner(tgid);
	if (owner)
		owner->qps++;
	mutex_unlock(&rxe_owners_mutex);
	return owner;
}

void rxe_backlog_put_owner(struct rxe_owner *owner)
{
	mutex_lock(&rxe_owners_mutex);
	if (!--owner->qps)
		kfree(xa_erase(&rxe_owners, owner->tgid));
	mutex_unlock(&rxe_owners_mutex);
}

bool rxe_backlog_is_empty(void)
{
	return !READ_ONCE(rxe_backlog.nr_tasks);
}

/* See to it that the tasks get run: by one more worker if that helps, or by the watchdog. */
static void rxe_backlog_attend(u64 pause)
{
	lockdep_assert_held(&rxe_backlog.lock);
	if (rxe_backlog.nr_busy_workers < min(rxe_backlog.nr_tasks, num_online_cpus())) {
		struct rxe_worker *worker =
			list_first_entry(&rxe_backlog.idle_workers, struct rxe_worker, node);

		list_del(&worker->node);
		rxe_backlog.nr_busy_workers++;
		queue_work(rxe_wq, &worker->work);
	}
	if (rxe_backlog.nr_tasks && !rxe_backlog.watching) {
		rxe_backlog.watching = true;
		rxe_backlog.watched_turns = rxe_backlog.turns;
		hrtimer_start(&rxe_backlog.watchdog, ns_to_ktime(pause), HRTIMER_MODE_REL_SOFT);
	}
}

static int rxe_backlog_class(const struct rxe_task *task)
{
	return task == &task->qp->responder ? RESPONDERS : REQUESTERS;
}

/**
 * rxe_backlog_add() - leave a task to the workers
 * @task: which is locked, and not in the backlog
 */
void rxe_backlog_add(struct rxe_task *task)
{
	struct rxe_waiters *share = &task->qp->owner->shares[rxe_backlog_class(task)];

	lockdep_assert_held(&task->lock);
	task->state = RXE_TASK_QUEUED;
	task->last_turn = jiffies;
	spin_lock(&rxe_backlog.lock);
	if (list_empty(&share->tasks))
		list_add_tail(&share->node, &rxe_backlog.shares[rxe_backlog_class(task)]);
	list_add_tail(&task->node, &share->tasks);
	WRITE_ONCE(rxe_backlog.nr_tasks, rxe_backlog.nr_tasks + 1);
	rxe_backlog_attend(WATCHDOG_MIN_PAUSE_NS);
	spin_unlock(&rxe_backlog.lock);
}

/**
 * rxe_backlog_remove() - take a task from the workers, and make it idle
 * @task: which is locked, and in the backlog
 */
void rxe_backlog_remove(struct rxe_task *task)
{
	struct rxe_waiters *share = &task->qp->owner->shares[rxe_backlog_class(task)];

	lockdep_assert_held(&task->lock);
	task->state = RXE_TASK_IDLE;
	spin_lock(&rxe_backlog.lock);
	list_del(&task->node);
	if (list_empty(&share->tasks))
		list_del(&share->node);
	WRITE_ONCE(rxe_backlog.nr_tasks, rxe_backlog.nr_tasks - 1);
	spin_unlock(&rxe_backlog.lock);
}

/* Return the next task that no other CPU is running, with its order lock held. */
static struct rxe_task *rxe_backlog_claim_from(struct list_head *shares)
{
	struct rxe_waiters *share;
	struct rxe_task *task;

	lockdep_assert_held(&rxe_backlog.lock);
	list_for_each_entry(share, shares, node) {
		list_for_each_entry(task, &share->tasks, node) {
			if (!spin_trylock(&task->order))
				continue;
			__release(&task->order);
			list_move_tail(&task->node, &share->tasks);
			list_move_tail(&share->node, shares);
			rxe_backlog.turns++;
			return task;
		}
	}
	return NULL;
}

static void rxe_backlog_run(struct rxe_task *task)
{
	u64 end = ktime_get_ns() + TURN_NS;
	bool more;

	do {
		rxe_task_lock(task);
		task->last_turn = jiffies;
		/* It may have been stopped, or run by a thread, since it was listed. */
		more = task->state == RXE_TASK_QUEUED && rxe_task_step(task);
		if (!more && task->state == RXE_TASK_QUEUED)
			rxe_backlog_remove(task);
		rxe_task_unlock(task);
	} while (more && ktime_get_ns() < end);
	__acquire(&task->order);
	spin_unlock(&task->order);
}

/* Give one task its turn. If none is free, return false, and let @worker go idle. */
static bool rxe_backlog_turn(struct rxe_worker *worker)
{
	struct rxe_task *task;
	int first;

	rcu_read_lock();
	spin_lock_bh(&rxe_backlog.lock);
	first = rxe_backlog.turns % REQUESTER_PERIOD ? RESPONDERS : REQUESTERS;
	task = rxe_backlog_claim_from(&rxe_backlog.shares[first]) ?:
	       rxe_backlog_claim_from(&rxe_backlog.shares[!first]);
	if (!task && worker) {
		list_add(&worker->node, &rxe_backlog.idle_workers);
		rxe_backlog.nr_busy_workers--;
	}
	spin_unlock_bh(&rxe_backlog.lock);
	if (task)
		rxe_backlog_run(task);
	rcu_read_unlock();
	return task;
}

static void rxe_backlog_work(struct work_struct *work)
{
	int turns;

	for (turns = 0; turns < WORKER_TURNS; turns++) {
		if (!rxe_backlog_turn(container_of(work, struct rxe_worker, work)))
			return;
		cond_resched();
	}
	queue_work(rxe_wq, work);
}

static enum hrtimer_restart rxe_backlog_watchdog(struct hrtimer *timer)
{
	u64 start = ktime_get_ns(), spent = 0;
	bool starved;

	spin_lock(&rxe_backlog.lock);
	starved = rxe_backlog.turns == rxe_backlog.watched_turns;
	spin_unlock(&rxe_backlog.lock);

	while (starved && spent < WATCHDOG_WORK_NS && rxe_backlog_turn(NULL))
		spent = ktime_get_ns() - start;

	spin_lock(&rxe_backlog.lock);
	rxe_backlog.watching = false;
	rxe_backlog_attend(clamp_t(u64, 2 * spent, WATCHDOG_MIN_PAUSE_NS, WATCHDOG_MAX_PAUSE_NS));
	spin_unlock(&rxe_backlog.lock);
	return HRTIMER_NORESTART;
}

int rxe_backlog_init(void)
{
	unsigned int i;

	spin_lock_init(&rxe_backlog.lock);
	INIT_LIST_HEAD(&rxe_backlog.shares[RESPONDERS]);
	INIT_LIST_HEAD(&rxe_backlog.shares[REQUESTERS]);
	INIT_LIST_HEAD(&rxe_backlog.idle_workers);
	hrtimer_setup(&rxe_backlog.watchdog, rxe_backlog_watchdog, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);

	rxe_backlog.workers = kcalloc(nr_cpu_ids, sizeof(*rxe_backlog.workers), GFP_KERNEL);
	rxe_wq = alloc_workqueue("rxe", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	rxe_bh_wq = alloc_workqueue("rxe_bh", WQ_BH | WQ_PERCPU, 0);
	if (!rxe_backlog.workers || !rxe_wq || !rxe_bh_wq) {
		rxe_backlog_exit();
		return -ENOMEM;
	}
	for (i = 0; i < nr_cpu_ids; i++) {
		INIT_WORK(&rxe_backlog.workers[i].work, rxe_backlog_work);
		list_add(&rxe_backlog.workers[i].node, &rxe_backlog.idle_workers);
	}
	return 0;
}

/* No QP is left, so the watchdog and the workers do not start again. */
void rxe_backlog_exit(void)
{
	hrtimer_cancel(&rxe_backlog.watchdog);
	if (rxe_bh_wq)
		destroy_workqueue(rxe_bh_wq);
	if (rxe_wq)
		destroy_workqueue(rxe_wq);
	kfree(rxe_backlog.workers);
}

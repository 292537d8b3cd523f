// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a side of a QP in the context that gave it work: the caller of a doorbell,
 * or the softirq of a packet or a timer. Each has a budget of runs, and leaves
 * the rest to the backlog.
 */
#include <linux/random.h>
#include "internal.h"

/* A thread's budget comes to some milliseconds of its own time. */
#define THREAD_RUNS	640
/* A softirq's budget answers a READ of 256 KiB. More would pile up on a virtual netdev. */
#define SOFTIRQ_RUNS	5
/* A flush may empty a full ring twice. A program that keeps posting gets no more. */
#define FLUSH_RUNS	(2 * RXE_MAX_WR / (RXE_RUN_BYTES_LOCAL / RXE_MIN_COST) + 1)
/* A responder that has waited this long for its turn answers its peer's next packet at once. */
#define OVERDUE_MS	4

static __always_inline void rxe_task_drive_for(struct rxe_task *task, u32 runs)
{
	do {
		bool more;

		spin_lock(&task->order);
		rxe_task_lock(task);
		if (unlikely(task->state == RXE_TASK_QUEUED))
			rxe_backlog_remove(task);
		more = rxe_task_step(task);
		task->state = more ? RXE_TASK_DRIVEN : RXE_TASK_IDLE;
		rxe_task_unlock(task);
		spin_unlock(&task->order);
		if (!more)
			return;
		cond_resched();
	} while (--runs);

	rxe_task_lock(task);
	if (task->state == RXE_TASK_DRIVEN)
		rxe_backlog_add(task);
	rxe_task_unlock(task);
}

/**
 * rxe_task_drive() - run a task in the calling thread, for some milliseconds at most
 * @task: which is not locked
 */
void rxe_task_drive(struct rxe_task *task)
{
	rxe_task_drive_for(task, THREAD_RUNS);
}

/**
 * rxe_task_flush() - run a failed task in the calling thread, until its queue is flushed
 * @task: which is not locked
 */
void rxe_task_flush(struct rxe_task *task)
{
	rxe_task_drive_for(task, FLUSH_RUNS);
}

/**
 * rxe_task_react() - run a task after a packet, a timer or a post, unless somebody else will
 * @task: which is locked
 */
void rxe_task_react(struct rxe_task *task)
{
	int runs = SOFTIRQ_RUNS;

	lockdep_assert_held(&task->lock);
	if (task->state != RXE_TASK_IDLE) {
		task->skipped = true;
		if (task->state == RXE_TASK_QUEUED && task == &task->qp->responder &&
		    time_after(jiffies, task->last_turn + msecs_to_jiffies(OVERDUE_MS))) {
			task->last_turn = jiffies;
			rxe_task_run(task);
		}
		return;
	}
	while (rxe_task_run(task)) {
		/* While others wait for their turn, only short work may pass them. */
		if (!--runs || !rxe_backlog_is_empty()) {
			rxe_backlog_add(task);
			return;
		}
	}
}

/**
 * rxe_task_kick() - run a task for a kernel consumer, now or soon
 * @task: which is not locked
 *
 * Context: any. Enabling bottom halves may run the consumer's own handler, so we
 * must not do that while it holds an irq-safe lock. On PREEMPT_RT we cannot tell.
 */
void rxe_task_kick(struct rxe_task *task)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || irqs_disabled()) {
		queue_work(rxe_bh_wq, &task->wake);
		return;
	}
	rxe_task_lock(task);
	rxe_task_react(task);
	rxe_task_unlock(task);
}

static void rxe_task_release_delayed(struct rxe_task *task)
{
	const struct rxe_qp *qp = task->qp;
	u64 next = rxe_impair_release(&task->tx, task == &qp->requester ? qp->conn.req.high :
									  qp->conn.resp.psn);

	if (next)
		rxe_env_wake_at(task->side, next);
}

static void rxe_task_wake_work(struct work_struct *work)
{
	struct rxe_task *task = container_of(work, struct rxe_task, wake);

	rxe_task_lock(task);
	if (RXE_PAGING)
		rxe_fault_renew(&task->side->fault);
	/* Packets may still be waiting after the rule that delayed them has gone. */
	if (unlikely(rxe_impair_has_delayed(&task->tx)))
		rxe_task_release_delayed(task);
	rxe_task_react(task);
	rxe_task_unlock(task);
}

/* Any number of timers may be due at once. A workqueue yields the CPU between their runs. */
static enum hrtimer_restart rxe_task_timer(struct hrtimer *timer)
{
	struct rxe_task *task = container_of(timer, struct rxe_task, timer);

	atomic64_set(&task->expires, 0);
	queue_work(rxe_bh_wq, &task->wake);
	return HRTIMER_NORESTART;
}

/* The caller initializes task->lock, so that each side has its own lockdep class. */
void rxe_task_init(struct rxe_task *task, struct rxe_qp *qp, struct rxe_side *side)
{
	task->qp = qp;
	task->side = side;
	spin_lock_init(&task->order);
	hrtimer_setup(&task->timer, rxe_task_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_WORK(&task->wake, rxe_task_wake_work);
	rxe_tx_init(&task->tx, &qp->engine->port);
	rxe_tx_set_lock(&task->tx, &task->lock);
}

/* The QP is dead or was never published, so nothing schedules the task again. */
void rxe_task_stop(struct rxe_task *task)
{
	rxe_task_lock(task);
	if (task->state == RXE_TASK_QUEUED)
		rxe_backlog_remove(task);
	rxe_task_unlock(task);
	rxe_tx_stop(&task->tx);
	hrtimer_cancel(&task->timer);
	cancel_work_sync(&task->wake);
}

u64 rxe_env_now(void)
{
	return ktime_get_ns();
}

u8 rxe_env_random(void)
{
	return get_random_u8();
}

void rxe_env_wake(struct rxe_side *side)
{
	queue_work(rxe_bh_wq, &rxe_side_task(side)->wake);
}

/* Deadlines mostly move later. The timer is then left alone, and its run asks again. */
void rxe_env_wake_at(struct rxe_side *side, u64 when)
{
	struct rxe_task *task = rxe_side_task(side);
	u64 expires = atomic64_read(&task->expires);

	lockdep_assert_held(&task->lock);
	/* Another run follows this one, and may find no need for a timer. */
	if (task->stepping && task->tx.active)
		return;
	if (expires && expires <= when)
		return;
	atomic64_set(&task->expires, when);
	hrtimer_start(&task->timer, ns_to_ktime(when), HRTIMER_MODE_ABS_SOFT);
}

void rxe_env_assert_locked(const struct rxe_side *side)
{
	lockdep_assert_held(&rxe_side_task(side)->lock);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Who runs the transport, and when.
 *
 * A doorbell runs the requester in the caller, and an arrival runs its side in
 * the softirq that brought it. Both have a budget, past which a worker goes on.
 */
#include "qp.h"

/*
 * The runs that a caller makes before it leaves the rest to a worker, which
 * has to compete with programs that spin on their CQs. For a thread this is
 * some milliseconds of work. In a softirq it answers one piece of a READ: more
 * would only pile packets up behind it on a virtual netdev.
 */
#define THREAD_RUNS	640
#define ATOMIC_RUNS	5

static bool run(struct rxe_task *task)
{
	struct rxe_qp *qp = task->qp;

	lockdep_assert_held(&task->lock);
	if (unlikely(qp->dead))
		return false;
	return task == &qp->requester ? rxe_requester_run(&qp->conn) :
					rxe_responder_run(&qp->conn);
}

/* A thread that can sleep, while it runs a task. */
struct drive {
	u32 turn;
	u32 runs;
	u32 arrivals;	/* the task's, at the last run */
};

/* On a virtual netdev, a READ is answered piece by piece between our runs. */
static bool responses_flow(const struct rxe_task *task, const struct drive *drive)
{
	return task->arrivals != drive->arrivals && task == &task->qp->requester &&
	       task->qp->conn.req.fetches;
}

/* Makes one run. Returns true if the thread should make another. */
static bool drive_once(struct rxe_task *task, struct drive *drive)
{
	bool again = false;

	rxe_task_lock(task);
	if (!drive->runs) {
		drive->turn = ++task->turn;
		drive->arrivals = task->arrivals;
	}
	if (task->turn == drive->turn) {
		task->tx.active = false;
		task->in_thread = true;
		again = run(task);
		task->in_thread = false;
		again |= task->tx.active || responses_flow(task, drive);
		drive->arrivals = task->arrivals;
		task->driven = again;
		if (again && drive->runs == THREAD_RUNS) {
			rxe_task_hand_over(task);
			again = false;
		}
	}
	rxe_task_unlock(task);
	return again;
}

/*
 * Run a task from a context that can sleep. Softirqs run between two runs, so
 * after sending on the wire it looks once more: the answer may be in already.
 * If a second thread starts, the first leaves the work to it.
 */
void rxe_task_drive(struct rxe_task *task)
{
	struct drive drive = {};

	for (;; drive.runs++) {
		bool again;

		if (READ_ONCE(task->qp->conn.local)) {
			again = drive_once(task, &drive);
		} else {
			mutex_lock(&task->order);
			again = drive_once(task, &drive);
			mutex_unlock(&task->order);
		}
		if (!again)
			return;
		cond_resched();
	}
}

/* Run a task that is flushing until it has done, however long that takes. */
void rxe_task_finish(struct rxe_task *task)
{
	/* A program that keeps posting must not keep us here. */
	u32 runs = 2 * RXE_MAX_WR / (RXE_RUN_BYTES_LOCAL / RXE_MIN_COST) + 1;
	bool again;

	do {
		rxe_task_lock(task);
		again = run(task);
		if (again && !--runs)
			rxe_task_hand_over(task);
		rxe_task_unlock(task);
		cond_resched();
	} while (again && runs);
}

/* Something has changed: act on it, with the task locked and under RCU. */
void rxe_task_follow_up(struct rxe_task *task)
{
	int runs = ATOMIC_RUNS;

	task->arrivals++;
	if (task->driven)
		return;
	while (run(task)) {
		if (!--runs) {
			rxe_task_hand_over(task);
			return;
		}
	}
}

/* From any context. */
void rxe_task_kick(struct rxe_task *task)
{
	if (irqs_disabled()) {
		queue_work(rxe_bh_wq, &task->soon);
		return;
	}
	rxe_task_lock(task);
	rxe_task_follow_up(task);
	rxe_task_unlock(task);
}

static void soon_work(struct work_struct *work)
{
	rxe_task_kick(container_of(work, struct rxe_task, soon));
}

static void bulk_work(struct work_struct *work)
{
	rxe_task_drive(container_of(work, struct rxe_task, bulk));
}

/* Any number of timers may be due at once, and only the workqueue takes breaks. */
static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct rxe_task *task = container_of(timer, struct rxe_task, timer);

	atomic64_set(&task->armed_for, 0);
	queue_work(rxe_bh_wq, &task->soon);
	return HRTIMER_NORESTART;
}

static void init_task_of(struct rxe_qp *qp, struct rxe_task *task, struct rxe_side *side)
{
	task->qp = qp;
	task->side = side;
	mutex_init(&task->order);
	task->tx.ip_id = get_random_u16();
	rxe_throttle_init(&task->tx.throttle, &qp->dev->port, side);
	hrtimer_setup(&task->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_WORK(&task->soon, soon_work);
	INIT_WORK(&task->bulk, bulk_work);
	INIT_WORK(&task->paging, rxe_fault_work);
}

void rxe_tasks_init(struct rxe_qp *qp)
{
	/* Two calls, so that lockdep has two classes to keep in order. */
	spin_lock_init(&qp->requester.lock);
	spin_lock_init(&qp->responder.lock);
	init_task_of(qp, &qp->requester, &qp->conn.req.side);
	init_task_of(qp, &qp->responder, &qp->conn.resp.side);
}

/* The QP is dead, so nothing schedules the task again. */
void rxe_task_stop(struct rxe_task *task)
{
	rxe_throttle_stop(&task->tx.throttle);
	hrtimer_cancel(&task->timer);
	cancel_work_sync(&task->soon);
	cancel_work_sync(&task->bulk);
}

u64 rxe_env_now(void)
{
	return ktime_get_ns();
}

void rxe_env_wake(struct rxe_side *side)
{
	queue_work(rxe_bh_wq, &rxe_side_task(side)->soon);
}

/* Deadlines mostly move later, which costs nothing here. */
void rxe_env_wake_at(struct rxe_side *side, u64 when)
{
	struct rxe_task *task = rxe_side_task(side);
	u64 armed_for = atomic64_read(&task->armed_for);

	/* The thread will look once more, and may find no need for a timer. */
	if (task->in_thread && task->tx.active)
		return;
	/* If the timer clears it just now, a run follows, and asks again. */
	if (armed_for && armed_for <= when)
		return;
	atomic64_set(&task->armed_for, when);
	hrtimer_start(&task->timer, ns_to_ktime(when), HRTIMER_MODE_ABS_SOFT);
}

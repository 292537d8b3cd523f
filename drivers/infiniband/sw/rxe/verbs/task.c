// SPDX-License-Identifier: GPL-2.0
/*
 * Who runs the transport, and when; and the link, clock and completions that
 * it is given.
 *
 * A doorbell runs the requester in the caller, and an arrival runs its side in
 * the softirq that brought it. Both have a budget, past which a worker goes on.
 */
#include "ah.h"
#include "cq.h"
#include "qp.h"
#include "srq.h"

/*
 * The runs that a caller makes before it leaves the rest to a worker, which
 * has to compete with programs that spin on their CQs. For a thread this is
 * some milliseconds of work. In a softirq, more would only pile packets up
 * behind it on a virtual netdev.
 */
#define THREAD_RUNS	160
#define ATOMIC_RUNS	2

static struct rxe_task *task_of(struct rxe_side *side)
{
	struct rxe_qp *qp = rxe_conn_qp(side->conn);

	return side == &qp->conn.req.side ? &qp->requester : &qp->responder;
}

static bool run(struct rxe_task *task)
{
	struct rxe_qp *qp = task->qp;

	lockdep_assert_held(&task->lock);
	if (unlikely(qp->dead))
		return false;
	return task == &qp->requester ? rxe_requester_run(&qp->conn) :
					rxe_responder_run(&qp->conn);
}

static void lock_task(struct rxe_task *task)
	__acquires(RCU) __acquires(&task->lock)
{
	rcu_read_lock();
	spin_lock_bh(&task->lock);
}

static void unlock_task(struct rxe_task *task)
	__releases(&task->lock) __releases(RCU)
{
	spin_unlock_bh(&task->lock);
	rcu_read_unlock();
}

static void hand_over(struct rxe_task *task)
{
	task->driven = true;
	queue_work(rxe_wq, &task->bulk);
}

/* A thread that can sleep, while it runs a task. */
struct drive {
	u32 turn;
	u32 runs;
	bool busy;	/* it has sent on the wire, and has more to send */
	struct rxe_lane *lane;	/* where its packets wait for another CPU */
};

/* Makes one run. Returns true if the thread should make another. */
static bool drive_once(struct rxe_task *task, struct drive *drive)
{
	bool was_busy = drive->busy;
	bool again = false;

	drive->busy = false;
	lock_task(task);
	if (!drive->runs)
		drive->turn = ++task->turn;
	if (task->turn == drive->turn) {
		task->tx.active = false;
		again = run(task);
		drive->busy = again && task->tx.active;
		again |= task->tx.active || was_busy;
		task->driven = again;
		if (again && drive->runs == THREAD_RUNS) {
			hand_over(task);
			drive->busy = false;
			again = false;
		}
	}
	if (!drive->busy && !was_busy) {
		unlock_task(task);
		return again;
	}

	rxe_lane_open();
	unlock_task(task);
	drive->lane = rxe_lane_close() ?: drive->lane;
	if (drive->lane)
		rxe_lane_help(drive->lane, drive->busy);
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
		lock_task(task);
		again = run(task);
		if (again && !--runs)
			hand_over(task);
		unlock_task(task);
		cond_resched();
	} while (again && runs);
}

/* Something has changed: act on it, with the task locked and under RCU. */
void rxe_task_follow_up(struct rxe_task *task)
{
	int runs = ATOMIC_RUNS;

	if (task->driven)
		return;
	while (run(task)) {
		if (!--runs) {
			hand_over(task);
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
	lock_task(task);
	rxe_task_follow_up(task);
	unlock_task(task);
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

	WRITE_ONCE(task->armed_for, 0);
	queue_work(rxe_bh_wq, &task->soon);
	return HRTIMER_NORESTART;
}

/*
 * The page may be a local peer's, who can keep it from ever coming. So a QP
 * does not wait for this when it is destroyed.
 */
static void paging_work(struct work_struct *work)
{
	struct rxe_task *task = container_of(work, struct rxe_task, paging);
	struct rxe_qp *qp = task->qp;
	struct rxe_odp *odp = NULL;
	int err = 0;

	lock_task(task);
	if (RXE_PAGING && !qp->dead)
		odp = rxe_odp_hold(qp->dev, task->fault.key);
	unlock_task(task);

	/* While it is pending, nobody changes what it asks for. */
	if (RXE_PAGING && odp)
		err = rxe_odp_resolve(odp, &task->fault);

	lock_task(task);
	task->fault.state = err && !task->fault.forgotten ? RXE_FAULT_FAILED : RXE_FAULT_NONE;
	if (!qp->dead)
		hand_over(task);
	unlock_task(task);
	rxe_qp_put(qp);
}

int rxe_side_fault(struct rxe_side *side, const struct rxe_fault *fault)
{
	struct rxe_task *task = task_of(side);
	struct rxe_fault *last = &task->fault;

	if (last->state == RXE_FAULT_PENDING)
		return -EAGAIN;
	if (last->state == RXE_FAULT_FAILED && last->key == fault->key &&
	    last->write == fault->write &&
	    !((last->address ^ fault->address) & PAGE_MASK)) {
		last->state = RXE_FAULT_NONE;
		return -EFAULT;
	}
	*last = *fault;
	last->state = RXE_FAULT_PENDING;
	refcount_inc(&task->qp->users);
	queue_work(rxe_paging_wq, &task->paging);
	return -EAGAIN;
}

static void init_task_of(struct rxe_qp *qp, struct rxe_task *task, struct rxe_side *side)
{
	task->qp = qp;
	task->side = side;
	mutex_init(&task->order);
	task->tx.ip_id = get_random_u16();
	hrtimer_setup(&task->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_WORK(&task->soon, soon_work);
	INIT_WORK(&task->bulk, bulk_work);
	INIT_WORK(&task->paging, paging_work);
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
	queue_work(rxe_bh_wq, &task_of(side)->soon);
}

/* Deadlines mostly move later, which costs nothing here. */
void rxe_env_wake_at(struct rxe_side *side, u64 when)
{
	struct rxe_task *task = task_of(side);
	u64 armed_for = READ_ONCE(task->armed_for);

	/* If the timer clears it just now, a run follows, and asks again. */
	if (armed_for && armed_for <= when)
		return;
	WRITE_ONCE(task->armed_for, when);
	hrtimer_start(&task->timer, ns_to_ktime(when), HRTIMER_MODE_ABS_SOFT);
}

static noinline enum rxe_verdict send_datagram(struct rxe_task *task,
					       struct rxe_burst *burst)
{
	struct rxe_dev *dev = task->qp->dev;
	const struct rxe_destination *to = xa_load(&dev->ahs, burst->ah);
	const struct rxe_path *path;
	enum rxe_verdict verdict;

	if (!to || to->pd != task->qp->keys.pd) {
		burst->count = 0;
		return RXE_BAD_AH;
	}
	if (burst->length > READ_ONCE(dev->port.mtu)) {
		burst->count = 0;
		return RXE_TOO_LONG;
	}

	path = &to->path;
	if (path->local || path->multicast) {
		/* An earlier datagram will be sent again, and all after it. */
		if (task->tx.refused) {
			burst->count = 0;
			return RXE_WAIT;
		}
		verdict = rxe_local_send(&dev->port, path, task->side, burst);
		/* What is sent on lo comes back, and would be delivered again. */
		if (path->local || verdict >= RXE_WAIT ||
		    (dev->port.ndev->flags & IFF_LOOPBACK) ||
		    path->ipv4 != ipv6_addr_v4mapped(&path->source))
			return verdict;
	}
	task->tx.source_port = rdma_get_udp_sport(path->flow_label, burst->src_qpn,
						  burst->dest_qpn);
	return rxe_udp_send(&dev->port, &task->tx, path, task->side, burst);
}

enum rxe_verdict rxe_env_send(struct rxe_side *side, struct rxe_burst *burst)
{
	struct rxe_task *task = task_of(side);
	struct rxe_qp *qp = task->qp;

	if (burst->service == RXE_UD)
		return send_datagram(task, burst);
	/* A responder sends only in answer to the wire. */
	if (qp->path.local && task == &qp->requester)
		return rxe_local_send(&qp->dev->port, &qp->path, side, burst);
	return rxe_udp_send(&qp->dev->port, &task->tx, &qp->path, side, burst);
}

bool rxe_env_flush(struct rxe_side *side, rxe_psn_t *psn)
{
	struct rxe_task *task = task_of(side);

	return rxe_udp_flush(&task->qp->dev->port, &task->tx, psn);
}

bool rxe_env_complete(struct rxe_side *side, const struct rxe_completion *done)
{
	struct ib_qp *ibqp = rxe_conn_qp(side->conn)->ibqp;
	struct ib_cq *cq = side == &side->conn->req.side ? ibqp->send_cq : ibqp->recv_cq;

	return rxe_cq_push(to_rxe_cq(cq), ibqp, done);
}

void rxe_env_event(struct rxe_conn *conn, enum ib_event_type event)
{
	rxe_events_raise(&rxe_conn_qp(conn)->events, event);
}

bool rxe_env_take_shared(struct rxe_conn *conn, struct rxe_recv *wqe)
{
	return rxe_srq_take(to_rxe_srq(rxe_conn_qp(conn)->ibqp->srq), wqe);
}

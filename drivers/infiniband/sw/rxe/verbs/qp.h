/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs, and the two tasks that run each. */
#ifndef RXE_QP_H
#define RXE_QP_H

#include "../transport/conn.h"
#include "event.h"
#include "key.h"
#include "queue.h"

/*
 * Runs one side of a QP. The lock is held, with bottom halves off, for a few
 * bounded runs at a time, and guards the side and all of this.
 *
 * Lock order: a task's mutex, a requester, any one responder, and then an SRQ,
 * keys, a CQ or the port's throttle_lock.
 */
struct rxe_task {
	spinlock_t lock;	/* see above */
	struct rxe_qp *qp;
	struct rxe_side *side;

	/*
	 * A virtual netdev delivers from this CPU's softirq, after the lock has
	 * been dropped. Threads hold this until then, to keep packets in order.
	 */
	struct mutex order;
	u32 turn;		/* of the latest thread that took to driving it */
	u32 arrivals;		/* bursts from the wire; runs free */
	bool driven;		/* a thread is sure to run it again */
	bool in_thread;		/* rxe_task_drive() is making this run */
	atomic64_t armed_for;	/* when the timer fires; 0: it is not set */
	struct hrtimer timer;
	struct work_struct soon;
	struct work_struct bulk;
	struct work_struct paging;
	struct rxe_fault fault;
	struct rxe_tx tx;
};

/* How fast a process posts, in nanoseconds. Under the requester's lock. */
struct rxe_doorbell {
	u64 cost;		/* of sending one small message alone */
	u64 returned_at;	/* the end of the last doorbell */
	u64 held_until;
	u32 streak;		/* doorbells that came sooner than the cost */
	u8 doublings;		/* of the streak needed, by holds in vain */
	u8 held;		/* doorbells, since the last that was not */
};

/*
 * Arrivals find this under RCU, and it outlives the ib_qp by a grace period,
 * or by a page fault.
 * Once it is dead, nothing follows a pointer out of it.
 */
struct rxe_qp {
	struct rcu_head rcu;
	refcount_t users;		/* the ib_qp, and each task's pending fault */
	struct rxe_dev *dev;
	struct ib_qp *ibqp;
	struct mem_cgroup *payer;	/* held; that of the process that made it */
	bool dead;			/* set under both tasks' locks */
	struct rxe_path path;		/* of a connected QP; likewise */
	struct rxe_conn conn;
	struct rxe_task requester;
	struct rxe_task responder;
	struct rxe_doorbell doorbell;
	struct rxe_keyspace keys;
	struct rxe_keyspace recv_keys;

	spinlock_t send_post_lock;	/* a kernel producer, from any context */
	spinlock_t recv_post_lock;	/* likewise */
	struct rxe_queue *send_queue;
	struct rxe_queue *recv_queue;
	struct rxe_events events;
};

/* The part that ib_core allocates and frees. */
struct rxe_ibqp {
	struct ib_qp ibqp;
	struct rxe_qp *qp;		/* NULL once it is destroyed */
	struct ib_qp_attr attr;		/* as last set; under both tasks' locks */
	const struct ib_gid_attr *source;	/* held, for a process; likewise */
};

static inline struct rxe_ibqp *to_rxe_ibqp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct rxe_ibqp, ibqp);
}

static inline struct rxe_qp *to_rxe_qp(struct ib_qp *ibqp)
{
	return to_rxe_ibqp(ibqp)->qp;
}

static inline struct rxe_qp *rxe_conn_qp(struct rxe_conn *conn)
{
	return container_of(conn, struct rxe_qp, conn);
}

static inline struct rxe_task *rxe_side_task(struct rxe_side *side)
{
	struct rxe_qp *qp = rxe_conn_qp(side->conn);

	return side == &qp->conn.req.side ? &qp->requester : &qp->responder;
}

static inline void rxe_task_lock(struct rxe_task *task)
	__acquires(RCU) __acquires(&task->lock)
{
	rcu_read_lock();
	spin_lock_bh(&task->lock);
}

static inline void rxe_task_unlock(struct rxe_task *task)
	__releases(&task->lock) __releases(RCU)
{
	spin_unlock_bh(&task->lock);
	rcu_read_unlock();
}

/* Leave the next run to a worker. With the task locked. */
static inline void rxe_task_hand_over(struct rxe_task *task)
{
	task->driven = true;
	queue_work(rxe_wq, &task->bulk);
}

static inline void rxe_qp_put(struct rxe_qp *qp)
{
	if (refcount_dec_and_test(&qp->users))
		kfree_rcu(qp, rcu);
}

static inline void rxe_qp_lock(struct rxe_qp *qp)
{
	rxe_task_lock(&qp->requester);
	spin_lock(&qp->responder.lock);
}

static inline void rxe_qp_unlock(struct rxe_qp *qp)
{
	spin_unlock(&qp->responder.lock);
	rxe_task_unlock(&qp->requester);
}

/* qp.c */
void rxe_qps_forget_routes(struct rxe_dev *dev, const struct net *net);
void rxe_qps_refuse_receives(struct rxe_dev *dev);
void rxe_qp_send_last(struct rxe_qp *qp);
void rxe_qp_reset(struct rxe_qp *qp);

/* task.c */
void rxe_tasks_init(struct rxe_qp *qp);
void rxe_task_stop(struct rxe_task *task);
void rxe_task_drive(struct rxe_task *task);
void rxe_task_finish(struct rxe_task *task);
void rxe_task_kick(struct rxe_task *task);
void rxe_task_follow_up(struct rxe_task *task);

/* fault.c */
void rxe_fault_work(struct work_struct *work);

/* doorbell.c */
void rxe_doorbell_ring(struct rxe_qp *qp);
void rxe_doorbell_release(struct rxe_qp *qp);

/* arrive.c */
enum rxe_verdict rxe_qp_arrive(struct rxe_qp *qp, const struct rxe_path *path,
			       struct rxe_burst *burst);

/* mcast.c */
enum rxe_verdict rxe_mcast_arrive(struct rxe_dev *dev, const struct rxe_path *path,
				  struct rxe_burst *burst);

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the programs that poll, and so read no events, that their device is
 * being removed: their work is flushed, and they can post no more.
 */
#include <linux/delay.h>
#include <linux/rcupdate_wait.h>
#include "verbs.h"

/* A post that is under way when its ring is shut gets this long to finish. */
#define POST_GRACE_MS	20
#define MAX_GRACES	10

/* Posting a receive makes no system call, so make the ring look full. True if it was open. */
static bool rxe_removal_shut_receives(struct rxe_qp *qp)
{
	lockdep_assert_held(&qp->responder.lock);
	return qp->conn.user && !qp->conn.has_srq && !qp->dead &&
	       rxe_ring_shut(&qp->conn.resp.ring);
}

static bool rxe_removal_shut_all(struct rxe_engine *engine)
{
	bool any_open = false;
	unsigned long qpn;
	struct rxe_qp *qp;

	rcu_read_lock();
	xa_for_each(&engine->qps, qpn, qp) {
		rxe_task_lock(&qp->responder);
		any_open |= rxe_removal_shut_receives(qp);
		rxe_task_unlock(&qp->responder);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return any_open;
}

void rxe_removal_flush_qp(struct rxe_qp *qp)
{
	rxe_qp_lock(qp);
	rxe_removal_shut_receives(qp);
	if (qp->conn.state != IB_QPS_RESET)
		rxe_conn_set_state(&qp->conn, IB_QPS_ERR);
	rxe_qp_unlock(qp);
	rxe_task_flush(&qp->requester);
	rxe_task_flush(&qp->responder);
}

/* A device also leaves and comes back when it moves to another namespace. */
static int rxe_removal_add(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id != RDMA_DRIVER_RXE)
		return -EOPNOTSUPP;
	WRITE_ONCE(to_rxe_dev(ibdev)->leaving, false);
	rxe_key_table_set_closing(&to_rxe_engine(ibdev)->keys, false);
	return 0;
}

static void rxe_removal_remove(struct ib_device *ibdev, void *data)
{
	struct rxe_dev *dev = to_rxe_dev(ibdev);
	int graces;

	WRITE_ONCE(dev->leaving, true);
	rxe_key_table_set_closing(&dev->engine.keys, true);
	for (graces = 0; graces < MAX_GRACES && rxe_removal_shut_all(&dev->engine); graces++)
		msleep(POST_GRACE_MS);
}

/*
 * ib_core does not tell a driver that its device is about to go, but it tells
 * clients, the latest first. We register after ib_uverbs, and so hear of it
 * before the objects of live processes are destroyed.
 */
struct ib_client rxe_removal_client = {
	.name = KBUILD_MODNAME,
	.add = rxe_removal_add,
	.remove = rxe_removal_remove,
};

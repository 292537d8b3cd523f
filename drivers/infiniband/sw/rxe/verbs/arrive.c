// SPDX-License-Identifier: GPL-2.0
/* Where bursts from either link meet their QP. */
#include "qp.h"

static enum rxe_verdict drop(struct rxe_port *port, const struct rxe_burst *burst,
			     enum rxe_counter reason)
{
	rxe_count_add(&port->shared, reason, burst->count);
	return RXE_LOST;
}

static bool is_from_peer(const struct rxe_qp *qp, const struct rxe_path *path)
{
	return path->net == qp->path.net &&
	       ipv6_addr_equal(&path->source, &qp->path.dest) &&
	       ipv6_addr_equal(&path->dest, &qp->path.source);
}

enum rxe_verdict rxe_qp_arrive(struct rxe_qp *qp, const struct rxe_path *path,
			       struct rxe_burst *burst)
{
	struct rxe_task *task = rxe_op_responds(burst->op) ? &qp->requester :
							     &qp->responder;
	bool follow_up = !burst->sender && !(burst->flags & RXE_MORE);
	struct rxe_port *port = &qp->dev->port;
	enum rxe_verdict verdict;

	spin_lock(&task->lock);
	if (unlikely(qp->dead)) {
		verdict = drop(port, burst, RXE_CNT_DROP_NO_QP);
	} else if (qp->conn.service != RXE_UD && !is_from_peer(qp, path)) {
		verdict = drop(port, burst, RXE_CNT_DROP_ADDRESS);
	} else {
		verdict = rxe_conn_receive(&qp->conn, burst);
		if (follow_up)
			rxe_task_follow_up(task);
	}
	spin_unlock(&task->lock);
	return verdict;
}

enum rxe_verdict rxe_arrive(struct rxe_port *port, const struct rxe_path *path,
			    struct rxe_burst *burst)
{
	struct rxe_dev *dev = container_of(port, struct rxe_dev, port);
	struct rxe_qp *qp;

	if (unlikely(path->multicast)) {
		if (burst->service != RXE_UD || burst->dest_qpn != RXE_MULTICAST_QPN)
			return drop(port, burst, RXE_CNT_DROP_ADDRESS);
		return rxe_mcast_arrive(dev, path, burst);
	}
	qp = xa_load(&dev->qps, burst->dest_qpn);
	return qp ? rxe_qp_arrive(qp, path, burst) :
		    drop(port, burst, RXE_CNT_DROP_NO_QP);
}

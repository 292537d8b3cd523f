// SPDX-License-Identifier: GPL-2.0
/*
 * What a QP tells of itself, to its owner and to "rdma resource show qp -dd".
 *
 * Older versions of ib_core let netlink ask while the QP is being destroyed, so
 * we look at it under RCU. Given -EAGAIN, a listing goes on to the next QP.
 */
#include <net/netlink.h>
#include <rdma/restrack.h>
#include "verbs.h"

static int rxe_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	struct rxe_ib_qp *ib = to_rxe_ib_qp(ibqp);
	const struct rxe_conn *conn;
	struct rxe_qp *qp;

	rcu_read_lock();
	qp = READ_ONCE(ib->qp);
	if (!qp) {
		rcu_read_unlock();
		return -EAGAIN;
	}
	conn = &qp->conn;

	rxe_qp_lock(qp);
	*attr = ib->attr;
	attr->qp_state = conn->state;
	attr->cur_qp_state = conn->state;
	attr->sq_draining = conn->state == IB_QPS_SQD && conn->req.draining;
	attr->sq_psn = psn_value(conn->req.high);
	attr->rq_psn = psn_value(conn->resp.psn);
	rxe_qp_unlock(qp);

	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = conn->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = RXE_PORT,
	};
	rcu_read_unlock();
	return 0;
}

static const char *rxe_qp_query_reason(const struct rxe_conn *conn)
{
	if (conn->failure == IB_WC_SUCCESS)
		return "requested";
	if (conn->failure == IB_WC_FATAL_ERR && conn->req.injected_status != IB_WC_FATAL_ERR)
		return "CQ overflow";
	return ib_wc_status_msg(conn->failure);
}

static bool rxe_qp_query_put_window(struct sk_buff *msg, const struct rxe_requester *req)
{
	static const char * const states[] = RXE_RECOVERY_NAMES;
	const struct rxe_outlook *outlook = &req->share.outlook;

	return rdma_nl_put_driver_u32(msg, "window", outlook->window) ||
	       rdma_nl_put_driver_u64(msg, "rtt_ns", outlook->rtt) ||
	       rdma_nl_put_driver_u64(msg, "min_rtt_ns", outlook->min_rtt) ||
	       rdma_nl_put_driver_string(msg, "recovery", states[req->recovery.state]) ||
	       rdma_nl_put_driver_u32(msg, "window_wait", req->share.waits) ||
	       rdma_nl_put_driver_u32(msg, "ecn", outlook->ecn);
}

static bool rxe_qp_query_put_progress(struct sk_buff *msg, const struct rxe_requester *req)
{
	return rdma_nl_put_driver_u32(msg, "oldest_psn", psn_value(req->oldest)) ||
	       rdma_nl_put_driver_u32(msg, "next_psn", psn_value(req->next)) ||
	       rdma_nl_put_driver_u32(msg, "in_flight", psn_since(req->high, req->oldest)) ||
	       rdma_nl_put_driver_u32(msg, "timeouts", req->recovery.timeouts) ||
	       rdma_nl_put_driver_u32(msg, "rnr_wait", !!req->recovery.rnr_until);
}

/* Returns true if @msg is full. */
static bool rxe_qp_query_put_details(struct sk_buff *msg, const struct rxe_conn *conn)
{
	bool connected = conn->service != RXE_UD && conn->state >= IB_QPS_RTR;
	bool reliable = connected && conn->service == RXE_RC;

	return rdma_nl_put_driver_u32(msg, "sq_posted", rxe_ring_pending(&conn->req.ring)) ||
	       (!conn->has_srq &&
		rdma_nl_put_driver_u32(msg, "rq_posted", rxe_ring_pending(&conn->resp.ring))) ||
	       (connected &&
		rdma_nl_put_driver_string(msg, "via", conn->link->name)) ||
	       (reliable && rxe_qp_query_put_progress(msg, &conn->req)) ||
	       (reliable && conn->link->has_window && rxe_qp_query_put_window(msg, &conn->req)) ||
	       (conn->state >= IB_QPS_SQE &&
		rdma_nl_put_driver_string(msg, "failure", rxe_qp_query_reason(conn)));
}

static int rxe_qp_query_fill_res(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct rxe_qp *qp;
	int err = -EAGAIN;

	if (!table)
		return -EMSGSIZE;
	rcu_read_lock();
	qp = READ_ONCE(to_rxe_ib_qp(ibqp)->qp);
	if (qp) {
		rxe_qp_lock(qp);
		if (!qp->dead)
			err = rxe_qp_query_put_details(msg, &qp->conn) ? -EMSGSIZE : 0;
		rxe_qp_unlock(qp);
	}
	rcu_read_unlock();

	if (err)
		nla_nest_cancel(msg, table);
	else
		nla_nest_end(msg, table);
	return err;
}

const struct ib_device_ops rxe_qp_query_ops = {
	.fill_res_qp_entry = rxe_qp_query_fill_res,
	.query_qp = rxe_qp_query,
};

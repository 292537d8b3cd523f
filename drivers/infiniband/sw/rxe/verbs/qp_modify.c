// SPDX-License-Identifier: GPL-2.0
/* Changing a QP's attributes and state. Everything is checked before anything changes. */
#include <rdma/ib_cache.h>
#include "verbs.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7
/* A responder keeps at least this many, for a peer that splits one READ into several. */
#define MIN_REPLIES	16

#define QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | RXE_ACCESS_REMOTE | IB_ACCESS_MW_BIND)

/* All that a change needs and could fail to get, and then what it has left behind. */
struct rxe_qp_change {
	struct rxe_path path;
	const struct rxe_link *link;
	struct rxe_reply *replies;
	u32 max_replies;
	struct rxe_qp_resources resources;
	enum ib_qp_state state;
	const struct ib_gid_attr *old_source;
};

static int rxe_qp_modify_check_values(const struct ib_qp_attr *attr, int mask,
				      const struct rxe_limits *limits)
{
	if ((mask & ~IB_QP_ATTR_STANDARD_BITS) || (mask & IB_QP_ALT_PATH) ||
	    ((mask & IB_QP_PATH_MIG_STATE) && attr->path_mig_state != IB_MIG_MIGRATED))
		return -EOPNOTSUPP;

	if (((mask & IB_QP_STATE) && (u32)attr->qp_state > IB_QPS_ERR) ||
	    ((mask & IB_QP_PORT) && attr->port_num != RXE_PORT) ||
	    ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index) ||
	    ((mask & IB_QP_PATH_MTU) &&
	     (attr->path_mtu < IB_MTU_256 || attr->path_mtu > IB_MTU_4096)) ||
	    ((mask & IB_QP_TIMEOUT) && attr->timeout > MAX_TIMER_CODE) ||
	    ((mask & IB_QP_MIN_RNR_TIMER) && attr->min_rnr_timer > MAX_TIMER_CODE) ||
	    ((mask & IB_QP_RETRY_CNT) && attr->retry_cnt > MAX_RETRIES) ||
	    ((mask & IB_QP_RNR_RETRY) && attr->rnr_retry > MAX_RETRIES) ||
	    ((mask & IB_QP_DEST_QPN) && attr->dest_qp_num > RXE_MULTICAST_QPN) ||
	    ((mask & IB_QP_MAX_QP_RD_ATOMIC) && attr->max_rd_atomic > limits->rd_atomic) ||
	    ((mask & IB_QP_MAX_DEST_RD_ATOMIC) &&
	     attr->max_dest_rd_atomic > limits->rd_atomic))
		return -EINVAL;
	return 0;
}

/* After a fatal error, a QP can only be taken down. */
static int rxe_qp_modify_check_faults(const struct rxe_qp *qp, bool stopping)
{
	struct ib_qp *ibqp = qp->ibqp;

	if (!stopping && ((rxe_intercepting() && rxe_outage_is_fatal(to_rxe_dev(ibqp->device))) ||
			  (qp->conn.has_srq && READ_ONCE(to_rxe_srq(ibqp->srq)->failed))))
		return -EIO;
	return rxe_inject_qp_verb(qp, RXE_VERB_MODIFY_QP);
}

static int rxe_qp_modify_prepare(struct rxe_qp *qp, const struct ib_qp_attr *attr, int mask,
				 struct rxe_qp_change *new)
{
	int next = mask & IB_QP_STATE ? attr->qp_state : -1;

	if (mask & IB_QP_AV) {
		int err = rxe_ah_resolve(qp->engine, &attr->ah_attr, &new->path, &new->link);

		if (err || new->path.multicast)
			return err ?: -EINVAL;
		new->link = rxe_link_agree(qp, mask & IB_QP_DEST_QPN ? attr->dest_qp_num :
					   READ_ONCE(qp->conn.dest_qpn), &new->path, new->link);
	} else if (qp->conn.service == RXE_UD && next == IB_QPS_RTR) {
		new->link = qp->conn.link;
	}
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC) {
		new->max_replies = roundup_pow_of_two(max_t(u32, attr->max_dest_rd_atomic,
							    MIN_REPLIES));
		new->replies = kcalloc(new->max_replies, sizeof(*new->replies), GFP_KERNEL_ACCOUNT);
		if (!new->replies)
			return -ENOMEM;
	}
	return rxe_qp_resources_alloc(&new->resources, qp, &new->path, new->link,
				      next == IB_QPS_INIT);
}

static int rxe_qp_modify_check_transition(const struct rxe_qp *qp, const struct ib_qp_attr *attr,
					  int mask, enum ib_qp_state next)
{
	enum ib_qp_state state = qp->conn.state;

	if (((mask & IB_QP_CUR_STATE) && attr->cur_qp_state != state) ||
	    !ib_modify_qp_is_ok(state, next, qp->ibqp->qp_type, mask))
		return -EINVAL;
	/* Attributes change in SQD only once it has drained, IBA 10.3.1.5. */
	if (state == IB_QPS_SQD && qp->conn.req.draining &&
	    (mask & (IB_QP_AV | IB_QP_MAX_QP_RD_ATOMIC)))
		return -EINVAL;
	return 0;
}

/*
 * After we return, ib_core moves the QP's hold from one source GID to the next
 * with no lock, so two threads of a process could drop the old one twice. It
 * holds nothing for a path without a GRH, and ib_uverbs discards @attr: we hide
 * the GRH, and move the hold under our own lock. Returns the hold to drop.
 */
static const struct ib_gid_attr *rxe_qp_modify_hold_gid(struct rxe_ib_qp *ib,
							struct ib_qp_attr *attr)
{
	const struct ib_gid_attr *source = rdma_ah_read_grh(&attr->ah_attr)->sgid_attr;

	rdma_hold_gid_attr(source);
	attr->ah_attr.ah_flags &= ~IB_AH_GRH;
	swap(ib->source, source);
	return source;
}

#define KEEP(bit, field) do {			\
	if (mask & (bit))			\
		kept->field = attr->field;	\
} while (0)

static void rxe_qp_modify_keep(struct ib_qp_attr *kept, const struct ib_qp_attr *attr, int mask)
{
	KEEP(IB_QP_ACCESS_FLAGS, qp_access_flags);
	KEEP(IB_QP_PORT, port_num);
	KEEP(IB_QP_QKEY, qkey);
	KEEP(IB_QP_AV, ah_attr);
	KEEP(IB_QP_PATH_MTU, path_mtu);
	KEEP(IB_QP_TIMEOUT, timeout);
	KEEP(IB_QP_RETRY_CNT, retry_cnt);
	KEEP(IB_QP_RNR_RETRY, rnr_retry);
	KEEP(IB_QP_MIN_RNR_TIMER, min_rnr_timer);
	KEEP(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	KEEP(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	KEEP(IB_QP_DEST_QPN, dest_qp_num);
	KEEP(IB_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
	kept->ah_attr.grh.sgid_attr = NULL;
}

static void rxe_qp_modify_apply(struct rxe_qp *qp, const struct ib_qp_attr *kept,
				const struct ib_qp_attr *attr, int mask, struct rxe_qp_change *new)
{
	struct rxe_conn *conn = &qp->conn;

	conn->access = kept->qp_access_flags & QP_ACCESS;
	/* Hardware has nowhere to keep a READ or an atomic then. */
	if (qp->engine->strict && !kept->max_dest_rd_atomic)
		conn->access &= ~(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC);
	conn->qkey = kept->qkey;
	conn->timeout = kept->timeout;
	conn->retry_cnt = kept->retry_cnt;
	conn->rnr_retry = kept->rnr_retry;
	conn->min_rnr_timer = kept->min_rnr_timer;
	conn->max_rd_atomic = kept->max_rd_atomic ?: 1;
	conn->dest_qpn = kept->dest_qp_num;
	conn->sqd_notify = kept->en_sqd_async_notify;

	if (mask & IB_QP_PATH_MTU)
		conn->mtu_shift = ilog2(ib_mtu_enum_to_int(attr->path_mtu));
	if (mask & IB_QP_SQ_PSN)
		rxe_conn_set_send_psn(conn, attr->sq_psn);
	if (mask & IB_QP_RQ_PSN)
		rxe_conn_set_recv_psn(conn, attr->rq_psn);
	if (new->replies)
		rxe_reply_resize(conn, &new->replies, new->max_replies);
	rxe_qp_resources_install(&new->resources, qp);
	if (mask & IB_QP_AV)
		rxe_qp_connect(qp, &new->path, new->link, &new->resources);
}

static void rxe_qp_modify_enter(struct rxe_qp *qp, enum ib_qp_state next)
{
	enum ib_qp_state state = qp->conn.state;

	rxe_conn_set_state(&qp->conn, next);
	if (next == IB_QPS_RTS && (state == IB_QPS_RTR || state == IB_QPS_SQE)) {
		rxe_victim_restart_sends(qp, qp->conn.req.fresh_index);
		rxe_latency_restart(qp);
	}
}

static bool rxe_qp_modify_stops(const struct ib_qp_attr *attr, int mask)
{
	return (mask & IB_QP_STATE) &&
	       (attr->qp_state == IB_QPS_RESET || attr->qp_state == IB_QPS_ERR);
}

/* Make the change, and leave in @new what remains to be done without a lock. */
static int rxe_qp_modify_change(struct rxe_ib_qp *ib, struct ib_qp_attr *attr, int mask, bool user,
				struct rxe_qp_change *new)
{
	struct rxe_qp *qp = ib->qp;
	int err = rxe_qp_modify_prepare(qp, attr, mask, new);
	enum ib_qp_state next;

	if (err)
		return err;
	if (rxe_qp_modify_stops(attr, mask))
		rxe_qp_send_last(qp);
	else
		rxe_doorbell_release(qp);
	/* What was posted behind a failed send is flushed, and never sent. */
	if (rxe_conn_state(&qp->conn) == IB_QPS_SQE)
		rxe_task_flush(&qp->requester);

	rxe_qp_lock(qp);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->conn.state;
	err = rxe_qp_modify_check_transition(qp, attr, mask, next);
	if (!err) {
		if (next == IB_QPS_RESET) {
			rxe_qp_reset(qp);
			ib->attr = (struct ib_qp_attr){ .cap = ib->attr.cap };
		} else if (qp->conn.state != IB_QPS_SQD) {
			ib->attr.en_sqd_async_notify = 0;
		}
		rxe_qp_modify_keep(&ib->attr, attr, mask);
		rxe_qp_modify_apply(qp, &ib->attr, attr, mask, new);
		if (user && (mask & IB_QP_AV))
			new->old_source = rxe_qp_modify_hold_gid(ib, attr);
		if (next != IB_QPS_RESET)
			rxe_qp_modify_enter(qp, next);
	}
	rxe_qp_unlock(qp);
	new->state = next;
	return err;
}

static int rxe_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct rxe_ib_qp *ib = to_rxe_ib_qp(ibqp);
	struct rxe_qp_change new = {};
	struct rxe_qp *qp = ib->qp;
	int err;

	err = rxe_qp_modify_check_values(attr, mask, rxe_limits_of(ibqp->device)) ?:
	      rxe_qp_modify_check_faults(qp, rxe_qp_modify_stops(attr, mask));
	if (err)
		return err;

	if (mask & IB_QP_AV) {
		mutex_lock(&qp->engine->connect_mutex);
		err = rxe_qp_modify_change(ib, attr, mask, udata, &new);
		mutex_unlock(&qp->engine->connect_mutex);
	} else {
		err = rxe_qp_modify_change(ib, attr, mask, udata, &new);
	}
	if (new.old_source)
		rdma_put_gid_attr(new.old_source);

	if (!err && new.state == IB_QPS_ERR) {
		rxe_task_flush(&qp->requester);
		rxe_task_flush(&qp->responder);
	} else if (!err && new.state >= IB_QPS_RTS) {
		rxe_task_drive(&qp->requester);
	}
	kfree(new.replies);
	rxe_qp_resources_free(&new.resources, qp->engine);
	return err;
}

const struct ib_device_ops rxe_qp_modify_ops = {
	.modify_qp = rxe_qp_modify,
};

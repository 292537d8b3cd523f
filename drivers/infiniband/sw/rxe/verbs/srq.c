// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "verbs.h"

/* As rxe_recv_take(), and raise the event if that passes the limit. */
int rxe_srq_take(struct rxe_srq *srq, u32 length, struct rxe_recv *wqe)
{
	int err;

	lockdep_assert_in_softirq();
	spin_lock(&srq->lock);
	err = rxe_recv_take(&srq->ring, srq->max_sge, length, wqe);
	if (!err && srq->limit && rxe_ring_pending(&srq->ring) < srq->limit) {
		srq->limit = 0;
		rxe_events_raise(&srq->events, IB_EVENT_SRQ_LIMIT_REACHED);
	}
	spin_unlock(&srq->lock);
	return err;
}

/* Put an SRQ into the error state. The caller has its QPs fail. */
void rxe_srq_fail(struct rxe_srq *srq)
{
	lockdep_assert_in_softirq();
	spin_lock(&srq->lock);
	if (!srq->failed)
		rxe_events_raise(&srq->events, IB_EVENT_SRQ_ERR);
	WRITE_ONCE(srq->failed, true);
	spin_unlock(&srq->lock);
}

static void rxe_srq_deliver_event(struct rxe_events *events, enum ib_event_type type)
{
	struct ib_srq *ibsrq = &container_of(events, struct rxe_srq, events)->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq, .event = type };

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static int rxe_srq_destroy(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);

	cancel_work_sync(&srq->events.work);
	rxe_queue_destroy(srq->queue);
	rxe_quota_give(ibsrq->device, RXE_QUOTA_SRQ);
	return 0;
}

static int rxe_srq_create(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			  struct ib_udata *udata)
{
	const struct rxe_limits *limits = rxe_limits_of(ibsrq->device);
	struct rxe_create_srq_resp response = {};
	struct rxe_srq *srq = to_rxe_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > limits->wr || attr->max_sge > limits->sge)
		return -EINVAL;
	err = rxe_inject_verb(ibsrq->device, RXE_VERB_CREATE_SRQ, udata, 0) ?:
	      rxe_quota_take(ibsrq->device, RXE_QUOTA_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	spin_lock_init(&srq->post_lock);
	rxe_events_init(&srq->events, rxe_srq_deliver_event);
	srq->max_sge = attr->max_sge;
	srq->queue = rxe_queue_create_recv(ibsrq->device, &srq->ring, attr->max_wr, &srq->max_sge,
					   udata, &response.mi);
	err = PTR_ERR_OR_ZERO(srq->queue) ?: rxe_respond(udata, &response, sizeof(response));
	if (err) {
		rxe_srq_destroy(ibsrq, udata);
		return err;
	}
	attr->max_wr = rxe_work_capacity(ibsrq->device, &srq->ring);
	attr->max_sge = srq->max_sge;
	return 0;
}

/* The provider is told of the new ring through a pointer in its command. */
static struct rxe_queue *rxe_srq_create_resized(struct rxe_srq *srq, struct rxe_ring *ring,
						u32 entries, struct ib_udata *udata)
{
	struct ib_device *ibdev = srq->ibsrq.device;
	struct rxe_modify_srq_cmd command;
	u32 max_sge = srq->max_sge;
	struct rxe_queue *queue;
	struct mminfo where;

	if (!entries || entries > rxe_limits_of(ibdev)->wr ||
	    (udata && udata->inlen < sizeof(command)))
		return ERR_PTR(-EINVAL);
	queue = rxe_queue_create_recv(ibdev, ring, entries, &max_sge, udata, &where);
	if (IS_ERR(queue) || !udata)
		return queue;

	if (ib_copy_from_udata(&command, udata, sizeof(command)) ||
	    copy_to_user(u64_to_user_ptr(command.mmap_info_addr), &where,
			 sizeof(where))) {
		rxe_queue_destroy(queue);
		return ERR_PTR(-EFAULT);
	}
	return queue;
}

/* If *@queue is set, on success it becomes the old one. */
static int rxe_srq_change(struct rxe_srq *srq, const u32 *new_limit, struct rxe_move *move,
			  struct rxe_queue **queue)
{
	int err = 0;
	u32 limit;

	spin_lock_bh(&srq->lock);
	spin_lock_irq(&srq->post_lock);
	limit = new_limit ? *new_limit : srq->limit;
	if (limit > rxe_work_capacity(srq->ibsrq.device, *queue ? &move->ring : &srq->ring))
		err = -EINVAL;
	else if (*queue)
		err = rxe_queue_move(move, &srq->ring, srq->ring.index,
				    rxe_ring_pending(&srq->ring));
	if (!err)
		srq->limit = limit;
	if (!err && *queue)
		swap(*queue, srq->queue);
	spin_unlock_irq(&srq->post_lock);
	spin_unlock_bh(&srq->lock);
	return err;
}

static int rxe_srq_modify(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			  enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct rxe_move move = { .entries = attr->max_wr };
	struct rxe_srq *srq = to_rxe_srq(ibsrq);
	struct rxe_queue *queue = NULL;
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;
	err = READ_ONCE(srq->failed) ? -EIO :
	      rxe_inject_verb(ibsrq->device, RXE_VERB_MODIFY_SRQ, udata, 0);
	if (err)
		return err;
	if (mask & IB_SRQ_MAX_WR) {
		queue = rxe_srq_create_resized(srq, &move.ring, attr->max_wr, udata);
		if (IS_ERR(queue))
			return PTR_ERR(queue);
	}
	do {
		cond_resched();
		err = rxe_srq_change(srq, mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL, &move, &queue);
	} while (err == -EAGAIN);
	rxe_queue_destroy(queue);
	return err;
}

static int rxe_srq_query(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);

	if (READ_ONCE(srq->failed))
		return -EIO;
	spin_lock_bh(&srq->lock);
	attr->max_wr = rxe_work_capacity(ibsrq->device, &srq->ring);
	attr->max_sge = srq->max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

const struct ib_device_ops rxe_srq_ops = {
	.create_srq = rxe_srq_create,
	.destroy_srq = rxe_srq_destroy,
	.modify_srq = rxe_srq_modify,
	.query_srq = rxe_srq_query,
	INIT_RDMA_OBJ_SIZE(ib_srq, rxe_srq, ibsrq),
};

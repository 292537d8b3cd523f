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
	struct rxe_create_srq_resp response = {};
	struct rxe_srq *srq = to_rxe_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > RXE_MAX_WR || attr->max_sge > RXE_MAX_SGE)
		return -EINVAL;
	err = rxe_quota_take(ibsrq->device, RXE_QUOTA_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	spin_lock_init(&srq->post_lock);
	rxe_events_init(&srq->events, rxe_srq_deliver_event);
	srq->max_sge = attr->max_sge;
	srq->queue = rxe_queue_create_recv(&srq->ring, attr->max_wr, &srq->max_sge,
					   udata, &response.mi);
	err = PTR_ERR_OR_ZERO(srq->queue) ?: rxe_respond(udata, &response, sizeof(response));
	if (err) {
		rxe_srq_destroy(ibsrq, udata);
		return err;
	}
	attr->max_wr = rxe_work_capacity(&srq->ring);
	attr->max_sge = srq->max_sge;
	return 0;
}

/* The provider is told of the new ring through a pointer in its command. */
static struct rxe_queue *rxe_srq_create_resized(struct rxe_srq *srq, struct rxe_ring *ring,
						u32 entries, struct ib_udata *udata)
{
	struct rxe_modify_srq_cmd command;
	u32 max_sge = srq->max_sge;
	struct rxe_queue *queue;
	struct mminfo where;

	if (!entries || entries > RXE_MAX_WR || (udata && udata->inlen < sizeof(command)))
		return ERR_PTR(-EINVAL);
	queue = rxe_queue_create_recv(ring, entries, &max_sge, udata, &where);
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
	if (limit > rxe_work_capacity(*queue ? &move->ring : &srq->ring))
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

	spin_lock_bh(&srq->lock);
	attr->max_wr = rxe_work_capacity(&srq->ring);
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

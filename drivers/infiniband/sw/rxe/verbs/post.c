// SPDX-License-Identifier: GPL-2.0
/*
 * Posting work. A process writes its own entries and only rings the doorbell;
 * a kernel consumer's requests are written here, in the same format.
 */
#include "verbs.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct rxe_sge));

/* The slot for the next entry, or NULL if the ring is full. */
static void *rxe_post_free_slot(const struct rxe_ring *ring)
{
	u32 producer = rxe_ring_producer(ring);
	u32 waiting = (producer - rxe_ring_consumer(ring)) & ring->mask;

	if (waiting >= min_t(u32, ring->mask, RXE_MAX_WR))
		return NULL;
	return rxe_ring_slot(ring, producer);
}

static void rxe_post_publish(const struct rxe_ring *ring)
{
	rxe_ring_set_producer(ring, rxe_ring_producer(ring) + 1);
}

static int rxe_post_operands(const struct rxe_qp *qp, const struct ib_send_wr *wr,
			     struct rxe_send_wr *to)
{
	bool datagram = qp->conn.service == RXE_UD;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		if (!datagram)
			return 0;
		if (!ud_wr(wr)->ah)
			return -EINVAL;
		to->wr.ud.remote_qpn = ud_wr(wr)->remote_qpn;
		to->wr.ud.remote_qkey = ud_wr(wr)->remote_qkey;
		to->wr.ud.ah_num = to_rxe_ah(ud_wr(wr)->ah)->number;
		return 0;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		to->wr.rdma.remote_addr = rdma_wr(wr)->remote_addr;
		to->wr.rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		to->wr.atomic.remote_addr = atomic_wr(wr)->remote_addr;
		to->wr.atomic.rkey = atomic_wr(wr)->rkey;
		to->wr.atomic.compare_add = atomic_wr(wr)->compare_add;
		to->wr.atomic.swap = atomic_wr(wr)->swap;
		return 0;
	case IB_WR_REG_MR:
		/* The region is found again by its key, so no pointer is queued. */
		to->wr.mw.rkey = to_rxe_region(reg_wr(wr)->mr)->key.index << RXE_KEY_INDEX_SHIFT;
		to->wr.mw.rkey |= reg_wr(wr)->key & RXE_KEY_VARIANT;
		to->wr.mw.access = reg_wr(wr)->access;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int rxe_post_inline(const struct ib_send_wr *wr, u32 max_inline, struct rxe_dma_info *dma)
{
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > max_inline - dma->length)
			return -EINVAL;
		memcpy(dma->inline_data + dma->length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		dma->length += sge->length;
	}
	return 0;
}

static int rxe_post_one_send(struct rxe_qp *qp, const struct ib_send_wr *wr)
{
	const struct rxe_requester *req = &qp->conn.req;
	struct rxe_send_wqe *slot = rxe_post_free_slot(&req->ring);
	int err;

	if (!slot)
		return -ENOMEM;
	memset(slot, 0, sizeof(*slot));
	slot->wr.wr_id = wr->wr_id;
	slot->wr.opcode = wr->opcode;
	slot->wr.send_flags = wr->send_flags;
	slot->wr.ex.invalidate_rkey = wr->ex.invalidate_rkey;
	err = rxe_post_operands(qp, wr, &slot->wr);
	if (err)
		return err;

	/* Consumers leave the list of a key request uninitialized. */
	if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV)
		goto publish;
	if ((u32)wr->num_sge > req->max_sge)
		return -EINVAL;
	if (wr->send_flags & IB_SEND_INLINE) {
		err = rxe_post_inline(wr, req->max_inline, &slot->dma);
		if (err)
			return err;
	} else if (wr->num_sge) {
		slot->dma.num_sge = wr->num_sge;
		memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(struct ib_sge));
	}
publish:
	rxe_post_publish(&req->ring);
	return 0;
}

/* Even a doorbell that is refused is answered, since earlier entries may have waited for it. */
static noinline int rxe_post_intercepted(struct rxe_qp *qp)
{
	int err = rxe_victim_post(qp);

	if (qp->engine->strict)
		rxe_latency_ring(qp);
	else
		rxe_doorbell_ring(qp);
	return err;
}

static int rxe_post_doorbell(struct rxe_qp *qp)
{
	bool refused = false;

	/* The entries are in the ring already, and a refused one must not run later. */
	if (unlikely(rxe_conn_state(&qp->conn) < IB_QPS_RTS)) {
		rxe_qp_lock(qp);
		refused = qp->conn.state < IB_QPS_RTS;
		if (refused)
			rxe_sq_discard(&qp->conn);
		rxe_qp_unlock(qp);
	}
	if (refused)
		return -EINVAL;
	if (rxe_intercepting())
		return rxe_post_intercepted(qp);
	rxe_doorbell_ring(qp);
	return 0;
}

/* Leaves *@wr at the request that it refuses. */
static int rxe_post_sends(struct rxe_ib_qp *ib, const struct ib_send_wr **wr)
{
	struct rxe_qp *qp = ib->qp;
	unsigned long flags;
	int err;

	if (rxe_conn_state(&qp->conn) < IB_QPS_RTS)
		return -EINVAL;
	err = rxe_inject_qp_verb(qp, RXE_VERB_POST_SEND);
	if (err)
		return err;

	spin_lock_irqsave(&ib->send_post_lock, flags);
	for (; *wr; *wr = (*wr)->next) {
		err = rxe_post_one_send(qp, *wr);
		if (err)
			break;
	}
	spin_unlock_irqrestore(&ib->send_post_lock, flags);
	rxe_task_kick(&qp->requester);
	return err;
}

static int rxe_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr)
{
	struct rxe_qp *qp = to_rxe_ib_qp(ibqp)->qp;
	int err;

	if (qp->conn.user)
		err = wr ? -EOPNOTSUPP : rxe_post_doorbell(qp);
	else
		err = rxe_post_sends(to_rxe_ib_qp(ibqp), &wr);
	/* RDS insists that success leaves this alone. */
	if (err)
		*bad_wr = wr;
	return err;
}

static int rxe_post_receives(const struct rxe_ring *ring, u32 max_sge, spinlock_t *lock,
			     const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(lock, flags);
	for (; wr; wr = wr->next) {
		struct rxe_recv_wqe *slot = rxe_post_free_slot(ring);

		if (!slot || (u32)wr->num_sge > max_sge) {
			err = slot ? -EINVAL : -ENOMEM;
			*bad_wr = wr;
			break;
		}
		slot->wr_id = wr->wr_id;
		slot->dma.num_sge = wr->num_sge;
		if (wr->num_sge)
			memcpy(slot->dma.sge, wr->sg_list,
			       wr->num_sge * sizeof(struct ib_sge));
		rxe_post_publish(ring);
	}
	spin_unlock_irqrestore(lock, flags);
	return err;
}

static int rxe_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct rxe_qp *qp = to_rxe_ib_qp(ibqp)->qp;
	struct rxe_conn *conn = &qp->conn;
	int err;

	err = conn->user || conn->has_srq || rxe_conn_state(conn) == IB_QPS_RESET ? -EINVAL :
	      rxe_inject_qp_verb(qp, RXE_VERB_POST_RECV);
	if (err) {
		*bad_wr = wr;
		return err;
	}
	err = rxe_post_receives(&conn->resp.ring, conn->resp.max_sge,
				&to_rxe_ib_qp(ibqp)->recv_post_lock, wr, bad_wr);
	/* Either we see the error state, or the flush that follows it sees the entry. */
	smp_mb();
	if (unlikely(rxe_conn_state(conn) == IB_QPS_ERR))
		rxe_task_kick(&qp->responder);
	return err;
}

static int rxe_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);

	return rxe_post_receives(&srq->ring, srq->max_sge, &srq->post_lock, wr, bad_wr);
}

const struct ib_device_ops rxe_post_ops = {
	.post_recv = rxe_post_recv,
	.post_send = rxe_post_send,
	.post_srq_recv = rxe_post_srq_recv,
};

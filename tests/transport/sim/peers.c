// SPDX-License-Identifier: GPL-2.0
/* The QPs of a simulation. A peer that only goes back N is ours, restrained. */
#include "sim.h"

#define MIN_REPLIES	16

void qp_allow_fetches(struct qp *qp, u32 fetches)
{
	struct rxe_responder *resp = &qp->conn.resp;

	qp->conn.max_fetches = fetches;
	resp->max_replies = max_t(u32, fetches, MIN_REPLIES);
	resp->replies = world_alloc(resp->max_replies * sizeof(*resp->replies));
}

/* On news of a gap, resend everything, once. Timers act as they always do. */
static void go_back(struct qp *qp)
{
	struct rxe_requester *req = &qp->conn.req;
	struct rxe_recovery *rec = &req->recovery;

	if (!rec->due || rec->probes || rec->timeouts || rec->resume_at)
		return;
	rec->active = false;
	rec->due = false;
	if (qp->went_back_to == req->oldest)
		return;
	qp->went_back_to = req->oldest;
	req->next = req->oldest;
	req->cur = NULL;
	req->cur_index = req->ring.index;
	req->cur_psn = req->head_psn;
}

void qp_only_goes_back(struct qp *qp)
{
	/* With its device's allowance spent, it keeps nothing out of order. */
	qp->host->shared.held_bytes = RXE_REORDER_DEVICE_BYTES;
	qp->before_requester = go_back;
}

void sim_reset(void)
{
	for (struct qp *qp = all_qps; qp; qp = qp->next)
		if (qp->before_requester && qp->host->shared.held_bytes)
			qp->host->shared.held_bytes -= RXE_REORDER_DEVICE_BYTES;
	world_reset();
}

struct rxe_send_wqe *post_request(struct qp *qp, u32 opcode, struct rxe_sge local,
				  struct rxe_sge remote)
{
	struct rxe_send_wqe *wqe = qp_add_send(qp);

	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = IB_SEND_SIGNALED;
	wqe->dma.length = local.length;
	wqe->dma.num_sge = 1;
	wqe->dma.sge[0] = local;
	if (opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		wqe->wr.wr.atomic.remote_addr = remote.addr;
		wqe->wr.wr.atomic.rkey = remote.lkey;
	} else {
		wqe->wr.wr.rdma.remote_addr = remote.addr;
		wqe->wr.wr.rdma.rkey = remote.lkey;
	}
	return wqe;
}

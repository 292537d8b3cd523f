// SPDX-License-Identifier: GPL-2.0
/* The QPs of a simulation. The other kinds of peer are ours, restrained. */
#include "internal.h"
#include "sim.h"

#define MIN_REPLIES	16

void qp_allow_rd_atomics(struct qp *qp, u32 rd_atomics)
{
	u32 count = max_t(u32, rd_atomics, MIN_REPLIES);
	struct rxe_reply *replies = world_alloc(count * sizeof(*replies));

	qp->conn.max_rd_atomic = rd_atomics;
	LOCKED(&qp->conn.resp.side, rxe_reply_resize(&qp->conn, &replies, count));
}

/* On news of a gap, resend everything, once. Timers act as they always do. */
static void go_back(struct qp *qp)
{
	struct rxe_requester *req = &qp->conn.req;
	struct rxe_recovery *rec = &req->recovery;

	if (!rec->due || rec->state != RXE_REPAIR || rec->probes || rec->timeouts || rec->resume_at)
		return;
	rec->state = RXE_REFILL;
	rec->mark = psn_add(req->oldest, 1);
	rec->size = 0;
	rec->due = false;
	LOCKED(&req->side, rxe_peer_sign(&qp->conn, RXE_SIGN_GO_BACK, req->oldest,
					 RXE_LOST_PACKET, rec->queueing));
	rxe_send_again(req, req->oldest);
}

void qp_only_goes_back(struct qp *qp)
{
	/* With its device's allowance spent, it keeps nothing out of order. */
	qp->host->shared.held_bytes = rxe_reorder_device_bytes();
	qp->before_requester = go_back;
}

static struct rxe_reply *nth_latest_reply(const struct rxe_responder *resp, u32 nth)
{
	return &resp->replies[(resp->replies_made - nth) % resp->max_replies];
}

/* Returns false if the original is forgotten, as all but max_rd_atomic are. */
static bool restart_read(struct rxe_conn *conn, const struct rxe_burst *repeat)
{
	for (u32 age = 1; age <= conn->max_rd_atomic; age++) {
		struct rxe_reply *reply = nth_latest_reply(&conn->resp, age);

		if (psn_since(repeat->psn, reply->psn) >= reply->packets)
			continue;
		assert(reply->op == RXE_OP_READ && repeat->remote.lkey == reply->source.lkey);
		assert(repeat->remote.addr + repeat->remote.length ==
		       reply->source.addr + reply->source.length);
		/* It abandons the responses that it was still to send. */
		for (; age; age--) {
			reply = nth_latest_reply(&conn->resp, age);
			reply->next = reply->end;
		}
		return true;
	}
	return false;
}

static void receive_strictly(struct qp *qp, struct rxe_burst *burst)
{
	struct rxe_responder *resp = &qp->conn.resp;
	bool asked = burst->flags & RXE_ACK_REQ;
	u64 ack_at = resp->ack_at;

	if (burst->op == RXE_OP_READ && psn_before(burst->psn, resp->psn) &&
	    !restart_read(&qp->conn, burst))
		return;
	/* A new READ or atomic takes the place of one that has been answered. */
	if (rxe_op_is_rd_atomic(burst->op) && burst->psn == resp->psn) {
		const struct rxe_reply *old = nth_latest_reply(resp, qp->conn.max_rd_atomic);

		assert(old->replay || old->next == old->end);
	}
	qp->conn.link->receive(&qp->conn, burst);
	if (!asked && resp->ack_at)
		resp->ack_at = ack_at;
}

void qp_is_strict(struct qp *qp)
{
	qp_only_goes_back(qp);
	qp->receive = receive_strictly;
}

void connect_random(struct qp **qps, struct host **hosts, const u32 *kinds)
{
	u32 psn = random_below(2) ? random_below(1 << 24) : (1 << 24) - 1 - random_below(200);
	u32 mtu_shift = PICK(8, 8, 10, 12), rd_atomics = PICK(1, 2, 4, 16, 128);

	for (int i = 0; i < 2; i++) {
		qps[i] = qp_create(hosts[i], RXE_RC);
		qps[i]->conn.mtu_shift = mtu_shift;
		qp_allow_rd_atomics(qps[i], rd_atomics);
		if (kinds[i] == PEER_GOES_BACK)
			qp_only_goes_back(qps[i]);
		else if (kinds[i] == PEER_STRICT)
			qp_is_strict(qps[i]);
	}
	for (int i = 0; i < 2; i++)
		qp_connect(qps[i], qps[!i], psn);
}

void random_hosts(struct host **hosts)
{
	for (int i = 0; i < 2; i++)
		hosts[i]->ids = PICK(IDS_COUNT_UP, IDS_COUNT_UP, IDS_ABSENT, IDS_CONSTANT, IDS_RANDOM);
	rxe_tunables.initial_window = PICK(1, 16, 16, 16, 4096);
	rxe_tunables.path_memory_ms = PICK(100, 2000, 2000, 3600000);
	rxe_tunables.random_loss_percent = PICK(0, 10, 10, 50);
}

void random_paging(struct region *region)
{
	u32 choice = random_below(8);

	if (choice == 0) {
		region_page_out(region, 0, region->length);
	} else if (choice == 1) {
		region->page_in_time = PICK(5 * MS, 100 * MS, 3000 * MS);
		for (int i = 0; i < 2; i++)
			region_page_out(region, random_below(region->length), 1);
	}
}

void sim_reset(void)
{
	for (struct qp *qp = all_qps; qp; qp = qp->next)
		if (qp->before_requester && qp->host->shared.held_bytes)
			qp->host->shared.held_bytes -= rxe_reorder_device_bytes();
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

// SPDX-License-Identifier: GPL-2.0
/* QP states, their events, and the order in which work starts and is flushed. */
#include "unit.h"

TEST_LINKS(the_error_state_flushes_in_order)
{
	pair(RXE_RC);
	for (int i = 0; i < 5; i++)
		post(IB_WR_SEND, 0, 0, 3000)->wr.send_flags = 0;
	qp_doorbell(a);
	world_run_for(NSEC_PER_MSEC / 2);
	qp_set_state(a, IB_QPS_ERR);
	for (int i = 0; i < 5; i++)
		post_recv(0, 1);
	qp_set_state(b, IB_QPS_ERR);
	post(IB_WR_SEND, 0, 0, 0);
	settle();
	for (int i = 0; i < 5; i++) {
		SENT(IB_WC_WR_FLUSH_ERR);
		RECEIVED(IB_WC_WR_FLUSH_ERR);
	}
	SENT(IB_WC_WR_FLUSH_ERR);
}

TEST(a_user_receive_posted_in_error_is_flushed_unannounced)
{
	pair(RXE_RC);
	b->conn.user = true;
	qp_set_state(b, IB_QPS_ERR);
	world_run_for(10 * NSEC_PER_SEC);
	post_recv(0, 1);
	world_run_for(NSEC_PER_SEC);
	RECEIVED(IB_WC_WR_FLUSH_ERR);
}

TEST_LINKS(a_fence_waits_for_earlier_reads)
{
	pair(RXE_RC);
	post(IB_WR_RDMA_READ, 0, 0, 5000);
	post(IB_WR_RDMA_WRITE, 0, 8000, 5000)->wr.send_flags |= IB_SEND_FENCE;
	settle();
	CHECK(holds(b_mem, 8000, B_SEED, 0, 5000));
}

TEST_LINKS(sqd_finishes_what_was_started_and_holds_the_rest)
{
	pair(RXE_RC);
	a->conn.sqd_notify = true;
	post(IB_WR_SEND, 0, 0, 3000);
	qp_doorbell(a);
	qp_set_state(a, IB_QPS_SQD);
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	world_run_for(NSEC_PER_MSEC);
	EQUAL(a->events[IB_EVENT_SQ_DRAINED], 0);
	post_recv(0, 3000);
	settle();
	EQUAL(a->events[IB_EVENT_SQ_DRAINED], 1);
	SENT(IB_WC_SUCCESS);
	CHECK(!cq_poll(&a->send.cq));
	qp_set_state(a, IB_QPS_RTS);
	settle();
	SENT(IB_WC_SUCCESS);
}

TEST_LINKS(sending_resumes_after_sqe)
{
	for (int ud = 0; ud < 2; ud++) {
		pair(ud ? RXE_UD : RXE_UC);
		post_recv(0, 100);
		post_recv(0, 100);
		post(IB_WR_SEND, 0, 0, 8);
		post(IB_WR_SEND, 0, 0, 9)->dma.sge[0].lkey++;
		post(IB_WR_SEND, 0, 0, 10);
		settle();
		EQUAL(a->conn.state, IB_QPS_SQE);
		qp_set_state(a, IB_QPS_RTS);
		post(IB_WR_SEND, 0, 0, 11);
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(IB_WC_LOC_PROT_ERR);
		SENT(IB_WC_WR_FLUSH_ERR);
		SENT(IB_WC_SUCCESS);
		EQUAL(RECEIVED(IB_WC_SUCCESS)->length, 8 + ud * RXE_GRH_BYTES);
		EQUAL(RECEIVED(IB_WC_SUCCESS)->length, 11 + ud * RXE_GRH_BYTES);
	}
}

TEST_LINKS(an_srq_keeps_its_receives_when_a_qp_fails)
{
	pair(RXE_RC);
	b->conn.has_srq = true;
	post_recv(0, 3000);
	post_recv(0, 3000);
	post(IB_WR_SEND, 0, 0, 3000);
	settle();
	RECEIVED(IB_WC_SUCCESS);
	qp_set_state(b, IB_QPS_ERR);
	qp_set_state(b, IB_QPS_ERR);
	EQUAL(b->events[IB_EVENT_QP_LAST_WQE_REACHED], 1);
	EQUAL(rxe_ring_pending(&b->host->srq), 1);
}

TEST_LINKS(the_first_request_in_rtr_is_announced)
{
	pair(RXE_RC);
	qp_set_state(b, IB_QPS_RTR);
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	settle();
	EQUAL(b->events[IB_EVENT_COMM_EST], 1);
}

TEST_LINKS(a_full_cq_is_fatal)
{
	pair(RXE_RC);
	a->send.cq.capacity = 0;
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	settle();
	EQUAL(a->conn.state, IB_QPS_ERR);
	EQUAL(a->events[IB_EVENT_QP_FATAL], 1);
}

TEST(reset_forgets_the_last_peers_replies)
{
	pair(RXE_RC);
	post(IB_WR_RDMA_READ, 0, 0, 8);
	settle();
	SENT(IB_WC_SUCCESS);
	qp_set_state(a, IB_QPS_RESET);
	qp_set_state(b, IB_QPS_RESET);
	qp_connect(a, b, FIRST_PSN);
	qp_connect(b, a, FIRST_PSN + 1);
	post(IB_WR_RDMA_READ, 0, 0, 8);
	settle();
	SENT(IB_WC_RETRY_EXC_ERR);
}

TEST_LINKS(entries_discarded_before_rts_never_run)
{
	pair(RXE_RC);
	qp_set_state(a, IB_QPS_RESET);
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	LOCKED(&a->conn.req.side, rxe_sq_discard(&a->conn));
	qp_connect(a, b, FIRST_PSN);
	post(IB_WR_RDMA_READ, 0, 0, 8)->wr.wr_id = 0;
	settle();
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, IB_WC_RDMA_READ);
	CHECK(!cq_poll(&a->send.cq) && untouched(b_mem));
}

static enum fate drop_responses(struct packet *packet, u32 number)
{
	(void)number;
	return packet->from == b->host ? FATE_DROP : FATE_PASS;
}

TEST(a_live_qp_keeps_its_replies_when_it_is_resized)
{
	for (u32 count = QP_RD_ATOMICS / 2; count <= 4 * QP_RD_ATOMICS; count *= 2) {
		struct rxe_reply *replies;

		CASE("%u records", count);
		pair(RXE_RC);
		*word(b_mem, 0) = 0;
		/* Three complete, so that the records of the four whose responses are lost wrap. */
		for (u32 i = 0; i < 7; i++) {
			post(IB_WR_ATOMIC_FETCH_AND_ADD, 8 * i, 0, 8);
			net.filter = i < 3 ? NULL : drop_responses;
			qp_doorbell(a);
			world_run_for(2 * NET_LATENCY);
		}
		replies = world_alloc(count * sizeof(*replies));
		LOCKED(&b->conn.resp.side, rxe_reply_resize(&b->conn, &replies, count));
		EQUAL(b->conn.resp.max_replies, max_t(u32, count, QP_RD_ATOMICS));
		CHECK(replies != b->conn.resp.replies);
		net.filter = NULL;
		settle();
		for (u32 i = 0; i < 7; i++) {
			SENT(IB_WC_SUCCESS);
			EQUAL(*word(a_mem, 8 * i), i);
		}
	}
}

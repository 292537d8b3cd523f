// SPDX-License-Identifier: GPL-2.0
/* How long a requester waits for a peer or for its own queue, and when it gives up. */
#include "unit.h"

#define ACK_TIMEOUT	(4096ULL << 14)
#define RNR_DELAY	(640 * NSEC_PER_USEC)

static u64 time_to_complete(void)
{
	u64 start = rxe_env_now();

	qp_doorbell(a);
	while (!a->send.cq.produced)
		CHECK(world_step(start + 10 * NSEC_PER_SEC));
	return rxe_env_now() - start;
}

TEST_LINKS(each_wait_for_a_dead_peer_is_one_to_four_timeouts)
{
	u64 before = 0;

	for (u8 retries = 0; retries <= 7; retries++) {
		u64 took;

		CASE("%u retries", retries);
		pair(RXE_RC);
		a->conn.retry_cnt = retries;
		qp_set_state(b, IB_QPS_RESET);
		post(IB_WR_SEND, 0, 0, 3000);
		took = time_to_complete();
		CHECK(took >= before + ACK_TIMEOUT && took <= before + 4 * ACK_TIMEOUT);
		SENT(IB_WC_RETRY_EXC_ERR);
		settle();
		before = took;
	}
}

TEST_LINKS(rnr_retries_run_out_after_their_delays)
{
	for (u8 retries = 0; retries < RXE_RNR_FOREVER; retries++) {
		u64 took;

		CASE("%u retries", retries);
		pair(RXE_RC);
		a->conn.rnr_retry = retries;
		post(IB_WR_SEND, 0, 0, 3000);
		took = time_to_complete();
		CHECK(took >= retries * RNR_DELAY && took < (retries + 1) * 2 * RNR_DELAY);
		SENT(IB_WC_RNR_RETRY_EXC_ERR);
		EQUAL(counter(a, RXE_CNT_RCVD_RNR), retries + 1);
		settle();
	}
}

TEST_LINKS(rnr_retry_7_waits_for_a_late_receive)
{
	for (int write = 0; write < 2; write++) {
		pair(RXE_RC);
		a->conn.retry_cnt = 0;
		post(write ? IB_WR_RDMA_WRITE_WITH_IMM : IB_WR_SEND, 0, 0, 3000);
		post(IB_WR_RDMA_READ, 8000, 0, 3000);
		qp_doorbell(a);
		world_run_for(NSEC_PER_SEC);
		CHECK(!cq_poll(&a->send.cq));
		post_recv(0, 3000);
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(IB_WC_SUCCESS);
		RECEIVED(IB_WC_SUCCESS);
		CHECK(holds(a_mem, 8000, A_SEED, 0, 3000));
	}
}

TEST_LINKS(a_long_rnr_wait_is_cheap_and_ends_soon_after_the_receive)
{
	pair(RXE_RC);
	/* The short waits come last, and owe nothing to the long ones. */
	for (u64 wait = 10 * NSEC_PER_SEC; wait >= NSEC_PER_MSEC; wait /= 10) {
		u64 refusals = counter(a, RXE_CNT_RCVD_RNR);

		CASE("%llu ns", (unsigned long long)wait);
		post(IB_WR_SEND, 0, 0, 3000);
		qp_doorbell(a);
		world_run_for(wait);
		CHECK(counter(a, RXE_CNT_RCVD_RNR) - refusals < 200);
		post_recv(0, 3000);
		world_run_for(min(wait / 16, 100 * NSEC_PER_MSEC) + 3 * RNR_DELAY);
		SENT(IB_WC_SUCCESS);
		RECEIVED(IB_WC_SUCCESS);
	}
	settle();
}

static enum fate refuse_all(struct packet *packet, u32 number)
{
	(void)packet;
	(void)number;
	return FATE_REFUSE;
}

TEST(a_queue_that_stays_shut_ends_the_wait)
{
	for (int uc = 0; uc < 2; uc++) {
		pair(uc ? RXE_UC : RXE_RC);
		net.filter = refuse_all;
		post(IB_WR_RDMA_WRITE, 0, 0, 3000);
		settle();
		SENT(uc ? IB_WC_SUCCESS : IB_WC_RETRY_EXC_ERR);
	}
}

static u64 shut_until;

static enum fate refuse_for_a_while(struct packet *packet, u32 number)
{
	(void)packet;
	(void)number;
	return rxe_env_now() < shut_until ? FATE_REFUSE : FATE_PASS;
}

TEST(a_queue_that_was_shut_long_ago_is_waited_for_again)
{
	pair(RXE_UD);
	net.filter = refuse_all;
	post(IB_WR_SEND, 0, 0, 100);
	settle();
	SENT(IB_WC_SUCCESS);
	world_run_for(NSEC_PER_SEC);

	net.filter = refuse_for_a_while;
	shut_until = rxe_env_now() + NSEC_PER_MSEC;
	post_recv(0, 1000);
	post(IB_WR_SEND, 0, 0, 100);
	settle();
	RECEIVED(IB_WC_SUCCESS);
}

TEST(a_last_ack_that_is_refused_is_sent_again)
{
	for (int reset = 0; reset < 2; reset++) {
		pair(RXE_RC);
		post_recv(0, 8);
		post(IB_WR_SEND, 0, 0, 8);
		qp_doorbell(a);
		net.filter = refuse_for_a_while;
		shut_until = rxe_env_now() + 30 * NSEC_PER_MSEC;
		world_run_for(2 * NET_LATENCY);
		RECEIVED(IB_WC_SUCCESS);
		for (bool flushed = !reset; !flushed; world_run_for(NSEC_PER_MSEC))
			LOCKED(&b->conn.resp.side, flushed = rxe_reply_flush(&b->conn));
		qp_set_state(b, reset ? IB_QPS_RESET : IB_QPS_ERR);
		settle();
		SENT(IB_WC_SUCCESS);
	}
}

TEST(an_ack_does_not_wait_for_a_later_read)
{
	pair(RXE_RC);
	b->recv.full_until = rxe_env_now() + NSEC_PER_SEC;
	post_recv(0, 8);
	post(IB_WR_SEND, 0, 0, 8);
	post(IB_WR_RDMA_READ, 0, 0, 8);
	qp_doorbell(a);
	world_run_for(3 * NET_LATENCY);
	SENT(IB_WC_SUCCESS);
	CHECK(!cq_poll(&a->send.cq));
}

static u32 responses, acks_amid;

/* The SEND comes twice, and the responder's queue fills after one response. */
static enum fate stall_the_read(struct packet *packet, u32 number)
{
	if (packet->to == b->host)
		return number ? FATE_PASS : FATE_DUPLICATE;
	if (packet->size < MTU)
		acks_amid += responses == 1;
	else if (!responses++)
		b->recv.full_until = rxe_env_now() + 10 * NET_LATENCY;
	return FATE_PASS;
}

TEST(no_ack_comes_amid_the_responses_to_a_read)
{
	for (int ends = 0; ends < 2; ends++) {
		CASE("the responder %s", ends ? "ends" : "goes on");
		pair(RXE_RC);
		responses = 0;
		acks_amid = 0;
		net.filter = stall_the_read;
		net.room = MTU;
		post_recv(0, 8);
		post(IB_WR_SEND, 0, 0, 8);
		post(IB_WR_RDMA_READ, MTU, MTU, 2 * MTU);
		qp_doorbell(a);
		world_run_for(6 * NET_LATENCY);
		EQUAL(responses, 1);
		EQUAL(counter(b, RXE_CNT_DUPLICATE_REQUEST), 1);
		if (ends)
			qp_set_state(b, IB_QPS_ERR);
		settle();
		EQUAL(acks_amid, 0);
		SENT(IB_WC_SUCCESS);
		SENT(ends ? IB_WC_RETRY_EXC_ERR : IB_WC_SUCCESS);
	}
}

static enum fate refuse_every_third(struct packet *packet, u32 number)
{
	(void)packet;
	return number % 3 == 2 ? FATE_REFUSE : FATE_PASS;
}

TEST(a_full_queue_loses_no_unreliable_message)
{
	for (int ud = 0; ud < 2; ud++) {
		u32 length = ud ? 100 : 2500;

		pair(ud ? RXE_UD : RXE_UC);
		net.filter = refuse_every_third;
		for (u32 i = 0; i < 8; i++) {
			post_recv(i * 3000, 3000);
			post(IB_WR_SEND, i, 0, length);
		}
		settle();
		for (u32 i = 0; i < 8; i++) {
			SENT(IB_WC_SUCCESS);
			RECEIVED(IB_WC_SUCCESS);
			CHECK(holds(b_mem, i * 3000 + ud * RXE_GRH_BYTES, A_SEED, i, length));
		}
	}
}

TEST(a_refused_side_sends_as_soon_as_it_has_its_turn)
{
	for (int responder = 0; responder < 2; responder++) {
		struct rxe_side *side;

		pair(RXE_RC);
		side = responder ? &b->conn.resp.side : &a->conn.req.side;
		post(IB_WR_RDMA_READ, 0, 0, 8);
		if (responder)
			qp_doorbell(a);
		net.filter = refuse_all;
		qp_doorbell(a);
		world_run_for(8 * NSEC_PER_MSEC);
		net.filter = NULL;
		task_of(side)->has_turn = true;
		rxe_env_wake(side);
		world_run_for(3 * NET_LATENCY);
		SENT(IB_WC_SUCCESS);
	}
}

TEST(nothing_leaves_while_the_host_holds_enough)
{
	for (int read = 0; read < 2; read++) {
		pair(read ? RXE_RC : RXE_UC);
		(read ? &b->recv : &a->send)->full_until = rxe_env_now() + NSEC_PER_MSEC;
		post(read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, 0, 0, 3000);
		qp_doorbell(a);
		world_run_for(NSEC_PER_MSEC - 1);
		EQUAL(net.offered, read);
		CHECK(!cq_poll(&a->send.cq));
		world_run_for(3 * NET_LATENCY);
		SENT(IB_WC_SUCCESS);
	}
}

TEST(a_host_that_never_has_room_is_a_dead_path)
{
	pair(RXE_RC);
	net.filter = drop_all;
	a->send.full_until = rxe_env_now() + 5 * NSEC_PER_SEC;
	post(IB_WR_RDMA_WRITE, 0, 0, 3000);
	CHECK(time_to_complete() < 2 * NSEC_PER_SEC);
	SENT(IB_WC_RETRY_EXC_ERR);
}

/* It takes a packet every 50 ms, so each run that sends one is refused the next. */
static enum fate trickle(struct packet *packet, u32 number)
{
	static u64 taken_at;

	(void)packet;
	if (number && rxe_env_now() - taken_at < 50 * NSEC_PER_MSEC)
		return FATE_REFUSE;
	taken_at = rxe_env_now();
	return FATE_PASS;
}

TEST(a_slow_queue_is_not_taken_for_a_shut_one)
{
	for (int ud = 0; ud < 2; ud++) {
		pair(ud ? RXE_UD : RXE_UC);
		net.filter = trickle;
		for (u32 i = 0; i < 8; i++) {
			post_recv(i * 3000, 3000);
			post(IB_WR_SEND, i, 0, ud ? 100 : 2500);
		}
		settle();
		for (u32 i = 0; i < 8; i++) {
			SENT(IB_WC_SUCCESS);
			RECEIVED(IB_WC_SUCCESS);
		}
	}
}

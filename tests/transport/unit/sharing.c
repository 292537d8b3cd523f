// SPDX-License-Identifier: GPL-2.0
/* The QPs that go to one peer share its window, and none can keep it from the others. */
#include "unit.h"

#define MS		NSEC_PER_MSEC
#define LONG_MESSAGE	(32 * MTU)

/* Connect one more QP of a's host to one of b's. */
static struct qp *another(struct qp **far_end)
{
	struct qp *qp = qp_create(a->host, RXE_RC), *peer = qp_create(b->host, RXE_RC);

	qp->conn.mtu_shift = ilog2(MTU);
	peer->conn.mtu_shift = ilog2(MTU);
	qp_connect(qp, peer, FIRST_PSN);
	qp_connect(peer, qp, FIRST_PSN);
	if (far_end)
		*far_end = peer;
	return qp;
}

static void start(struct qp *qp, u32 opcode, u32 length, u32 count)
{
	swap(a, qp);
	while (count--)
		post(opcode, 0, 0, length);
	qp_doorbell(a);
	swap(a, qp);
}

static void crowd(struct qp **qps, u32 count, u32 messages)
{
	for (u32 i = 0; i < count; i++) {
		qps[i] = another(NULL);
		start(qps[i], IB_WR_RDMA_WRITE, LONG_MESSAGE, messages);
	}
}

/* Run until @qp has @count completions, the last of them with @status. Returns the time taken. */
static u64 time_for(struct qp *qp, u32 count, u8 status)
{
	u64 start = rxe_env_now();

	while (qp->send.cq.produced < count)
		CHECK(world_step(start + 100 * NSEC_PER_SEC));
	EQUAL(qp->send.cq.entries[count - 1].status, status);
	return rxe_env_now() - start;
}

/* Requests leave one a millisecond, from a queue without end. */
static enum fate narrow(struct packet *packet, u32 number)
{
	static u64 free_at;

	if (packet->to == b->host) {
		free_at = max(number ? free_at : 0, packet->arrives_at) + MS;
		packet->arrives_at = free_at;
	}
	return FATE_PASS;
}

TEST(many_qps_send_what_one_would)
{
	struct qp *qps[8];

	for (u32 window = 1; window <= 64; window *= 8) {
		rxe_tunables.initial_window = window;
		pair(RXE_RC);
		crowd(qps, ARRAY_SIZE(qps), 1);
		EQUAL(net.offered, window);
		for (u32 i = 0; i < ARRAY_SIZE(qps); i++)
			time_for(qps[i], 1, IB_WC_SUCCESS);
	}
}

TEST(reads_have_a_window_of_their_own)
{
	pair(RXE_RC);
	start(a, IB_WR_RDMA_WRITE, LONG_MESSAGE, 1);
	EQUAL(net.offered, rxe_tunables.initial_window);
	start(another(NULL), IB_WR_RDMA_READ, MTU, 1);
	EQUAL(net.offered, rxe_tunables.initial_window + 1);
}

TEST(the_wait_for_a_turn_uses_no_retry)
{
	struct qp *qps[60];

	pair(RXE_RC);
	net.filter = narrow;
	crowd(qps, ARRAY_SIZE(qps), 1);
	CHECK(time_for(qps[ARRAY_SIZE(qps) - 1], 1, IB_WC_SUCCESS) > NSEC_PER_SEC);
	EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), 0);
}

TEST(a_lone_small_request_goes_ahead_of_bulk_data)
{
	struct qp *qps[200];

	pair(RXE_RC);
	net.filter = narrow;
	crowd(qps, ARRAY_SIZE(qps), 1);
	world_run_for(NSEC_PER_SEC);
	start(a, IB_WR_RDMA_WRITE, 8, 1);
	CHECK(time_for(a, 1, IB_WC_SUCCESS) < 100 * MS);
	CHECK(!qps[ARRAY_SIZE(qps) - 1]->send.cq.produced);
}

TEST(qps_that_wait_for_a_turn_learn_of_a_dead_peer)
{
	struct qp *qps[200];
	u64 took = 0;

	pair(RXE_RC);
	net.filter = drop_all;
	crowd(qps, ARRAY_SIZE(qps), 1);
	for (u32 i = 0; i < ARRAY_SIZE(qps); i++)
		took += time_for(qps[i], 1, IB_WC_RETRY_EXC_ERR);
	CHECK(took < 2200 * MS);
}

TEST(a_qp_that_ends_while_it_waits_passes_its_turn_on)
{
	struct qp *qps[3];

	for (int reset = 0; reset < 2; reset++) {
		pair(RXE_RC);
		net.filter = drop_all;
		crowd(qps, ARRAY_SIZE(qps), 1);
		net.filter = NULL;
		CHECK(qps[0]->conn.req.share.charged && qps[1]->conn.req.share.waits);
		qp_set_state(qps[1], reset ? IB_QPS_RESET : IB_QPS_ERR);
		qp_set_state(qps[0], reset ? IB_QPS_RESET : IB_QPS_ERR);
		CHECK(time_for(qps[2], 1, IB_WC_SUCCESS) < MS);
	}
}

TEST(a_qp_that_is_stuck_does_not_slow_the_others)
{
	enum { ALONE, FAR_END_GONE, NO_RECEIVE, WAYS };
	u64 took[WAYS] = {};

	for (int way = ALONE; way < WAYS; way++) {
		struct qp *far_end, *stuck;

		CASE("way %d", way);
		pair(RXE_RC);
		start(a, IB_WR_RDMA_WRITE, LONG_MESSAGE, 1);
		time_for(a, 1, IB_WC_SUCCESS);
		stuck = another(&far_end);
		if (way == FAR_END_GONE)
			qp_set_state(far_end, IB_QPS_RESET);
		if (way != ALONE)
			start(stuck, IB_WR_SEND, LONG_MESSAGE, 8);
		/* The other QP is busy across several ACK timeouts. */
		for (u32 round = 1; round <= 50; round++) {
			world_run_for(5 * MS);
			start(a, IB_WR_RDMA_WRITE, LONG_MESSAGE, 4);
			took[way] += time_for(a, 1 + 4 * round, IB_WC_SUCCESS);
		}
		CHECK(!stuck->send.cq.produced && took[way] < took[ALONE] * 5 / 4 + 1);
		EQUAL(counter(a, RXE_CNT_CONGESTION), 0);
	}
}

TEST(qps_that_lose_packets_together_do_not_resend_together)
{
	struct qp *qps[8];
	u32 distinct = 0;

	pair(RXE_RC);
	net.filter = drop_all;
	for (u32 i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = another(NULL);
		start(qps[i], IB_WR_RDMA_WRITE, 8, 1);
	}
	for (u32 i = 1; i < ARRAY_SIZE(qps); i++) {
		const struct rxe_recovery *one = &qps[i]->conn.req.recovery;
		const struct rxe_recovery *other = &qps[i - 1]->conn.req.recovery;

		distinct += one->probe_at != other->probe_at && one->timeout_at != other->timeout_at;
	}
	CHECK(distinct >= ARRAY_SIZE(qps) - 2);
}

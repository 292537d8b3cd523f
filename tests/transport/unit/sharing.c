// SPDX-License-Identifier: GPL-2.0
/* The QPs that go to one peer share its window, and none can keep it from the others. */
#include "timers.h"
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

static enum fate lose_first(struct packet *packet, u32 number)
{
	(void)packet;
	return number ? FATE_PASS : FATE_DROP;
}

TEST(a_resend_that_waits_for_its_page_holds_up_no_other_qp)
{
	struct qp *other;

	pair(RXE_RC);
	other = another(NULL);
	net.filter = lose_first;
	start(a, IB_WR_RDMA_WRITE, LONG_MESSAGE, 1);
	a_mem->page_in_time = 3000 * MS;
	region_page_out(a_mem, 0, 1);
	a_mem = region_create(&a->host->pd, 8, ACCESS_ALL);
	start(other, IB_WR_RDMA_WRITE, 8, 1);
	CHECK(time_for(other, 1, IB_WC_SUCCESS) < MS);
}

TEST(responses_that_are_dropped_for_want_of_a_page_cut_no_window)
{
	rxe_tunables.reorder_mib = 0;
	pair(RXE_RC);
	a_mem->page_in_time = 500 * MS;
	region_page_out(a_mem, 0, 1);
	start(a, IB_WR_RDMA_READ, LONG_MESSAGE, 1);
	time_for(a, 1, IB_WC_SUCCESS);
	CHECK(counter(a, RXE_CNT_WENT_BACK));
	EQUAL(counter(a, RXE_CNT_CONGESTION), 0);
}

/* Nothing reaches b but the last request of a's last probe, which draws a NAK. */
static enum fate outage(struct packet *packet, u32 number)
{
	const struct rxe_requester *req = &a->conn.req;
	static bool passed;

	(void)number;
	if (packet->sender != &a->send)
		return FATE_PASS;
	if (passed || req->recovery.probes < RXE_PROBE_DOUBLINGS ||
	    psn_from(get_unaligned_be32(packet->bytes + 8)) == req->acked)
		return FATE_DROP;
	passed = true;
	return FATE_PASS;
}

TEST(a_qp_that_waits_forever_keeps_none_of_the_window)
{
	struct qp *other;

	pair(RXE_RC);
	other = another(NULL);
	a->conn.timeout = 0;
	net.filter = outage;
	start(a, IB_WR_RDMA_READ, 16 * MTU, 1);
	world_run_for(200 * NSEC_PER_SEC);
	EQUAL(counter(a, RXE_CNT_RCVD_SEQ_NAK), 1);
	start(other, IB_WR_RDMA_READ, 8, 1);
	time_for(other, 1, IB_WC_SUCCESS);
}

/* Responses come as requests leave in narrow(). Of a's, one request is refused and one lost. */
static enum fate refuse_and_lose(struct packet *packet, u32 number)
{
	static u64 free_at;
	static u32 lost;

	if (!number)
		return FATE_REFUSE;
	if (packet->to != a->host)
		return FATE_PASS;
	if (packet->sender == &b->recv && !lost++)
		return FATE_DROP;
	free_at = max(free_at, packet->arrives_at) + MS;
	packet->arrives_at = free_at;
	return FATE_PASS;
}

TEST(a_read_that_starts_afresh_uses_no_retry_while_it_waits)
{
	pair(RXE_RC);
	net.filter = refuse_and_lose;
	start(a, IB_WR_RDMA_READ, 8 * MTU, 1);
	world_run_for(3 * NET_LATENCY);
	for (u32 i = 0; i < 1000; i++)
		start(another(NULL), IB_WR_RDMA_READ, LONG_MESSAGE, 1);
	CHECK(time_for(a, 1, IB_WC_SUCCESS) > 2 * NSEC_PER_SEC);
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

// SPDX-License-Identifier: GPL-2.0
/* A page that takes longer than all of a QP's ACK timeouts together ends no connection. */
#include "unit.h"

#define MS		NSEC_PER_MSEC
#define SLOW		(3 * NSEC_PER_SEC)
#define LENGTH		(3 * PAGE_BYTES)
#define PAGE_PACKETS	(PAGE_BYTES / MTU)
#define MAX_SEEN	4096

/* What b has sent, and the one packet of a's or b's that the network loses. */
static struct seen {
	struct rxe_burst burst;
	u64 at;
} seen[MAX_SEEN];
static u32 seen_count;
static u32 lost_number;

static enum fate watch(struct packet *packet, u32 number)
{
	struct rxe_sge payload;

	if (packet->from == b->host && seen_count < MAX_SEEN) {
		CHECK(rxe_packet_parse(packet->bytes, packet->size, &seen[seen_count].burst, &payload));
		seen[seen_count++].at = rxe_env_now();
	}
	return number == lost_number ? FATE_DROP : FATE_PASS;
}

static void watched_pair(void)
{
	pair(RXE_RC);
	seen_count = 0;
	lost_number = ~0U;
	net.filter = watch;
}

static void slow_page(struct region *region, u32 page, u64 time)
{
	region->page_in_time = time;
	region_page_out(region, page * PAGE_BYTES, 1);
}

static const struct seen *nth_rnr_nak(u32 nth)
{
	for (const struct seen *one = seen; one < seen + seen_count; one++)
		if (rxe_syndrome_is_rnr(one->burst.syndrome) && !nth--)
			return one;
	return NULL;
}

static rxe_psn_t nth_psn(u32 nth)
{
	return psn_add(psn_from(FIRST_PSN), nth);
}

/* Hand b a request as if the network had kept a copy of it. */
static void inject(enum rxe_op op, u32 nth, u32 length)
{
	struct rxe_burst burst = {
		.service = RXE_RC, .op = op, .flags = RXE_WHOLE, .psn = nth_psn(nth), .count = 1,
		.dest_qpn = b->conn.qpn, .remote = region_sge(b_mem, 0, length),
	};
	struct rxe_packet_layout layout;
	u8 packet[RXE_MAX_PACKET] = {};

	rxe_packet_get_layout(&burst, 0, &layout);
	rxe_packet_put_headers(&burst, 0, &layout, packet);
	net_inject(b->host, packet, layout.size);
}

static void check_transfer(u32 opcode)
{
	SENT(IB_WC_SUCCESS);
	CHECK(opcode == IB_WR_RDMA_READ ? holds(a_mem, 0, B_SEED, 0, LENGTH) :
					  holds(b_mem, 0, A_SEED, 0, LENGTH));
}

TEST_LINKS(a_slow_page_at_the_responder_is_waited_for)
{
	for (u32 i = 0; i < 3 * 2 * (IB_WR_RDMA_READ + 1); i++) {
		u32 page = i % 3, opcode = i / 6;

		CASE("opcode %u, page %u, allocations %s", opcode, page, i & 1 ? "fail" : "work");
		pair(RXE_RC);
		allocations_fail = i & 1;
		a->conn.retry_cnt = 0;
		slow_page(b_mem, page, SLOW);
		post_recv(0, LENGTH);
		post(opcode, 0, 0, LENGTH);
		settle();
		check_transfer(opcode);
		if (test_link == WIRE)
			CHECK(counter(b, RXE_CNT_SENT_RNR) && counter(a, RXE_CNT_RCVD_RNR));
	}
}

TEST(a_slow_page_is_waited_for_whichever_packet_is_lost)
{
	static const u32 opcodes[] = { IB_WR_RDMA_WRITE, IB_WR_RDMA_READ };

	for (u32 i = 0; i < 2 * 50; i++) {
		CASE("opcode %u, packet %u", opcodes[i % 2], i / 2);
		watched_pair();
		lost_number = i / 2;
		*word(b_mem, LENGTH) = 41;
		slow_page(b_mem, 1, SLOW);
		post(IB_WR_ATOMIC_FETCH_AND_ADD, LENGTH, LENGTH, 8);
		post(opcodes[i % 2], 0, 0, LENGTH);
		settle();
		SENT(IB_WC_SUCCESS);
		check_transfer(opcodes[i % 2]);
		CHECK(*word(a_mem, LENGTH) == 41 && *word(b_mem, LENGTH) == 42);
	}
}

TEST_LINKS(a_peer_that_fails_during_its_page_fault_is_given_up)
{
	pair(RXE_RC);
	slow_page(b_mem, 0, 100 * SLOW);
	post(IB_WR_RDMA_WRITE, 0, 0, 8);
	qp_doorbell(a);
	world_run_for(SLOW);
	CHECK(!cq_poll(&a->send.cq));
	qp_set_state(b, IB_QPS_RESET);
	qp_doorbell(a);
	world_run_for(2 * SLOW);
	SENT(IB_WC_RETRY_EXC_ERR);
}

TEST(an_atomic_on_a_slow_page_runs_once)
{
	pair(RXE_RC);
	*word(b_mem, 0) = 41;
	slow_page(b_mem, 0, SLOW);
	post(IB_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8);
	settle();
	SENT(IB_WC_SUCCESS);
	CHECK(*word(a_mem, 0) == 41 && *word(b_mem, 0) == 42);
}

TEST(the_first_rnr_nak_comes_after_half_a_timeout_or_16_ms)
{
	static const struct {
		u8 timeout, min_rnr_timer, code;
		u64 after;
	} cases[] = {
		{ 14, 12, 24, 16 * MS }, { 0, 12, 24, 16 * MS }, { 10, 12, 18, 2097152 },
		{ 1, 12, 18, 2097152 }, { 14, 27, 27, 16 * MS }, { 14, 0, 0, 16 * MS },
	};

	for (u32 i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 start;

		CASE("row %u", i);
		watched_pair();
		b->conn.timeout = cases[i].timeout;
		b->conn.min_rnr_timer = cases[i].min_rnr_timer;
		slow_page(b_mem, 0, SLOW);
		post(IB_WR_RDMA_WRITE, 0, 0, 8);
		start = rxe_env_now() + NET_LATENCY;
		settle();
		CHECK(nth_rnr_nak(0) && nth_rnr_nak(0)->burst.psn == nth_psn(0));
		EQUAL(nth_rnr_nak(0)->at - start, cases[i].after);
		EQUAL(nth_rnr_nak(0)->burst.syndrome, RXE_SYN_KIND_RNR | cases[i].code);
		/* The held packet runs when its page comes, and not when it is next sent. */
		EQUAL(seen[seen_count - 1].burst.syndrome, RXE_SYN_ACK);
		EQUAL(seen[seen_count - 1].at - start, SLOW);
	}
}

TEST(six_rnr_retries_last_two_seconds)
{
	for (u32 i = 0; i < 4; i++) {
		CASE("variant %u", i);
		pair(RXE_RC);
		a->conn.rnr_retry = 6;
		slow_page(b_mem, 0, i % 2 ? 2300 * MS : 2000 * MS);
		post(i / 2 ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, 0, 0, LENGTH);
		settle();
		SENT(i % 2 ? IB_WC_RNR_RETRY_EXC_ERR : IB_WC_SUCCESS);
	}
}

TEST(quick_faults_cause_no_rnr_nak_however_many_they_are)
{
	for (u32 i = 0; i < 4; i++) {
		CASE("variant %u", i);
		pair(RXE_RC);
		allocations_fail = i % 2;
		b_mem->page_in_time = 15 * MS;
		region_page_out(b_mem, 0, LENGTH);
		post(i / 2 ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, 0, 0, LENGTH);
		settle();
		check_transfer(i / 2 ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE);
		EQUAL(counter(b, RXE_CNT_SENT_RNR), 0);
	}
}

TEST(a_batch_of_later_packets_brings_one_more_rnr_nak)
{
	u64 start;

	watched_pair();
	slow_page(b_mem, 0, SLOW);
	inject(RXE_OP_FETCH_ADD, 0, 8);
	world_run_for(200 * MS);
	EQUAL(counter(b, RXE_CNT_SENT_RNR), 1);

	start = rxe_env_now() + NET_LATENCY;
	for (u32 nth = 0; nth < 5; nth++) {
		inject(RXE_OP_FETCH_ADD, nth, 8);
		world_run_for(MS / 10);
	}
	world_run_for(200 * MS);
	EQUAL(counter(b, RXE_CNT_SENT_RNR), 2);
	EQUAL(seen_count, 2);
	EQUAL(nth_rnr_nak(1)->at - start, MS);
	EQUAL(nth_rnr_nak(1)->burst.syndrome, RXE_SYN_KIND_RNR | 31);
}

TEST(a_read_resumes_as_first_after_an_rnr_nak)
{
	watched_pair();
	slow_page(b_mem, 1, SLOW);
	inject(RXE_OP_READ, 0, LENGTH);
	settle();
	EQUAL(seen_count, LENGTH / MTU + 1);
	CHECK(nth_rnr_nak(0) == &seen[PAGE_PACKETS]);
	CHECK(seen[PAGE_PACKETS].burst.psn == nth_psn(PAGE_PACKETS));
	CHECK(seen[PAGE_PACKETS + 1].burst.psn == nth_psn(PAGE_PACKETS));
	EQUAL(seen[PAGE_PACKETS + 1].burst.flags, RXE_FIRST);
	EQUAL(seen[seen_count - 1].burst.flags, RXE_LAST);
}

TEST(a_replayed_read_that_waits_blocks_nothing)
{
	watched_pair();
	post(IB_WR_RDMA_READ, 0, 0, 8);
	settle();
	SENT(IB_WC_SUCCESS);

	slow_page(b_mem, 0, SLOW);
	inject(RXE_OP_READ, 0, 8);
	post(IB_WR_RDMA_WRITE, PAGE_BYTES, PAGE_BYTES, 8);
	qp_doorbell(a);
	world_run_for(17 * MS);
	SENT(IB_WC_SUCCESS);
	CHECK(nth_rnr_nak(0) && nth_rnr_nak(0)->burst.psn == nth_psn(0));
}

TEST(two_quick_faults_for_one_psn_are_not_one_slow_one)
{
	pair(RXE_RC);
	for (u32 i = 0; i < 2; i++) {
		slow_page(b_mem, 0, MS);
		inject(RXE_OP_READ, 0, 8);
		world_run_for(50 * MS);
	}
	EQUAL(counter(b, RXE_CNT_PAGE_FAULTS), 2);
	EQUAL(counter(b, RXE_CNT_SENT_RNR), 0);
}

TEST(the_delays_for_a_replayed_read_grow_too)
{
	watched_pair();
	inject(RXE_OP_READ, 0, 8);
	settle();
	slow_page(b_mem, 0, SLOW);
	for (u32 i = 0; i < 2; i++) {
		inject(RXE_OP_READ, 0, 8);
		world_run_for(50 * MS);
	}
	CHECK(nth_rnr_nak(1));
	EQUAL(nth_rnr_nak(1)->burst.syndrome, RXE_SYN_KIND_RNR | 27);
}

TEST_LINKS(a_slow_page_for_a_response_uses_no_retry)
{
	pair(RXE_RC);
	a->conn.retry_cnt = 0;
	slow_page(a_mem, 1, SLOW);
	post(IB_WR_RDMA_READ, 0, 0, LENGTH);
	settle();
	check_transfer(IB_WR_RDMA_READ);
	EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), 0);
}

/* The first try finds the peer not ready, and the source is paged out before the next. */
TEST_LINKS(a_slow_page_to_resend_from_uses_no_retry)
{
	pair(RXE_RC);
	a->conn.retry_cnt = 0;
	qp_set_state(b, IB_QPS_RESET);
	post(IB_WR_RDMA_WRITE, 0, 0, LENGTH);
	qp_doorbell(a);
	world_run_for(NET_LATENCY);
	slow_page(a_mem, 0, SLOW);
	qp_connect(b, a, FIRST_PSN);
	settle();
	check_transfer(IB_WR_RDMA_WRITE);
	EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), 0);
}

TEST(a_dead_peer_is_noticed_once_the_page_has_come)
{
	pair(RXE_RC);
	net.filter = drop_all;
	slow_page(a_mem, 1, SLOW);
	post(IB_WR_RDMA_WRITE, 0, 0, LENGTH);
	settle();
	SENT(IB_WC_RETRY_EXC_ERR);
	EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), 7);
}

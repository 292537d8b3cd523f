// SPDX-License-Identifier: GPL-2.0
/* A missing page delays work, and neither loses nor repeats it. */
#include "unit.h"

#define PAGES	4
#define LENGTH	(PAGES * PAGE_BYTES - 100)

/* Bit n of @absent is a's page n, and bit PAGES + n is b's. */
static void transfer(enum rxe_service service, u32 opcode, u32 absent)
{
	CASE("service %d, opcode %u, pages %#x", service, opcode, absent);
	pair(service);
	for (u32 page = 0; page < 2 * PAGES; page++)
		if (absent & BIT(page))
			region_page_out(page < PAGES ? a_mem : b_mem, page % PAGES * PAGE_BYTES, 1);
	post_recv(50, LENGTH);
	post(opcode, 7, 50, LENGTH);
	settle();
	SENT(IB_WC_SUCCESS);
	CHECK(counter(a, RXE_CNT_PAGE_FAULTS) + counter(b, RXE_CNT_PAGE_FAULTS));
	CHECK(opcode == IB_WR_RDMA_READ ? holds(a_mem, 7, B_SEED, 50, LENGTH) :
					  holds(b_mem, 50, A_SEED, 7, LENGTH));
	if (opcode != IB_WR_RDMA_READ && opcode != IB_WR_RDMA_WRITE)
		EQUAL(RECEIVED(IB_WC_SUCCESS)->length, LENGTH);
}

TEST_LINKS(rc_survives_any_set_of_missing_pages)
{
	for (u32 opcode = 0; opcode <= IB_WR_RDMA_READ; opcode++)
		for (u32 absent = 1; absent < BIT(2 * PAGES); absent++)
			transfer(RXE_RC, opcode, absent);
}

TEST_LINKS(uc_waits_for_missing_pages)
{
	for (u32 opcode = 0; opcode < IB_WR_RDMA_READ; opcode++)
		for (u32 absent = 1; absent < BIT(2 * PAGES); absent++)
			transfer(RXE_UC, opcode, absent);
}

TEST_LINKS(a_datagram_waits_for_its_senders_page)
{
	pair(RXE_UD);
	region_page_out(a_mem, 0, 1);
	post_recv(0, 100);
	post(IB_WR_SEND, 0, 0, 60);
	settle();
	SENT(IB_WC_SUCCESS);
	RECEIVED(IB_WC_SUCCESS);
	CHECK(holds(b_mem, RXE_GRH_BYTES, A_SEED, 0, 60));
}

TEST_LINKS(an_atomic_runs_once_whichever_page_is_missing)
{
	for (u32 absent = 1; absent < 4; absent++) {
		pair(RXE_RC);
		*word(b_mem, 0) = 41;
		region_page_out(a_mem, 0, absent & 1);
		region_page_out(b_mem, 0, absent & 2);
		post(IB_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8);
		post(IB_WR_ATOMIC_FETCH_AND_ADD, 8, 0, 8);
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(IB_WC_SUCCESS);
		EQUAL(*word(a_mem, 0), 41);
		EQUAL(*word(a_mem, 8), 42);
		EQUAL(*word(b_mem, 0), 43);
	}
}

/* Only the first receive lacks its page. Message n has n + 1 bytes, from a's offset n. */
static void send_behind_a_fault(enum rxe_service service, u32 messages)
{
	pair(service);
	b_mem->page_in_time = NSEC_PER_SEC;
	region_page_out(b_mem, 0, 1);
	for (u32 i = 0; i < messages; i++) {
		post_recv(i * PAGE_BYTES, 100);
		post(IB_WR_SEND_WITH_IMM, i, 0, i + 1);
	}
	qp_doorbell(a);
	for (u32 i = 0; i < messages; i++)
		SENT(IB_WC_SUCCESS);
	world_run_for(NSEC_PER_MSEC);
	CHECK(!cq_poll(&b->recv.cq));
}

static void check_kept_in_order(enum rxe_service service)
{
	u32 grh = service == RXE_UD ? RXE_GRH_BYTES : 0;

	send_behind_a_fault(service, 5);
	/* The sender has had its completions, and may use its buffers again. */
	memset(a_mem->bytes, 0, PAGE_BYTES);
	settle();
	for (u32 i = 0; i < 5; i++) {
		const struct rxe_completion *done = RECEIVED(IB_WC_SUCCESS);

		EQUAL(done->length, grh + i + 1);
		EQUAL(done->src_qpn, a->conn.qpn);
		EQUAL(done->extra, htobe32(IMMEDIATE));
		CHECK(holds(b_mem, i * PAGE_BYTES + grh, A_SEED, i, i + 1));
		for (u32 at = 0; at < grh; at++)
			EQUAL(b_mem->bytes[i * PAGE_BYTES + at], NET_GRH_FILL);
	}
	EQUAL(counter(b, RXE_CNT_DROP_PAGE_FAULT), 0);
	EQUAL(b->host->shared.held_bytes, 0);
}

TEST_LINKS(datagrams_are_kept_in_order_until_their_receivers_page_comes)
{
	check_kept_in_order(RXE_UD);
}

TEST(uc_packets_are_kept_in_order_until_their_receivers_page_comes)
{
	check_kept_in_order(RXE_UC);
}

TEST(a_uc_sender_that_turns_local_does_not_overtake_its_kept_packets)
{
	send_behind_a_fault(RXE_UC, 1);
	a->host = b->host;
	a->conn.link = &rxe_local_link;
	post(IB_WR_RDMA_WRITE, 0, PAGE_BYTES, 8);
	settle();
	RECEIVED(IB_WC_SUCCESS);
	CHECK(holds(b_mem, PAGE_BYTES, B_SEED, PAGE_BYTES, 8));
	EQUAL(counter(b, RXE_CNT_DROP_SEQUENCE), 1);
}

TEST_LINKS(a_datagram_that_will_be_kept_waits_only_for_its_senders_page)
{
	send_behind_a_fault(RXE_UD, 1);
	region_page_out(a_mem, 0, 1);
	post_recv(PAGE_BYTES, 100);
	post(IB_WR_SEND, 0, 0, 60);
	qp_doorbell(a);
	CHECK(!cq_poll(&a->send.cq));
	world_run_for(PAGE_IN_TIME);
	SENT(IB_WC_SUCCESS);
	settle();
	RECEIVED(IB_WC_SUCCESS);
	RECEIVED(IB_WC_SUCCESS);
	CHECK(holds(b_mem, PAGE_BYTES + RXE_GRH_BYTES, A_SEED, 0, 60) && !cq_poll(&b->recv.cq));
}

TEST_LINKS(a_senders_missing_page_needs_no_memory_at_the_receiver)
{
	pair(RXE_UD);
	allocations_fail = true;
	region_page_out(a_mem, 0, 1);
	post_recv(0, 100);
	post(IB_WR_SEND, 0, 0, 60);
	settle();
	RECEIVED(IB_WC_SUCCESS);
}

TEST_LINKS(datagrams_are_dropped_only_past_the_bounds)
{
	const u32 total = RXE_REORDER_SIDE_BYTES / RXE_MAX_MTU;
	u64 dropped;

	send_behind_a_fault(RXE_UD, 1);
	allocations_fail = true;
	for (u32 i = 0; i <= total; i++) {
		post(IB_WR_SEND, 0, 0, RXE_MAX_MTU);
		qp_doorbell(a);
		SENT(IB_WC_SUCCESS);
		world_run_for(NET_LATENCY);
		allocations_fail = false;
		if (i < total * 9 / 10)
			EQUAL(counter(b, RXE_CNT_DROP_PAGE_FAULT), 1);
	}
	dropped = counter(b, RXE_CNT_DROP_PAGE_FAULT);
	CHECK(dropped > 1 && b->host->shared.held_bytes <= RXE_REORDER_SIDE_BYTES);

	/* Those that were kept take many runs, and find no receive. */
	settle();
	RECEIVED(IB_WC_SUCCESS);
	EQUAL(counter(b, RXE_CNT_DROP_NO_RECV), total + 1 - dropped);
}

TEST_LINKS(a_datagram_is_kept_although_other_qps_have_filled_the_device)
{
	send_behind_a_fault(RXE_UD, 1);
	atomic_add_return(rxe_reorder_device_bytes(), &b->host->shared.held_bytes);
	post_recv(PAGE_BYTES, 100);
	post(IB_WR_SEND, 0, 0, 60);
	qp_doorbell(a);
	settle();
	atomic_sub(rxe_reorder_device_bytes(), &b->host->shared.held_bytes);
	RECEIVED(IB_WC_SUCCESS);
	RECEIVED(IB_WC_SUCCESS);
	EQUAL(counter(b, RXE_CNT_DROP_PAGE_FAULT), 0);
}

TEST_LINKS(reset_and_error_drop_kept_datagrams)
{
	for (int reset = 0; reset < 2; reset++) {
		send_behind_a_fault(RXE_UD, 2);
		CHECK(b->host->shared.held_bytes);
		qp_set_state(b, reset ? IB_QPS_RESET : IB_QPS_ERR);
		EQUAL(b->host->shared.held_bytes, 0);
		if (reset) {
			qp_connect(b, a, FIRST_PSN);
			post_recv(0, 100);
		}
		settle();
		CHECK(untouched(b_mem));
	}
}

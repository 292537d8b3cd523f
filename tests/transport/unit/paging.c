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

/* On the wire, an unreliable receiver drops what it has no page for. */
TEST_LINKS(uc_waits_for_missing_pages)
{
	for (u32 absent = 1; absent < BIT(test_link == LOCAL ? 2 * PAGES : PAGES); absent++)
		transfer(RXE_UC, IB_WR_SEND, absent);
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

TEST_LINKS(a_datagram_does_not_wait_for_its_receivers_page)
{
	pair(RXE_UD);
	region_page_out(b_mem, 0, 1);
	post_recv(0, 100);
	post(IB_WR_SEND, 0, 0, 50);
	qp_doorbell(a);
	SENT(IB_WC_SUCCESS);
	settle();
	EQUAL(counter(b, RXE_CNT_DROP_PAGE_FAULT), 1);

	post(IB_WR_SEND, 0, 0, 60);
	settle();
	EQUAL(RECEIVED(IB_WC_SUCCESS)->length, RXE_GRH_BYTES + 60);
}

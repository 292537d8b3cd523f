// SPDX-License-Identifier: GPL-2.0
/* A bad request gets the status that the specification names, and moves nothing. */
#include "unit.h"

static const u32 keyed[] = {
	IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_RDMA_READ,
	IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_ATOMIC_WRITE,
	IB_WR_FLUSH,
};

enum { BAD_KEY, BAD_PD, BAD_BOUNDS, BAD_ACCESS, DEFECTS };

static void spoil(struct region *region, int defect)
{
	if (defect == BAD_KEY)
		region->key++;
	else if (defect == BAD_PD)
		region->pd = NULL;
	else if (defect == BAD_BOUNDS)
		region->iova += 8;
	else
		region->access = 0;
}

static void fails_with(u8 status)
{
	post(IB_WR_SEND, 0, 0, 0);
	settle();
	SENT(status);
	SENT(IB_WC_WR_FLUSH_ERR);
	EQUAL(a->conn.state, a->conn.service == RXE_RC ? IB_QPS_ERR : IB_QPS_SQE);
	CHECK(untouched(a_mem) && untouched(b_mem));
}

TEST_LINKS(a_bad_remote_key_is_an_access_error)
{
	for (size_t i = 0; i < ARRAY_SIZE(keyed) * DEFECTS; i++) {
		CASE("opcode %u, defect %zu", keyed[i / DEFECTS], i % DEFECTS);
		pair(RXE_RC);
		post(keyed[i / DEFECTS], 0, 0, 3000);
		spoil(b_mem, i % DEFECTS);
		fails_with(IB_WC_REM_ACCESS_ERR);
		EQUAL(b->conn.state, IB_QPS_ERR);
		EQUAL(b->events[IB_EVENT_QP_ACCESS_ERR], 1);
	}
}

TEST_LINKS(a_bad_local_key_is_a_protection_error)
{
	for (u32 opcode = 0; opcode <= IB_WR_ATOMIC_CMP_AND_SWP; opcode++) {
		for (int defect = 0; defect < BAD_ACCESS + (opcode >= IB_WR_RDMA_READ); defect++) {
			CASE("opcode %u, defect %d", opcode, defect);
			pair(RXE_RC);
			post_recv(0, 3000);
			post(opcode, 0, 0, 3000);
			spoil(a_mem, defect);
			fails_with(IB_WC_LOC_PROT_ERR);
			EQUAL(b->conn.state, IB_QPS_RTS);
		}
	}
}

TEST_LINKS(a_read_or_atomic_needs_its_local_key_only_for_the_response)
{
	u64 before;

	for (u32 opcode = IB_WR_RDMA_READ; opcode <= IB_WR_ATOMIC_FETCH_AND_ADD; opcode++) {
		pair(RXE_RC);
		post(opcode, 0, 0, 8);
		spoil(a_mem, BAD_KEY);
		spoil(b_mem, BAD_KEY);
		fails_with(IB_WC_REM_ACCESS_ERR);
	}

	pair(RXE_RC);
	before = *word(b_mem, 0);
	post(IB_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8);
	spoil(a_mem, BAD_KEY);
	settle();
	SENT(IB_WC_LOC_PROT_ERR);
	EQUAL(*word(b_mem, 0), before + 1);
}

TEST_LINKS(a_refused_immediate_is_reported_by_its_receive)
{
	for (u32 packets = 1; packets <= 2; packets++) {
		pair(RXE_RC);
		post_recv(0, 0);
		post(IB_WR_RDMA_WRITE_WITH_IMM, 0, 0, packets * MTU);
		spoil(b_mem, BAD_KEY);
		fails_with(IB_WC_REM_ACCESS_ERR);
		RECEIVED(packets == 1 ? IB_WC_LOC_ACCESS_ERR : IB_WC_WR_FLUSH_ERR);
		EQUAL(b->events[IB_EVENT_QP_ACCESS_ERR], packets - 1);
	}
}

TEST_LINKS(forbidden_and_misaligned_requests_are_invalid)
{
	for (size_t i = 0; i <= ARRAY_SIZE(keyed); i++) {
		pair(RXE_RC);
		if (i == ARRAY_SIZE(keyed)) {
			post(IB_WR_ATOMIC_FETCH_AND_ADD, 0, 4, 8);
		} else {
			post(keyed[i], 0, 0, 8);
			b->conn.access = 0;
		}
		fails_with(IB_WC_REM_INV_REQ_ERR);
		EQUAL(b->events[IB_EVENT_QP_REQ_ERR], 1);
	}
}

TEST_LINKS(a_bad_receive_fails_at_both_ends)
{
	pair(RXE_RC);
	post_recv(0, 99);
	post(IB_WR_SEND, 0, 0, 100);
	fails_with(IB_WC_REM_INV_REQ_ERR);
	RECEIVED(IB_WC_LOC_LEN_ERR);

	pair(RXE_RC);
	post_recv(0, 100)->dma.sge[0].lkey++;
	post(IB_WR_SEND, 0, 0, 100);
	fails_with(IB_WC_REM_OP_ERR);
	RECEIVED(IB_WC_LOC_PROT_ERR);

	pair(RXE_RC);
	post_recv(0, 100)->dma.num_sge = ~0U;
	post(IB_WR_SEND, 0, 0, 100);
	fails_with(IB_WC_REM_OP_ERR);
	RECEIVED(IB_WC_LOC_QP_OP_ERR);
}

TEST_LINKS(malformed_send_entries_fail)
{
	static const struct {
		u8 service, status;
		u32 opcode, flags, num_sge, length;
	} entries[] = {
		{ RXE_RC, IB_WC_LOC_QP_OP_ERR, ~0U, 0, 1, 8 },
		{ RXE_RC, IB_WC_LOC_QP_OP_ERR, 10, 0, 1, 8 },
		{ RXE_RC, IB_WC_LOC_QP_OP_ERR, IB_WR_SEND, 0, RXE_MAX_SGE + 1, 8 },
		{ RXE_RC, IB_WC_LOC_QP_OP_ERR, IB_WR_RDMA_READ, IB_SEND_INLINE, 1, 8 },
		{ RXE_RC, IB_WC_LOC_LEN_ERR, IB_WR_SEND, IB_SEND_INLINE, 1, 513 },
		{ RXE_RC, IB_WC_LOC_LEN_ERR, IB_WR_SEND, 0, 1, RXE_MAX_MESSAGE + 1 },
		{ RXE_RC, IB_WC_LOC_LEN_ERR, IB_WR_ATOMIC_FETCH_AND_ADD, 0, 1, 7 },
		{ RXE_UC, IB_WC_LOC_QP_OP_ERR, IB_WR_RDMA_READ, 0, 1, 8 },
		{ RXE_UC, IB_WC_LOC_QP_OP_ERR, IB_WR_SEND_WITH_INV, 0, 1, 8 },
		{ RXE_UD, IB_WC_LOC_QP_OP_ERR, IB_WR_RDMA_WRITE, 0, 1, 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		struct rxe_send_wqe *wqe;

		CASE("entry %zu", i);
		pair(entries[i].service);
		wqe = post(entries[i].opcode, 0, 0, entries[i].length);
		wqe->wr.send_flags = entries[i].flags;
		wqe->dma.num_sge = entries[i].num_sge;
		fails_with(entries[i].status);
	}
}

TEST(a_user_ring_cannot_register_memory)
{
	pair(RXE_UC);
	a->conn.user = true;
	a_mem->valid = false;
	post(IB_WR_REG_MR, 0, 0, 0)->wr.wr.mw.rkey = a_mem->key;
	fails_with(IB_WC_LOC_QP_OP_ERR);
	CHECK(!a_mem->valid);
}

TEST_LINKS(an_error_waits_for_earlier_entries)
{
	for (int remote = 0; remote < 2; remote++) {
		struct rxe_send_wqe *wqe;

		pair(RXE_RC);
		post(IB_WR_RDMA_READ, 0, 0, 5000);
		wqe = post(IB_WR_RDMA_WRITE, 0, 0, 8);
		wqe->wr.wr.rdma.rkey += remote;
		wqe->dma.sge[0].lkey += !remote;
		post(IB_WR_RDMA_WRITE, 9000, 0, 8);
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(remote ? IB_WC_REM_ACCESS_ERR : IB_WC_LOC_PROT_ERR);
		SENT(IB_WC_WR_FLUSH_ERR);
		CHECK(holds(a_mem, 0, B_SEED, 0, 5000) && untouched(b_mem));
	}
}

TEST_LINKS(unwanted_datagrams_are_counted_and_dropped)
{
	pair(RXE_UD);
	post(IB_WR_SEND, 0, 0, 8);
	settle();
	EQUAL(counter(b, RXE_CNT_DROP_NO_RECV), 1);
	post_recv(0, RXE_GRH_BYTES + 7);
	post(IB_WR_SEND, 0, 0, 1)->wr.wr.ud.remote_qkey++;
	post(IB_WR_SEND, 0, 0, 8);
	settle();
	EQUAL(counter(b, RXE_CNT_DROP_QKEY), 1);
	EQUAL(counter(b, RXE_CNT_DROP_TOO_LONG), 1);
	CHECK(!cq_poll(&b->recv.cq) && untouched(b_mem));
	post(IB_WR_SEND, 0, 0, 7);
	settle();
	EQUAL(RECEIVED(IB_WC_SUCCESS)->length, RXE_GRH_BYTES + 7);
}

TEST_LINKS(a_datagram_that_is_too_long_leaves_a_shared_receive_to_others)
{
	pair(RXE_UD);
	b->conn.has_srq = true;
	post_recv(0, RXE_GRH_BYTES + 7);
	post(IB_WR_SEND, 0, 0, 8);
	settle();
	EQUAL(counter(b, RXE_CNT_DROP_TOO_LONG), 1);
	EQUAL(rxe_ring_pending(&b->host->srq), 1);
}

TEST_LINKS(a_datagram_needs_an_address_and_must_fit_the_port)
{
	pair(RXE_UD);
	post(IB_WR_SEND, 0, 0, 8)->wr.wr.ud.ah_num = 0;
	fails_with(IB_WC_LOC_QP_OP_ERR);

	pair(RXE_UD);
	a->host->port_mtu = MTU;
	post_recv(0, 2 * MTU);
	post(IB_WR_SEND, 0, 0, MTU + 1);
	post(IB_WR_SEND, 0, 0, MTU);
	settle();
	SENT(IB_WC_SUCCESS);
	SENT(IB_WC_SUCCESS);
	EQUAL(RECEIVED(IB_WC_SUCCESS)->length, RXE_GRH_BYTES + MTU);
}

TEST_LINKS(a_ring_rewritten_in_flight_reaches_no_other_memory)
{
	for (u32 seed = 0; seed < 1000; seed++) {
		struct rxe_send_wqe *wqes[6];

		CASE("seed %u", seed);
		srandom(seed);
		pair(RXE_RC);
		a->conn.rnr_retry = 2;
		b_mem->length = MEM_BYTES / 2;
		region_page_out(b_mem, 0, MEM_BYTES);
		for (size_t i = 0; i < ARRAY_SIZE(wqes); i++) {
			post_recv(0, 9000);
			wqes[i] = post(random() % 7, 0, 0, 8 + random() % 9000);
		}
		qp_doorbell(a);
		for (int i = 0; i < 4; i++) {
			struct rxe_send_wqe *wqe = wqes[random() % ARRAY_SIZE(wqes)];

			world_run_for(random() % PAGE_IN_TIME);
			if (random() % 2)
				wqe->wr.opcode = random() % 16;
			else
				wqe->dma.sge[0].length = random() % MEM_BYTES;
		}
		settle();
		CHECK(holds(b_mem, MEM_BYTES / 2, B_SEED, MEM_BYTES / 2, MEM_BYTES / 2));
	}
}

TEST_LINKS(a_region_that_goes_during_a_read_is_an_access_error)
{
	pair(RXE_RC);
	region_page_out(b_mem, PAGE_BYTES, 1);
	post(IB_WR_RDMA_READ, 0, 0, 2 * PAGE_BYTES);
	qp_doorbell(a);
	world_run_for(PAGE_IN_TIME / 2);
	b_mem->valid = false;
	settle();
	SENT(IB_WC_REM_ACCESS_ERR);
	CHECK(holds(a_mem, PAGE_BYTES, A_SEED, PAGE_BYTES, PAGE_BYTES));
}

// SPDX-License-Identifier: GPL-2.0
/* Each operation moves the right bytes, and no others. */
#include "unit.h"

static const u32 sizes[] = {
	0, 1, 3, MTU - 1, MTU, MTU + 1, 2 * MTU, 2 * MTU + 1, 65 * MTU, 600001,
};

static void check_landed(struct region *to, u32 at, u32 origin, u32 size)
{
	u32 own = to == a_mem ? A_SEED : B_SEED;

	CHECK(holds(to, 0, own, 0, at));
	CHECK(holds(to, at, A_SEED + B_SEED - own, origin, size));
	CHECK(holds(to, at + size, own, at + size, to->length - at - size));
}

static void push(enum rxe_service service, u32 opcode, u32 size)
{
	bool imm = opcode == IB_WR_SEND_WITH_IMM || opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	bool send = opcode >= IB_WR_SEND;
	const struct rxe_completion *done;

	CASE("service %d, opcode %u, %u bytes", service, opcode, size);
	pair_sized(service, size + 64);
	post_recv(5, send ? size : 0);
	post(opcode, 3, 5, size)->wr.send_flags |= IB_SEND_SOLICITED;
	settle();
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, send ? IB_WC_SEND : IB_WC_RDMA_WRITE);
	check_landed(b_mem, 5, 3, size);
	EQUAL(counter(a, RXE_CNT_RETRANSMITTED), 0);
	if (send || imm) {
		done = RECEIVED(IB_WC_SUCCESS);
		EQUAL(done->opcode, send ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM);
		EQUAL(done->length, size);
		EQUAL(done->flags, RXE_SOLICITED | (imm ? RXE_IMM : 0));
		EQUAL(be32toh(done->extra), imm ? IMMEDIATE : 0);
	}
	CHECK(!cq_poll(&b->recv.cq));
}

TEST_LINKS(sends_and_writes_deliver_every_size)
{
	for (u32 opcode = IB_WR_RDMA_WRITE; opcode <= IB_WR_SEND_WITH_IMM; opcode++) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			push(RXE_RC, opcode, sizes[i]);
			push(RXE_UC, opcode, sizes[i]);
		}
	}
}

TEST_LINKS(reads_fetch_every_size)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		u32 size = sizes[i / 2];

		CASE("%u bytes", size);
		pair_sized(RXE_RC, size + 64);
		a->conn.max_rd_atomic = i % 2 ? 1 : QP_RD_ATOMICS;
		post(IB_WR_RDMA_READ, 3, 5, size);
		settle();
		EQUAL(SENT(IB_WC_SUCCESS)->length, size);
		check_landed(a_mem, 3, 5, size);
		EQUAL(counter(a, RXE_CNT_RETRANSMITTED), 0);
	}
}

TEST_LINKS(datagrams_arrive_behind_their_grh)
{
	for (size_t i = 0; sizes[i] <= RXE_MAX_MTU; i++) {
		const struct rxe_completion *done;

		pair(RXE_UD);
		post_recv(0, RXE_GRH_BYTES + sizes[i]);
		post(i % 2 ? IB_WR_SEND_WITH_IMM : IB_WR_SEND, 3, 0, sizes[i]);
		settle();
		SENT(IB_WC_SUCCESS);
		done = RECEIVED(IB_WC_SUCCESS);
		EQUAL(done->length, RXE_GRH_BYTES + sizes[i]);
		EQUAL(done->src_qpn, a->conn.qpn);
		EQUAL(be32toh(done->extra), i % 2 ? IMMEDIATE : 0);
		EQUAL(b_mem->bytes[RXE_GRH_BYTES - 1], NET_GRH_FILL);
		CHECK(holds(b_mem, RXE_GRH_BYTES, A_SEED, 3, sizes[i]));
	}
}

TEST_LINKS(lists_are_gathered_and_scattered)
{
	struct rxe_send_wqe *wqe;
	struct rxe_recv_wqe *recv;

	for (int read = 0; read < 2; read++) {
		pair(RXE_RC);
		recv = post_recv(0, 1);
		recv->dma.num_sge = 3;
		recv->dma.sge[1] = (struct rxe_sge){ 0 };
		recv->dma.sge[2] = region_sge(b_mem, 1, 9000);
		wqe = post(read ? IB_WR_RDMA_READ : IB_WR_SEND, 0, 0, 1);
		wqe->dma.num_sge = RXE_MAX_SGE;
		for (u32 i = 0; i < RXE_MAX_SGE; i++)
			wqe->dma.sge[i] = region_sge(a_mem, 30000 - 700 * i, i % 2 * 501);
		settle();
		EQUAL(SENT(IB_WC_SUCCESS)->length, 16 * 501);
		for (u32 i = 1; i < RXE_MAX_SGE; i += 2)
			CHECK(read ? holds(a_mem, 30000 - 700 * i, B_SEED, i / 2 * 501, 501) :
				     holds(b_mem, i / 2 * 501, A_SEED, 30000 - 700 * i, 501));
	}
}

TEST_LINKS(inline_data_needs_no_key_and_no_flag)
{
	for (int flagged = 0; flagged < 2; flagged++) {
		struct rxe_send_wqe *wqe;

		pair(RXE_RC);
		a_mem->valid = false;
		wqe = post(IB_WR_RDMA_WRITE, 0, 9, RXE_MAX_INLINE);
		wqe->wr.send_flags |= flagged ? IB_SEND_INLINE : 0;
		wqe->dma.num_sge = flagged;
		memcpy(wqe->dma.inline_data, a_mem->bytes, RXE_MAX_INLINE);
		settle();
		SENT(IB_WC_SUCCESS);
		check_landed(b_mem, 9, 0, RXE_MAX_INLINE);
	}
}

TEST_LINKS(atomics_return_the_original_value)
{
	pair(RXE_RC);
	*word(b_mem, 8) = 0;
	post(IB_WR_ATOMIC_FETCH_AND_ADD, 0, 8, 8);
	post(IB_WR_ATOMIC_CMP_AND_SWP, 8, 8, 8)->wr.wr.atomic.swap = 0x123456789a;
	post(IB_WR_ATOMIC_CMP_AND_SWP, 16, 8, 8)->wr.wr.atomic.swap = 5;
	settle();
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, IB_WC_FETCH_ADD);
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, IB_WC_COMP_SWAP);
	SENT(IB_WC_SUCCESS);
	EQUAL(*word(a_mem, 0), 0);
	EQUAL(*word(a_mem, 8), 1);
	EQUAL(*word(a_mem, 16), 0x123456789a);
	EQUAL(*word(b_mem, 8), 0x123456789a);
}

TEST_LINKS(atomic_write_and_flush_complete)
{
	pair(RXE_RC);
	memcpy(post(IB_WR_ATOMIC_WRITE, 0, 16, 8)->dma.inline_data, a_mem->bytes, 8);
	post(IB_WR_FLUSH, 0, 0, 5000);
	settle();
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, IB_WC_ATOMIC_WRITE);
	EQUAL(SENT(IB_WC_SUCCESS)->opcode, IB_WC_FLUSH);
	check_landed(b_mem, 16, 0, 8);
}

TEST_LINKS(send_with_invalidate_ends_the_key)
{
	pair(RXE_RC);
	post_recv(0, 3000);
	post(IB_WR_SEND_WITH_INV, 0, 0, 3000)->wr.ex.invalidate_rkey = b_mem->key;
	settle();
	SENT(IB_WC_SUCCESS);
	EQUAL(RECEIVED(IB_WC_SUCCESS)->extra, b_mem->key);
	CHECK(!b_mem->valid);
}

TEST_LINKS(key_requests_take_their_turn_among_sends)
{
	for (int i = 0; i < 4; i++) {
		struct rxe_send_wqe *wqe;

		CASE("variant %d", i);
		pair(i % 2 ? RXE_UC : RXE_RC);
		post(IB_WR_RDMA_WRITE, 0, 0, 3000);
		post(IB_WR_LOCAL_INV, 0, 0, 0)->wr.ex.invalidate_rkey = a_mem->key++;
		wqe = post(i / 2 ? IB_WR_BIND_MW : IB_WR_REG_MR, 0, 0, 0);
		wqe->wr.wr.mw.rkey = a_mem->key;
		post(IB_WR_RDMA_WRITE, 3000, 3000, 10);
		a_mem->key--;
		settle();
		for (int n = 0; n < 4; n++)
			SENT(IB_WC_SUCCESS);
		check_landed(b_mem, 0, 0, 3010);
	}
}

TEST_LINKS(unsignaled_sends_free_their_slots_silently)
{
	pair(RXE_RC);
	for (int i = 0; i < 3 * RING_SLOTS; i++) {
		post(IB_WR_RDMA_WRITE, i, i, 1)->wr.send_flags = 0;
		settle();
	}
	CHECK(!cq_poll(&a->send.cq));
	EQUAL(counter(a, RXE_CNT_RETRANSMITTED), 0);
	check_landed(b_mem, 0, 0, 3 * RING_SLOTS);
}

TEST(a_qp_may_be_its_own_peer)
{
	pair(RXE_RC);
	b = a;
	b_mem->pd = a_mem->pd;
	qp_set_state(a, IB_QPS_RESET);
	qp_connect(a, a, 7);
	post_recv(0, 5000);
	post(IB_WR_SEND, 0, 0, 5000);
	settle();
	SENT(IB_WC_SUCCESS);
	RECEIVED(IB_WC_SUCCESS);
	check_landed(b_mem, 0, 0, 5000);
}

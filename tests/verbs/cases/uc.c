// SPDX-License-Identifier: GPL-2.0
/* Unreliable connections: what a responder cannot take, it drops. */
#include "test.h"

#define UC(...) CONF(.type = IBV_QPT_UC, __VA_ARGS__)

static const struct named_opcode uc_ops[] = {
	{ "send", IBV_WR_SEND },
	{ "send_imm", IBV_WR_SEND_WITH_IMM },
	{ "write", IBV_WR_RDMA_WRITE },
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM },
};

TEST_EACH(sizes, uc_ops, "uc_%s_delivers_boundary_sizes_across_psn_wrap")
{
	static const __u32 lens[] = { 0, 1, 3, 1023, 1024, 1025, 2048, 30001 };
	struct pair p = pair_new(UC(.psn = 0xffffe8));
	size_t i;

	for (i = 0; i < ARRAY_SIZE(lens); i++)
		transfer(p, row->opcode, i, 2 * i, lens[i]);
}

/*
 * Returns once the responder has dealt with all that was sent. It needs no
 * receive, and shows that the QP survived.
 */
static void await_responder(struct pair p)
{
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, BUF_LEN - 8, 8);
	__u64 start = now_ms();

	model_copy(p.b->buf, BUF_LEN - 8, p.a->buf, BUF_LEN - 8, 8);
	run_wr(p.a, &wr, IBV_WC_SUCCESS);
	while (buf_get64(p.b->buf, BUF_LEN - 8) != buf_get64(p.a->buf, BUF_LEN - 8))
		CHECK(keep_waiting(start));
}

TEST(uc_send_without_receive_is_dropped)
{
	struct pair p = pair_new(UC());
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 5000);

	run_wr(p.a, &wr, IBV_WC_SUCCESS);
	await_responder(p);
	transfer(p, IBV_WR_SEND, 0, 0, 3000);
}

TEST(uc_write_with_bad_rkey_is_dropped)
{
	struct pair p = pair_new(UC());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 5000);

	wr.rkey ^= 1;
	run_wr(p.a, &wr, IBV_WC_SUCCESS);
	await_responder(p);
}

TEST(uc_responder_follows_a_jump_in_psn)
{
	struct pair p = pair_create(UC(), UC());

	p.b->peer.psn -= 1000;
	end_raise(p.a, IBV_QPS_RTS);
	end_raise(p.b, IBV_QPS_RTS);
	transfer(p, IBV_WR_SEND, 0, 0, 3000);
}

TEST(uc_read_is_refused)
{
	struct pair p = pair_new(UC());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_READ, 0, 100);

	if (!try_post(p.a, &wr))
		expect_wc(p.a->scq, wr.id, IBV_WC_LOC_QP_OP_ERR);
	settle();
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
} unreliable[] = { { "uc", IBV_QPT_UC }, { "ud", IBV_QPT_UD } };

TEST_EACH(sqe, unreliable, "%s_send_error_stops_only_the_send_queue")
{
	struct pair p = pair_new(CONF(.type = row->type));
	struct wr bad = pair_wr(p, IBV_WR_SEND, 0, 100), next = pair_wr(p, IBV_WR_SEND, 0, 100);

	bad.sge[0].lkey ^= 1;
	run_wr(p.a, &bad, IBV_WC_LOC_PROT_ERR);
	CHECK_EQ(end_state(p.a), IBV_QPS_SQE);
	run_wr(p.a, &next, IBV_WC_WR_FLUSH_ERR);
	transfer(pair_reverse(p), IBV_WR_SEND, 0, 0, 100);
	end_set_state(p.a, IBV_QPS_RTS);
	transfer(p, IBV_WR_SEND, 0, 0, 100);
}

/* One packet out of its place would lose a whole message. */
TEST(uc_long_messages_stay_in_order_while_two_cpus_carry_them)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UC));
	const __u32 len = 512 * KIB + 700;
	struct wr wr[12];
	size_t i;

	pair_resize(p, ARRAY_SIZE(wr) * len);
	for (i = 0; i < ARRAY_SIZE(wr); i++)
		post_recv(p.b, i, p.b->buf, i * len, len);
	for (i = 0; i < ARRAY_SIZE(wr); i++) {
		wr[i] = pair_wr(p, IBV_WR_SEND, i * len, len);
		post(p.a, &wr[i]);
	}
	for (i = 0; i < ARRAY_SIZE(wr); i++)
		expect_arrival(p.b, i, &wr[i]);
	model_copy(p.b->buf, 0, p.a->buf, 0, ARRAY_SIZE(wr) * len);
}

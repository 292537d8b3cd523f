// SPDX-License-Identifier: GPL-2.0
/* Advertised limits are true, and objects refuse what they cannot do. */
#include <sys/mman.h>

#include "test.h"

#define REFUSED(call) ({ errno = 0; CHECK(!(call)); CHECK_EQ(errno, EINVAL); })

static struct ibv_qp *create_qp(struct ibv_qp_cap cap)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(dev_a.ctx, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = cap, .qp_type = IBV_QPT_RC,
	};

	return ibv_create_qp(dev_a.pd, &init);
}

TEST(qp_past_a_limit_is_refused)
{
	const __u32 wrs = dev_a.attr.max_qp_wr, sges = dev_a.attr.max_sge;
	const struct ibv_qp_cap caps[] = {
		{ wrs + 1, 1, 1, 1, 0 }, { 1, wrs + 1, 1, 1, 0 },
		{ 1, 1, sges + 1, 1, 0 }, { 1, 1, 1, sges + 1, 0 },
		{ ~0U, 1, 1, 1, 0 }, { 1, ~0U, 1, 1, 0 },
		{ 1, 1, 1U << 28, 1, 0 }, { 1, 1, 1, 1U << 28, 0 },
		{ 1, 1, 1, 1, MIB }, { 1, 1, 1, 1, ~0U },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(caps); i++) {
		doing("row %zu", i);
		REFUSED(create_qp(caps[i]));
	}
}

TEST(cq_past_a_limit_is_refused)
{
	REFUSED(ibv_create_cq(dev_a.ctx, dev_a.attr.max_cqe + 1, NULL, NULL, 0));
	REFUSED(ibv_create_cq(dev_a.ctx, 0, NULL, NULL, 0));
	REFUSED(ibv_create_cq(dev_a.ctx, -1, NULL, NULL, 0));
	REFUSED(ibv_create_cq(dev_a.ctx, 1, NULL, NULL, dev_a.ctx->num_comp_vectors));
}

TEST(srq_past_a_limit_is_refused)
{
	struct ibv_srq_init_attr deep = { .attr = { dev_a.attr.max_srq_wr + 1, 1, 0 } };
	struct ibv_srq_init_attr wide = { .attr = { 1, dev_a.attr.max_srq_sge + 1, 0 } };

	REFUSED(ibv_create_srq(dev_a.pd, &deep));
	REFUSED(ibv_create_srq(dev_a.pd, &wide));
}

TEST(most_sges_carry_data)
{
	int i, n = dev_a.attr.max_sge < MAX_SGE ? dev_a.attr.max_sge : MAX_SGE;
	struct pair p = pair_new(CONF(.sges = n));
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 0);
	struct ibv_sge sge[MAX_SGE];

	for (i = 0; i < n; i++) {
		wr.sge[i] = buf_sge(p.a->buf, i * 300, 101);
		sge[i] = buf_sge(p.b->buf, i * 200, 101);
		model_copy(p.b->buf, i * 200, p.a->buf, i * 300, 101);
	}
	wr.nsge = n;
	OK(try_recv(p.b, 1, sge, n));
	run_wr(p.a, &wr, IBV_WC_SUCCESS);
	expect_arrival(p.b, 1, &wr);
}

TEST(deepest_read_queue_carries_data)
{
	int i, n = dev_a.attr.max_qp_init_rd_atom < 255 ? dev_a.attr.max_qp_init_rd_atom : 255;
	struct pair p = pair_new(CONF(.depth = n + 1, .rd_atomic = n));
	struct wr wr[256];

	for (i = 0; i <= n; i++) {
		wr[i] = pair_wr(p, IBV_WR_RDMA_READ, i * 100, 100);
		post(p.a, &wr[i]);
	}
	for (i = 0; i <= n; i++)
		expect_done(p.a, &wr[i]);
	model_copy(p.a->buf, 0, p.b->buf, 0, (n + 1) * 100);
}

TEST(post_past_the_granted_caps_is_refused)
{
	struct pair p = pair_new(CONF());
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, p.a->cap.max_inline_data + 1);

	wr.flags |= IBV_SEND_INLINE;
	CHECK(try_post(p.a, &wr));
	wr = pair_wr(p, IBV_WR_SEND, 0, 1);
	wr.nsge = p.a->cap.max_send_sge + 1;
	CHECK(wr.nsge <= MAX_SGE && p.b->cap.max_recv_sge < MAX_SGE);
	CHECK(try_post(p.a, &wr));
	CHECK(try_recv(p.b, 1, wr.sge, p.b->cap.max_recv_sge + 1));
	transfer(p, IBV_WR_SEND, 0, 0, 100);
}

TEST(message_past_max_msg_sz_is_length_error)
{
	const size_t len = dev_a.port.max_msg_sz / MAX_SGE + 1;
	struct pair p = pair_new(CONF(.sges = MAX_SGE));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 0);
	void *mem = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	CHECK(mem != MAP_FAILED);
	madvise(mem, len, MADV_HUGEPAGE);	/* quicker to pin, where it works */
	mr = MUST(ibv_reg_mr(dev_a.pd, mem, len, 0));
	for (wr.nsge = 0; wr.nsge < MAX_SGE; wr.nsge++)
		wr.sge[wr.nsge] = (struct ibv_sge){ (uintptr_t)mem, len - !!wr.nsge, mr->lkey };
	run_wr(p.a, &wr, IBV_WC_LOC_LEN_ERR);
}

TEST(qp_without_receive_queue_sends)
{
	struct pair p = pair_create(CONF(), CONF());
	struct ibv_qp_cap cap = { .max_send_wr = 1, .max_send_sge = 1 };

	p.a->qp = MUST(create_qp(cap));
	p.a->scq = p.a->qp->send_cq;
	pair_connect(p);
	transfer(p, IBV_WR_SEND, 0, 0, 100);
	transfer(p, IBV_WR_SEND, 0, 0, 3000);
}

TEST(remote_write_right_needs_local_write)
{
	struct buf *buf = MUST(buf_map(4096, 0));

	REFUSED(ibv_reg_mr(dev_a.pd, buf->mem, buf->len, IBV_ACCESS_REMOTE_WRITE));
	REFUSED(ibv_reg_mr(dev_a.pd, buf->mem, buf->len, IBV_ACCESS_REMOTE_ATOMIC));
}

TEST(unwritable_or_unmapped_memory_cannot_be_registered)
{
	void *mem = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(mem != MAP_FAILED);
	CHECK(!ibv_reg_mr(dev_a.pd, mem, 8192, IBV_ACCESS_LOCAL_WRITE));
	CHECK_EQ(errno, EFAULT);
	OK(munmap(mem, 8192));
	CHECK(!ibv_reg_mr(dev_a.pd, mem, 8192, 0));
	CHECK_EQ(errno, EFAULT);
}

TEST(objects_in_use_cannot_be_destroyed)
{
	struct pair p = pair_new(CONF());

	CHECK_EQ(ibv_destroy_cq(p.a->scq), EBUSY);
	CHECK_EQ(ibv_dealloc_pd(dev_a.pd), EBUSY);
	transfer(p, IBV_WR_SEND, 0, 0, 100);
	OK(ibv_destroy_qp(p.a->qp));
	OK(ibv_destroy_cq(p.a->scq));
	OK(ibv_destroy_cq(p.a->rcq));
	OK(ibv_dereg_mr(p.a->buf->mr));
	OK(ibv_dealloc_pd(dev_a.pd));
	OK(ibv_close_device(dev_a.ctx));
}

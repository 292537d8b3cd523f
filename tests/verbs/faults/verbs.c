// SPDX-License-Identifier: GPL-2.0
/* Verbs that fail. */
#include "faults.h"

/* Each makes one call, and returns its error. */
static int error_of(const void *object)
{
	return object ? 0 : errno;
}

static struct ibv_srq *new_srq(void)
{
	return ibv_create_srq(dev_a.pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } });
}

static int alloc_pd(struct end *end)
{
	return error_of(ibv_alloc_pd(end->dev->ctx));
}

static int reg_mr(struct end *end)
{
	return error_of(ibv_reg_mr(dev_a.pd, end->buf->mem, BUF_LEN, 0));
}

static int alloc_mw(struct end *end)
{
	return error_of(ibv_alloc_mw(end->dev->pd, IBV_MW_TYPE_2));
}

static int create_cq(struct end *end)
{
	return error_of(ibv_create_cq(end->dev->ctx, 8, NULL, NULL, 0));
}

static int resize_cq(struct end *end)
{
	return ibv_resize_cq(end->scq, 1000);
}

static int create_srq(struct end *end __attribute__((__unused__)))
{
	return error_of(new_srq());
}

static int modify_srq(struct end *end __attribute__((__unused__)))
{
	return ibv_modify_srq(MUST(new_srq()), &(struct ibv_srq_attr){ .srq_limit = 1 },
			      IBV_SRQ_LIMIT);
}

static int create_ah(struct end *end)
{
	struct ibv_ah_attr path = dev_path(end->dev, end->peer.gid);

	return error_of(ibv_create_ah(dev_a.pd, &path));
}

static int create_qp(struct end *end)
{
	struct ibv_qp_init_attr init = {
		.send_cq = end->scq, .recv_cq = end->rcq, .cap = { 1, 1, 1, 1 },
		.qp_type = IBV_QPT_RC,
	};

	return error_of(ibv_create_qp(dev_a.pd, &init));
}

static int modify_qp(struct end *end)
{
	return ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .min_rnr_timer = 1 },
			     IBV_QP_MIN_RNR_TIMER);
}

#define VERB(verb, error) { #verb, verb, #error, error }

static const struct {
	const char *name;
	int (*call)(struct end *end);
	const char *word;
	int error;
} verbs[] = {
	VERB(alloc_pd, ENOMEM), VERB(reg_mr, EFAULT), VERB(alloc_mw, ENOSPC),
	VERB(create_cq, ENOMEM), VERB(resize_cq, EIO), VERB(create_srq, EPERM),
	VERB(modify_srq, EINVAL), VERB(create_ah, EAGAIN), VERB(create_qp, ENOMEM),
	VERB(modify_qp, ETIMEDOUT),
};

TEST_EACH(verb_fails, verbs, "second_call_fails/%s")
{
	struct pair p = pair_new(CONF());

	fault("fail verb=%s nth=2 errno=%s", row->name, row->word);
	OK(row->call(p.a));
	CHECK_EQ(row->call(p.a), row->error);
	OK(row->call(p.a));
	transfer(p, IBV_WR_SEND, 0, 0, 8);
}

TEST(registration_fails_beyond_so_many_bytes)
{
	struct pair p = pair_new(CONF());

	fault("fail verb=reg_mr bytes=%u errno=ENOMEM", 2 * BUF_LEN);
	OK(reg_mr(p.a));
	OK(reg_mr(p.a));
	CHECK_EQ(reg_mr(p.a), ENOMEM);
}

static const struct {
	const char *name;
	bool ex;
} styles[] = { { "classic", false }, { "extended", true } };

/* The others wait for a receive, so the requester keeps running and looking at its ring. */
TEST_EACH(post_fails, styles, "refused_post_is_never_sent_and_never_flushed/%s")
{
	struct pair p = pair_new(CONF(.ex = row->ex));
	struct wr first = pair_wr(p, IBV_WR_SEND, 0, 8), third;
	struct wr refused = pair_wr(p, IBV_WR_RDMA_WRITE, 8, 8);
	struct wr empty = wr_make(IBV_WR_RDMA_WRITE, NULL, 0, p.b->buf, 0, 0);

	fault("fail verb=post_send every=2 times=3 errno=ENOMEM");
	post(p.a, &first);
	CHECK_EQ(try_post(p.a, &refused), ENOMEM);
	third = start(p, IBV_WR_RDMA_WRITE, 16, 8);
	post_recv(p.b, ~first.id, p.b->buf, 0, 8);
	finish(p, &first, 0);
	finish(p, &third, 16);

	CHECK_EQ(try_post(p.a, &refused), ENOMEM);
	run_wr(p.a, &empty, IBV_WC_SUCCESS);
	CHECK_EQ(try_post(p.a, &refused), ENOMEM);
	end_set_state(p.a, IBV_QPS_ERR);
	expect_no_wc(p.a->scq);
}

TEST(refused_list_is_withdrawn_whole)
{
	struct ibv_send_wr second = { .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr *bad, first = second;
	struct pair p = pair_new(CONF());

	fault("fail verb=post_send errno=EIO");
	first.next = &second;
	CHECK_EQ(ibv_post_send(p.a->qp, &first, &bad), EIO);
	expect_no_wc(p.a->scq);
}

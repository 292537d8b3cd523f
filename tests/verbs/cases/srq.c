// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. Receive n is slot n of the responder's buffer. */
#include "test.h"

#define SLOT 1500

static struct ibv_srq *srq_new(struct ibv_pd *pd, __u32 depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 2 } };

	return MUST(ibv_create_srq(pd, &init));
}

static struct pair srq_pair(struct ibv_srq *srq)
{
	return pair_of(CONF(), CONF(.srq = srq));
}

static void offer(struct pair p, int from, int to)
{
	for (; from < to; from++)
		post_recv(p.b, from, p.b->buf, from * SLOT, SLOT);
}

static void consume(struct pair p, int from, int to)
{
	for (; from < to; from++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND, from * SLOT, SLOT);

		run_wr(p.a, &wr, IBV_WC_SUCCESS);
		expect_arrival(p.b, from, &wr);
		model_copy(p.b->buf, from * SLOT, p.a->buf, from * SLOT, SLOT);
	}
}

static struct ibv_srq_attr query(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	OK(ibv_query_srq(srq, &attr));
	return attr;
}

TEST(srq_serves_qps_of_every_transport)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct ibv_srq *srq = srq_new(dev_b.pd, 4);
	struct pair p[3];
	int i;

	for (i = 0; i < 3; i++)
		p[i] = pair_of(CONF(.type = types[i]), CONF(.type = types[i], .srq = srq));
	for (i = 0; i < 30; i++)
		transfer(p[i % 3], IBV_WR_SEND_WITH_IMM, i, i, i % 3 == 2 ? 200 : 3000);
	transfer(p[0], IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 3000);
}

TEST(srq_gives_simultaneous_messages_a_receive_each)
{
	const __u32 len = 128 * KIB;
	struct ibv_srq *srq = srq_new(dev_b.pd, 4);
	struct buf *pool = buf_new(dev_b.pd, 4 * len);
	unsigned int used = 0;
	struct pair p[4];
	struct wr wr[4];
	int i;

	for (i = 0; i < 4; i++) {
		p[i] = srq_pair(srq);
		p[i].a->buf = buf_new(dev_a.pd, len);
		wr[i] = pair_wr(p[i], IBV_WR_SEND, 0, len);
	}
	for (i = 0; i < 4; i++)
		post(p[i].a, &wr[i]);
	for (i = 0; i < 4; i++)
		post_recv(p[0].b, i, pool, i * len, len);
	for (i = 0; i < 4; i++) {
		struct ibv_wc wc = next_wc(p[i].b->rcq);

		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK(wc.wr_id < 4);
		used |= 1 << wc.wr_id;
		model_copy(pool, wc.wr_id * len, p[i].a->buf, 0, len);
		expect_done(p[i].a, &wr[i]);
	}
	CHECK_EQ(used, 0xf);
}

TEST(srq_buffers_belong_to_the_srqs_pd)
{
	struct ibv_pd *pd = MUST(ibv_alloc_pd(dev_b.ctx));
	struct pair p = srq_pair(srq_new(pd, 4));

	buf_register(p.b->buf, pd, ACCESS_ALL);
	transfer(p, IBV_WR_SEND, 0, 0, 3000);
}

TEST(srq_limit_fires_once_below_the_limit)
{
	struct ibv_srq *srq = srq_new(dev_b.pd, 8);
	struct ibv_srq_attr attr = { .srq_limit = 4 };
	struct pair p = srq_pair(srq);

	offer(p, 0, 8);
	OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	CHECK_EQ(query(srq).srq_limit, 4);
	consume(p, 0, 4);
	expect_no_event(&dev_b, IBV_EVENT_SRQ_LIMIT_REACHED);
	consume(p, 4, 5);
	expect_event(&dev_b, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
	CHECK_EQ(query(srq).srq_limit, 0);
	consume(p, 5, 8);
	expect_no_event(&dev_b, IBV_EVENT_SRQ_LIMIT_REACHED);
}

static int resize(struct ibv_srq *srq, __u32 depth)
{
	struct ibv_srq_attr attr = { .max_wr = depth };

	return ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR);
}

TEST(srq_resize_keeps_pending_receives)
{
	struct ibv_srq *srq = srq_new(dev_b.pd, 7);
	struct pair p = srq_pair(srq);

	offer(p, 0, 5);
	consume(p, 0, 5);
	offer(p, 5, 11);	/* across the end of the ring */
	OK(resize(srq, 40));
	CHECK(query(srq).max_wr >= 40);
	offer(p, 11, 20);
	consume(p, 5, 17);
	OK(resize(srq, 3));
	consume(p, 17, 20);
}

TEST(srq_refuses_bad_changes_and_stays_as_it_was)
{
	struct ibv_srq *srq = srq_new(dev_b.pd, 16);
	struct ibv_srq_attr before = query(srq), attr = { .srq_limit = before.max_wr + 1 };
	struct pair p = srq_pair(srq);

	offer(p, 0, 12);
	CHECK_EQ(resize(srq, 2), EINVAL);
	CHECK_EQ(resize(srq, dev_b.attr.max_srq_wr + 1), EINVAL);
	CHECK_EQ(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), EINVAL);
	CHECK_EQ(ibv_destroy_srq(srq), EBUSY);
	attr = query(srq);
	CHECK(!memcmp(&attr, &before, sizeof(attr)));
	consume(p, 0, 12);
}

TEST(srq_qp_in_error_raises_last_wqe_and_flushes_nothing)
{
	struct ibv_srq *srq = srq_new(dev_b.pd, 8);
	struct pair p = srq_pair(srq), doomed = srq_pair(srq);

	offer(p, 0, 4);
	end_set_state(doomed.b, IBV_QPS_ERR);
	expect_event(&dev_b, IBV_EVENT_QP_LAST_WQE_REACHED, doomed.b->qp);
	expect_no_wc(doomed.b->rcq);
	consume(p, 0, 4);
	expect_no_event(&dev_b, IBV_EVENT_QP_LAST_WQE_REACHED);
}

/* More entries than the driver moves under one hold of the queue's lock. */
TEST(srq_resize_keeps_a_long_queue_in_order)
{
	enum { COUNT = 2500 };
	struct ibv_srq *srq = srq_new(dev_b.pd, COUNT);
	struct pair p = srq_pair(srq);
	struct ibv_recv_wr recv = {}, *bad;
	int i;

	for (recv.wr_id = 0; recv.wr_id < COUNT; recv.wr_id++)
		OK(ibv_post_srq_recv(srq, &recv, &bad));
	OK(resize(srq, 4 * COUNT));
	for (i = 0; i < COUNT; i++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 0);

		run_wr(p.a, &wr, IBV_WC_SUCCESS);
		expect_wc(p.b->rcq, i, IBV_WC_SUCCESS);
	}
}

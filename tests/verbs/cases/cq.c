// SPDX-License-Identifier: GPL-2.0
/* Completion queues and their notifications. */
#include <poll.h>

#include "test.h"

static struct ibv_cq *cq_new(struct dev *dev, int entries)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(dev->ctx, entries, NULL, NULL, 0));

	CHECK(cq->cqe >= entries);
	return cq;
}

static bool notified(struct end *end, struct ibv_cq *cq, int wait_ms)
{
	struct pollfd pfd = { .fd = end->channel->fd, .events = POLLIN };
	struct ibv_cq *got;
	void *context;

	if (!poll(&pfd, 1, wait_ms))
		return false;
	OK(ibv_get_cq_event(end->channel, &got, &context));
	ibv_ack_cq_events(got, 1);
	CHECK(got == cq && context == end);
	return true;
}

#define expect_notice(end, cq)		CHECK(notified(end, cq, patience_ms))
#define expect_no_notice(end, cq)	CHECK(!notified(end, cq, 20))

TEST(cq_notifies_once_for_each_arming)
{
	struct pair p = pair_new(CONF(.events = true));
	int i;

	transfer(p, IBV_WR_SEND, 0, 0, 100);
	expect_no_notice(p.b, p.b->rcq);
	for (i = 0; i < 2; i++) {
		OK(ibv_req_notify_cq(p.a->scq, 0));
		OK(ibv_req_notify_cq(p.b->rcq, 0));
		transfer(p, IBV_WR_SEND, 0, 0, 100);
		transfer(p, IBV_WR_SEND, 0, 0, 100);
		expect_notice(p.a, p.a->scq);
		expect_notice(p.b, p.b->rcq);
		expect_no_notice(p.b, p.b->rcq);
	}
}

TEST(cq_entry_is_visible_when_notified)
{
	struct pair p = pair_new(CONF(.events = true));
	struct ibv_wc wc;
	int i;

	for (i = 0; i < 100; i++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND, i * 64, 64);

		post_recv(p.b, i, p.b->buf, i * 64, 64);
		OK(ibv_req_notify_cq(p.b->rcq, 0));
		post(p.a, &wr);
		expect_notice(p.b, p.b->rcq);
		CHECK_EQ(ibv_poll_cq(p.b->rcq, 1, &wc), 1);
		CHECK_EQ(wc.wr_id, i);
		expect_done(p.a, &wr);
	}
	model_copy(p.b->buf, 0, p.a->buf, 0, 6400);
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	__u32 len;
} solicitors[] = {
	{ "rc_send", IBV_QPT_RC, IBV_WR_SEND, 3000 },
	{ "rc_write_imm", IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM, 3000 },
	{ "ud_send", IBV_QPT_UD, IBV_WR_SEND, 100 },
};

TEST_EACH(solicited, solicitors, "cq_armed_for_solicited_awaits_solicited_%s")
{
	struct pair p = pair_new(CONF(.type = row->type, .events = true));
	struct wr wr = pair_wr(p, row->opcode, 0, row->len);

	OK(ibv_req_notify_cq(p.b->rcq, 1));
	transfer_wr(p, &wr, 0, 0);
	expect_no_notice(p.b, p.b->rcq);
	wr.flags |= IBV_SEND_SOLICITED;
	transfer_wr(p, &wr, 0, 0);
	expect_notice(p.b, p.b->rcq);
}

TEST(cq_armed_for_all_is_not_narrowed_to_solicited)
{
	struct pair p = pair_new(CONF(.events = true));

	OK(ibv_req_notify_cq(p.b->rcq, 0));
	OK(ibv_req_notify_cq(p.b->rcq, 1));
	transfer(p, IBV_WR_SEND, 0, 0, 100);
	expect_notice(p.b, p.b->rcq);
}

TEST(cq_armed_for_solicited_wakes_on_error)
{
	struct pair p = pair_new(CONF(.events = true));

	post_recv(p.b, 1, p.b->buf, 0, 100);
	OK(ibv_req_notify_cq(p.b->rcq, 1));
	end_set_state(p.b, IBV_QPS_ERR);
	expect_notice(p.b, p.b->rcq);
	expect_wc(p.b->rcq, 1, IBV_WC_WR_FLUSH_ERR);
}

/* Leaves receive completions @from to @to - 1 on the responder's CQ. */
static void produce(struct pair p, int from, int to)
{
	for (; from < to; from++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 0);

		OK(try_recv(p.b, from, NULL, 0));
		run_wr(p.a, &wr, IBV_WC_SUCCESS);
	}
	settle();
}

static void consume(struct ibv_cq *cq, int from, int to)
{
	for (; from < to; from++)
		expect_wc(cq, from, IBV_WC_SUCCESS);
}

TEST(cq_resize_keeps_pending_entries)
{
	struct ibv_cq *cq = cq_new(&dev_b, 7);
	struct pair p = pair_of(CONF(), CONF(.rcq = cq));

	produce(p, 0, 5);
	consume(cq, 0, 5);
	produce(p, 5, 11);	/* across the end of the ring */
	OK(ibv_resize_cq(cq, 100));
	CHECK(cq->cqe >= 100);
	produce(p, 11, 40);
	CHECK_EQ(ibv_resize_cq(cq, 2), EINVAL);
	CHECK_EQ(ibv_resize_cq(cq, dev_b.attr.max_cqe + 1), EINVAL);
	consume(cq, 5, 37);
	OK(ibv_resize_cq(cq, 3));
	consume(cq, 37, 40);
	transfer(p, IBV_WR_SEND, 0, 0, 100);
}

TEST(cq_holds_its_size_and_raises_cq_err_past_it)
{
	struct ibv_cq *cq = cq_new(&dev_b, 4);
	struct pair p = pair_of(CONF(), CONF(.rcq = cq));
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 0);

	produce(p, 0, cq->cqe);
	expect_no_event(&dev_b, IBV_EVENT_CQ_ERR);
	consume(cq, 0, cq->cqe);
	produce(p, 0, cq->cqe);
	OK(try_recv(p.b, 0, NULL, 0));
	post(p.a, &wr);
	expect_event(&dev_b, IBV_EVENT_CQ_ERR, cq);
}

/* libfabric's ofi_rxm asks for this many. */
TEST(cq_of_262144_entries_works)
{
	transfer(pair_of(CONF(), CONF(.rcq = cq_new(&dev_b, 262144))), IBV_WR_SEND, 0, 0, 100);
}

TEST(cq_shared_by_qps_keeps_each_ones_order)
{
	struct ibv_cq *cq = cq_new(&dev_a, 128);
	__u64 done[4] = {};
	struct pair p[4];
	int i;

	for (i = 0; i < 4; i++)
		p[i] = pair_of(CONF(.scq = cq, .rcq = cq), CONF());
	for (i = 0; i < 100; i++) {
		struct wr wr = pair_wr(p[i % 4], IBV_WR_RDMA_READ, i * 300, 300);

		wr.id = i;
		model_copy(p[i % 4].a->buf, i * 300, p[i % 4].b->buf, i * 300, 300);
		post(p[i % 4].a, &wr);
	}
	for (i = 0; i < 100; i++) {
		struct ibv_wc wc = next_wc(cq);

		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK_EQ(wc.qp_num, p[wc.wr_id % 4].a->qp->qp_num);
		CHECK_EQ(wc.wr_id / 4, done[wc.wr_id % 4]++);
	}
}

TEST(cq_ex_reports_the_standard_fields)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 8, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_cq_ex *cq = MUST(ibv_create_cq_ex(dev_b.ctx, &init));
	struct pair p = pair_of(CONF(), CONF(.rcq = ibv_cq_ex_to_cq(cq)));
	struct ibv_poll_cq_attr attr = {};
	int i;

	for (i = 0; i < 40; i++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND_WITH_IMM, i * 100, i);
		__u64 start = now_ms();

		CHECK_EQ(ibv_start_poll(cq, &attr), ENOENT);
		post_recv(p.b, i, p.b->buf, i * 100, 100);
		run_wr(p.a, &wr, IBV_WC_SUCCESS);
		while (ibv_start_poll(cq, &attr))
			CHECK(keep_waiting(start));
		CHECK_EQ(cq->status, IBV_WC_SUCCESS);
		CHECK_EQ(cq->wr_id, i);
		CHECK_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		CHECK_EQ(ibv_wc_read_byte_len(cq), i);
		CHECK(ibv_wc_read_wc_flags(cq) & IBV_WC_WITH_IMM);
		CHECK_EQ(ibv_wc_read_imm_data(cq), wr.imm);
		CHECK_EQ(ibv_wc_read_qp_num(cq), p.b->qp->qp_num);
		ibv_end_poll(cq);
		model_copy(p.b->buf, i * 100, p.a->buf, i * 100, i);
	}
}

/* Older providers step past the producer at the end of such a poll. */
TEST(cq_ex_that_was_full_and_is_polled_dry_does_not_overflow)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 3 };
	struct ibv_cq_ex *cq = MUST(ibv_create_cq_ex(dev_b.ctx, &init));
	struct pair p = pair_of(CONF(), CONF(.rcq = ibv_cq_ex_to_cq(cq)));
	struct ibv_poll_cq_attr attr = {};
	int polled = 1;

	produce(p, 0, cq->cqe);
	OK(ibv_start_poll(cq, &attr));
	while (!ibv_next_poll(cq))
		polled++;
	ibv_end_poll(cq);
	CHECK_EQ(polled, cq->cqe);

	produce(p, 100, 101);
	expect_no_event(&dev_b, IBV_EVENT_CQ_ERR);
	consume(p.b->rcq, 100, 101);
}

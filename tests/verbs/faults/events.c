// SPDX-License-Identifier: GPL-2.0
/* Asynchronous events and outages. */
#include <unistd.h>

#include "faults.h"

/* Retries are used up within some 0.1 s. */
#define IMPATIENT	.timeout = 11, .retry = 2

static void expect_port(enum ibv_event_type type, enum ibv_port_state state)
{
	struct ibv_port_attr port;

	expect_event(&dev_a, type, NULL);
	OK(ibv_query_port(dev_a.ctx, PORT, &port));
	CHECK_EQ(port.state, state);
}

TEST(qp_fatal_ends_the_qp_at_its_request)
{
	struct pair p = pair_new(CONF());
	struct wr first, second;

	fault("event type=qp_fatal nth=2");
	post_recv(p.a, 7, p.a->buf, 0, 8);
	first = start(p, IBV_WR_RDMA_WRITE, 0, 5 * KIB);
	second = start(p, IBV_WR_RDMA_WRITE, 8 * KIB, 8);
	finish(p, &first, 0);
	expect_wc(p.a->scq, second.id, IBV_WC_WR_FLUSH_ERR);
	expect_wc(p.a->rcq, 7, IBV_WC_WR_FLUSH_ERR);
	expect_event(&dev_a, IBV_EVENT_QP_FATAL, p.a->qp);
	expect_state(p.b, IBV_QPS_RTS);
}

TEST(qp_fatal_strikes_an_idle_qp_at_once)
{
	struct pair p = pair_new(CONF()), later;
	int rule = fault("event type=qp_fatal device=%s qp=%u", name_of(&dev_a), p.a->qp->qp_num);

	CHECK_EQ(end_state(p.a), IBV_QPS_ERR);
	expect_event(&dev_a, IBV_EVENT_QP_FATAL, p.a->qp);
	later = pair_new(CONF());
	transfer(later, IBV_WR_SEND, 0, 0, 8);
	pair_reconnect(p);
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	CHECK_EQ(fired(rule), 1);
}

TEST(event_without_a_victim_waits_for_the_first_request)
{
	int rule = fault("event type=qp_fatal");
	struct pair p = pair_new(CONF());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	CHECK_EQ(fired(rule), 0);
	run_wr(p.a, &wr, IBV_WC_WR_FLUSH_ERR);
	expect_event(&dev_a, IBV_EVENT_QP_FATAL, p.a->qp);
}

TEST(qp_fatal_at_a_receive_leaves_the_sender_without_an_answer)
{
	struct pair p = pair_new(CONF(IMPATIENT));
	struct wr wr;

	fault("event type=qp_fatal opcode=recv");
	wr = start(p, IBV_WR_SEND, 0, 8);
	expect_wc(p.b->rcq, ~wr.id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&dev_b, IBV_EVENT_QP_FATAL, p.b->qp);
	expect_wc(p.a->scq, wr.id, IBV_WC_RETRY_EXC_ERR);
}

TEST(cq_error_takes_no_more_completions_and_ends_its_qps)
{
	struct pair p = pair_new(CONF()), sibling = pair_of(CONF(.scq = p.a->scq), CONF());
	struct wr wr;

	fault("event type=cq_err nth=2");
	transfer(p, IBV_WR_RDMA_WRITE, 0, 0, 8);
	start(p, IBV_WR_RDMA_WRITE, 8, 8);
	expect_event(&dev_a, IBV_EVENT_CQ_ERR, p.a->scq);
	expect_state(p.a, IBV_QPS_ERR);
	wr = start(sibling, IBV_WR_RDMA_WRITE, 0, 8);
	model_copy(sibling.b->buf, 0, sibling.a->buf, 0, wr_len(&wr));
	expect_state(sibling.a, IBV_QPS_ERR);
	expect_no_wc(p.a->scq);
}

TEST(srq_error_ends_all_its_qps)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 8, .max_sge = 1 } };
	struct ibv_srq *srq = MUST(ibv_create_srq(dev_b.pd, &init));
	struct pair p = pair_of(CONF(IMPATIENT), CONF(.srq = srq));
	struct pair idle = pair_of(CONF(), CONF(.srq = srq)), apart = pair_new(CONF());
	struct wr wr;

	fault("event type=srq_err nth=2");
	transfer(apart, IBV_WR_SEND, 0, 0, 8);
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	wr = start(p, IBV_WR_SEND, 8, 8);
	expect_event(&dev_b, IBV_EVENT_SRQ_ERR, srq);
	expect_wc(p.b->rcq, ~wr.id, IBV_WC_WR_FLUSH_ERR);
	expect_state(idle.b, IBV_QPS_ERR);
	CHECK_EQ(ibv_query_srq(srq, &init.attr), EIO);
	transfer(apart, IBV_WR_SEND, 0, 0, 8);
	OK(ibv_destroy_qp(idle.b->qp));
	end_destroy(p.b);
}

TEST(device_fatal_flushes_all_and_refuses_verbs_until_its_rule_goes)
{
	struct pair p = pair_new(CONF()), idle = pair_new(CONF());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	post_recv(idle.a, 7, idle.a->buf, 0, 8);
	fault("event type=device_fatal nth=1");
	run_wr(p.a, &wr, IBV_WC_WR_FLUSH_ERR);
	expect_event(&dev_a, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_wc(idle.a->rcq, 7, IBV_WC_WR_FLUSH_ERR);
	CHECK(!ibv_alloc_pd(dev_a.ctx) && errno == EIO);
	end_destroy(idle.a);
	clear_faults();
	pair_reconnect(p);
	transfer(p, IBV_WR_SEND, 0, 0, 8);
}

TEST(port_stays_down_until_it_is_brought_up)
{
	struct pair p = pair_new(CONF(.timeout = 21)), impatient = pair_new(CONF(IMPATIENT));
	struct wr wr = pair_wr(impatient, IBV_WR_RDMA_WRITE, 0, 8), waiting;

	fault("event type=port_down device=%s", name_of(&dev_a));
	expect_port(IBV_EVENT_PORT_ERR, IBV_PORT_DOWN);
	waiting = start(p, IBV_WR_SEND, 0, 8);
	run_wr(impatient.a, &wr, IBV_WC_RETRY_EXC_ERR);
	expect_no_wc(p.b->rcq);
	fault("event type=port_up device=%s", name_of(&dev_a));
	expect_port(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
	finish(p, &waiting, 0);
}

TEST(shortest_port_outage_has_both_events)
{
	struct pair p = pair_new(CONF());

	fault("event type=port_down nth=1 for=1ns");
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	expect_event(&dev_a, IBV_EVENT_PORT_ERR, NULL);
	expect_port(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
}

TEST(cut_is_outlasted_and_raises_no_event)
{
	struct pair p = pair_new(CONF());
	__u64 began, dropped = counted("drop_injected");

	fault("cut nth=2 for=300ms");
	transfer(p, IBV_WR_SEND, 0, 0, 5 * KIB);
	began = now_ms();
	transfer(p, IBV_WR_SEND, 0, 0, 5 * KIB);
	CHECK(now_ms() - began >= 299);
	CHECK(counted("drop_injected") > dropped);
	expect_no_event(&dev_a, IBV_EVENT_PORT_ERR);
}

TEST(cut_keeps_packets_from_coming_in)
{
	struct pair p = pair_new(CONF(IMPATIENT));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	fault("cut device=%s", name_of(&dev_b));
	run_wr(p.a, &wr, IBV_WC_RETRY_EXC_ERR);
	clear_faults();
	transfer(pair_new(CONF()), IBV_WR_SEND, 0, 0, 8);
}

TEST(incoming_requests_of_every_kind_are_counted_once)
{
	struct pair p = pair_new(CONF(.timeout = 15, .retry = 2));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);
	size_t i;

	fault("event type=qp_fatal opcode=incoming nth=%zu", ARRAY_SIZE(data_ops) + 1);
	for (i = 0; i < ARRAY_SIZE(data_ops); i++)
		transfer(p, data_ops[i].opcode, 0, 0, 2 * KIB);
	buf_fill(p.a->buf, 0, 8);
	run_wr(p.a, &wr, IBV_WC_RETRY_EXC_ERR);
	expect_event(&dev_b, IBV_EVENT_QP_FATAL, p.b->qp);
}

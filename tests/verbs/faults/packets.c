// SPDX-License-Identifier: GPL-2.0
/* Packets that are lost, late, doubled or damaged, and RNR NAKs. */
#include <unistd.h>

#include "faults.h"

#define LEN	(10 * KIB)

static const struct {
	const char *name, *counter;
} mishaps[] = {
	{ "drop", "drop_injected" },
	{ "corrupt", "drop_icrc" },
	{ "duplicate", "duplicate_request" },
};

TEST_EACH(recovers, mishaps, "rc_recovers_from_one/%s")
{
	int rule = fault("%s nth=4", row->name);
	struct pair p = pair_new(CONF());
	__u64 before = counted(row->counter);

	transfer(p, IBV_WR_SEND, 0, 0, LEN);
	CHECK_EQ(fired(rule), 1);
	CHECK(counted(row->counter) > before);
}

TEST_EACH(atomics_run_once, mishaps, "atomic_runs_once_despite/%s")
{
	struct pair p = pair_new(CONF());
	int i;

	fault("%s opcode=atomic,atomic_ack every=3", row->name);
	for (i = 0; i < 10; i++) {
		struct wr wr = start(p, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8);

		finish(p, &wr, 0);
	}
}

TEST(dropping_every_packet_uses_up_the_retries)
{
	struct pair p = pair_new(CONF(.timeout = 11, .retry = 2));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);
	int rule = fault("drop opcode=write");

	transfer(p, IBV_WR_SEND, 0, 0, 8);
	run_wr(p.a, &wr, IBV_WC_RETRY_EXC_ERR);
	CHECK(fired(rule) > 2);
}

/* This is the case that programs forget: the sender is told of a failure, and the data is there. */
TEST(lost_acks_fail_a_message_that_has_arrived)
{
	struct pair p = pair_new(CONF(.timeout = 11, .retry = 2));
	struct wr wr;

	if (is_local())
		skip("the local link has no ACKs");
	fault("drop opcode=ack");
	wr = start(p, IBV_WR_SEND, 0, 8);
	expect_arrival(p.b, ~wr.id, &wr);
	model_copy(p.b->buf, 0, p.a->buf, 0, 8);
	expect_wc(p.a->scq, wr.id, IBV_WC_RETRY_EXC_ERR);
}

TEST(delay_holds_a_message_up_once_and_not_for_each_packet)
{
	struct pair p = pair_new(CONF());
	int rule = fault("delay for=200ms");
	__u64 began = now_ms();

	transfer(p, IBV_WR_SEND, 0, 0, LEN);
	CHECK(now_ms() - began >= 199);
	CHECK(fired(rule) >= LEN / p.a->conf.mtu);
}

static const struct {
	const char *name, *rule, *arrivals;
} fates[] = {
	{ "drop", "drop nth=2", "13" },
	{ "corrupt", "corrupt nth=2", "13" },
	{ "duplicate", "duplicate nth=2", "1223" },
	{ "rnr", "rnr nth=2", "13" },
};

static void send_three(struct pair p)
{
	int i;

	for (i = 0; i < 4; i++)
		post_recv(p.b, i, p.b->buf, 0, GRH_LEN);
	for (i = '1'; i <= '3'; i++) {
		struct wr wr = wr_make(IBV_WR_SEND_WITH_IMM, NULL, 0, NULL, 0, 0);

		wr.imm = i;
		post(p.a, &wr);
	}
}

static void expect_arrivals(struct pair p, const char *order)
{
	for (; *order; order++)
		CHECK_EQ(next_wc(p.b->rcq).imm_data, *order);
	expect_no_wc(p.b->rcq);
	model_accept(p.b->buf, 0, GRH_LEN);
}

TEST_EACH(datagram_fate, fates, "second_datagram/%s")
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UD));

	fault("%s", row->rule);
	send_three(p);
	expect_arrivals(p, row->arrivals);
}

TEST(delayed_datagram_arrives_after_its_rule_and_its_qp_have_gone)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UD));

	if (is_local())
		skip("on the local link a datagram waits in its send queue");
	fault("delay nth=2 for=1h");
	send_three(p);
	expect_arrivals(p, "13");
	clear_faults();
	end_destroy(p.a);
	expect_arrivals(p, "2");
}

TEST(delayed_datagram_arrives_by_itself)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UD));
	__u64 began;

	fault("delay nth=3 for=300ms");
	began = now_ms();
	send_three(p);
	if (!is_local())
		clear_faults();
	expect_arrivals(p, "123");
	CHECK(now_ms() - began >= 299);
}

TEST(one_rnr_nak_uses_one_retry)
{
	struct pair patient = pair_new(CONF(.rnr_retry = 1)), hasty = pair_new(CONF(.rnr_retry = 0));
	__u64 before = counted("rcvd_rnr_err");
	int rule = fault("rnr");
	struct wr wr;

	transfer(patient, IBV_WR_SEND, 0, 0, LEN);
	transfer(patient, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, LEN);
	CHECK_EQ(counted("rcvd_rnr_err") - before, 2);
	wr = start(hasty, IBV_WR_SEND, 0, 8);
	expect_wc(hasty.a->scq, wr.id, IBV_WC_RNR_RETRY_EXC_ERR);
	CHECK_EQ(fired(rule), 3);
}

TEST(rnr_naks_last_for_their_time)
{
	struct pair p = pair_new(CONF());
	__u64 began;

	fault("rnr nth=1 for=300ms");
	began = now_ms();
	transfer(p, IBV_WR_SEND, 0, 0, LEN);
	CHECK(now_ms() - began >= 299);
}

TEST(delay_beyond_the_retries_fails_the_request)
{
	struct pair p = pair_new(CONF(.timeout = 11, .retry = 2));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	fault("delay for=1h");
	run_wr(p.a, &wr, IBV_WC_RETRY_EXC_ERR);
}

TEST(short_delays_do_not_keep_a_dead_peer_from_being_noticed)
{
	struct pair p = pair_new(CONF(.timeout = 11, .retry = 2));
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	fault("delay for=1ms");
	end_set_state(p.b, IBV_QPS_ERR);
	run_wr(p.a, &wr, IBV_WC_RETRY_EXC_ERR);
}

/* The peer expects the same PSN again by the time that the sender is reset. */
TEST(delayed_packet_does_not_reach_the_next_connection)
{
	struct pair p = pair_new(CONF());

	fault("delay nth=1 for=1h");
	transfer(p, IBV_WR_RDMA_WRITE, 0, 0, 8);
	buf_fill(p.b->buf, 0, 8);
	end_set_state(p.b, IBV_QPS_RESET);
	end_raise(p.b, IBV_QPS_RTS);
	end_set_state(p.a, IBV_QPS_RESET);
	end_raise(p.a, IBV_QPS_RTS);
	transfer(p, IBV_WR_RDMA_WRITE, 8, 8, 8);
}

TEST(delayed_packets_take_bounded_memory)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UC, .mtu = 4096));
	int i, rule = fault("delay for=1h"), messages = 40;

	if (is_local())
		skip("the local link keeps no packets");
	pair_resize(p, 4 * MIB);
	for (i = 0; i < messages; i++) {
		struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 4 * MIB);

		run_wr(p.a, &wr, IBV_WC_SUCCESS);
	}
	CHECK(fired(rule) > 1000 && fired(rule) * 4096 < 128 * MIB);
	end_set_state(p.b, IBV_QPS_RESET);
	model_accept(p.b->buf, 0, 4 * MIB);
}

static const struct {
	const char *name, *rule;
	enum ibv_qp_type type;
} holds[] = {
	{ "rnr", "rnr nth=1 for=1h", IBV_QPT_RC },
	{ "delay", "delay for=1h", IBV_QPT_RC },
	{ "delay_on_uc", "delay for=1h", IBV_QPT_UC },
};

TEST_EACH(released, holds, "deleted_rule_holds_nothing_up_while_another_stays/%s")
{
	struct pair p = pair_new(CONF(.type = row->type));
	int rule = fault("%s", row->rule);
	struct wr wr;

	if (row->type == IBV_QPT_UC && !is_local())
		skip("its packet has left the QP");
	fault("drop nth=1000000");
	wr = start(p, IBV_WR_SEND, 0, 8);
	expect_no_wc(p.b->rcq);
	delete_fault(rule);
	finish(p, &wr, 0);
}

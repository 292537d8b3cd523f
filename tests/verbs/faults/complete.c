// SPDX-License-Identifier: GPL-2.0
/* Work requests that fail, and all that follows at both ends. */
#include "faults.h"

#define LEN	3000
#define SPACING	(4 * KIB)
#define NO_EVENT ((enum ibv_event_type)-1)

#define LOCAL(op, status) \
	{ #op "_" #status, #status, IBV_WR_##op, IBV_WC_##status, IBV_WC_SUCCESS, NO_EVENT }
#define AT_RECEIVE(op, status, peer) \
	{ #op "_" #status, #status, IBV_WR_##op, IBV_WC_##status, IBV_WC_##peer, NO_EVENT }
#define BY_EVENT(op, status, event) \
	{ #op "_" #status, #status, IBV_WR_##op, IBV_WC_##status, IBV_WC_SUCCESS, IBV_EVENT_##event }

static const struct {
	const char *name, *word;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_status status, peer_status;
	enum ibv_event_type peer_event;
} failures[] = {
	LOCAL(SEND, LOC_LEN_ERR),
	LOCAL(SEND, LOC_QP_OP_ERR),
	LOCAL(RDMA_WRITE, LOC_PROT_ERR),
	LOCAL(SEND, WR_FLUSH_ERR),
	LOCAL(SEND, MW_BIND_ERR),
	LOCAL(RDMA_READ, BAD_RESP_ERR),
	LOCAL(RDMA_WRITE, RETRY_EXC_ERR),
	LOCAL(SEND, RNR_RETRY_EXC_ERR),
	LOCAL(SEND, FATAL_ERR),
	LOCAL(RDMA_READ, RESP_TIMEOUT_ERR),
	LOCAL(ATOMIC_FETCH_AND_ADD, GENERAL_ERR),
	AT_RECEIVE(SEND, REM_ACCESS_ERR, LOC_ACCESS_ERR),
	AT_RECEIVE(SEND, REM_INV_REQ_ERR, LOC_LEN_ERR),
	AT_RECEIVE(SEND, REM_OP_ERR, LOC_PROT_ERR),
	BY_EVENT(RDMA_WRITE, REM_ACCESS_ERR, QP_ACCESS_ERR),
	BY_EVENT(RDMA_READ, REM_ACCESS_ERR, QP_ACCESS_ERR),
	BY_EVENT(ATOMIC_FETCH_AND_ADD, REM_INV_REQ_ERR, QP_REQ_ERR),
	BY_EVENT(RDMA_WRITE, REM_OP_ERR, QP_FATAL),
};

/* The closing check of the buffers shows that the third and later requests changed nothing. */
TEST_EACH(third_fails, failures, "third_request_fails_and_the_rest_are_flushed/%s")
{
	int i, rule = fault("complete nth=3 status=%s", row->word);
	bool peer_fails = row->peer_status || row->peer_event != NO_EVENT;
	struct pair p = pair_new(CONF());
	struct wr wrs[5];

	for (i = 0; i < 5; i++)
		wrs[i] = start(p, row->opcode, i * SPACING, opcodes[row->opcode].atomic ? 8 : LEN);
	finish(p, &wrs[0], 0);
	finish(p, &wrs[1], SPACING);
	expect_wc(p.a->scq, wrs[2].id, row->status);
	CHECK_EQ(end_state(p.a), IBV_QPS_ERR);
	expect_wc(p.a->scq, wrs[3].id, IBV_WC_WR_FLUSH_ERR);
	expect_wc(p.a->scq, wrs[4].id, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(fired(rule), 1);

	if (row->peer_status) {
		expect_wc(p.b->rcq, ~wrs[2].id, row->peer_status);
		expect_wc(p.b->rcq, ~wrs[3].id, IBV_WC_WR_FLUSH_ERR);
		expect_wc(p.b->rcq, ~wrs[4].id, IBV_WC_WR_FLUSH_ERR);
	} else if (peer_fails) {
		expect_event(&dev_b, row->peer_event, p.b->qp);
	}
	expect_no_wc(p.b->rcq);
	expect_state(p.b, peer_fails ? IBV_QPS_ERR : IBV_QPS_RTS);

	pair_reconnect(p);
	transfer(p, IBV_WR_SEND, 0, 0, LEN);
}

static const struct {
	const char *name;
	enum ibv_wc_status status, sender;
} receive_failures[] = {
	{ "LOC_LEN_ERR", IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR },
	{ "LOC_PROT_ERR", IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR },
	{ "LOC_ACCESS_ERR", IBV_WC_LOC_ACCESS_ERR, IBV_WC_REM_ACCESS_ERR },
	{ "GENERAL_ERR", IBV_WC_GENERAL_ERR, IBV_WC_REM_OP_ERR },
};

TEST_EACH(receive_fails, receive_failures, "second_receive_fails_and_so_does_its_sender/%s")
{
	struct pair p = pair_new(CONF());
	struct wr wr;

	fault("complete opcode=recv nth=2 status=%s", row->name);
	transfer(p, IBV_WR_SEND, 0, 0, LEN);
	transfer(p, IBV_WR_RDMA_WRITE, 0, 0, LEN);
	wr = start(p, IBV_WR_SEND, SPACING, LEN);
	expect_wc(p.b->rcq, ~wr.id, row->status);
	expect_wc(p.a->scq, wr.id, row->sender);
	expect_state(p.b, IBV_QPS_ERR);
}

TEST(unsignaled_victim_has_a_completion)
{
	struct pair p = pair_new(CONF());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 8);

	fault("complete status=REM_ACCESS_ERR");
	wr.flags = 0;
	run_wr(p.a, &wr, IBV_WC_REM_ACCESS_ERR);
}

TEST(datagram_qp_stops_only_its_send_queue_and_recovers)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UD));
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 8);
	int remote = fault("complete status=REM_ACCESS_ERR");

	fault("complete nth=2 status=LOC_PROT_ERR");
	transfer(p, IBV_WR_SEND, 0, 0, 100);
	run_wr(p.a, &wr, IBV_WC_LOC_PROT_ERR);
	expect_state(p.a, IBV_QPS_SQE);
	transfer(pair_reverse(p), IBV_WR_SEND, 0, 0, 100);
	end_set_state(p.a, IBV_QPS_RTS);
	transfer(p, IBV_WR_SEND, 0, 0, 100);
	CHECK_EQ(fired(remote), 0);
}

/* With no receive the first message waits, and so does the victim behind it. */
TEST(victim_that_is_flushed_first_has_not_fired)
{
	struct pair p = pair_new(CONF());
	struct wr stuck = pair_wr(p, IBV_WR_SEND, 0, 8), victim = pair_wr(p, IBV_WR_SEND, 0, 8);
	int rule = fault("complete nth=2 status=LOC_PROT_ERR");

	post(p.a, &stuck);
	post(p.a, &victim);
	expect_no_wc(p.a->scq);
	end_set_state(p.a, IBV_QPS_ERR);
	expect_wc(p.a->scq, stuck.id, IBV_WC_WR_FLUSH_ERR);
	expect_wc(p.a->scq, victim.id, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(fired(rule), 0);
}

TEST(deleted_rule_spares_the_victim_that_it_had_chosen)
{
	struct pair p = pair_new(CONF());
	struct wr first = pair_wr(p, IBV_WR_SEND, 0, 8), victim;

	fault("complete nth=2 status=LOC_PROT_ERR");
	post(p.a, &first);
	victim = pair_wr(p, IBV_WR_RDMA_WRITE, 8, 8);
	post(p.a, &victim);
	clear_faults();
	post_recv(p.b, ~first.id, p.b->buf, 0, 8);
	finish(p, &first, 0);
	finish(p, &victim, 8);
}

/* The peer has been told to refuse the request, which cannot reach it until the rules have gone. */
TEST(refusal_does_not_outlive_its_rule)
{
	struct pair p = pair_new(CONF());
	struct wr wr;

	fault("complete status=REM_ACCESS_ERR");
	fault("cut");
	wr = start(p, IBV_WR_RDMA_WRITE, 0, 8);
	clear_faults();
	/* A resend may get through between the end of the cut and that of the refusal. */
	if (next_wc(p.a->scq).status)
		pair_reconnect(p);
	else
		model_copy(p.b->buf, 0, p.a->buf, 0, wr_len(&wr));
	fault("rnr nth=1000000");
	transfer(p, IBV_WR_RDMA_WRITE, 0, 0, 8);
}

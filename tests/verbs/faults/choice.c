// SPDX-License-Identifier: GPL-2.0
/* Which victim a rule picks, and when. Every link must give the same answers. */
#include <sys/prctl.h>
#include <unistd.h>

#include "faults.h"

#define MESSAGES	24
#define LEN		1000
#define FAILS		"complete status=LOC_PROT_ERR"

/* Return a character for each of some WRITEs: x if it failed. */
static const char *outcomes(struct pair p, int count)
{
	static char text[MESSAGES + 1];
	int i;

	for (i = 0; i < count; i++) {
		struct wr wr = start(p, IBV_WR_RDMA_WRITE, 0, LEN);

		text[i] = next_wc(p.a->scq).status ? 'x' : '.';
		if (text[i] == 'x')
			pair_reconnect(p);
		else
			model_copy(p.b->buf, 0, p.a->buf, 0, wr_len(&wr));
	}
	text[i] = '\0';
	return text;
}

static void expect_text(const char *got, const char *want)
{
	if (strcmp(got, want))
		fail("got %s, expected %s", got, want);
}

static const struct {
	const char *name, *words, *outcomes;
} moments[] = {
	{ "none", "", "xxxx" },
	{ "times", "times=2", "xx.." },
	{ "nth", "nth=3", "..x..." },
	{ "nth_and_times", "nth=3 times=2", "..xx.." },
	{ "every", "every=3", "..x..x..x" },
	{ "every_from_nth", "nth=2 every=3", ".x..x..x." },
	{ "bytes_at_a_boundary", "bytes=3000", "...x.." },
	{ "bytes_within_a_message", "bytes=2999", "..x..." },
	{ "seed_7", "probability=25% seed=7", "..x.x.x.x...xx.x...." },
	{ "seed_8", "probability=25% seed=8", "..x....x.x.xx......." },
};

TEST_EACH(moment, moments, "moment/%s")
{
	fault(FAILS " %s", row->words);
	expect_text(outcomes(pair_new(CONF()), strlen(row->outcomes)), row->outcomes);
}

/* The requests are counted as they are posted, and not as each QP gets to them. */
TEST(nth_is_in_the_order_of_posting_across_qps)
{
	struct pair slow = pair_new(CONF()), fast = pair_new(CONF());
	struct wr stuck = pair_wr(slow, IBV_WR_SEND, 0, 8);
	struct wr victim = pair_wr(slow, IBV_WR_RDMA_WRITE, 8, 8);

	fault(FAILS " nth=2");
	post(slow.a, &stuck);
	post(slow.a, &victim);
	expect_text(outcomes(fast, 3), "...");
	post_recv(slow.b, ~stuck.id, slow.b->buf, 0, 8);
	finish(slow, &stuck, 0);
	expect_wc(slow.a->scq, victim.id, IBV_WC_LOC_PROT_ERR);
}

TEST(requests_from_before_the_rule_are_not_counted)
{
	struct pair p = pair_new(CONF());
	struct wr stuck = pair_wr(p, IBV_WR_SEND, 0, 8);
	struct wr behind = pair_wr(p, IBV_WR_RDMA_WRITE, 8, 8);

	post(p.a, &stuck);
	post(p.a, &behind);
	fault(FAILS " nth=2");
	post_recv(p.b, ~stuck.id, p.b->buf, 0, 8);
	finish(p, &stuck, 0);
	finish(p, &behind, 8);
	expect_text(outcomes(p, 3), ".x.");
}

TEST(victim_by_qp)
{
	struct pair spared = pair_new(CONF()), chosen = pair_new(CONF());

	fault(FAILS " device=%s qp=%#x", name_of(&dev_a), chosen.a->qp->qp_num);
	expect_text(outcomes(spared, 2), "..");
	expect_text(outcomes(chosen, 2), "xx");
}

TEST(victim_by_device)
{
	struct pair p = pair_new(CONF());

	fault(FAILS " device=another");
	expect_text(outcomes(p, 2), "..");
	fault(FAILS " device=%s", name_of(&dev_a));
	expect_text(outcomes(p, 2), "xx");
}

TEST(victim_by_process_number)
{
	struct pair p = pair_new(CONF());

	fault(FAILS " process=%d", getppid());
	fault(FAILS " process=kernel");
	expect_text(outcomes(p, 2), "..");
	fault(FAILS " process=%d", getpid());
	expect_text(outcomes(p, 2), "xx");
}

TEST(victim_by_a_name_longer_than_the_kernel_keeps)
{
	struct pair spared = pair_new(CONF());

	fault(FAILS " process=./a-program-with-a-long-name");
	OK(prctl(PR_SET_NAME, "a-program-with-a-long-name"));
	expect_text(outcomes(spared, 2), "..");
	expect_text(outcomes(pair_new(CONF()), 2), "xx");
}

TEST(victim_by_opcode)
{
	struct pair p = pair_new(CONF());
	struct wr wr = pair_wr(p, IBV_WR_RDMA_READ, 0, 8);

	fault(FAILS " opcode=read,send_imm nth=2");
	transfer(p, IBV_WR_SEND, 0, 0, 8);
	transfer(p, IBV_WR_SEND_WITH_IMM, 0, 0, 8);
	transfer(p, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 8);
	run_wr(p.a, &wr, IBV_WC_LOC_PROT_ERR);
}

TEST(receive_by_bytes)
{
	struct pair p = pair_new(CONF());
	struct wr wr;

	fault("complete opcode=recv bytes=6000 status=LOC_PROT_ERR");
	transfer(p, IBV_WR_SEND, 0, 0, 3000);
	transfer(p, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 3000);
	wr = start(p, IBV_WR_SEND, 0, 8);
	expect_wc(p.b->rcq, ~wr.id, IBV_WC_LOC_PROT_ERR);
}

/* UC loses a whole message with any of its packets, so the arrivals show which were dropped. */
TEST(seed_drops_the_same_packets)
{
	struct pair p = pair_new(CONF(.type = IBV_QPT_UC));
	char text[MESSAGES + 1] = "";
	struct ibv_wc wc;
	int i;

	fault("drop probability=10%% seed=7");
	for (i = 0; i <= MESSAGES; i++) {
		struct wr wr = pair_wr(p, IBV_WR_SEND_WITH_IMM, 0, 3 * p.a->conf.mtu);

		if (i == MESSAGES)
			clear_faults();
		wr.imm = i;
		post_recv(p.b, i, p.b->buf, 0, BUF_LEN);
		run_wr(p.a, &wr, IBV_WC_SUCCESS);
	}
	memset(text, 'x', MESSAGES);
	while ((wc = next_wc(p.b->rcq)).imm_data != MESSAGES)
		text[wc.imm_data] = '.';
	model_copy(p.b->buf, 0, p.a->buf, 0, wc.byte_len);
	expect_text(text, "...x....x.....x.........");
}

/* RC sends packets again, as often as timing has it, and that must not move the later ones. */
TEST(seed_drops_as_many_reliable_packets)
{
	int i, rule = fault("drop probability=10%% seed=7 times=1000");
	struct pair p = pair_new(CONF());

	for (i = 0; i < 60; i++)
		transfer(p, basic_ops[i % 3].opcode, 0, 0, 5 * KIB);
	CHECK_EQ(fired(rule), 22);
}

TEST(kernels_own_fault_injection_can_choose)
{
	if (access("/proc/self/fail-nth", F_OK))
		skip("only the debug kernel has should_fail()");
	fault(FAILS " by=should_fail");
	write_text("/sys/kernel/debug/rdma_rxe/should_fail/verbose", "0");
	write_text("/sys/kernel/debug/rdma_rxe/should_fail/times", "2");
	write_text("/sys/kernel/debug/rdma_rxe/should_fail/probability", "100");
	expect_text(outcomes(pair_new(CONF()), 4), "xx..");
}

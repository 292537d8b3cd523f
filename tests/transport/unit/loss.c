// SPDX-License-Identifier: GPL-2.0
/* Whatever befalls its packets, each request happens once and in order. */
#include "unit.h"

/* More than the mixed sequence needs, so that resent packets are hit too. */
#define POSITIONS	32
#define COUNTER_AT	24000

static struct {
	u32 number;
	enum fate fate;
} mishaps[2];
static u64 random_state;

static enum fate scripted(struct packet *packet, u32 number)
{
	(void)packet;
	for (size_t i = 0; i < ARRAY_SIZE(mishaps); i++)
		if (mishaps[i].number == number)
			return mishaps[i].fate;
	return FATE_PASS;
}

static u32 random_below(u32 limit)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 33) % limit;
}

static enum fate unlucky(struct packet *packet, u32 number)
{
	u32 draw = random_below(24);

	(void)number;
	packet->congested = !random_below(20);
	if (!random_below(30))
		packet->arrives_at += random_below(NSEC_PER_MSEC);
	return draw <= FATE_REFUSE ? draw : FATE_PASS;
}

static void post_mixed(void)
{
	*word(b_mem, COUNTER_AT) = 100;
	post(IB_WR_SEND, 0, 0, 2500);
	post(IB_WR_RDMA_READ, 4000, 0, 2500);
	post(IB_WR_ATOMIC_FETCH_AND_ADD, COUNTER_AT, COUNTER_AT, 8);
	post(IB_WR_RDMA_WRITE_WITH_IMM, 8000, 8000, 2500);
	post(IB_WR_RDMA_READ, 12000, 8000, 2500);
	post(IB_WR_ATOMIC_FETCH_AND_ADD, COUNTER_AT + 8, COUNTER_AT, 8);
	post(IB_WR_RDMA_WRITE, 16000, 16000, 1500);
	post(IB_WR_SEND, 20000, 0, 10);
}

static void post_mixed_receives(void)
{
	post_recv(0, 2500);
	post_recv(0, 0);
	post_recv(20000, 10);
	post_recv(0, 2500);
}

static void check_mixed(void)
{
	settle();
	for (int i = 0; i < 8; i++)
		SENT(IB_WC_SUCCESS);
	EQUAL(RECEIVED(IB_WC_SUCCESS)->length, 2500);
	EQUAL(RECEIVED(IB_WC_SUCCESS)->opcode, IB_WC_RECV_RDMA_WITH_IMM);
	EQUAL(RECEIVED(IB_WC_SUCCESS)->length, 10);
	CHECK(!cq_poll(&a->send.cq) && !cq_poll(&b->recv.cq));
	CHECK(holds(a_mem, 4000, A_SEED, 0, 2500) && holds(a_mem, 12000, A_SEED, 8000, 2500));
	CHECK(holds(b_mem, 16000, A_SEED, 16000, 1500) && holds(b_mem, 20000, A_SEED, 20000, 10));
	EQUAL(*word(a_mem, COUNTER_AT), 100);
	EQUAL(*word(a_mem, COUNTER_AT + 8), 101);
	EQUAL(*word(b_mem, COUNTER_AT), 102);
	EQUAL(a->conn.req.rd_atomics, 0);
	EQUAL(a->host->shared.held_bytes + b->host->shared.held_bytes, 0);
}

/* Where the two positions are equal, there is a single mishap. */
static void try_every_pair(enum fate first, enum fate second, bool no_memory)
{
	for (u32 i = 0; i < POSITIONS; i++) {
		for (u32 j = i; j < POSITIONS; j++) {
			CASE("fate %d at %u, fate %d at %u", first, i, second, j);
			pair(RXE_RC);
			mishaps[0].number = i;
			mishaps[0].fate = first;
			mishaps[1].number = j;
			mishaps[1].fate = second;
			net.filter = scripted;
			allocations_fail = no_memory;
			post_mixed_receives();
			post_mixed();
			check_mixed();
			EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), 0);
		}
	}
}

TEST(any_one_or_two_losses_are_repaired_before_a_timeout)
{
	try_every_pair(FATE_DROP, FATE_DROP, false);
}

TEST(losses_are_repaired_when_no_packet_can_be_held)
{
	try_every_pair(FATE_DROP, FATE_DROP, true);
}

TEST(duplicates_have_no_effect)
{
	try_every_pair(FATE_DUPLICATE, FATE_DROP, false);
}

TEST(reordered_packets_run_in_order)
{
	try_every_pair(FATE_DELAY, FATE_DELAY, false);
}

TEST(refused_packets_are_sent_again)
{
	try_every_pair(FATE_REFUSE, FATE_REFUSE, false);
}

TEST(mishaps_page_faults_and_late_receives_combine)
{
	for (u32 seed = 0; seed < 1000; seed++) {
		CASE("seed %u", seed);
		pair(RXE_RC);
		random_state = seed;
		net.filter = unlucky;
		net.max_burst = 1 + random_below(8);
		a->conn.max_rd_atomic = 1 + random_below(QP_RD_ATOMICS);
		region_page_out(a_mem, random_below(16000), random_below(16000));
		region_page_out(b_mem, random_below(16000), random_below(16000));
		post_mixed();
		qp_doorbell(a);
		world_run_for(random_below(2) * NSEC_PER_MSEC);
		post_mixed_receives();
		check_mixed();
	}
}

TEST(long_messages_survive_a_bad_network)
{
	const u32 length = 300 * MTU + 1;

	for (u32 seed = 0; seed < 60; seed++) {
		CASE("seed %u", seed);
		pair_sized(RXE_RC, 2 * length);
		random_state = seed;
		net.filter = unlucky;
		allocations_fail = seed % 4 == 3;
		a->conn.max_rd_atomic = seed % 3 ? QP_RD_ATOMICS : 1;
		post(IB_WR_RDMA_WRITE, 0, 0, length);
		post(IB_WR_RDMA_READ, length, 0, length);
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(IB_WC_SUCCESS);
		CHECK(holds(a_mem, length, A_SEED, 0, length));
	}
}

static enum fate drop_read_responses(struct packet *packet, u32 number)
{
	(void)number;
	return packet->bytes[0] == 0x10 ? FATE_DROP : FATE_PASS;
}

TEST(a_read_or_atomic_completes_only_on_its_own_response)
{
	pair(RXE_RC);
	net.filter = drop_read_responses;
	post(IB_WR_FLUSH, 0, 0, 8);
	post(IB_WR_RDMA_WRITE, 100, 100, 8);
	qp_doorbell(a);
	world_run_for(NSEC_PER_MSEC);
	CHECK(a->conn.req.acked == a->conn.req.high && !cq_poll(&a->send.cq));
	net.filter = NULL;
	settle();
	SENT(IB_WC_SUCCESS);
	SENT(IB_WC_SUCCESS);
}

TEST(no_empty_request_passes_a_read_that_may_be_repeated)
{
	static const u32 opcodes[] = { IB_WR_RDMA_WRITE, IB_WR_RDMA_READ };

	for (u32 i = 0; i < ARRAY_SIZE(opcodes); i++) {
		pair(RXE_RC);
		net.filter = drop_all;
		post(IB_WR_RDMA_READ, 0, 0, 8);
		post(opcodes[i], 0, 0, 0);
		qp_doorbell(a);
		world_run_for(NSEC_PER_MSEC);
		EQUAL(psn_since(a->conn.req.high, a->conn.req.oldest), 1);
		net.filter = NULL;
		settle();
		SENT(IB_WC_SUCCESS);
		SENT(IB_WC_SUCCESS);
	}
}

TEST(uc_drops_a_broken_message_and_reuses_its_receive)
{
	for (u32 lost = 0; lost < 3; lost++) {
		pair(RXE_UC);
		mishaps[0].number = lost;
		mishaps[0].fate = FATE_DROP;
		net.filter = scripted;
		post_recv(0, 3000);
		post(IB_WR_SEND, 0, 0, 3000);
		post(IB_WR_SEND, 5000, 0, 2000);
		settle();
		EQUAL(RECEIVED(IB_WC_SUCCESS)->length, 2000);
		CHECK(holds(b_mem, 0, A_SEED, 5000, 2000));
	}
}

// SPDX-License-Identifier: GPL-2.0
/* What one QP makes of marks, delay, loss and reordering. */
#include "unit.h"

#define MS		NSEC_PER_MSEC
#define MESSAGE		(256 * MTU)

/* What befalls the packets. "Data" is whatever has a full payload. */
static struct {
	u64 delay;
	u64 held_until;
	u32 drop_data_every;
	u32 overtake_data_every;
	bool mark;
	bool bleach;		/* the peer sees no mark, like one that ignores it */
	u32 data, capable, marked;
} path;

static enum fate travel(struct packet *packet, u32 number)
{
	bool data = packet->size > MTU;

	(void)number;
	packet->arrives_at = max(packet->arrives_at + path.delay, path.held_until);
	path.data += data;
	path.marked += packet->congested;
	path.capable += data && packet->ect && !packet->congested;
	packet->congested = !path.bleach && (packet->congested || (path.mark && packet->ect));
	packet->ect &= !path.bleach;
	if (data && path.overtake_data_every && path.data % path.overtake_data_every == 0)
		packet->arrives_at += path.delay / 4;
	return data && path.drop_data_every && path.data % path.drop_data_every == 0 ? FATE_DROP :
										       FATE_PASS;
}

static void begin(u64 delay)
{
	pair_sized(RXE_RC, MESSAGE);
	memset(&path, 0, sizeof(path));
	path.delay = delay;
	net.filter = travel;
}

static void post_many(u32 opcode, u32 count)
{
	while (count--)
		post(opcode, 0, 0, MESSAGE);
	qp_doorbell(a);
}

/* Unlike settle(), this leaves no idle time in which the path could be forgotten. */
static void finish(u32 count)
{
	while (a->send.cq.produced - a->send.cq.consumed < count)
		CHECK(world_step(NEVER));
	while (count--)
		SENT(IB_WC_SUCCESS);
}

static void transfer(u32 opcode, u32 count)
{
	post_many(opcode, count);
	finish(count);
}

static const struct rxe_outlook *outlook(void)
{
	return &a->conn.req.share.outlook;
}

static const u32 opcodes[] = { IB_WR_RDMA_WRITE, IB_WR_RDMA_READ };

TEST(packets_are_ecn_capable_once_the_peer_has_answered_a_mark)
{
	rxe_tunables.ecn = true;
	for (u32 i = 0; i < ARRAY_SIZE(opcodes); i++) {
		CASE("opcode %u", opcodes[i]);
		begin(0);
		transfer(opcodes[i], 4);
		EQUAL(path.marked, 1);
		CHECK(path.capable >= path.data - rxe_tunables.initial_window);
		EQUAL(counter(a, RXE_CNT_RCVD_CNP), 1);
		EQUAL(counter(a, RXE_CNT_CONGESTION), 0);
		path.mark = true;
		transfer(opcodes[i], 40);
		CHECK(counter(a, RXE_CNT_CONGESTION) > 3);
	}
}

TEST(a_peer_that_ignores_marks_gets_no_ecn_and_is_seldom_asked)
{
	for (u32 i = 0; i < 2 * ARRAY_SIZE(opcodes); i++) {
		CASE("variant %u", i);
		rxe_tunables.ecn = i % 2;
		begin(0);
		path.bleach = rxe_tunables.ecn;
		transfer(opcodes[i / 2], 40);
		EQUAL(path.capable, 0);
		EQUAL(path.marked, rxe_tunables.ecn ? 3 : 0);
	}
}

TEST(the_cut_for_a_delay_spike_is_undone_unless_it_comes_again)
{
	for (u32 i = 0; i < ARRAY_SIZE(opcodes); i++) {
		begin(MS);
		transfer(opcodes[i], 4);
		for (u32 spike = 1; spike <= 2; spike++) {
			u64 resent = counter(a, RXE_CNT_RETRANSMITTED);

			CASE("opcode %u, spike %u", opcodes[i], spike);
			post_many(opcodes[i], 8);
			world_run_for(MS / 2);
			path.held_until = rxe_env_now() + 100 * MS;
			world_run_for(99 * MS);
			EQUAL(outlook()->window, 1);
			finish(8);
			EQUAL(counter(a, RXE_CNT_ACK_TIMEOUT), spike);
			EQUAL(counter(a, RXE_CNT_CONGESTION_UNDONE), 1);
			CHECK(counter(a, RXE_CNT_RETRANSMITTED) - resent < 10);
			transfer(opcodes[i], 60);
		}
	}
}

TEST(loss_with_no_queue_cuts_the_window_only_past_the_tunable)
{
	for (u32 percent = 0; percent <= 10; percent += 10) {
		CASE("random_loss_percent %u", percent);
		rxe_tunables.random_loss_percent = percent;
		begin(MS);
		path.drop_data_every = 200;
		transfer(IB_WR_RDMA_WRITE, 8);
		EQUAL(counter(a, RXE_CNT_RCVD_SEQ_NAK), 10);
		EQUAL(!counter(a, RXE_CNT_CONGESTION), !!percent);
	}
}

TEST(new_data_flows_during_a_repair)
{
	rxe_psn_t high;

	begin(MS);
	path.drop_data_every = 100;
	post_many(IB_WR_RDMA_WRITE, 8);
	while (!outlook()->keeps_early)
		CHECK(world_step(NEVER));
	while (a->conn.req.recovery.state != RXE_REPAIR)
		CHECK(world_step(NEVER));
	high = a->conn.req.high;
	world_run_for(MS);
	EQUAL(a->conn.req.recovery.state, RXE_REPAIR);
	CHECK(psn_since(a->conn.req.high, high) > outlook()->window / 4);
	finish(8);
}

TEST(the_least_round_trip_follows_a_longer_path)
{
	begin(MS);
	transfer(IB_WR_RDMA_WRITE, 4);
	path.delay = 5 * MS;
	transfer(IB_WR_RDMA_WRITE, 4);
	CHECK(outlook()->min_rtt < 3 * MS);
	for (u64 end = rxe_env_now() + rxe_path_memory() + 100 * MS; rxe_env_now() < end;)
		transfer(IB_WR_RDMA_WRITE, 1);
	CHECK(outlook()->min_rtt >= 10 * MS);
}

TEST(an_idle_path_is_forgotten)
{
	for (int idle = 0; idle < 2; idle++) {
		u32 before;

		begin(0);
		transfer(IB_WR_RDMA_WRITE, 4);
		world_run_for(rxe_path_memory() + (idle ? MS : -MS));
		before = path.data;
		post_many(IB_WR_RDMA_WRITE, 1);
		EQUAL(path.data - before, idle ? rxe_tunables.initial_window : MESSAGE / MTU);
	}
}

TEST(packets_that_are_only_late_stop_being_resent)
{
	for (u32 i = 0; i < ARRAY_SIZE(opcodes); i++) {
		u64 resent;

		CASE("opcode %u", opcodes[i]);
		begin(MS);
		path.overtake_data_every = 50;
		transfer(opcodes[i], 40);
		resent = counter(a, RXE_CNT_RETRANSMITTED);
		transfer(opcodes[i], 40);
		CHECK(resent > 0);
		EQUAL(counter(a, RXE_CNT_RETRANSMITTED), resent);
	}
}

static enum fate lose_first_psn(struct packet *packet, u32 number)
{
	(void)number;
	return (get_unaligned_be32(packet->bytes + 8) & 0xffffff) == FIRST_PSN ? FATE_DROP : FATE_PASS;
}

TEST(a_reorder_buffer_grows_to_half_of_what_its_device_may_use)
{
	const u32 length = 16 << 20;

	rxe_tunables.initial_window = 4096;
	for (u32 mib = 4; mib <= 64; mib *= 2) {
		u32 limit = mib <= 8 ? mib << 20 : mib << 19;

		CASE("reorder_mib %u", mib);
		rxe_tunables.reorder_mib = mib;
		pair_sized(RXE_RC, length);
		a->conn.mtu_shift = ilog2(RXE_MAX_MTU);
		b->conn.mtu_shift = ilog2(RXE_MAX_MTU);
		net.filter = lose_first_psn;
		post(IB_WR_RDMA_WRITE, 0, 0, length);
		qp_doorbell(a);
		world_run_for(MS);
		CHECK(b->conn.resp.held.bytes <= limit);
		CHECK(b->conn.resp.held.bytes > min(limit, length) - 2 * RXE_MAX_MTU);
		net.filter = NULL;
		settle();
		SENT(IB_WC_SUCCESS);
		CHECK(holds(b_mem, 0, A_SEED, 0, length));
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Work that no doorbell's caller does is shared among processes, and a peer's comes first. */
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "stress.h"

#define HUGE_SEND	(64 * MIB)
#define PIECE		(HUGE_SEND / MAX_SGE)
#define READS		8	/* of 1 MiB, at once */
#define VOLLEYS		3

enum stage { READY = 1, GO, BUSY, DONE };

/* QPs that SEND to themselves on the local link, all from one buffer into another. */
struct load {
	unsigned int qps;
	unsigned int depth;
	__u32 len;		/* up to PIECE, or a multiple that repeats it */
	struct buf *from;
	struct buf *to;
	struct ibv_cq *cq;
	struct end **ends;
	__u64 arrived;		/* messages */
};

static int load_sges(const struct load *load, const struct buf *buf, struct ibv_sge *sge)
{
	int i, count = load->len / buf->len;

	for (i = 0; i < count; i++)
		sge[i] = buf_sge(buf, 0, buf->len);
	return count;
}

/* Fills the send queues. They find no receive, so their doorbells move nothing. */
static void load_prepare(struct load *load)
{
	struct ibv_send_wr *list = MUST(calloc(load->depth, sizeof(*list))), *bad;
	const size_t piece = load->len < PIECE ? load->len : PIECE;
	struct ibv_sge sge[MAX_SGE];
	unsigned int i;
	int sges;

	load->from = buf_new(dev_a.pd, piece);
	load->to = buf_new(dev_a.pd, piece);
	load->cq = MUST(ibv_create_cq(dev_a.ctx, load->qps * load->depth, NULL, NULL, 0));
	load->ends = MUST(calloc(load->qps, sizeof(*load->ends)));
	sges = load_sges(load, load->from, sge);
	for (i = 0; i < load->depth; i++)
		list[i] = (struct ibv_send_wr){
			.next = i + 1 < load->depth ? &list[i + 1] : NULL,
			.sg_list = sge, .num_sge = sges, .opcode = IBV_WR_SEND,
		};
	for (i = 0; i < load->qps; i++) {
		load->ends[i] = end_new(&dev_a, CONF(.depth = load->depth, .sges = sges,
						     .mtu = dev_mtu(&dev_a), .timeout = 0,
						     .rnr_timer = RNR_164_MS,
						     .scq = load->cq, .rcq = load->cq));
		end_connect(load->ends[i], end_address(load->ends[i]));
	}
	for (i = 0; i < load->qps; i++)
		OK(ibv_post_send(load->ends[i]->qp, list, &bad));
}

/* Posting a receive makes no system call, so all the work is left to the engine. */
static void load_release(struct load *load)
{
	struct ibv_sge sge[MAX_SGE];
	int sges = load_sges(load, load->to, sge);
	unsigned int i, n;

	for (i = 0; i < load->qps; i++)
		for (n = 0; n < load->depth; n++)
			OK(try_recv(load->ends[i], n, sge, sges));
}

/* Returns the bytes of all messages that have arrived. */
static __u64 load_poll(struct load *load)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(load->cq, 1, &wc) > 0) {
		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK_EQ(wc.byte_len, load->len);
		load->arrived++;
	}
	return load->arrived * load->len;
}

static bool load_is_left(struct load *load)
{
	load_poll(load);
	return load->arrived < load->qps * load->depth;
}

static void load_await_start(const struct load *load)
{
	__u64 start = now_ms();

	while (memcmp(load->to->mem, load->from->mem, 64))
		CHECK(keep_waiting(start));
}

/* Leaves to the closing check that all bytes are right as far as any QP has got. */
static void load_stop(struct load *load)
{
	size_t done = 0;
	unsigned int i;

	load_poll(load);
	for (i = 0; i < load->qps; i++)
		OK(ibv_destroy_qp(load->ends[i]->qp));
	while (done < load->to->len && load->to->mem[done] == load->from->mem[done])
		done++;
	model_copy(load->to, 0, load->from, 0, load->arrived ? load->to->len : done);
}

static void set_policy(int policy)
{
	OK(sched_setscheduler(0, policy, &(struct sched_param){ policy == SCHED_FIFO }));
}

static void keep_many_qps_busy(struct program *self, [[maybe_unused]] const void *arg)
{
	/* More than a workqueue runs at once by default. */
	struct load load = { .qps = kernel_is_before(6, 13) ? 600 : 1200, .depth = 15,
			     .len = HUGE_SEND };

	load_prepare(&load);
	program_reach(self, READY);
	program_await(self, GO);
	/* Or the first QPs might keep us from releasing the rest. */
	set_policy(SCHED_FIFO);
	load_release(&load);
	set_policy(SCHED_OTHER);
	load_await_start(&load);
	program_reach(self, BUSY);
	program_await(self, DONE);
	CHECK(load_is_left(&load));
	load_stop(&load);
}

static struct pair wire_pair(__u8 timeout)
{
	struct pair p = pair_new(CONF(.timeout = ack_timeout(timeout), .mtu = dev_mtu(&dev_a)));

	pair_resize(p, READS * MIB);
	/* The first packets wait for their neighbours. */
	transfer(p, IBV_WR_RDMA_READ, 0, 0, 1);
	return p;
}

static struct ibv_wc spin_for_wc(struct ibv_cq *cq)
{
	__u64 start = now_ms();
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		if (now_ms() - start > patience_ms)
			fail("no completion in %u ms", patience_ms);
	return wc;
}

/* A volley is more than the softirq that brings it will answer. */
static void read_volleys(struct pair p, struct ibv_wc (*await)(struct ibv_cq *cq))
{
	struct wr wr[READS];
	int volley, i;

	for (volley = 0; volley < VOLLEYS; volley++) {
		buf_fill(p.b->buf, 0, READS * MIB);
		model_copy(p.a->buf, 0, p.b->buf, 0, READS * MIB);
		for (i = 0; i < READS; i++) {
			wr[i] = pair_wr(p, IBV_WR_RDMA_READ, i * MIB, MIB);
			post(p.a, &wr[i]);
		}
		for (i = 0; i < READS; i++) {
			struct ibv_wc wc = await(p.a->scq);

			if (wc.status)
				fail("READ %d of volley %d ended with '%s'", i, volley,
				     ibv_wc_status_str(wc.status));
			CHECK_EQ(wc.wr_id, wr[i].id);
		}
		buf_check(p.a->buf, 0, READS * MIB);
	}
}

TEST(engine_answers_reads_beside_hundreds_of_busy_qps)
{
	struct program *neighbour = program_start(keep_many_qps_busy, NULL);
	struct pair p;

	program_await(neighbour, READY);
	p = wire_pair(14);
	program_reach(neighbour, GO);
	program_await(neighbour, BUSY);
	read_volleys(p, __next_wc);
	program_reach(neighbour, DONE);
	program_join(neighbour);
}

/* It has a limit of its own, because nothing that could kill it may get to run. */
static void occupy_a_cpu(struct program *self, const void *cpu)
{
	__u64 start;

	keep_to_cpu(*(const int *)cpu);
	program_await(self, GO);
	set_policy(SCHED_FIFO);
	program_reach(self, BUSY);
	for (start = now_ms(); !program_reached(self, DONE) && now_ms() - start < 2 * patience_ms;)
		;
	set_policy(SCHED_OTHER);
}

TEST(real_time_pollers_on_every_cpu_stop_neither_reads_nor_sends)
{
	struct load load = { .qps = 1, .depth = 2, .len = HUGE_SEND };
	const int cpus = get_nprocs();
	struct program *spinners[cpus];
	struct utsname kernel;
	struct pair p;
	int i;

	OK(uname(&kernel));
	if (strstr(kernel.version, "PREEMPT_RT") || kernel_is_before(6, 9))
		skip("on PREEMPT_RT and before Linux 6.9, a real-time poller starves softirqs too");
	for (i = 1; i < cpus; i++)
		spinners[i] = program_start(occupy_a_cpu, &i);
	p = wire_pair(12);
	load_prepare(&load);

	keep_to_cpu(0);
	for (i = 1; i < cpus; i++) {
		program_reach(spinners[i], GO);
		program_await(spinners[i], BUSY);
	}
	set_policy(SCHED_FIFO);
	load_release(&load);
	read_volleys(p, spin_for_wc);
	doing("the huge SENDs");
	for (; load.arrived < load.depth; load.arrived++)
		CHECK_EQ(spin_for_wc(load.cq).status, IBV_WC_SUCCESS);
	set_policy(SCHED_OTHER);

	for (i = 1; i < cpus; i++)
		program_reach(spinners[i], DONE);
	for (i = 1; i < cpus; i++)
		program_join(spinners[i]);
	load_stop(&load);
}

static void keep_one_qp_busy(struct program *self, [[maybe_unused]] const void *arg)
{
	struct load load = { .qps = 1, .depth = 16383, .len = MIB };

	load_prepare(&load);
	program_reach(self, READY);
	program_await(self, GO);
	load_release(&load);
	for (; !program_reached(self, DONE); usleep(2000))
		__atomic_store_n(&self->figure, load_poll(&load), __ATOMIC_RELAXED);
	load_stop(&load);
}

/*
 * The host may stop the CPU that runs the single QP, and so spoil a lap. Shares by QP
 * would give it a two-hundredth, and no lap would be fair.
 */
TEST(engine_gives_one_qp_a_share_like_that_of_another_programs_200)
{
	struct program *single = program_start(keep_one_qp_busy, NULL);
	struct load load = { .qps = 200, .depth = 127, .len = MIB };
	const __u64 lap = 1024 * MIB;
	__u64 ours, theirs;

	program_await(single, READY);
	load_prepare(&load);
	load_release(&load);
	load_await_start(&load);
	program_reach(single, GO);
	do {
		const __u64 our_start = load_poll(&load);
		const __u64 their_start = __atomic_load_n(&single->figure, __ATOMIC_RELAXED);

		do {
			if (!load_is_left(&load))
				fail("the 200 QPs have finished without one fair lap");
			usleep(2000);
			ours = load_poll(&load) - our_start;
			theirs = __atomic_load_n(&single->figure, __ATOMIC_RELAXED) - their_start;
		} while (ours + theirs < lap);
		doing("the lap after one of %llu MiB for one QP and %llu for 200",
		      theirs / MIB, ours / MIB);
	} while (4 * theirs < ours || 4 * ours < theirs);
	program_reach(single, DONE);
	program_join(single);
	load_stop(&load);
}

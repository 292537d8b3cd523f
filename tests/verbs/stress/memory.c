// SPDX-License-Identifier: GPL-2.0
/* A ring that does not fit its cgroup's memory.max is refused, and nobody is killed for it. */
#include <sys/mman.h>
#include <unistd.h>

#include "stress.h"

#define LIMIT		(200 * MIB)
#define HELD		(100 * MIB)	/* by the neighbour */
#define CHURNED		(8 * MIB)	/* on top of that, again and again */
/* The entries of a CQ whose ring has about that size. */
#define CQES_IN(bytes)	((bytes) / 64 - 8)

enum stage { HOLDING = 1, DONE };

#define NO_MEMORY(call) ({ errno = 0; CHECK(!(call)); CHECK_EQ(errno, ENOMEM); })

static void *take(size_t len)
{
	__u8 *mem = mmap(NULL, len, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	size_t off;

	CHECK(mem != MAP_FAILED);
	/* MAP_POPULATE reports no failure. */
	for (off = 0; off < len; off += PAGE)
		mem[off] = 1;
	return mem;
}

static struct ibv_srq *create_srq(__u32 entries)
{
	struct ibv_srq_init_attr init = { .attr = { entries, 1, 0 } };

	return ibv_create_srq(dev_a.pd, &init);
}

static struct ibv_cq *create_cq(int entries)
{
	return ibv_create_cq(dev_a.ctx, entries, NULL, NULL, 0);
}

static void create_largest_qps(struct pair p)
{
	struct ibv_qp_init_attr init = {
		.send_cq = p.a->scq, .recv_cq = p.a->rcq, .qp_type = IBV_QPT_RC,
		.cap = { dev_a.attr.max_qp_wr, 1, 1, 1, 0 },
	};

	NO_MEMORY(ibv_create_qp(dev_a.pd, &init));
	init.cap = (struct ibv_qp_cap){ 1, dev_a.attr.max_qp_wr, 1, dev_a.attr.max_sge, 0 };
	NO_MEMORY(ibv_create_qp(dev_a.pd, &init));
}

static void create_largest_cq([[maybe_unused]] struct pair p)
{
	NO_MEMORY(create_cq(dev_a.attr.max_cqe));
}

static void create_largest_srq([[maybe_unused]] struct pair p)
{
	NO_MEMORY(create_srq(dev_a.attr.max_srq_wr));
}

static void resize_cq(struct pair p)
{
	struct wr wr = pair_wr(p, IBV_WR_RDMA_WRITE, 0, 0);

	post(p.a, &wr);
	CHECK_EQ(ibv_resize_cq(p.a->scq, dev_a.attr.max_cqe), ENOMEM);
	expect_done(p.a, &wr);
}

static void resize_srq(struct pair p)
{
	struct ibv_srq_attr attr = { .max_wr = dev_a.attr.max_srq_wr };
	struct wr wr = pair_wr(p, IBV_WR_SEND, 0, 100);

	post_recv(p.b, 1, p.b->buf, 0, 100);
	CHECK_EQ(ibv_modify_srq(p.b->conf.srq, &attr, IBV_SRQ_MAX_WR), ENOMEM);
	run_wr(p.a, &wr, IBV_WC_SUCCESS);
	expect_arrival(p.b, 1, &wr);
	model_copy(p.b->buf, 0, p.a->buf, 0, 100);
}

static void create_small_cqs([[maybe_unused]] struct pair p)
{
	const size_t ring = 256 * KIB;
	struct ibv_cq *cqs[LIMIT / ring];
	size_t count = 0;

	while ((cqs[count] = create_cq(CQES_IN(ring))))
		CHECK(++count < ARRAY_SIZE(cqs));
	CHECK_EQ(errno, ENOMEM);
	/* The refusal did not come early. */
	CHECK(cgroup_read("memory.current", "") > LIMIT - 32 * MIB);
	while (count--)
		OK(ibv_destroy_cq(cqs[count]));
	MUST(create_cq(CQES_IN(ring)));
}

static int sparse_disk;

static void create_cqs_over_page_cache(struct pair p)
{
	static char chunk[MIB];
	size_t off;

	for (off = 0; off < LIMIT - HELD; off += sizeof(chunk))
		CHECK_EQ(pread(sparse_disk, chunk, sizeof(chunk), off), sizeof(chunk));
	CHECK(cgroup_read("memory.current", "") > LIMIT - 32 * MIB);
	OK(ibv_resize_cq(p.a->scq, CQES_IN(64 * MIB)));
	create_largest_cq(p);
}

static const struct attempt {
	const char *name;
	void (*make)(struct pair p);
	bool fills;		/* and so leaves the neighbour nothing to churn */
} attempts[] = {
	{ "largest_qp", create_largest_qps, false },
	{ "largest_cq", create_largest_cq, false },
	{ "largest_srq", create_largest_srq, false },
	{ "resizing_of_a_cq", resize_cq, false },
	{ "resizing_of_an_srq", resize_srq, false },
	{ "last_of_many_small_rings", create_small_cqs, true },
	{ "largest_cq_but_not_one_that_evicts_cache", create_cqs_over_page_cache, false },
};

static void be_the_neighbour(struct program *self, const void *row)
{
	const struct attempt *attempt = row;

	cgroup_join();
	take(HELD);
	program_reach(self, HOLDING);
	while (!attempt->fills && !program_reached(self, DONE))
		OK(munmap(take(CHURNED), CHURNED));
	program_await(self, DONE);
}

static void be_the_user([[maybe_unused]] struct program *self, const void *row)
{
	const struct attempt *attempt = row;
	struct pair p;

	cgroup_join();
	become_nobody();
	/* A context serves only the user who opened it. */
	dev_a = *dev_again(&dev_a);
	p.a = end_new(&dev_a, CONF());
	p.b = end_new(&dev_a, CONF(.srq = MUST(create_srq(16))));
	pair_resize(p, BUF_LEN);
	pair_connect(p);
	attempt->make(p);
	transfer(p, IBV_WR_SEND, 0, 0, BUF_LEN);
}

TEST_EACH(refusal, attempts, "memory_limit_kills_nobody_and_refuses_the_%s")
{
	int file = memfd_create("sparse", 0);
	struct program *neighbour;
	char limit[16];

	OK(ftruncate(file, LIMIT));
	sparse_disk = loop_open(file);
	snprintf(limit, sizeof(limit), "%u", LIMIT);
	cgroup_create();
	cgroup_write("memory.max", limit);
	neighbour = program_start(be_the_neighbour, row);
	program_await(neighbour, HOLDING);

	doing("the user's attempt");
	program_join(program_start(be_the_user, row));
	doing("the neighbour's end");
	program_reach(neighbour, DONE);
	program_join(neighbour);
	CHECK_EQ(cgroup_read("memory.events", "oom_kill"), 0);
	cgroup_remove();
}

// SPDX-License-Identifier: GPL-2.0
/* Objects and processes end at random moments, while both links carry traffic. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define LINKS		ARRAY_SIZE(links)
#define MAX_DELAY_US	3000

static void wait_a_moment(void)
{
	static __u64 rng;

	rng = rng ?: now_ms();
	usleep(random_next(&rng) % MAX_DELAY_US);
}

/* A thread that keeps requests coming at the ends that are about to go. */
struct storm {
	struct pump pumps[LINKS];
	bool stop;
	pthread_t thread;
};

static void *blow(void *arg)
{
	struct storm *storm = arg;
	size_t i;

	while (!__atomic_load_n(&storm->stop, __ATOMIC_RELAXED)) {
		for (i = 0; i < LINKS; i++)
			pump_requests(&storm->pumps[i]);
		sched_yield();
	}
	return NULL;
}

static void destroy_responder(struct pump *pump)
{
	end_destroy(pump->b);
}

/* They are in use, and so can only go straight after the QP. */
static void destroy_queues_first(struct pump *pump)
{
	CHECK_EQ(ibv_destroy_srq(pump->b->conf.srq), EBUSY);
	CHECK_EQ(ibv_destroy_cq(pump->b->rcq), EBUSY);
	end_destroy(pump->b);
}

static void destroy_requester(struct pump *pump)
{
	pump_requests(pump);
	end_destroy(pump->a);
}

/* Requests go on naming the region, by a copy of its keys. */
static struct ibv_mr *regions[LINKS][2], copies[LINKS][2];

static void deregister(size_t link, bool responder)
{
	OK(ibv_dereg_mr(regions[link][responder]));
	regions[link][responder] = NULL;
}

static void register_again(size_t link, bool responder, struct dev *dev, struct buf *buf)
{
	if (regions[link][responder])
		return;
	regions[link][responder] = MUST(ibv_reg_mr(dev->pd, buf->mem, buf->len, ACCESS_ALL));
	copies[link][responder] = *regions[link][responder];
	buf->mr = &copies[link][responder];
}

static const struct doom {
	const char *name;
	void (*destroy)(struct pump *pump);	/* or else the region goes */
	bool responder;				/* the end that it strikes */
	bool srq;
} dooms[] = {
	{ "responding_qp", destroy_responder, true, false },
	{ "requesting_qp", destroy_requester, false, false },
	{ "srq_and_cq", destroy_queues_first, true, true },
	{ "responders_region", NULL, true, false },
	{ "requesters_region", NULL, false, false },
};

static struct pump start_pump(const struct doom *doom, size_t link, struct buf **bufs)
{
	struct ibv_srq_init_attr init = { .attr = { PUMP_DEPTH, 1, 0 } };
	struct dev *far = links[link].far;
	struct pump pump;

	register_again(link, false, &dev_a, bufs[0]);
	register_again(link, true, far, bufs[1]);
	pump = pump_new(&dev_a, bufs[0], far, bufs[1],
			doom->srq ? MUST(ibv_create_srq(far->pd, &init)) : NULL);
	pump_run(&pump, 1);
	pump_receives(&pump);
	return pump;
}

static void strike(const struct doom *doom, struct storm *storm, struct buf *(*bufs)[2])
{
	/* A QP cannot be destroyed while a thread of its own process posts to it. */
	bool threaded = doom->destroy != destroy_requester;
	size_t i;

	if (threaded) {
		OK(pthread_create(&storm->thread, NULL, blow, storm));
		wait_a_moment();
	}
	for (i = 0; i < LINKS; i++) {
		struct buf *buf = bufs[i][doom->responder];

		if (doom->destroy)
			doom->destroy(&storm->pumps[i]);
		else
			deregister(i, doom->responder);
		/* From here on, no byte is read or written there. */
		buf_check(buf, 0, buf->len);
		buf_fill(buf, 0, buf->len);
	}
	wait_a_moment();
	__atomic_store_n(&storm->stop, true, __ATOMIC_RELAXED);
	if (threaded)
		OK(pthread_join(storm->thread, NULL));
}

TEST_EACH(destroyed, dooms, "teardown_of_%s_under_traffic_leaves_memory_still")
{
	struct buf *bufs[LINKS][2];
	unsigned int round;
	size_t i, side;

	for (i = 0; i < LINKS; i++)
		for (side = 0; side < 2; side++)
			bufs[i][side] = pump_buf(side ? links[i].far : &dev_a);
	for (round = 0; round < rounds; round++) {
		struct storm storm = {};

		doing("round %u", round);
		for (i = 0; i < LINKS; i++)
			storm.pumps[i] = start_pump(row, i, bufs[i]);
		strike(row, &storm, bufs);
		for (i = 0; i < LINKS; i++) {
			struct end *ends[] = { storm.pumps[i].a, storm.pumps[i].b };

			for (side = 0; side < 2; side++)
				if (ends[side]->qp)
					end_destroy(ends[side]);
			for (side = 0; side < 2; side++) {
				buf_check(bufs[i][side], 0, 2 * PUMP_HALF);
				pump_fill(bufs[i][side]);
			}
		}
	}
}

static __noreturn void pump_until_killed(int ready)
{
	struct dev *near = dev_again(&dev_a);
	struct pump pumps[LINKS];
	size_t i;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (i = 0; i < LINKS; i++) {
		struct dev *far = dev_again(links[i].far);

		pumps[i] = pump_new(near, pump_buf(near), far, pump_buf(far), NULL);
		pump_run(&pumps[i], 1);
	}
	close(ready);
	for (i = 0; !pumps[i].failed; i = (i + 1) % LINKS)
		pump_step(&pumps[i]);
	fail("traffic on the %s link has failed", links[i].name);
}

TEST(teardown_by_sigkill_under_traffic_spares_other_processes)
{
	struct pair bystander = pair_new(CONF());
	unsigned int round;

	for (round = 0; round < rounds; round++) {
		int ready[2], status;
		char nothing;
		pid_t child;

		OK(pipe(ready));
		child = fork();
		CHECK(child >= 0);
		if (!child)
			pump_until_killed(ready[1]);
		close(ready[1]);
		CHECK_EQ(read(ready[0], &nothing, 1), 0);
		close(ready[0]);
		wait_a_moment();
		OK(kill(child, SIGKILL));
		CHECK_EQ(waitpid(child, &status, 0), child);
		CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		transfer(bystander, IBV_WR_SEND, 0, 0, 3000);
	}
}

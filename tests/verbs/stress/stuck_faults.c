// SPDX-License-Identifier: GPL-2.0
/* A page fault that never ends holds up nothing but the work that needs its page. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

/* The owner of the stalled region and the test take these in turn. */
enum stage { READY = 1, STALLED, ASKED, GO_ON, WENT_ON, ENDED };

static struct stall *stall;

static struct buf *stalled_region(size_t len)
{
	struct buf *buf = MUST(buf_map(len, 0));

	stall_map(stall, buf, 0);
	buf_register(buf, dev_a.pd, ODP_ACCESS);
	return buf;
}

/* More than a workqueue runs at once. */
static size_t many(void)
{
	return kernel_is_before(6, 13) ? 600 : 2100;
}

/* Each of its QPs READs into a page of its own, and the first has the test for a peer. */
static void fault_on_every_qp(struct program *self, const void *peer)
{
	const size_t count = many(), len = 100;
	struct ibv_cq *cq = MUST(ibv_create_cq(dev_a.ctx, count, NULL, NULL, 0));
	struct buf *region = stalled_region((count + 1) * PAGE), *source = buf_new(dev_a.pd, PAGE);
	struct end *target = end_new(&dev_a, CONF()), *readers[count];
	size_t i;

	for (i = 0; i < count; i++) {
		readers[i] = end_new(&dev_a, CONF(.depth = 1, .sges = 1, .scq = cq, .rcq = cq));
		end_connect(readers[i], end_address(readers[i]));
	}
	end_connect(target, *(const struct address *)peer);
	self->address = end_address(target);
	self->iova = region->iova + count * PAGE;
	self->rkey = region->mr->rkey;
	program_reach(self, READY);

	program_await(self, STALLED);
	for (i = 0; i < count; i++) {
		struct wr wr = wr_make(IBV_WR_RDMA_READ, region, i * PAGE, source, 0, len);

		post(readers[i], &wr);
		model_copy(region, i * PAGE, source, 0, len);
	}
	expect_no_wc(cq);
	program_reach(self, ASKED);

	program_await(self, ENDED);
	for (i = 0; i < count; i++)
		CHECK_EQ(next_wc(cq).status, IBV_WC_SUCCESS);
}

/* Its input is handed on by the kernel's shared workqueue. */
static void terminal_echoes(void)
{
	struct pollfd master = { .fd = posix_openpt(O_RDWR | O_NOCTTY), .events = POLLIN };

	OK(unlockpt(master.fd));
	CHECK(open(ptsname(master.fd), O_RDWR | O_NOCTTY) >= 0);
	CHECK_EQ(write(master.fd, "x", 1), 1);
	CHECK_EQ(poll(&master, 1, patience_ms), 1);
}

static void faults_are_served(struct dev *far)
{
	struct pair p = pair_between(&dev_a, far, CONF());
	size_t i;

	for (i = 0; i < ARRAY_SIZE(basic_ops); i++) {
		p.a->buf = MUST(buf_map(BUF_LEN, 0));
		p.b->buf = MUST(buf_map(BUF_LEN, 0));
		buf_register(p.a->buf, dev_a.pd, ODP_ACCESS);
		buf_register(p.b->buf, far->pd, ODP_ACCESS);
		transfer(p, basic_ops[i].opcode, 0, 0, BUF_LEN);
	}
}

TEST(stuck_faults_of_one_program_hold_up_no_other)
{
	struct end *end = end_new(&dev_a, CONF());
	struct address address = end_address(end);
	struct program *owner;
	struct wr wr;

	stall = stall_new((many() + 1) * PAGE);
	owner = program_start(fault_on_every_qp, &address);
	program_await(owner, READY);
	end_connect(end, owner->address);
	wr = wr_make(IBV_WR_RDMA_READ, buf_new(dev_a.pd, PAGE), 0, NULL, 0, 100);
	wr.raddr = owner->iova;
	wr.rkey = owner->rkey;

	stall_begin(stall);
	post(end, &wr);
	stall_await_fault(stall);
	program_reach(owner, STALLED);
	program_await(owner, ASKED);

	doing("using a terminal");
	terminal_echoes();
	doing("destroying a QP that waits for its peer's page");
	expect_no_wc(end->scq);
	OK(ibv_destroy_qp(end->qp));
	faults_are_served(&dev_a);
	faults_are_served(&dev_b);
	stall_end(stall);
	program_reach(owner, ENDED);
	program_join(owner);
}

static void offer_a_stalled_page(struct program *self, const void *peer)
{
	struct end *target = end_new(&dev_a, CONF());
	struct buf *region = stalled_region(PAGE);

	end_connect(target, *(const struct address *)peer);
	self->address = end_address(target);
	self->iova = region->iova;
	self->rkey = region->mr->rkey;
	program_reach(self, READY);
	program_await(self, ENDED);
}

TEST_EACH(killed, links, "stuck_fault_of_a_killed_program_keeps_no_%s_peer_waiting")
{
	struct end *end = end_new(row->far, CONF());
	struct address address = end_address(end);
	struct program *owner;
	struct wr wr;

	stall = stall_new(PAGE);
	owner = program_start(offer_a_stalled_page, &address);
	program_await(owner, READY);
	end_connect(end, owner->address);
	wr = wr_make(IBV_WR_RDMA_WRITE, buf_new(row->far->pd, PAGE), 0, NULL, 0, 100);
	wr.raddr = owner->iova;
	wr.rkey = owner->rkey;

	stall_begin(stall);
	post(end, &wr);
	stall_await_fault(stall);
	OK(kill(owner->pid, SIGKILL));
	expect_wc(end->scq, wr.id, IBV_WC_REM_ACCESS_ERR);
	stall_end(stall);
	CHECK_EQ(waitpid(owner->pid, NULL, 0), owner->pid);
}

/* A UC QP survives the loss of the region. The program maps memory during the fault. */
TEST(stuck_fault_of_a_deregistered_region_holds_up_no_later_one)
{
	struct pair p = pair_between(&dev_b, &dev_a, CONF(.type = IBV_QPT_UC));
	struct buf *region;
	struct wr wr;

	stall = stall_new(PAGE);
	region = stalled_region(PAGE);
	wr = wr_make(IBV_WR_RDMA_WRITE, p.a->buf, 0, region, 0, 100);
	stall_begin(stall);
	post(p.a, &wr);
	expect_done(p.a, &wr);
	stall_await_fault(stall);
	OK(ibv_dereg_mr(region->mr));

	p.b->buf = MUST(buf_map(BUF_LEN, 0));
	buf_register(p.b->buf, dev_a.pd, ODP_ACCESS);
	transfer(p, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 100);
	stall_end(stall);
}

static const struct cause {
	const char *name;
	struct dev *writer;	/* NULL: a prefetch */
} causes[] = { { "local_write", &dev_a }, { "wire_write", &dev_b }, { "prefetch", NULL } };

struct sufferer {
	struct program *self;
	struct ibv_sge page;
};

/* Once the region or the device has gone, either result is right. */
static void *prefetch_the_page(void *arg)
{
	struct sufferer *sufferer = arg;

	program_await(sufferer->self, STALLED);
	prefetch(dev_a.pd, sufferer->page);
	return NULL;
}

static bool deregisters;

/* The closing check shows that the WRITE moves no byte once its page has come. */
static void fault_once(struct program *self, const void *row)
{
	const struct cause *cause = row;
	struct pair p = pair_between(cause->writer ?: &dev_a, &dev_a, CONF());
	struct buf *region = stalled_region(PAGE);
	struct wr wr = wr_make(IBV_WR_RDMA_WRITE, p.a->buf, 0, region, 0, 100);
	struct sufferer sufferer = { self, buf_sge(region, 0, PAGE) };
	pthread_t thread;

	if (!cause->writer)
		OK(pthread_create(&thread, NULL, prefetch_the_page, &sufferer));
	program_reach(self, READY);
	program_await(self, STALLED);
	if (cause->writer)
		post(p.a, &wr);

	program_await(self, GO_ON);
	if (deregisters)
		OK(ibv_dereg_mr(region->mr));
	else
		expect_event(&dev_a, IBV_EVENT_DEVICE_FATAL, NULL);
	program_reach(self, WENT_ON);

	program_await(self, ENDED);
	if (!cause->writer)
		OK(pthread_join(thread, NULL));
	else if (deregisters)
		expect_wc(p.a->scq, wr.id, IBV_WC_REM_ACCESS_ERR);
	buf_check(region, 0, PAGE);
	settle();
}

static struct program *start_a_stuck_fault(const struct cause *cause)
{
	struct program *owner;

	stall = stall_new(PAGE);
	owner = program_start(fault_once, cause);
	program_await(owner, READY);
	stall_begin(stall);
	program_reach(owner, STALLED);
	stall_await_fault(stall);
	return owner;
}

static void go_on_before_it_ends(struct program *owner)
{
	program_reach(owner, GO_ON);
	program_await(owner, WENT_ON);
	stall_end(stall);
	program_reach(owner, ENDED);
	program_join(owner);
}

TEST_EACH(deregistration, causes, "stuck_fault_of_a_%s_holds_up_no_deregistration")
{
	deregisters = true;
	go_on_before_it_ends(start_a_stuck_fault(row));
}

/* These take dev_a away, so each needs a run of its own. */
TEST_EACH(deletion, causes, "deleting_a_link_waits_for_no_stuck_fault_of_a_%s")
{
	struct program *owner = start_a_stuck_fault(row);

	OK(setenv("LINK", ibv_get_device_name(dev_a.ctx->device), true));
	OK(system("rdma link delete \"$LINK\""));
	go_on_before_it_ends(owner);
}

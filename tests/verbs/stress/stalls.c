// SPDX-License-Identifier: GPL-2.0
/*
 * Page faults that do not end, as under a FUSE server that never answers. Here
 * they write to $STALLING_FILE, whose file system is frozen.
 */
#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

/* More than the kernel's shared workqueues run at once. */
#define FAULTS		600
#define PAGE		4096

enum stage { STARTED, FROZEN, PEER_STALLED, ALL_STALLED, DONE };

static struct {
	enum stage stage;
	struct address owner;
	__u64 iova;
	__u32 rkey;
} *shared;

static void reach(enum stage stage)
{
	__atomic_store_n(&shared->stage, stage, __ATOMIC_RELEASE);
}

static bool reached(enum stage stage)
{
	__u64 start = now_ms();

	while (__atomic_load_n(&shared->stage, __ATOMIC_ACQUIRE) < stage)
		if (!keep_waiting(start))
			return false;
	return true;
}

/* Returns whether the peer got through its part before the faults were let go. */
static bool own_the_region(int fd, struct address peer)
{
	struct dev *dev = dev_again(&dev_a);
	struct end *target = end_new(dev, CONF()), *readers[FAULTS];
	struct buf *source = buf_new(dev->pd, PAGE), file = { .len = PAGE };
	struct wr wr;
	bool in_time;
	size_t i;

	file.mem = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(file.mem != MAP_FAILED);
	file.iova = (uintptr_t)file.mem;
	buf_register(&file, dev->pd,
		     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ON_DEMAND);
	for (i = 0; i < FAULTS; i++) {
		readers[i] = end_new(dev, CONF(.depth = 1, .scq = target->scq, .rcq = target->rcq));
		end_connect(readers[i], end_address(readers[i]));
	}
	end_connect(target, peer);
	shared->owner = end_address(target);
	shared->iova = file.iova;
	shared->rkey = file.mr->rkey;
	wr = wr_make(IBV_WR_RDMA_READ, &file, 0, source, 0, 100);
	wr.flags = 0;

	OK(ioctl(fd, FIFREEZE, 0));
	reach(FROZEN);
	in_time = reached(PEER_STALLED);
	for (i = 0; i < FAULTS && in_time; i++)
		in_time = !try_post(readers[i], &wr);
	reach(ALL_STALLED);
	in_time &= reached(DONE);
	OK(ioctl(fd, FITHAW, 0));
	return in_time;
}

/* Its input is handed on by the kernel's shared workqueue. */
static void terminal_echoes([[maybe_unused]] struct end *end)
{
	struct pollfd master = { .fd = posix_openpt(O_RDWR | O_NOCTTY), .events = POLLIN };

	OK(unlockpt(master.fd));
	CHECK(open(ptsname(master.fd), O_RDWR | O_NOCTTY) >= 0);
	CHECK_EQ(write(master.fd, "x", 1), 1);
	CHECK_EQ(poll(&master, 1, 2 * patience_ms), 1);
}

static void qp_goes(struct end *end)
{
	OK(ibv_destroy_qp(end->qp));
}

static const struct {
	const char *name;
	void (*check)(struct end *stalled);
} bystanders[] = { { "destroying_of_a_peer", qp_goes }, { "terminal", terminal_echoes } };

TEST_EACH(stalled, bystanders, "stalled_page_faults_hold_up_no_%s")
{
	const char *path = getenv("STALLING_FILE");
	struct end *end = end_new(&dev_a, CONF());
	struct buf *buf = buf_new(dev_a.pd, PAGE);
	struct wr wr = wr_make(IBV_WR_RDMA_WRITE, buf, 0, buf, 0, 100);
	__u64 faults = dev_counter(&dev_a, "page_faults"), start;
	int fd, status;
	pid_t owner;

	if (!path)
		skip("$STALLING_FILE names no file on a file system that may be frozen");
	fd = open(path, O_RDWR | O_CREAT, 0600);
	OK(ftruncate(fd, PAGE));
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	owner = fork();
	if (!owner)
		_exit(!own_the_region(fd, end_address(end)));

	/* Making its QPs may take the owner longer than any one wait. */
	while (!reached(FROZEN))
		OK(waitpid(owner, NULL, WNOHANG));
	end_connect(end, shared->owner);
	wr.raddr = shared->iova;
	wr.rkey = shared->rkey;
	post(end, &wr);
	for (start = now_ms(); dev_counter(&dev_a, "page_faults") == faults;)
		CHECK(keep_waiting(start));
	reach(PEER_STALLED);
	CHECK(reached(ALL_STALLED));
	expect_no_wc(end->scq);

	row->check(end);
	reach(DONE);
	CHECK_EQ(waitpid(owner, &status, 0), owner);
	if (status)
		fail("that had to wait for the faults to end");
}

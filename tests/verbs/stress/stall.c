// SPDX-License-Identifier: GPL-2.0
/*
 * Memory whose page faults do not end, as under a disk or a FUSE server that never answers.
 *
 * Our small kernels have neither FUSE, device-mapper nor a file system that freezes. So the
 * memory maps a loop device, whose only worker is made to wait: it has a write to do, and
 * a gatekeeper holds the lock of the file beneath, in a write() from a page that a
 * userfaultfd withholds.
 */
#include <fcntl.h>
#include <linux/loop.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define SEED 0x57a11

struct stall {
	size_t len;		/* a spare page follows, for the gatekeeper's writes */
	int file;
	int disk;
	pid_t gatekeeper;
	void *withheld;
};

enum direction { READS, WRITES };

int loop_open(int file)
{
	struct loop_config config = { .fd = file, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR), disk;
	char path[32];

	if (control < 0)
		fail("/dev/loop-control: %m; run 'modprobe loop'");
	snprintf(path, sizeof(path), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
	close(control);
	disk = open(path, O_RDWR);
	CHECK(disk >= 0);
	OK(ioctl(disk, LOOP_CONFIGURE, &config));
	return disk;
}

struct stall *stall_new(size_t len)
{
	struct stall *stall = MUST(calloc(1, sizeof(*stall)));
	void *pattern = MUST(calloc(1, len + PAGE));

	/* If khugepaged came to wait for the mmap lock, all page faults would wait behind it. */
	OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	pattern_fill(pattern, len, SEED);
	stall->len = len;
	stall->file = memfd_create("stall", 0);
	CHECK_EQ(write(stall->file, pattern, len + PAGE), len + PAGE);
	free(pattern);
	stall->disk = loop_open(stall->file);
	return stall;
}

void stall_map(struct stall *stall, struct buf *buf, size_t off)
{
	CHECK(mmap(buf->mem + off, stall->len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		   stall->disk, 0) != MAP_FAILED);
	pattern_fill(buf->model + off, stall->len, SEED);
}

static unsigned long in_flight(const struct stall *stall, enum direction direction)
{
	char text[64] = "", *next;
	unsigned long reads;
	struct stat about;
	int fd;

	OK(fstat(stall->disk, &about));
	snprintf(text, sizeof(text), "/sys/dev/block/%u:%u/inflight", major(about.st_rdev),
		 minor(about.st_rdev));
	fd = open(text, O_RDONLY);
	memset(text, 0, sizeof(text));
	CHECK(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	reads = strtoul(text, &next, 10);
	return direction == READS ? reads : strtoul(next, NULL, 10);
}

static void await_request(const struct stall *stall, enum direction direction)
{
	__u64 start = now_ms();

	while (!in_flight(stall, direction))
		if (!keep_waiting(start))
			fail("no %s reached the stalled disk", direction == READS ? "read" : "write");
}

static void *hold_the_lock(void *arg)
{
	const struct stall *stall = arg;

	fail("a write from a withheld page gave %zd",
	     pwrite(stall->file, stall->withheld, 1, stall->len));
}

static __noreturn void keep_the_gate(struct stall *stall)
{
	static const char zeros[PAGE];
	struct uffdio_register range = { .range.len = PAGE, .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	int uffd = syscall(SYS_userfaultfd, 0);
	struct uffd_msg fault;
	pthread_t thread;

	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	stall->withheld = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range.start = (uintptr_t)stall->withheld;
	OK(ioctl(uffd, UFFDIO_API, &api));
	OK(ioctl(uffd, UFFDIO_REGISTER, &range));
	OK(pthread_create(&thread, NULL, hold_the_lock, stall));
	CHECK_EQ(read(uffd, &fault, sizeof(fault)), sizeof(fault));

	CHECK_EQ(pwrite(stall->disk, zeros, PAGE, stall->len), PAGE);
	OK(sync_file_range(stall->disk, stall->len, PAGE, SYNC_FILE_RANGE_WRITE));
	sleep(2 * patience_ms / 1000);
	_exit(EXIT_FAILURE);
}

void stall_begin(struct stall *stall)
{
	/* So that fopen() and its like find room on the heap, and need no mmap lock. */
	CHECK(mallopt(M_TRIM_THRESHOLD, -1));
	free(MUST(memalign(PAGE, 64 * KIB)));

	stall->gatekeeper = fork();
	CHECK(stall->gatekeeper >= 0);
	if (!stall->gatekeeper)
		keep_the_gate(stall);
	await_request(stall, WRITES);
}

void stall_await_fault(struct stall *stall)
{
	await_request(stall, READS);
}

void stall_end(struct stall *stall)
{
	int status;

	OK(kill(stall->gatekeeper, SIGKILL));
	CHECK_EQ(waitpid(stall->gatekeeper, &status, 0), stall->gatekeeper);
	if (!WIFSIGNALED(status))
		fail("that had to wait for the page faults to end");
}

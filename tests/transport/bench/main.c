// SPDX-License-Identifier: GPL-2.0
/* What the engine costs on a real CPU: RC WRITEs, with both ends on one thread. */
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include "bench.h"

#define ROUNDS		5
#define ROUND_SECONDS	0.05
#define SMALL		64
#define LARGE		(1 << 20)

static const struct load {
	bool wire;
	u32 mtu;
	u32 length;
} loads[] = {
	{ false, 1024, LARGE }, { false, 4096, LARGE }, { false, 1024, SMALL }, { false, 4096, SMALL },
	{ true, 1024, LARGE }, { true, 4096, LARGE }, { true, 1024, SMALL }, { true, 4096, SMALL },
};

static struct qp *sender;
static struct region *source, *target;

static void set_up(const struct load *load)
{
	struct qp *receiver;

	world_reset();
	sender = qp_create(host_create(), RXE_RC);
	receiver = qp_create(load->wire ? host_create() : sender->host, RXE_RC);
	sender->conn.mtu_shift = ilog2(load->mtu);
	receiver->conn.mtu_shift = ilog2(load->mtu);
	qp_connect(sender, receiver, 0);
	qp_connect(receiver, sender, 0);
	source = region_create(&sender->host->pd, load->length, ACCESS_ALL);
	target = region_create(&receiver->host->pd, load->length, ACCESS_ALL);
	for (u32 i = 0; i < load->length; i++)
		source->bytes[i] = i % 251;
}

/* One message at a time, each with its own completion and its own first word. */
static void transfer(u32 messages)
{
	while (messages--) {
		struct rxe_ring *ring = &sender->conn.req.ring;
		struct rxe_send_wqe *wqe = rxe_ring_slot(ring, ring->index);
		const struct rxe_completion *done;

		++*(u64 *)source->bytes;
		wqe->wr.opcode = IB_WR_RDMA_WRITE;
		wqe->wr.send_flags = IB_SEND_SIGNALED;
		wqe->wr.wr.rdma.remote_addr = target->iova;
		wqe->wr.wr.rdma.rkey = target->key;
		wqe->dma.length = source->length;
		wqe->dma.num_sge = 1;
		wqe->dma.sge[0] = region_sge(source, 0, source->length);
		rxe_ring_set_producer(ring, ring->index + 1);
		while (!(done = cq_poll(&sender->send.cq))) {
			rxe_requester_run(&sender->conn);
			link_drain();
		}
		assert(done->status == IB_WC_SUCCESS &&
		       *(u64 *)source->bytes == *(u64 *)target->bytes);
	}
}

static u32 batch_of(const struct load *load)
{
	return load->length == SMALL ? 4096 : 4;
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static double gigabytes_a_second(const struct load *load)
{
	double start = cpu_seconds(), bytes = 0, took;

	do {
		transfer(batch_of(load));
		bytes += batch_of(load) * load->length;
		took = cpu_seconds() - start;
	} while (took < ROUND_SECONDS);
	assert(!memcmp(source->bytes, target->bytes, load->length));
	return bytes / took / 1e9;
}

/* The instructions of one batch; 0 if the CPU has no counter for us. */
static u64 count_by_cpu(const struct load *load)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	u64 count;

	if (fd < 0)
		return 0;
	transfer(batch_of(load));
	if (read(fd, &count, sizeof(count)) != sizeof(count))
		count = 0;
	close(fd);
	return count;
}

/* Callgrind counts inside this function, which it finds by name. */
static __attribute__((__noipa__)) void counted_batch(const struct load *load)
{
	transfer(batch_of(load));
}

/* As count_by_cpu(), by running ourselves under valgrind. */
static u64 count_by_callgrind(u32 index)
{
	char self[PATH_MAX] = "", line[256], number[] = { '0' + index, 0 };
	int ends[2], status;
	u64 count = 0;
	FILE *log;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 || pipe(ends))
		return 0;
	if (!fork()) {
		dup2(ends[1], STDERR_FILENO);
		execlp("valgrind", "valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
		       "--toggle-collect=counted_batch", self, "--count", number, NULL);
		_exit(1);
	}
	close(ends[1]);
	log = fdopen(ends[0], "r");
	assert(log);
	while (fgets(line, sizeof(line), log)) {
		const char *found = strstr(line, "Collected : ");

		if (found)
			count = strtoull(strchr(found, ':') + 1, NULL, 10);
	}
	fclose(log);
	return wait(&status) < 0 || status ? 0 : count;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(u32 index)
{
	const struct load *load = &loads[index];
	u32 packets = batch_of(load) * rxe_packets(load->length, ilog2(load->mtu));
	const char *method = "CPU counter";
	double rates[ROUNDS];
	u64 count;

	set_up(load);
	transfer(batch_of(load));
	for (int i = 0; i < ROUNDS; i++)
		rates[i] = gigabytes_a_second(load);
	qsort(rates, ROUNDS, sizeof(*rates), compare);
	printf("%-5s %5u %8u %7.2f %6.2f-%-6.2f", load->wire ? "wire" : "local", load->mtu,
	       load->length, rates[ROUNDS / 2], rates[0], rates[ROUNDS - 1]);
	fflush(stdout);

	count = count_by_cpu(load);
	if (!count) {
		method = "callgrind";
		count = count_by_callgrind(index);
	}
	if (count)
		printf(" %6llu (%s)\n", count / packets, method);
	else
		puts(" unknown: no CPU counter, and valgrind did not run");
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "--count") && (u8)(argv[2][0] - '0') < ARRAY_SIZE(loads)) {
		const struct load *load = &loads[argv[2][0] - '0'];

		set_up(load);
		transfer(batch_of(load));
		counted_batch(load);
		return 0;
	}
	if (argc != 1) {
		fputs("usage: engine-bench\n", stderr);
		return 2;
	}
	printf("RC WRITE, both ends on one thread, in CPU time; median of %d; ICRC by libdeflate\n"
	       "link    MTU  message    GB/s     range     instructions a packet\n", ROUNDS);
	for (u32 i = 0; i < ARRAY_SIZE(loads); i++)
		measure(i);
	return 0;
}

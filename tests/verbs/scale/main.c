// SPDX-License-Identifier: GPL-2.0
/*
 * verbs-scale DEV PEERDEV: what each of many objects, and each byte of a long
 * message, costs in time and in kernel memory. All that is moved is checked.
 */
#include <sys/mman.h>
#include <time.h>

#include "lib/wr.h"

#define MESSAGE 64

static struct dev dev, peer;

static double now_us(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1e6 + ts.tv_nsec / 1e3;
}

static double kernel_bytes(void)
{
	FILE *file = MUST(fopen("/proc/meminfo", "r"));
	double kib, sum = 0;
	char line[128];

	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "Slab: %lf", &kib) == 1 ||
		    sscanf(line, "VmallocUsed: %lf", &kib) == 1)
			sum += kib;
	fclose(file);
	return sum * KIB;
}

/* Microseconds for each of @count, since the last call. */
static double lap(size_t count)
{
	static double last;
	double before = last;

	last = now_us();
	return (last - before) / count;
}

static void await(struct ibv_cq *cq)
{
	__u64 start = now_ms();
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		CHECK(keep_waiting(start));
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
}

static void connect_ends(struct end *a, struct end *b)
{
	end_connect(a, end_address(b));
	end_connect(b, end_address(a));
}

static void write_one(struct end *end, struct buf *from, struct buf *to, size_t nth, __u32 rkey)
{
	struct wr wr = wr_make(IBV_WR_RDMA_WRITE, from, nth * MESSAGE, to, nth * MESSAGE, MESSAGE);

	wr.rkey = rkey;
	post(end, &wr);
	await(end->scq);
	model_copy(to, nth * MESSAGE, from, nth * MESSAGE, MESSAGE);
}

static void print_row(const char *what, size_t count, double create, double use, double bytes)
{
	printf("%-16s %8zu %10.1f %10.1f %10.1f %10.0f\n", what, count, create, use, lap(count),
	       bytes / count);
}

static void measure_qps(const char *what, struct dev *far, size_t count)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(dev.ctx, 4, NULL, NULL, 0));
	struct ibv_cq *far_cq = MUST(ibv_create_cq(far->ctx, 4, NULL, NULL, 0));
	struct buf *from = buf_new(dev.pd, count * MESSAGE), *to = buf_new(far->pd, from->len);
	struct end **ends = MUST(calloc(count, sizeof(*ends)));
	double bytes = -kernel_bytes(), create, use;
	size_t i;

	lap(1);
	for (i = 0; i < count; i += 2) {
		ends[i] = end_new(&dev, CONF(.depth = 3, .scq = cq, .rcq = cq));
		ends[i + 1] = end_new(far, CONF(.depth = 3, .scq = far_cq, .rcq = far_cq));
		connect_ends(ends[i], ends[i + 1]);
	}
	create = lap(count);
	for (i = 0; i < count; i += 2)
		write_one(ends[i], from, to, i, to->mr->rkey);
	use = lap(count / 2);
	bytes += kernel_bytes();
	for (i = 0; i < count; i++)
		OK(ibv_destroy_qp(ends[i]->qp));
	print_row(what, count, create, use, bytes);
}

static void measure_regions(size_t count)
{
	struct buf *from = buf_new(dev.pd, count * MESSAGE), *to = buf_new(dev.pd, from->len);
	struct end *a = end_new(&dev, CONF()), *b = end_new(&dev, CONF());
	struct ibv_mr **mrs = MUST(calloc(count, sizeof(*mrs)));
	double bytes = -kernel_bytes(), create, use;
	size_t i;

	connect_ends(a, b);
	lap(1);
	for (i = 0; i < count; i++)
		mrs[i] = MUST(ibv_reg_mr(dev.pd, to->mem + i * MESSAGE, MESSAGE, ACCESS_ALL));
	create = lap(count);
	for (i = 0; i < count; i++)
		write_one(a, from, to, i, mrs[i]->rkey);
	use = lap(count);
	bytes += kernel_bytes();
	for (i = 0; i < count; i++)
		OK(ibv_dereg_mr(mrs[i]));
	print_row("regions", count, create, use, bytes);
}

static void fill_the_deepest_queues(void)
{
	const int depth = dev.attr.max_qp_wr;
	struct ibv_cq *cq = MUST(ibv_create_cq(dev.ctx, dev.attr.max_cqe, NULL, NULL, 0));
	struct ibv_srq_init_attr init = { .attr = { dev.attr.max_srq_wr, 1, 0 } };
	struct ibv_srq *srq = MUST(ibv_create_srq(dev.pd, &init));
	struct end *a = end_new(&dev, CONF(.depth = depth, .sges = 1, .scq = cq, .rcq = cq));
	struct end *b = end_new(&dev, CONF(.srq = srq, .rcq = cq));
	struct wr wr = wr_make(IBV_WR_SEND, NULL, 0, NULL, 0, 0);
	int i;

	CHECK(dev.attr.max_cqe >= depth && dev.attr.max_srq_wr >= depth);
	connect_ends(a, b);
	end_set_state(a, IBV_QPS_SQD);
	wr.flags = 0;
	for (i = 0; i < depth; i++) {
		OK(try_recv(b, i, NULL, 0));
		post(a, &wr);
	}
	end_set_state(a, IBV_QPS_RTS);
	for (i = 0; i < depth; i++)
		await(cq);
	printf("\n%d SENDs waited in one queue, and arrived through one SRQ and CQ\n", depth);
	OK(ibv_destroy_qp(a->qp));
}

/* The cheapest object stands for the others, which are counted by the same code. */
static void reach_the_limit(void)
{
	size_t count = 0;

	while (ibv_alloc_pd(dev.ctx))
		count++;
	CHECK_EQ(errno, ENOMEM);
	printf("%zu more PDs, then ENOMEM; %d are advertised\n", count, dev.attr.max_pd);
	/* ib_core and this program have some. */
	CHECK(count <= (size_t)dev.attr.max_pd && count + 16 > (size_t)dev.attr.max_pd);
}

static void *map_memory(size_t len)
{
	void *mem = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(mem != MAP_FAILED);
	madvise(mem, len, MADV_HUGEPAGE);
	return mem;
}

static double nanoseconds_a_byte(struct dev *far, const struct ibv_mr *from, void *to, size_t len)
{
	struct conf conf = CONF(.mtu = dev_mtu(&dev));
	struct end *a = end_new(&dev, conf), *b = end_new(far, conf);
	struct ibv_mr *mr = MUST(ibv_reg_mr(far->pd, memset(to, 0, len), len, ACCESS_ALL));
	struct wr wr = wr_make(IBV_WR_RDMA_WRITE, NULL, 0, NULL, 0, 0);
	double cost;

	connect_ends(a, b);
	wr.sge[wr.nsge++] = (struct ibv_sge){ (uintptr_t)from->addr, len, from->lkey };
	wr.raddr = (uintptr_t)to;
	wr.rkey = mr->rkey;
	lap(1);
	post(a, &wr);
	await(a->scq);
	cost = lap(len) * 1000;
	CHECK(!memcmp(from->addr, to, len));
	OK(ibv_dereg_mr(mr));
	return cost;
}

static void measure_messages(void)
{
	size_t most = dev.port.max_msg_sz, len;
	void *from = map_memory(most), *to = map_memory(most);
	struct ibv_mr *mr = MUST(ibv_reg_mr(dev.pd, from, most, IBV_ACCESS_LOCAL_WRITE));

	pattern_fill(from, most, 1);
	printf("\n%-16s %8s %10s %10s\n", "ns a byte", "MiB", "local", "wire");
	for (len = most / 256; len <= most; len *= 16)
		printf("%-16s %8zu %10.2f %10.2f\n", "one WRITE", len / MIB,
		       nanoseconds_a_byte(&dev, mr, to, len), nanoseconds_a_byte(&peer, mr, to, len));
	OK(ibv_dereg_mr(mr));
	OK(munmap(from, most));
	OK(munmap(to, most));
}

int main(int argc, char **argv)
{
	size_t count;

	if (argc != 3) {
		fputs("usage: verbs-scale DEV PEERDEV\n", stderr);
		return EXIT_USAGE;
	}
	patience_ms = 600000;
	setlinebuf(stdout);
	dev_open(&dev, dev_find(argv[1]), false);
	dev_open(&peer, dev_find(argv[2]), false);
	printf("%-16s %8s %10s %10s %10s %10s\n", "for each", "of", "create us", "WRITE us",
	       "destroy us", "bytes");
	for (count = 1000; count <= 10000; count *= 10)
		measure_qps("QPs, local", &dev, count);
	for (count = 1000; count <= 10000; count *= 10)
		measure_qps("QPs, wire", &peer, count);
	for (count = 10000; count <= 100000; count *= 10)
		measure_regions(count);
	buf_check_all();
	measure_messages();
	fill_the_deepest_queues();
	reach_the_limit();
	return EXIT_SUCCESS;
}

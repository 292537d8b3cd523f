// SPDX-License-Identifier: GPL-2.0
/* An end's memory: its layout, its pages, what it holds at first, and its regions. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "endpoint.h"
#include "host/files.h"
#include "pages.h"
#include "pattern.h"
#include "tick.h"

/* With --verify each area is this large, if the messages and the QPs allow. */
#define VERIFY_BYTES		(16 * MIB)
#define VERIFY_SLOTS		1024

static size_t largest_message(const struct settings *s)
{
	return settings_last_size(s) + (s->connection == CONNECTION_UD ? GRH_BYTES : 0);
}

static size_t slots_in_span(const struct settings *s)
{
	size_t fitting = VERIFY_BYTES / s->qps / slot_stride(largest_message(s));

	return s->verify ? MAX(MIN(fitting, VERIFY_SLOTS), 1) : 1;
}

__u32 receive_depth(const struct settings *s)
{
	if (!s->verify || s->verb != VERB_SEND)
		return s->rx_depth;
	return MIN(s->rx_depth, slots_in_span(s) * (s->srq ? s->qps : 1));
}

static size_t area_bytes(const struct settings *s)
{
	size_t page = sysconf(_SC_PAGESIZE);

	return roundup(slots_in_span(s) * slot_stride(largest_message(s)) * s->qps, page);
}

static size_t huge_page_bytes(void)
{
	char *kib = value_of_key("/proc/meminfo", "Hugepagesize");
	size_t page = kib ? atol(kib) * 1024 : 0;

	free(kib);
	if (!page)
		die(EXIT_USAGE, "this kernel has no huge pages: drop --use_hugepages");
	return page;
}

size_t buffers_bytes(const struct settings *s)
{
	size_t bytes = area_bytes(s) << both_send(s), page = s->hugepages ? huge_page_bytes() : 1;

	return roundup(bytes, page);
}

static void *map_huge_pages(size_t bytes)
{
	void *memory;

	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	if (memory == MAP_FAILED)
		die(EXIT_FAILURE, "cannot get the %zu huge pages that each end needs (%m): %s",
		    bytes / huge_page_bytes(), "raise vm.nr_hugepages with sysctl");
	return memory;
}

/* Where both ends are ours, the server's part follows the client's. */
static void *map_file(const struct endpoint *end, size_t *bytes)
{
	const struct local_settings *local = &end->settings->local;
	char *name = printable(local->mmap_path);
	int fd = open(local->mmap_path, O_RDWR | O_CLOEXEC);
	struct stat status;
	__u64 needed;
	void *memory;

	if (fd < 0 || fstat(fd, &status))
		die(EXIT_USAGE, "--mmap: cannot open %s for writing: %m", name);
	/* On hugetlbfs a block is a page. */
	*bytes = roundup(*bytes, MAX(status.st_blksize, 1));
	needed = local->mmap_offset + (*bytes << local->both_ends);
	if (S_ISREG(status.st_mode) && (__u64)status.st_size < needed)
		die(EXIT_USAGE, "--mmap: %s must have %llu bytes: enlarge it with truncate -s", name,
		    needed);
	memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		      end->is_client ? local->mmap_offset : needed - *bytes);
	if (memory == MAP_FAILED)
		die(EXIT_USAGE, "--mmap: cannot map %s (%m): %s", name,
		    "give a file, and an offset that is a multiple of its pages");
	/* A store would raise SIGBUS instead. A device's own memory gives EINVAL, and is there. */
	if (madvise(memory, *bytes, MADV_POPULATE_WRITE) && errno != EINVAL)
		die(EXIT_FAILURE, "--mmap: %s has no room for %llu bytes: %s", name, needed,
		    "free some, or lower -s or -q");
	close(fd);
	free(name);
	return memory;
}

/* It may round *@bytes up. */
static void *map_pages(const struct endpoint *end, size_t *bytes)
{
	void *memory;

	if (end->settings->hugepages)
		return map_huge_pages(*bytes);
	if (end->settings->mmap)
		return map_file(end, bytes);
	memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (memory == MAP_FAILED)
		endpoint_refused(end, "cannot allocate the buffers", 0);
	return memory;
}

/* Each message starts with the payload, and repeats it. */
static void fill_with_payload(const struct endpoint *end, __u8 *area)
{
	const struct local_settings *local = &end->settings->local;
	size_t at;
	__u32 qp;

	for (qp = 0; qp < end->settings->qps; qp++)
		for (at = 0; at < end->span; at += local->payload_bytes)
			memcpy(area + qp * end->span + at, local->payload,
			       MIN(local->payload_bytes, end->span - at));
}

static void add_region(struct endpoint *end, __u8 *start, size_t bytes, bool is_target)
{
	static const int remote_access[] = {
		[VERB_WRITE] = IBV_ACCESS_REMOTE_WRITE,
		[VERB_READ] = IBV_ACCESS_REMOTE_READ,
		[VERB_ATOMIC] = IBV_ACCESS_REMOTE_ATOMIC,
	};
	const struct settings *s = end->settings;
	struct ibv_mr *mr = ibv_reg_mr(end->pd, start, bytes, IBV_ACCESS_LOCAL_WRITE |
				       (is_target ? remote_access[s->verb] : 0) |
				       (s->odp ? IBV_ACCESS_ON_DEMAND : 0));

	if (!mr && s->mmap && (errno == EFAULT || errno == EOPNOTSUPP))
		die(EXIT_FAILURE, "--mmap: the kernel does not pin that file's pages: %s",
		    "add --odp, or use a file of tmpfs or hugetlbfs");
	if (!mr)
		endpoint_refused(end, "cannot register the buffers", s->odp ? 0 : end->memory_bytes);
	end->mrs[end->mr_count++] = mr;
	tick_check();
}

static void register_memory(struct endpoint *end, size_t bytes)
{
	const struct settings *s = end->settings;
	struct rlimit limit;
	__u32 qp;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);

	end->own.target = (uintptr_t)end->target;
	end->mrs = xcalloc(s->mr_per_qp ? 2 * s->qps : 1, sizeof(*end->mrs));
	if (!s->mr_per_qp) {
		add_region(end, end->memory, bytes, end->passive);
		end->own.rkey = end->mrs[0]->rkey;
		return;
	}
	end->own.rkeys = xcalloc(s->qps, sizeof(*end->own.rkeys));
	for (qp = 0; end->active && qp < s->qps; qp++)
		add_region(end, end->local + qp * end->span, end->span, false);
	for (qp = 0; end->passive && qp < s->qps; qp++) {
		add_region(end, end->target + qp * end->span, end->span, true);
		end->own.rkeys[qp] = end->mrs[end->mr_count - 1]->rkey;
	}
}

void buffers_create(struct endpoint *end)
{
	const struct settings *s = end->settings;
	size_t area = area_bytes(s), bytes = area << both_send(s);

	end->span = slots_in_span(s) * slot_stride(largest_message(s));
	if (end->passive && s->verb == VERB_SEND)
		end->receive_bytes = largest_message(s);
	if (bytes / sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES) / 3)
		die(EXIT_USAGE, "the buffers need %zu MiB, over a third of the memory: %s",
		    bytes / MIB, "lower -s or -q");

	end->memory_bytes = buffers_bytes(s);
	end->memory = map_pages(end, &end->memory_bytes);
	end->local = end->active ? end->memory : NULL;
	end->target = end->passive ? end->memory + bytes - area : NULL;
	/* Zeros could all be one page, or be compressed on the way. */
	pattern_fill(end->memory, bytes, 0);
	if (s->payload && (s->verb == VERB_READ ? end->passive : end->active))
		fill_with_payload(end, s->verb == VERB_READ ? end->target : end->local);
	register_memory(end, bytes);
}

void buffers_destroy(struct endpoint *end)
{
	while (end->mr_count)
		endpoint_released(end, "a region", ibv_dereg_mr(end->mrs[--end->mr_count]));
	free(end->mrs);
	/* Huge pages are too few to hold back, and a file's stay the same. */
	if (end->settings->hugepages || end->settings->mmap)
		munmap(end->memory, end->memory_bytes);
	else
		pages_retire(end->memory, end->memory_bytes);
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counter.h"

#if defined(__x86_64__) || defined(__i386__)
#define HAVE_RDPMC true
static __u64 read_pmc(__u32 index)
{
	return __builtin_ia32_rdpmc(index);
}
#else
#define HAVE_RDPMC false
#define read_pmc NULL
#endif

static int open_event(struct perf_event_attr *attr, int cpu)
{
	return syscall(SYS_perf_event_open, attr, cpu < 0 ? 0 : -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int counter_open(struct counter *counter, __u32 type, __u64 config, int cpu)
{
	/* Pinned, it counts exactly or not at all. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.pinned = 1,
	};
	void *page;

	*counter = (struct counter){ .fd = open_event(&attr, cpu) };
	if (counter->fd < 0 && errno == EACCES && cpu < 0) {
		attr.exclude_kernel = 1;
		attr.exclude_hv = 1;
		counter->user_only = true;
		counter->fd = open_event(&attr, cpu);
	}
	if (counter->fd < 0)
		return errno;
	if (cpu < 0) {
		page = mmap(NULL, sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, counter->fd, 0);
		counter->page = page == MAP_FAILED ? NULL : page;
	}
	return 0;
}

void counter_close(struct counter *counter)
{
	if (counter->page)
		munmap(counter->page, sysconf(_SC_PAGESIZE));
	if (counter->fd >= 0)
		close(counter->fd);
}

/* The protocol is in linux/perf_event.h. */
bool counter_read_page(const volatile struct perf_event_mmap_page *page,
		       __u64 (*rdpmc)(__u32 index), __u64 *value)
{
	__u32 sequence;

	do {
		unsigned int unused_bits;
		__u32 index;

		sequence = page->lock;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		index = page->index;
		if (!page->cap_user_rdpmc || !index)
			return false;
		unused_bits = 64 - page->pmc_width;
		*value = page->offset + ((__s64)(rdpmc(index - 1) << unused_bits) >> unused_bits);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (page->lock != sequence);
	return true;
}

static bool read_directly(const struct counter *counter, __u64 *value)
{
	return HAVE_RDPMC && counter->page && counter_read_page(counter->page, read_pmc, value);
}

bool counter_uses_rdpmc(const struct counter *counter)
{
	__u64 value;

	return read_directly(counter, &value);
}

bool counter_read(const struct counter *counter, __u64 *value)
{
	return read_directly(counter, value) ||
	       read(counter->fd, value, sizeof(*value)) == sizeof(*value);
}

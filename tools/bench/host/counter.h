/* SPDX-License-Identifier: GPL-2.0 */
/* One perf event that counts. */
#ifndef COUNTER_H
#define COUNTER_H

#include <linux/perf_event.h>

#include "util.h"

struct counter {
	int fd;
	struct perf_event_mmap_page *page;	/* of a thread's own counter */
	bool user_only;				/* the kernel's share is not allowed */
};

/* On @cpu, or of this thread if that is -1. Returns 0 or an error number. */
int counter_open(struct counter *counter, __u32 type, __u64 config, int cpu);
void counter_close(struct counter *counter);
bool counter_uses_rdpmc(const struct counter *counter);
/* Returns false if the event has lost its place in the PMU. */
bool counter_read(const struct counter *counter, __u64 *value);

/* The read from user space, by @rdpmc. Returns false if @page does not allow it now. */
bool counter_read_page(const volatile struct perf_event_mmap_page *page,
		       __u64 (*rdpmc)(__u32 index), __u64 *value);

#endif

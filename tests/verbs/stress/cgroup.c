// SPDX-License-Identifier: GPL-2.0
/* What the kernel charges to a memory cgroup that holds only this process. */
#include <sys/stat.h>
#include <unistd.h>

#include "stress.h"

#define ROOT "/sys/fs/cgroup"

static char group[64];
static __u64 noted_kib;

void cgroup_enter(void)
{
	char procs[96];

	write_text(ROOT "/cgroup.subtree_control", "+memory");
	snprintf(group, sizeof(group), ROOT "/verbs-stress-%d", getpid());
	snprintf(procs, sizeof(procs), "%s/cgroup.procs", group);
	OK(mkdir(group, 0755));
	write_text(procs, "0");
}

/* All of its kernel memory. The figure lags by a few pages for each CPU. */
static __u64 charged_kib(void)
{
	__u64 bytes = 0;
	char line[256];
	FILE *file;

	snprintf(line, sizeof(line), "%s/memory.stat", group);
	file = MUST(fopen(line, "r"));
	while (fgets(line, sizeof(line), file) && sscanf(line, "kernel %llu", &bytes) != 1)
		;
	fclose(file);
	return bytes / KIB;
}

void cgroup_note_charge(void)
{
	noted_kib = charged_kib();
}

void cgroup_expect_charge(__u64 least_kib)
{
	__u64 start;

	for (start = now_ms(); charged_kib() < noted_kib + least_kib; settle())
		if (!keep_waiting(start))
			fail("the charge went from %llu KiB to only %llu", noted_kib, charged_kib());
	write_text(ROOT "/cgroup.procs", "0");
	OK(rmdir(group));
}

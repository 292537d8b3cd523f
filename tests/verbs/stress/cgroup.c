// SPDX-License-Identifier: GPL-2.0
/* A memory cgroup that holds only a test's processes, and what the kernel charges to it. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stress.h"

#define ROOT "/sys/fs/cgroup"

static char group[64];
static __u64 noted_kib;

void cgroup_create(void)
{
	write_text(ROOT "/cgroup.subtree_control", "+memory");
	snprintf(group, sizeof(group), ROOT "/verbs-stress-%d", getpid());
	OK(mkdir(group, 0755));
}

void cgroup_write(const char *file, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", group, file);
	write_text(path, text);
}

void cgroup_join(void)
{
	cgroup_write("cgroup.procs", "0");
}

__u64 cgroup_read(const char *file, const char *key)
{
	char line[PATH_MAX];
	size_t len = strlen(key);
	FILE *in;

	snprintf(line, sizeof(line), "%s/%s", group, file);
	in = MUST(fopen(line, "r"));
	do {
		if (!fgets(line, sizeof(line), in))
			fail("%s has no '%s'", file, key);
	} while (len && (strncmp(line, key, len) || line[len] != ' '));
	fclose(in);
	return strtoull(line + len, NULL, 10);
}

void cgroup_remove(void)
{
	write_text(ROOT "/cgroup.procs", "0");
	OK(rmdir(group));
}

/* All of its kernel memory. The figure lags by a few pages for each CPU. */
static __u64 charged_kib(void)
{
	return cgroup_read("memory.stat", "kernel") / KIB;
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
	cgroup_remove();
}

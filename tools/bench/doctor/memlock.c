// SPDX-License-Identifier: GPL-2.0
/* How much memory this user may register. */
#include <linux/capability.h>
#include <sys/resource.h>

#include "doctor.h"

/* For the buffers of a default run, and for those of -a with room to spare. */
#define LEAST		MIB
#define ENOUGH		(64 * MIB)

static const char *in_kib(rlim_t limit)
{
	return limit == RLIM_INFINITY ? "unlimited" : xasprintf("%llu", (__u64)limit / 1024);
}

static void report_low(const struct rlimit *limit)
{
	enum level level = limit->rlim_cur < LEAST ? PROBLEM : WARNING;
	const char *text = xasprintf("%s KiB is too little for %s", in_kib(limit->rlim_cur),
				     level == PROBLEM ? "most programs" : "large buffers");

	if (limit->rlim_max >= ENOUGH)
		finding(level, "memlock", xasprintf("ulimit -S -l %s", in_kib(limit->rlim_max)),
			"%s", text);
	else
		finding(level, "memlock", as_root("prlimit --pid $$ --memlock=unlimited"),
			"%s: raise it in /etc/security/limits.conf, or for this shell", text);
}

void check_memlock(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		finding(FINE, "memlock", NULL, "unlimited");
	else if (limit.rlim_cur >= ENOUGH)
		finding(FINE, "memlock", NULL, "%s KiB", in_kib(limit.rlim_cur));
	else if (has_capability("CapEff", CAP_IPC_LOCK))
		finding(FINE, "memlock", NULL, "CAP_IPC_LOCK lifts the limit of %s KiB, %s",
			in_kib(limit.rlim_cur), "which binds other users");
	else
		report_low(&limit);
}

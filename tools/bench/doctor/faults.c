// SPDX-License-Identifier: GPL-2.0
/* Fault rules and strict mode, which make RDMA fail on purpose. */
#include <linux/capability.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "doctor.h"
#include "host/files.h"
#include "host/machine.h"

#define DEBUGFS		"/sys/kernel/debug"
#define RULES		"fault rules"
#define STRICT		"strict mode"

/* 'ip netns exec' and containers mount a /sys of their own, with no debugfs in it. */
static char *clear_command(void)
{
	struct statfs mount;

	if (!has_capability("CapBnd", CAP_SYS_ADMIN))
		return NULL;
	return then(!statfs(DEBUGFS, &mount) && mount.f_type == DEBUGFS_MAGIC ? NULL :
		    as_root("mount -t debugfs none " DEBUGFS), as_root("rxe-fault clear"));
}

static void check_rules(const struct survey *survey)
{
	int count = count_fault_rules();

	if (count < 0)
		finding(SKIPPED, RULES, NULL, "the driver does not tell: see 'rxe-fault list'");
	else if (count)
		finding(survey->soft_fault, RULES, clear_command(),
			"%d in force, making RDMA fail on purpose: %s", count,
			"the machine's root sees them with 'rxe-fault list'");
	else
		finding(FINE, RULES, NULL, "none");
}

/* NULL if the link cannot be added again from here. */
static char *renew_command(const struct rdma_device *rdma, const char *turn_off)
{
	char *add = rdma->netdev ? add_link_command(rdma->name, rdma->netdev->name) : NULL;

	if (!add)
		return NULL;
	return then(then(turn_off, as_root("rdma link delete %s", quoted(rdma->name))), add);
}

static void check_strict(const struct survey *survey, bool parameter)
{
	const char *turn_off = xasprintf("echo N | %s", as_root("tee " RXE_PARAMETERS "/strict"));
	const struct rdma_device *rdma;
	bool any = false, unseen = false;
	struct statvfs sysfs;
	bool stuck = parameter && (!has_capability("CapBnd", CAP_DAC_OVERRIDE) ||
				   statvfs(RXE_PARAMETERS, &sysfs) || (sysfs.f_flag & ST_RDONLY));

	for (rdma = survey->devices; rdma < survey->devices + survey->count; rdma++) {
		unseen |= rdma->here && rdma->kernel->soft_roce && rdma->open_error;
		if (!rdma->here || !rdma->strict)
			continue;
		any = true;
		finding(WARNING, STRICT, stuck ? NULL : renew_command(rdma, parameter ? turn_off : NULL),
			"%s is as unforgiving as hardware, and slow: %s", rdma->name,
			"stop what uses it, and add it again with the parameter strict off");
	}
	if (any)
		return;
	if (parameter)
		finding(WARNING, STRICT, stuck ? NULL : turn_off,
			"the parameter strict is on, so new links will be as unforgiving as hardware");
	else if (unseen)
		finding(SKIPPED, STRICT, NULL, "the device must open first");
	else
		finding(FINE, STRICT, NULL, "off");
}

void check_faults(const struct survey *survey)
{
	const char *strict = first_line(RXE_PARAMETERS "/strict");

	/* Only this project's driver has either. */
	if (!strict)
		return;
	check_rules(survey);
	check_strict(survey, !strcmp(strict, "Y"));
}

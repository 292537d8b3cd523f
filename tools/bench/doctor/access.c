// SPDX-License-Identifier: GPL-2.0
/* What lies between a program and a device: modules, device files and providers. */
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "doctor.h"
#include "host/files.h"

#define NODES		"/dev/infiniband"
#define RDMA_CM		"/sys/class/misc/rdma_cm"

/* Reports it unless this user may use the device file @name. */
static bool node_works(const char *name, dev_t number, const char *check, enum level fault)
{
	const char *node = xasprintf(NODES "/%s", name);
	int error = access(node, R_OK | W_OK) ? errno : 0;

	if (error == ENOENT)
		finding(fault, check,
			!has_capability("CapBnd", CAP_MKNOD) ? NULL :
			then(as_root("mkdir -p -m 755 " NODES),
			     as_root("mknod -m 666 %s c %u %u", node, major(number), minor(number))),
			"%s is missing: pass it into this container, or make it", node);
	else if (error == EACCES && access(NODES, X_OK))
		finding(fault, check, as_root("chmod 755 " NODES), "this user may not enter " NODES);
	else if (error == EACCES)
		finding(fault, check, as_root("chmod 666 %s", node), "this user may not open %s", node);
	else if (error)
		finding(fault, check, NULL, "%s: %s", node, strerror(error));
	return !error;
}

/* Returns false, having said why, if the device cannot be opened. */
static bool check_access(const struct rdma_device *rdma, enum level fault)
{
	const char *check = xasprintf("%s access", rdma->name), *node = rdma->kernel->uverbs;

	if (!node)
		finding(fault, check, NULL, "ib_uverbs does not serve it: see dmesg");
	else if (!node_works(node, rdma->kernel->uverbs_number, check, fault))
		return false;
	else if (!rdma->listed)
		finding(fault, check, as_root("apt install --reinstall ibverbs-providers"),
			"libibverbs has no provider for it: install rdma-core's, as on Debian");
	else if (rdma->open_error)
		finding(fault, check, NULL, "it does not open: %s: %s", strerror(rdma->open_error),
			"see dmesg, and this cgroup's limits on devices and RDMA");
	else
		finding(FINE, check, NULL, "it opens, through " NODES "/%s", node);
	return !rdma->open_error;
}

static void check_rdma_cm(void)
{
	unsigned int major, minor;

	if (sscanf(first_line(RDMA_CM "/dev") ?: "", "%u:%u", &major, &minor) != 2)
		finding(WARNING, "rdma_cm", as_root("modprobe rdma_ucm"),
			"rdma_ucm is not loaded, which programs that connect by address need");
	else if (node_works("rdma_cm", makedev(major, minor), "rdma_cm", WARNING))
		finding(FINE, "rdma_cm", NULL, "this user may open " NODES "/rdma_cm");
}

static void check_device(const struct survey *survey, const struct rdma_device *rdma)
{
	bool needed = rdma->here && (rdma->kernel->soft_roce || !survey->soft_links);
	enum level fault = needed ? PROBLEM : WARNING;

	/* Only its GIDs, which need it open, tell whether it serves a netdev that lies on its own. */
	if (!rdma->here && (!rdma->open_error || !netdev_any_lies_elsewhere()))
		finding(SKIPPED, rdma->name, NULL,
			"its netdev is in another network namespace: check it from there");
	else if (uverbs_is_loaded() && check_access(rdma, fault))
		check_ports(rdma, fault);
	else
		finding(SKIPPED, xasprintf("%s ports", rdma->name), NULL, "the device must open first");
}

void check_devices(const struct survey *survey)
{
	size_t i;

	if (uverbs_is_loaded())
		finding(FINE, "verbs", NULL, "ib_uverbs is loaded");
	else
		finding(PROBLEM, "verbs", as_root("modprobe ib_uverbs"), "ib_uverbs is not loaded");
	check_rdma_cm();
	for (i = 0; i < survey->count; i++)
		check_device(survey, &survey->devices[i]);
}

// SPDX-License-Identifier: GPL-2.0
/* What lies between a program and a device: modules, device files and providers. */
#include <errno.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "host/files.h"

#define NODES		"/dev/infiniband"
#define UVERBS		"/sys/class/infiniband_verbs"
#define RDMA_CM		"/sys/class/misc/rdma_cm"

/* Reports it unless this user may use the device file of @folder, in sysfs. */
static bool node_works(const char *folder, const char *check, enum level fault)
{
	const char *node = xasprintf(NODES "/%s", basename(folder));
	char *minor = first_line("%s/dev", folder), *major = strsep(&minor, ":");
	int error = access(node, R_OK | W_OK) ? errno : 0;

	if (error == ENOENT && minor)
		finding(fault, check,
			then(as_root("mkdir -p -m 755 " NODES),
			     as_root("mknod -m 666 %s c %s %s", node, major, minor)),
			"%s is missing: pass it into this container, or make it", node);
	else if (error == EACCES && access(NODES, X_OK))
		finding(fault, check, as_root("chmod 755 " NODES), "this user may not enter " NODES);
	else if (error == EACCES)
		finding(fault, check, as_root("chmod 666 %s", node), "this user may not open %s", node);
	else if (error)
		finding(fault, check, NULL, "%s: %s", node, strerror(error));
	return !error;
}

static const char *uverbs_folder(const char *name)
{
	glob_t folders = {};
	size_t i;

	glob(UVERBS "/uverbs*", 0, NULL, &folders);
	for (i = 0; i < folders.gl_pathc; i++)
		if (!strcmp(exact_line(xasprintf("%s/ibdev", folders.gl_pathv[i])) ?: "", name))
			return folders.gl_pathv[i];
	return NULL;
}

static struct ibv_device *find_listed(const char *name)
{
	struct ibv_device **listed = ibv_get_device_list(NULL);

	while (listed && *listed && strcmp(ibv_get_device_name(*listed), name))
		listed++;
	return listed ? *listed : NULL;
}

/* Returns NULL, having said why, if the device cannot be opened. */
static struct ibv_device *check_access(const struct rdma_device *rdma, enum level fault)
{
	const char *check = xasprintf("%s access", rdma->name), *folder = uverbs_folder(rdma->name);
	struct ibv_context *context;
	struct ibv_device *listed;

	if (!folder) {
		finding(fault, check, NULL, "ib_uverbs does not serve it: see dmesg");
		return NULL;
	}
	if (!node_works(folder, check, fault))
		return NULL;
	listed = find_listed(rdma->name);
	if (!listed) {
		finding(fault, check, as_root("apt install --reinstall ibverbs-providers"),
			"libibverbs has no provider for it: install rdma-core's, as on Debian");
		return NULL;
	}
	context = ibv_open_device(listed);
	if (!context) {
		finding(fault, check, NULL, "it does not open: %s: %s", strerror(errno),
			"see dmesg, and this cgroup's limits on devices and RDMA");
		return NULL;
	}
	ibv_close_device(context);
	finding(FINE, check, NULL, "it opens, through " NODES "/%s", basename(folder));
	return listed;
}

static void check_rdma_cm(void)
{
	if (access(RDMA_CM, F_OK))
		finding(WARNING, "rdma_cm", as_root("modprobe rdma_ucm"),
			"rdma_ucm is not loaded, which programs that connect by address need");
	else if (node_works(RDMA_CM, "rdma_cm", WARNING))
		finding(FINE, "rdma_cm", NULL, "this user may open " NODES "/rdma_cm");
}

void check_devices(const struct survey *survey)
{
	bool uverbs = !access(UVERBS, F_OK);
	const struct rdma_device *rdma;

	if (uverbs)
		finding(FINE, "verbs", NULL, "ib_uverbs is loaded");
	else
		finding(PROBLEM, "verbs", as_root("modprobe ib_uverbs"), "ib_uverbs is not loaded");
	check_rdma_cm();

	for (rdma = survey->devices; rdma < survey->devices + survey->count; rdma++) {
		enum level fault = rdma->parent || !survey->soft_links ? PROBLEM : WARNING;
		/* Without ib_uverbs, asking libibverbs would make the kernel load it. */
		struct ibv_device *listed = uverbs ? check_access(rdma, fault) : NULL;

		if (listed)
			check_ports(rdma, listed, fault);
		else
			finding(SKIPPED, xasprintf("%s ports", rdma->name), NULL,
				"the device must open first");
	}
}

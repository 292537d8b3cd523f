// SPDX-License-Identifier: GPL-2.0
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "files.h"
#include "machine.h"
#include "device.h"

#define CPUS		"/sys/devices/system/cpu"
#define EMULATOR	"QEMU TCG"

/* Consumes @text. */
static void put(json_t *object, const char *key, char *text)
{
	json_object_set_new(object, key, text ? json_string(text) : json_null());
	free(text);
}

static json_t *folder_of_values(const char *path)
{
	json_t *values = json_object();
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, alphasort), i;

	for (i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (*name != '.')
			put(values, name, first_line("%s/%s", path, name));
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return values;
}

/* Each that some CPU has, once. */
static char *governors(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF), cpu;
	char *all = NULL;

	for (cpu = 0; cpu < cpus; cpu++) {
		char *one = first_line(CPUS "/cpu%ld/cpufreq/scaling_governor", cpu);

		if (one && (!all || !strstr(all, one)))
			all = xasprintf("%s%s%s", all ?: "", all ? "," : "", one);
		free(one);
	}
	return all;
}

static char *find_hypervisor(void)
{
#if defined(__x86_64__) || defined(__i386__)
	static const char * const names[][2] = {
		{ "TCGTCGTCGTCG", EMULATOR }, { "KVMKVMKVM", "KVM" }, { "Microsoft Hv", "Hyper-V" },
		{ "VMwareVMware", "VMware" }, { "XenVMMXenVMM", "Xen" },
	};
	unsigned int eax, words[4] = {};
	size_t i;

	__cpuid(1, eax, words[0], words[1], words[2]);
	if (!(words[1] & 1U << 31))
		return NULL;
	__cpuid(0x40000000, eax, words[0], words[1], words[2]);
	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp((char *)words, names[i][0]))
			return printable(names[i][1]);
	return printable((char *)words);
#else
	char *vendor = first_line("/sys/class/dmi/id/sys_vendor");

	if (vendor && strstr(vendor, "QEMU"))
		return vendor;
	free(vendor);
	return first_line("/sys/hypervisor/type");
#endif
}

char *soft_roce_netdev(const char *device_folder)
{
	char *path = xasprintf("%s/parent", device_folder), *netdev = exact_line(path);

	free(path);
	return netdev;
}

static char *module_of(const struct device *device)
{
	const char *path = device->context->device->ibdev_path;
	char *netdev = soft_roce_netdev(path), *link, target[PATH_MAX], *found;
	bool soft_roce = netdev && !access("/sys/module/rdma_rxe", F_OK);

	free(netdev);
	if (soft_roce)
		return printable("rdma_rxe");
	link = xasprintf("%s/device/driver/module", path);
	found = realpath(link, target);
	free(link);
	return found ? printable(basename(found)) : NULL;
}

static json_t *describe_driver(const struct device *device)
{
	char *module = module_of(device), *taint, *parameters;
	json_t *driver = json_object();

	if (module) {
		taint = first_line("/sys/module/%s/taint", module);
		put(driver, "origin", printable(!taint ? "built in" :
						strchr(taint, 'O') ? "out of tree" : "in tree"));
		put(driver, "version", first_line("/sys/module/%s/version", module));
		put(driver, "srcversion", first_line("/sys/module/%s/srcversion", module));
		parameters = xasprintf("/sys/module/%s/parameters", module);
		json_object_set_new(driver, "parameters", folder_of_values(parameters));
		free(parameters);
		free(taint);
	}
	put(driver, "module", module);
	return driver;
}

static json_t *describe_device(const struct device *device)
{
	json_t *object = json_pack("{s:s s:i s:i s:i}", "name", device->name, "port", device->port,
				   "gid_index", device->gid.gid_index,
				   "active_mtu", device_mtu(device));
	char *mtu = first_line("/sys/class/net/%s/mtu", device->netdev);

	put(object, "gid", gid_text(&device->gid.gid));
	put(object, "firmware", printable(device->attr.fw_ver));
	put(object, "netdev", *device->netdev ? printable(device->netdev) : NULL);
	json_object_set_new(object, "netdev_mtu", mtu ? json_integer(atoi(mtu)) : json_null());
	free(mtu);
	return object;
}

json_t *machine_describe(const struct device *device)
{
	json_t *machine = json_object(), *found = json_array(), *unchecked = json_array();
	char *host = find_hypervisor();
	bool emulated = host && !strcmp(host, EMULATOR);
	struct utsname name;

	uname(&name);
	put(machine, "kernel", printable(name.release));
	put(machine, "kernel_build", printable(name.version));
	put(machine, "command_line", first_line("/proc/cmdline"));
	put(machine, "architecture", printable(name.machine));
	put(machine, "cpu", value_of_key("/proc/cpuinfo", "model name") ?:
			    value_of_key("/proc/cpuinfo", "CPU part") ?:
			    value_of_key("/proc/cpuinfo", "cpu"));
	json_object_set_new(machine, "cpus", json_integer(sysconf(_SC_NPROCESSORS_ONLN)));
	put(machine, "cpus_allowed", value_of_key("/proc/self/status", "Cpus_allowed_list"));
	put(machine, "governor", governors());
	put(machine, "hypervisor", emulated ? NULL : host);
	put(machine, "emulator", emulated ? host : NULL);
	put(machine, "clocksource",
	    first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource"));
	put(machine, "transparent_hugepage",
	    first_line("/sys/kernel/mm/transparent_hugepage/enabled"));
	json_object_set_new(machine, "mitigations", folder_of_values(CPUS "/vulnerabilities"));
	json_object_set_new(machine, "driver", describe_driver(device));
	json_object_set_new(machine, "device", describe_device(device));

	find_distortions(found, unchecked);
	json_object_set_new(machine, "debug_options", found);
	json_object_set_new(machine, "unchecked", unchecked);
	return machine;
}

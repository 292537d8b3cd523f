// SPDX-License-Identifier: GPL-2.0
/* Which rdma_rxe is loaded, and which one modprobe would load. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"
#include "host/files.h"

#define LOADED		"/sys/module/rdma_rxe"
#define MODINFO		"PATH=$PATH:/usr/sbin:/sbin modinfo rdma_rxe 2>/dev/null"
#define IN_SOURCE	"install this project's from the top of its source"

struct module {
	bool exists;
	bool built_in;
	const char *file;
	const char *version;
	const char *srcversion;
	const char *loopback;	/* NULL without that parameter */
};

/* The taint would not tell: ours can be built in a kernel tree. */
static bool is_ours(const struct module *module)
{
	return module->version && module->loopback;
}

static const char *whose(const struct module *module)
{
	return is_ours(module) ? xasprintf("this project's rdma_rxe %s", module->version) :
				 "the distribution's rdma_rxe";
}

static void take_field(struct module *module, char *line)
{
	const char *key = strsep(&line, ":");

	if (!line)
		return;
	line[strcspn(line, "\n")] = '\0';
	line = printable(line + strspn(line, " "));
	if (!strcmp(key, "filename"))
		module->file = line;
	else if (!strcmp(key, "version"))
		module->version = line;
	else if (!strcmp(key, "srcversion"))
		module->srcversion = line;
	else if (!strcmp(key, "parm") && !strncmp(line, "loopback:", strlen("loopback:")))
		module->loopback = line;
}

static bool modules_are_forbidden(void)
{
	struct utsname name;

	uname(&name);
	return access(xasprintf("/lib/modules/%s/modules.dep.bin", name.release), R_OK) &&
	       errno == EACCES;
}

/* Returns false if modinfo cannot tell. */
static bool find_installed(struct module *module)
{
	FILE *output = modules_are_forbidden() ? NULL : popen(MODINFO, "re");
	char line[4096];
	int status;

	if (!output)
		return false;
	while (fgets(line, sizeof(line), output))
		take_field(module, line);
	status = pclose(output);
	/* It names a file that its index has, and then fails if that has gone. */
	module->exists = !status && module->file;
	module->built_in = module->exists && !strcmp(module->file, "(builtin)");
	return WIFEXITED(status) && WEXITSTATUS(status) <= 1;
}

static void find_loaded(struct module *module, const struct module *installed)
{
	/* Built in, with neither version nor parameter, it has no folder. */
	module->exists = !access(LOADED, F_OK) || installed->built_in;
	module->built_in = module->exists && access(LOADED "/initstate", F_OK);
	module->version = first_line(LOADED "/version");
	module->srcversion = first_line(LOADED "/srcversion");
	module->loopback = first_line(LOADED "/parameters/loopback");
}

static char *install_command(void)
{
	return then("make module", as_root("make install"));
}

/* It keeps the links, and the loopback mode. NULL if it could lose another namespace's link. */
static char *reload_command(const struct survey *survey, const struct module *loaded)
{
	bool wire = is_ours(loaded) && !strcmp(loaded->loopback, "wire");
	char *before = NULL, *after = as_root("modprobe rdma_rxe%s", wire ? " loopback=wire" : "");
	const struct rdma_device *rdma;

	if (nldevs()->exclusive)
		return NULL;
	for (rdma = survey->devices; rdma < survey->devices + survey->count; rdma++) {
		const char *add = rdma->netdev ? add_link_command(rdma->name, rdma->netdev->name) : NULL;

		if (!rdma->kernel->soft_roce)
			continue;
		if (!add)
			return NULL;
		before = then(before, as_root("rdma link delete %s", quoted(rdma->name)));
		after = then(after, add);
	}
	return then(then(before, as_root("rmmod rdma_rxe")), after);
}

static void report_loaded(const struct module *loaded, const struct module *installed)
{
	const char *how = loaded->built_in ? "built into the kernel" : "loaded";

	if (is_ours(loaded))
		finding(FINE, "module", NULL, "%s is %s, with loopback=%s", whose(loaded), how,
			loaded->loopback);
	else if (loaded->built_in || is_ours(installed))
		finding(WARNING, "module", NULL, "%s is %s, not this project's", whose(loaded), how);
	else
		finding(WARNING, "module", install_command(), "%s is loaded: " IN_SOURCE,
			whose(loaded));
}

static void compare_with_installed(const struct survey *survey, const struct module *loaded,
				   const struct module *installed)
{
	static const char check[] = "installed module";
	bool same = is_ours(loaded) == is_ours(installed) &&
		    !strcmp(loaded->srcversion ?: "", installed->srcversion ?: "");

	if (!installed->exists)
		finding(WARNING, check, install_command(),
			"modprobe would find no rdma_rxe: " IN_SOURCE);
	else if (same)
		finding(FINE, check, NULL, "%s is the one loaded", installed->file);
	else if (is_ours(loaded) && !is_ours(installed))
		finding(WARNING, check, install_command(),
			"modprobe would load %s, %s: " IN_SOURCE, whose(installed), installed->file);
	else
		finding(WARNING, check, reload_command(survey, loaded),
			"modprobe would load %s%s, %s: stop what uses the links, and reload it",
			is_ours(loaded) == is_ours(installed) ? "another build of " : "",
			whose(installed), installed->file);
}

bool check_module(const struct survey *survey)
{
	struct module installed = {}, loaded = {};
	bool asked = find_installed(&installed);

	find_loaded(&loaded, &installed);
	if (loaded.exists)
		report_loaded(&loaded, &installed);
	else if (asked && !installed.exists)
		finding(survey->soft_fault, "module",
			then(install_command(), as_root("modprobe rdma_rxe")),
			"this kernel has no rdma_rxe: " IN_SOURCE);
	else
		finding(survey->soft_fault, "module", as_root("modprobe rdma_rxe"),
			"%s is not loaded", asked ? whose(&installed) : "rdma_rxe");

	if (!asked)
		finding(SKIPPED, "installed module", NULL,
			"that needs modinfo, from kmod, and access to /lib/modules");
	else if (loaded.exists && !loaded.built_in)
		compare_with_installed(survey, &loaded, &installed);
	return loaded.exists && !is_ours(&loaded);
}

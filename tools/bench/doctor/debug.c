// SPDX-License-Identifier: GPL-2.0
/* How to be rid of each option that host/distortions.c finds. */
#include <string.h>

#include "doctor.h"
#include "host/machine.h"

#define CHECK		"debug options"
#define TRACEFS		"/sys/kernel/tracing"
#define REBOOT		"take it off the kernel's command line, and reboot"

/* Any other is built in. */
static const struct remedy {
	const char *option;
	const char *file;	/* in tracefs; writing @value there is the cure */
	const char *value;
	const char *advice;
} remedies[] = {
	{ "slub_debug", .advice = "boot with slub_debug=- in its place" },
	{ "debug_pagealloc", .advice = REBOOT },
	{ "page_poison", .advice = REBOOT },
	{ "page_owner", .advice = REBOOT },
	{ "ftrace", "current_tracer", "nop", "stop every tracer, in instances too" },
	{ "trace events", "set_event", "''", "turn them off, in instances too" },
	{ "kprobes", .advice = "stop what has set those in /sys/kernel/debug/kprobes/list" },
	{ "ptrace", .advice = "measure without a debugger or strace" },
};

/* Returns false if @option has none. */
static bool report_remedy(const char *option)
{
	const struct remedy *remedy;
	const char *cure = NULL;

	for (remedy = remedies; remedy < remedies + ARRAY_SIZE(remedies); remedy++) {
		if (strcmp(option, remedy->option))
			continue;
		if (remedy->file)
			cure = xasprintf("echo %s | %s", remedy->value,
					 as_root("tee " TRACEFS "/%s", remedy->file));
		finding(WARNING, CHECK, cure, "%s will distort timing: %s", option, remedy->advice);
		return true;
	}
	return false;
}

void check_debug_options(void)
{
	json_t *found = json_array(), *unchecked = json_array(), *item;
	const char *built_in = NULL, *unseen = NULL;
	size_t i;

	find_distortions(found, unchecked);
	json_array_foreach(found, i, item) {
		const char *option = json_string_value(item);

		if (!strcmp(option, UNKNOWN_OPTIONS))
			finding(SKIPPED, CHECK, NULL, "those built in are %s", option);
		else if (!report_remedy(option))
			built_in = listed(built_in, option);
	}
	if (built_in)
		finding(WARNING, CHECK, NULL, "%s will distort timing: %s", built_in,
			"measure on a kernel that is built without");
	if (!json_array_size(found))
		finding(FINE, CHECK, NULL, "none found");

	json_array_foreach(unchecked, i, item)
		unseen = listed(unseen, json_string_value(item));
	if (unseen)
		finding(SKIPPED, CHECK, NULL, "%s: that needs root and a mounted tracefs", unseen);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Options that distort timing. A config file may be missing, or belong to
 * another build of the same release, so the running kernel itself is asked:
 * anyone may read the names of its functions.
 */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "machine.h"

/* Functions that exist only with an option. */
static const struct {
	const char *function;
	const char *option;
} telltales[] = {
	{ "kasan_report", "KASAN" },
	{ "kcsan_setup_watchpoint", "KCSAN" },
	{ "kmsan_report", "KMSAN" },
	{ "__ubsan_handle_out_of_bounds", "UBSAN" },
	{ "lock_acquire", "lockdep" },
	{ "kmemleak_alloc", "kmemleak" },
	{ "debug_object_init", "DEBUG_OBJECTS" },
	{ "__might_sleep", "DEBUG_ATOMIC_SLEEP" },
	{ "debug_smp_processor_id", "DEBUG_PREEMPT" },
	{ "do_raw_spin_lock", "DEBUG_SPINLOCK" },
	{ "debug_mutex_init", "DEBUG_MUTEXES" },
	{ "debug_dma_map_sg", "DMA_API_DEBUG" },
	{ "__phys_addr", "DEBUG_VIRTUAL" },
	{ "trace_hardirqs_off", "TRACE_IRQFLAGS" },
	{ "should_fail", "FAULT_INJECTION" },
	{ "gcov_info_link", "GCOV_KERNEL" },
	{ "__sanitizer_cov_trace_pc", "KCOV" },
};

static void add(json_t *list, const char *name)
{
	json_array_append_new(list, json_string(name));
}

static void find_built_in(json_t *found)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	bool seen[ARRAY_SIZE(telltales)] = {}, any = false;
	char line[1024];
	size_t i;

	/* Lines are "ADDRESS TYPE NAME", by address. The rest would take as long again. */
	while (file && fgets(line, sizeof(line), file) && !strstr(line, " _etext\n")) {
		char *name = strrchr(line, ' ');

		if (!name++)
			continue;
		any = true;
		name[strcspn(name, "\n")] = '\0';
		for (i = 0; i < ARRAY_SIZE(telltales); i++)
			seen[i] |= *name == *telltales[i].function &&
				   !strcmp(name, telltales[i].function);
	}
	if (file)
		fclose(file);

	for (i = 0; i < ARRAY_SIZE(telltales); i++)
		if (seen[i])
			add(found, telltales[i].option);
	/* Not knowing must not pass for a clean kernel. */
	if (!any)
		add(found, UNKNOWN_OPTIONS);
}

/* What follows the last @name on the command line: "", or "=VALUE". NULL if absent. */
static const char *boot_option(const char *command_line, const char *name)
{
	const char *at = command_line, *value = NULL;
	size_t length = strlen(name);

	for (; *at; at += strcspn(at, " "), at += strspn(at, " "))
		if (!strncmp(at, name, length) && strchr(" =", at[length]))
			value = at + length;
	return value;
}

static bool turned_on(const char *command_line, const char *name)
{
	const char *value = boot_option(command_line, name);

	return value && *value == '=' &&
	       (strchr("1yY", value[1]) || !strncasecmp(value + 1, "on", 2));
}

/* Whether a file that matches @pattern starts with a line other than @normal. */
static bool any_differs(const char *pattern, const char *normal)
{
	bool differs = false;
	glob_t paths;
	size_t i;

	if (glob(pattern, GLOB_BRACE, NULL, &paths))
		return false;
	for (i = 0; i < paths.gl_pathc; i++) {
		char *line = first_line("%s", paths.gl_pathv[i]);

		differs |= line && strcmp(line, normal);
		free(line);
	}
	globfree(&paths);
	return differs;
}

static void find_booted(json_t *found, json_t *unchecked)
{
	static const char * const switches[] = { "debug_pagealloc", "page_poison", "page_owner" };
	char *line = first_line("/proc/cmdline") ?: printable("");
	const char *slub = boot_option(line, "slub_debug") ?: boot_option(line, "slab_debug");
	size_t i;

	if ((slub && strncmp(slub, "=-", 2)) ||
	    any_differs("/sys/kernel/slab/kmalloc-64/{sanity_checks,poison,red_zone,store_user}",
			"0"))
		add(found, "slub_debug");
	else if (access("/sys/kernel/slab/kmalloc-64/poison", R_OK) && errno == EACCES)
		add(unchecked, "SLUB_DEBUG_ON");
	for (i = 0; i < ARRAY_SIZE(switches); i++)
		if (turned_on(line, switches[i]))
			add(found, switches[i]);
	free(line);
}

#define TRACEFS "/sys/kernel/{tracing,debug/tracing}"

static void find_running(json_t *found, json_t *unchecked)
{
	char *tracer = value_of_key("/proc/self/status", "TracerPid");

	if (any_differs(TRACEFS "{,/instances/*}/current_tracer", "nop") ||
	    any_differs("/proc/sys/kernel/stack_tracer_enabled", "0") ||
	    any_differs(TRACEFS "/function_profile_enabled", "0"))
		add(found, "ftrace");
	if (any_differs(TRACEFS "{,/instances/*}/set_event", ""))
		add(found, "trace events");
	if (any_differs("/sys/kernel/debug/kprobes/list", ""))
		add(found, "kprobes");
	if (tracer && strcmp(tracer, "0"))
		add(found, "ptrace");
	if (access("/sys/kernel/tracing/current_tracer", R_OK) &&
	    access("/sys/kernel/debug/tracing/current_tracer", R_OK) &&
	    !access("/sys/kernel/tracing", F_OK))
		add(unchecked, "tracing");
	free(tracer);
}

void find_distortions(json_t *found, json_t *unchecked)
{
	find_built_in(found);
	find_booted(found, unchecked);
	find_running(found, unchecked);
}

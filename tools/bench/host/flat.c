// SPDX-License-Identifier: GPL-2.0
/* Reads perf report's lines of "SAMPLES <tab> OBJECT <tab> [k] FUNCTION". */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "profile.h"

#define UNNAMED "(no symbol)"

struct entry {
	char *object;
	char *function;
	bool kernel;
	long samples;
};

struct entries {
	struct entry *all;
	size_t count;
	long busy, idle, unnamed, lost;
};

/* Where a CPU waits. What interrupts it there is sampled under its own name. */
static bool is_idle(const char *function)
{
	static const char * const patterns[] = {
		"*safe_halt", "default_idle", "intel_idle*", "mwait_idle*", "poll_idle",
		"cpu_idle_poll*", "acpi_idle_*", "acpi_processor_ffh_cstate_enter", "io_idle",
		"cpuidle_enter_state", "default_idle_call", "arch_cpu_idle", "cpu_do_idle",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], function, 0))
			return true;
	return false;
}

static char *trimmed(char *text)
{
	size_t length;

	text += strspn(text, " ");
	for (length = strlen(text); length && strchr("\n ", text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

/* A stripped program has a line for each address: those are added up. */
static void add(struct entries *list, const char *object, const char *function, bool kernel,
		long samples)
{
	bool unnamed = *function == '0';
	size_t i;

	list->busy += samples;
	list->unnamed += unnamed ? samples : 0;
	for (i = 0; unnamed && i < list->count; i++) {
		if (!strcmp(list->all[i].function, UNNAMED) && !strcmp(list->all[i].object, object)) {
			list->all[i].samples += samples;
			return;
		}
	}
	list->all = xrealloc(list->all, list->count + 1, sizeof(*list->all));
	list->all[list->count++] = (struct entry){
		printable(object), printable(unnamed ? UNNAMED : function), kernel, samples,
	};
}

static void read_line(struct entries *list, char *line)
{
	static const char lost[] = "# Total Lost Samples:";
	char *samples, *object, *symbol;
	bool kernel;

	if (!strncmp(line, lost, strlen(lost)))
		list->lost = atol(line + strlen(lost));
	samples = strsep(&line, "\t");
	object = strsep(&line, "\t");
	symbol = strsep(&line, "\t");
	if (!symbol || atol(samples) <= 0)
		return;
	symbol = trimmed(symbol);
	if (strlen(symbol) <= strlen("[k] "))
		return;
	kernel = symbol[1] == 'k';
	symbol += strlen("[k] ");
	if (kernel && is_idle(symbol))
		list->idle += atol(samples);
	else
		add(list, trimmed(object), symbol, kernel, atol(samples));
}

static int most_first(const void *a, const void *b)
{
	long left = ((const struct entry *)a)->samples, right = ((const struct entry *)b)->samples;

	return (left < right) - (left > right);
}

json_t *profile_flatten(FILE *report, json_t *gaps)
{
	json_t *functions = json_array();
	struct entries list = {};
	char *line = NULL;
	size_t room = 0, i;

	while (getline(&line, &room, report) > 0)
		read_line(&list, line);
	free(line);

	if (list.count)
		qsort(list.all, list.count, sizeof(*list.all), most_first);
	for (i = 0; i < list.count; i++) {
		struct entry *entry = &list.all[i];

		json_array_append_new(functions,
				      json_pack("{ss ss sb sI sf}", "function", entry->function,
						"object", entry->object, "kernel", entry->kernel,
						"samples", (json_int_t)entry->samples,
						"percent", 100.0 * entry->samples / list.busy));
		free(entry->function);
		free(entry->object);
	}
	free(list.all);

	if (list.lost)
		json_array_append_new(gaps, json_sprintf("%ld samples that perf lost", list.lost));
	if (list.unnamed)
		json_array_append_new(gaps, json_sprintf("the names behind %.0f%% of the samples: %s",
							 100.0 * list.unnamed / list.busy,
							 "install debug symbols, or run as root"));
	return json_pack("{sI sI so so}", "samples", (json_int_t)list.busy,
			 "idle_samples", (json_int_t)list.idle, "not_sampled", gaps,
			 "functions", functions);
}

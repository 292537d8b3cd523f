// SPDX-License-Identifier: GPL-2.0
/* The tables that follow perftest's. */
#include <math.h>
#include <string.h>

#include "report.h"

#define PROFILE_LINES	30

/* With at least three digits. */
static void print_cell(int width, double value)
{
	int decimals = value > 0 ? fmin(fmax(2 - floor(log10(value)), 0), 6) : 0;

	if (isnan(value))
		printf(" %*s", width, "-");
	else
		printf(" %*.*f", width, decimals, value);
}

/* Which of the cost's columns have anything to show. */
struct columns {
	bool peer;
	bool share;
	const char *scope;	/* the prefix of the counters' keys; NULL: none */
};

static void print_detail(const char *name, const json_t *entry, const json_t *rdma,
			 const struct columns *columns, const struct options *options)
{
	double mean = number_at(entry, "mean"), high = number_at(entry, "high");
	double share = 100 * number_at(rdma, "mean") / mean;
	const json_t *cost = member(entry, "cost");

	printf(" %-6s %10.0f", name, number_at(entry, "bytes"));
	print_cell(11, options->settings.latency ? mean : bandwidth(mean, options));
	print_cell(7, 100 * (high - mean) / mean);
	printf("%c %4zu", json_is_true(member(entry, "converged")) ? ' ' : '!',
	       json_array_size(member(entry, "samples")));
	print_cell(11, number_at(cost, "cpu_ns_per_byte"));
	print_cell(11, number_at(cost, "cpu_ns_per_message"));
	if (columns->peer)
		print_cell(11, number_at(cost, "peer_cpu_ns_per_message"));
	if (columns->scope) {
		print_cell(11, number_at(cost, xasprintf("%scycles_per_message", columns->scope)));
		print_cell(11, number_at(cost, xasprintf("%sinstructions_per_message",
							 columns->scope)));
	}
	if (entry != rdma) {
		print_cell(8, share);
		putchar('%');
	}
	putchar('\n');
}

static void print_counters(const char *whose, const json_t *counters)
{
	if (member(counters, "missing"))
		printf(" No cycle or instruction counters for %s: %s.\n", whose,
		       text_at(counters, "missing"));
	else
		printf(" Reading a counter of %s%s by %s costs %.0f ns.\n", whose,
		       json_is_true(member(counters, "user_only")) ? " (user space only)" : "",
		       text_at(counters, "read_by"), number_at(counters, "read_ns"));
}

static void print_notes(const json_t *record, const struct columns *columns, int rows, int wide)
{
	const json_t *overheads = member(record, "overheads"), *entry;
	const json_t *machine = member(overheads, "machine_counters");
	const json_t *thread = member(overheads, "thread_counters");
	bool too_short = false;
	double lost = 0;
	size_t i;

	if (wide)
		printf(" ! %d of %d did NOT get within %g%% at %g%% confidence: %s\n", wide, rows,
		       number_at(record, "rule.width"), number_at(record, "rule.confidence"),
		       "raise --runs, -n or -D.");
	json_array_foreach(member(record, "results"), i, entry) {
		lost += number_at(entry, "lost_messages");
		too_short |= json_is_null(member(entry, "cpu_percent"));
	}
	if (too_short)
		puts(" A CPU_Util of 0 was not measured, as its runs took under 0.1 s: raise -n or -D.");
	if (lost)
		printf(" %.0f messages were lost, and are not counted.\n", lost);
	if (!strcmp(text_at(record, "settings.verb"), "write") &&
	    !strcmp(text_at(record, "settings.connection"), "UC") &&
	    !member(record, "settings.immediate"))
		puts(" Nothing confirms that a UC WRITE has arrived: these are the WRITEs sent.");
	if (number_at(record, "settings.verify"))
		puts(" Every byte received was checked.");

	printf(" CPU time is the whole machine's, polling included. Reading the clock costs %.0f ns.\n",
	       number_at(overheads, "clock_read_ns"));
	print_counters("the machine", machine);
	if (!json_equal(machine, thread))
		print_counters("this thread", thread);
	if (columns->scope && *columns->scope)
		puts(" Cycles and instructions are those of the client's thread alone.");
}

static void print_details_head(const json_t *record, const struct columns *columns,
			       const struct options *options)
{
	printf(" %-6s %10s %11s %8s %4s %11s %11s", "", "bytes",
	       options->settings.latency ? "usec" : options->gbits ? "Gb/s" : "MiB/s", "+-% ", "runs",
	       "CPU ns/B", "CPU ns/msg");
	if (columns->peer)
		printf(" %11s", "server's");
	if (columns->scope)
		printf(" %11s %11s", "cycles/msg", "instr/msg");
	if (columns->share)
		printf(" %9s", xasprintf("%s/it", text_at(record, "settings.verb")));
	putchar('\n');
}

void print_details(const json_t *record, const struct options *options)
{
	const json_t *baselines = member(record, "baselines"), *entry, *baseline;
	struct columns columns = {
		.peer = member(record, "peer_machine"),
		.share = json_array_size(baselines),
		.scope = member(record, "overheads.machine_counters.read_by") ? "" :
			 member(record, "overheads.thread_counters.read_by") ? "thread_" : NULL,
	};
	int rows = 0, wide = 0;
	size_t i, j;

	print_rule();
	printf(" Means of the runs, with their %g%% intervals:\n",
	       number_at(record, "rule.confidence"));
	print_details_head(record, &columns, options);
	json_array_foreach(member(record, "results"), i, entry) {
		print_detail(text_at(record, "settings.verb"), entry, entry, &columns, options);
		rows++;
		wide += !json_is_true(member(entry, "converged"));
		json_array_foreach(baselines, j, baseline) {
			if (number_at(baseline, "bytes") != number_at(entry, "bytes"))
				continue;
			print_detail(text_at(baseline, "name"), baseline, entry, &columns, options);
			rows++;
			wide += !json_is_true(member(baseline, "converged"));
		}
	}
	print_notes(record, &columns, rows, wide);
	print_rule();
}

void print_profile(const json_t *profile)
{
	const json_t *item;
	size_t i;

	printf(" Profile: %.0f samples of %s, and %.0f more on idle CPUs\n",
	       number_at(profile, "samples"), text_at(profile, "event"),
	       number_at(profile, "idle_samples"));
	printf(" %-40s %-26s %7s %8s\n", "function", "object", "share", "samples");
	json_array_foreach(member(profile, "functions"), i, item)
		if (i < PROFILE_LINES)
			printf(" %-40s %-26s %6.2f%% %8.0f\n", text_at(item, "function"),
			       text_at(item, "object"), number_at(item, "percent"),
			       number_at(item, "samples"));
	json_array_foreach(member(profile, "not_sampled"), i, item)
		printf(" Not sampled: %s.\n", json_string_value(item));
	printf(" Profiling slowed its own runs by %.1f%% (%.1f%% to %.1f%%). %s\n",
	       number_at(profile, "slowdown_percent.value"),
	       number_at(profile, "slowdown_percent.low"),
	       number_at(profile, "slowdown_percent.high"), "The tables are from runs without it.");
	print_rule();
}

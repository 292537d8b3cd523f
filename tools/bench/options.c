// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "results/results.h"

#define VERSION		"1.0"
#define MAX_RUNS	10000

const char *const baseline_names[BASELINES] = { "memcpy", "tcp" };

enum {
	OPT_SETTING = UCHAR_MAX + 1, OPT_SERVER, OPT_BIND, OPT_GBITS, OPT_CONFIDENCE, OPT_RUNS,
	OPT_PROFILE, OPT_BASELINE, OPT_JSON, OPT_CSV, OPT_PLOT, OPT_MAX_MEMORY,
};

/* The long names of the lettered ones are perftest's. */
static const struct flag {
	int code;
	const char *name;
	const char *argument;
	const char *setting;
	const char *help;
} flags[] = {
	{ OPT_SETTING, "latency", NULL, "latency", "measure latency, with percentiles" },
	{ 'a', "all", NULL, "all_sizes", "every size from 2 bytes to 8 MiB" },
	{ 's', "size", "BYTES", "size", "of a message (65536; for latency 2)" },
	{ 'n', "iters", "N", "iterations", "messages a run, on each QP (enough for 0.2 s)" },
	{ 'D', "duration", "SECONDS", "duration", "measure each size for that long" },
	{ 'c', "connection", "RC|UC|UD", "connection", "the transport (RC)" },
	{ 'm', "mtu", "BYTES", "mtu", "256 to 4096 (the port's)" },
	{ 'q', "qp", "N", "qps", "QPs (1)" },
	{ 't', "tx-depth", "N", "tx_depth", "of each send queue (128)" },
	{ 'r', "rx-depth", "N", "rx_depth", "of each receive queue (512)" },
	{ 'b', "bidirectional", NULL, "bidirectional", "both ends send; the sum is shown" },
	{ 'I', "inline_size", "BYTES", "inline_size", "send up to that inline (0; for latency 236)" },
	{ 'l', "post_list", "N", "post_list", "requests a post (1)" },
	{ 'Q', "cq-mod", "N", "cq_mod", "requests a completion (100; 1 above 8 KiB)" },
	{ 'o', "outs", "N", "outstanding", "READs or atomics in flight (16)" },
	{ 'e', "events", NULL, "events", "sleep on CQ events, rather than poll" },
	{ 'R', "rdma_cm", NULL, "rdma_cm", "connect the QPs with rdma_cm" },
	{ OPT_SETTING, "verify", NULL, "verify", "check every byte received" },
	{ OPT_SETTING, "one-thread", NULL, "one_thread", "drive both ends from one thread" },
	{ 'd', "ib-dev", "DEVICE", NULL, "(one that works)" },
	{ 'i', "ib-port", "PORT", NULL, "(one that is active)" },
	{ 'x', "gid-index", "INDEX", NULL, "(one that works)" },
	{ OPT_SERVER, "server", NULL, NULL, "wait for one client, and serve it" },
	{ OPT_BIND, "bind", "ADDRESS", NULL, "the server listens there (its devices' addresses)" },
	{ OPT_MAX_MEMORY, "max-memory", "BYTES", NULL, "that a client may make the server allocate (4G)" },
	{ 'p', "port", "PORT", NULL, "the server's TCP port (18515)" },
	{ OPT_CONFIDENCE, "confidence", "LEVEL[,WIDTH]", NULL,
	  "repeat until within WIDTH% of the mean (99,5)" },
	{ OPT_RUNS, "runs", "MIN[,MAX]", NULL, "of each size (3,10; 3,30 with --confidence)" },
	{ OPT_BASELINE, "baseline", "memcpy,tcp", NULL, "also measure those" },
	{ OPT_PROFILE, "profile", NULL, NULL, "print a flat profile of all CPUs" },
	{ OPT_JSON, "json", "FILE", NULL, "save the results, samples and machine" },
	{ OPT_CSV, "csv", "FILE", NULL, "save the results as a table" },
	{ OPT_PLOT, "plot", "FILE.svg|png", NULL, "plot them by size" },
	{ OPT_GBITS, "report_gbits", NULL, NULL, "print Gb/s in place of MiB/s" },
	{ 'F', "CPU-freq", NULL, NULL, "no warning about the CPU's governor" },
	{ 'V', "version", NULL, NULL, "print the version" },
	{ 'h', "help", NULL, NULL, "print this" },
};

static __noreturn void print_help(void)
{
	const struct flag *flag;

	puts("usage: rxe-bench [send|write|read|atomic] [OPTION]... [HOST]\n"
	     "       rxe-bench --server [OPTION]...\n"
	     "       rxe-bench compare [OPTION]... OLD NEW\n"
	     "       rxe-bench doctor\n\n"
	     "Measures an RDMA device. Without a HOST, both ends run on this machine.\n");
	for (flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		int width = flag->code < OPT_SETTING ? printf("  -%c, ", flag->code) :
						       printf("      ");

		width += printf("--%s %s", flag->name, flag->argument ?: "");
		printf("%*s%s\n", 33 - width, "", flag->help);
	}
	puts("\nSee rxe-bench(1), rxe-bench compare --help and rxe-bench doctor --help.");
	exit(EXIT_SUCCESS);
}

static void parse_confidence(struct stopping_rule *rule, char *text)
{
	rule->confidence = parse_real("--confidence", strsep(&text, ","), 50, 99.99) / 100;
	if (text)
		rule->width = parse_real("--confidence", text, 0.001, 100) / 100;
}

static void parse_runs(struct stopping_rule *rule, char *text)
{
	rule->min_runs = parse_integer("--runs", strsep(&text, ","), 1, MAX_RUNS);
	rule->max_runs = text ? parse_integer("--runs", text, rule->min_runs, MAX_RUNS) :
				rule->min_runs;
}

static void parse_baselines(struct options *options, char *text)
{
	while (text) {
		const char *name = strsep(&text, ",");
		int i = 0;

		while (i < BASELINES && strcmp(name, baseline_names[i]))
			i++;
		if (i == BASELINES)
			die(EXIT_USAGE, "--baseline: '%s' is not memcpy or tcp", printable(name));
		options->baselines[i] = true;
	}
}

static void take_flag(struct options *options, const struct flag *flag)
{
	if (flag->setting)
		settings_set(&options->settings, flag->setting, flag->argument ? optarg : NULL);

	switch (flag->code) {
	case 'd':
		options->wish.name = optarg;
		break;
	case 'i':
		options->wish.port = parse_integer("-i", optarg, 1, UCHAR_MAX);
		break;
	case 'x':
		options->wish.gid_index = parse_integer("-x", optarg, 0, UCHAR_MAX);
		break;
	case 'p':
		options->port = parse_integer("-p", optarg, 1, USHRT_MAX);
		break;
	case 'F':
		options->any_governor = true;
		break;
	case OPT_SERVER:
		options->server = true;
		break;
	case OPT_BIND:
		options->bind = optarg;
		break;
	case OPT_MAX_MEMORY:
		options->max_memory = parse_bytes("--max-memory", optarg, MIB, 1ULL << 50);
		break;
	case OPT_GBITS:
		options->gbits = true;
		break;
	case OPT_CONFIDENCE:
		parse_confidence(&options->rule, strdupa(optarg));
		options->rule_given = true;
		break;
	case OPT_RUNS:
		parse_runs(&options->rule, strdupa(optarg));
		options->rule_given = true;
		break;
	case OPT_PROFILE:
		options->profile = true;
		break;
	case OPT_BASELINE:
		parse_baselines(options, strdupa(optarg));
		break;
	case OPT_JSON:
		options->json = optarg;
		break;
	case OPT_CSV:
		options->csv = optarg;
		break;
	case OPT_PLOT:
		options->plot = optarg;
		break;
	case 'V':
		puts("rxe-bench " VERSION);
		exit(EXIT_SUCCESS);
	case 'h':
		print_help();
	}
}

static void take_flags(struct options *options, int argc, char **argv)
{
	struct option longs[ARRAY_SIZE(flags) + 1] = {};
	char letters[2 * ARRAY_SIZE(flags) + 2] = ":", *next = letters + 1;
	int code, index = -1;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		longs[i] = (struct option){ flags[i].name, !!flags[i].argument, NULL, flags[i].code };
		if (flags[i].code < OPT_SETTING)
			next += sprintf(next, "%c%s", flags[i].code, flags[i].argument ? ":" : "");
	}
	for (; (code = getopt_long(argc, argv, letters, longs, &index)) != -1; index = -1) {
		if (code == '?' || code == ':')
			die(EXIT_USAGE, "%s %s: see rxe-bench --help",
			    printable(optopt > ' ' && optopt < OPT_SETTING ?
				      xasprintf("-%c", optopt) : argv[optind - 1]),
			    code == ':' ? "needs a value" : "is not an option");
		for (i = 0; index < 0; i++)
			if (flags[i].code == code)
				index = i;
		take_flag(options, &flags[index]);
	}
}

static void take_words(struct options *options, char **words)
{
	const char * const *verb;

	for (verb = verb_names; *words && *verb; verb++) {
		if (!strcmp(*words, *verb)) {
			settings_set(&options->settings, "verb", *words++);
			break;
		}
	}
	options->host = *words;
	if (words[0] && words[1])
		die(EXIT_USAGE, "'%s %s': give a test (send, write, read or atomic), then a host",
		    printable(words[0]), printable(words[1]));
}

static void choose_runs(struct options *options)
{
	struct stopping_rule *rule = &options->rule;

	if (rule->min_runs)
		return;
	rule->min_runs = 3;
	rule->max_runs = options->rule_given ? 30 : 10;
	/* A user who has said how long it is to take gets no more. */
	if (!options->rule_given && options->settings.duration)
		rule->min_runs = 5;
	if (!options->rule_given && (options->settings.duration || options->settings.iterations))
		rule->max_runs = rule->min_runs;
}

static bool is_stdout(const char *path)
{
	return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

static void check(const struct options *options)
{
	bool clients_own = options->host || options->json || options->csv || options->plot ||
			   options->profile || options->baselines[BASELINE_MEMCPY] ||
			   options->baselines[BASELINE_TCP];

	if (options->server && clients_own)
		die(EXIT_USAGE, "a host, files, --profile and --baseline are for the client: %s",
		    "drop them or --server");
	if (options->bind && !options->server)
		die(EXIT_USAGE, "--bind is for the server: add --server");
	if (options->max_memory && !options->server)
		die(EXIT_USAGE, "--max-memory is for the server: add --server");
	if (options->settings.one_thread &&
	    (options->server || options->host || options->baselines[BASELINE_TCP]))
		die(EXIT_USAGE, "--one-thread has no peer: drop --server, the host and TCP");
	if (!options->server)
		settings_check(&options->settings);
	if (is_stdout(options->json) && is_stdout(options->csv))
		die(EXIT_USAGE, "--json and --csv would mix on standard output: name a file");
	if (options->json)
		check_output_path("--json", options->json);
	if (options->csv)
		check_output_path("--csv", options->csv);
	if (options->plot)
		check_plot_path(options->plot);
}

void options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){
		.settings = default_settings,
		.wish.gid_index = -1,
		.rule = { .confidence = 0.99, .width = 0.05 },
		.port = 18515,
	};
	take_flags(options, argc, argv);
	take_words(options, argv + optind);
	choose_runs(options);
	check(options);
	options->file_on_stdout = is_stdout(options->json) || is_stdout(options->csv);
}

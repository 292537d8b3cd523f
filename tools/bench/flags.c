// SPDX-License-Identifier: GPL-2.0
/* The flags, their help, and finding them on the command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flags.h"

#define HELP_COLUMN	34
/* Of long options with equal values, getopt takes the first that an abbreviation fits. */
#define LONG_VALUE(index)	(UCHAR_MAX + 1 + (int)(index))

static const struct flag flags[] = {
	{ .help = "What is measured" },
	{ OPT_SETTING, "latency", NULL, "latency", "measure latency, with percentiles" },
	{ 'a', "all", NULL, "all_sizes", "every size from 2 bytes to 8 MiB" },
	{ 's', "size", "BYTES", "size", "of a message (65536; for latency 2)" },
	{ 'c', "connection", "RC|UC|UD", "connection", "the transport (RC)" },
	{ 'b', "bidirectional", NULL, "bidirectional", "both ends send; the sum is shown" },
	{ OPT_SETTING, "reversed", NULL, "reversed", "the server posts the requests" },
	{ OPT_SETTING, "write_with_imm", NULL, "immediate", "each WRITE has immediate data" },
	{ 'A', "atomic_type", "TYPE", "atomic_type", "CMP_AND_SWAP or (FETCH_AND_ADD)" },
	{ 'g', "mcg", NULL, "multicast", "send to a multicast group, on UD" },
	{ 'M', "MGID", "GROUP", "mgid", "to that one (a random one)" },
	{ OPT_SETTING, "verify", NULL, "verify", "check every byte received" },
	{ OPT_SETTING, "one-thread", NULL, "one_thread", "drive both ends from one thread" },

	{ .help = "Queues" },
	{ 'q', "qp", "N", "qps", "QPs (1)" },
	{ 't', "tx-depth", "N", "tx_depth", "of each send queue (128)" },
	{ 'r', "rx-depth", "N", "rx_depth", "of each receive queue (512)" },
	{ OPT_SETTING, "use-srq", NULL, "srq", "the QPs share one receive queue" },
	{ 'I', "inline_size", "BYTES", "inline_size", "send up to that inline (0; for latency 236)" },
	{ 'l', "post_list", "N", "post_list", "requests a post (1)" },
	{ OPT_SETTING, "recv_post_list", "N", "recv_post_list", "receives a post (1)" },
	{ 'Q', "cq-mod", "N", "cq_mod", "requests a completion (100; 1 above 8 KiB)" },
	{ 'o', "outs", "N", "outstanding", "READs or atomics in flight (16)" },
	{ 'e', "events", NULL, "events", "sleep on CQ events, rather than poll" },
	{ 'X', "vector", "N", "comp_vector", "the completion vector of those (0)" },

	{ .help = "Memory" },
	{ OPT_SETTING, "odp", NULL, "odp", "page the buffers on demand; pin nothing" },
	{ OPT_SETTING, "use_hugepages", NULL, "hugepages", "take them from the reserved huge pages" },
	{ OPT_SETTING, "mr_per_qp", NULL, "mr_per_qp", "register each QP's on their own" },
	{ OPT_MMAP, "mmap", "FILE", NULL, "keep them in that file, overwriting it" },
	{ OPT_MMAP_OFFSET, "mmap-offset", "BYTES", NULL, "from there on (0)" },
	{ OPT_PAYLOAD, "payload_file_path", "FILE", NULL, "send its words: 0x1234abcd,0x..." },

	{ .help = "The path" },
	{ 'm', "mtu", "BYTES", "mtu", "256 to 4096 (the port's)" },
	{ 'R', "rdma_cm", NULL, "rdma_cm", "connect the QPs with rdma_cm" },
	{ 'u', "qp-timeout", "N", "qp_timeout", "repeat after 4.096 usec * 2^N (14)" },
	{ OPT_SETTING, "retry_count", "N", "retry_count", "at most that often (7)" },
	{ 'S', "sl", "N", "sl", "the service level, or priority (0)" },
	{ 'T', "tos", "N", "traffic_class", "IP's type of service or traffic class (0)" },
	{ OPT_SETTING, "tclass", "N", "traffic_class", "the same" },
	{ OPT_SETTING, "flow_label", "N[,N]...", "flow_label", "which the QPs take in turn" },
	{ 'L', "hop_limit", "N", "hop_limit", "of multicast (64)" },
	{ OPT_SETTING, "pkey_index", "N", "pkey_index", "of the QPs (0)" },

	{ .help = "Where" },
	{ 'd', "ib-dev", "DEVICE", NULL, "(one that works)" },
	{ 'i', "ib-port", "PORT", NULL, "(one that is active)" },
	{ 'x', "gid-index", "INDEX", NULL, "(one that works)" },
	{ OPT_IPV6, "ipv6", NULL, NULL, "only an IPv6 GID will do" },
	{ OPT_LINK, "force-link", "Ethernet|IB", NULL, "only such a port will do" },
	{ OPT_SERVER, "server", NULL, NULL, "wait for one client, and serve it" },
	{ OPT_BIND, "bind", "ADDRESS", NULL, "the server listens there (its devices' addresses)" },
	{ OPT_MAX_MEMORY, "max-memory", "BYTES", NULL, "that a client may make the server allocate (4G)" },
	{ 'p', "port", "PORT", NULL, "the server's TCP port (18515)" },
	{ OPT_IPV6_HOST, "ipv6-addr", NULL, NULL, "reach HOST by IPv6" },
	{ OPT_SOURCE, "bind_source_ip", "ADDRESS", NULL, "reach it from there; on a server, --bind" },
	{ OPT_SOURCE, "source_ip", "ADDRESS", NULL, "the same" },

	{ .help = "How long, and how fast" },
	{ 'n', "iters", "N", "iterations", "messages a run, on each QP (enough for 0.2 to 1 s)" },
	{ 'D', "duration", "SECONDS", "duration", "measure each size for that long" },
	{ 'f', "margin", "SECONDS", "margin", "leave out that much at its start and end (0)" },
	{ OPT_FOREVER, "run_infinitely", NULL, NULL, "print a row for each -D (5), until Ctrl-C" },
	{ OPT_CONFIDENCE, "confidence", "LEVEL[,WIDTH]", NULL,
	  "repeat until within WIDTH% of the mean (99,5)" },
	{ OPT_RUNS, "runs", "MIN[,MAX]", NULL, "of each size (3,10; 3,30 with --confidence)" },
	{ OPT_SETTING, "rate_limit", "RATE", "rate_limit", "send no faster" },
	{ OPT_SETTING, "rate_units", "g|M|p", "rate_units", "Gb, MiB or messages a second (g)" },
	{ OPT_SETTING, "burst_size", "N", "burst_size", "messages between two pauses (as -l)" },
	{ OPT_LIMITER, "rate_limit_type", "SW", NULL, "rxe-bench itself keeps the rate" },
	{ OPT_SETTING, "latency_gap", "USEC", "latency_gap", "pause between round trips (0)" },
	{ OPT_WAIT, "wait_destroy", "SECONDS", NULL, "keep the QPs for that long at the end" },

	{ .help = "What is reported" },
	{ OPT_BASELINE, "baseline", "memcpy,tcp", NULL, "also measure those" },
	{ OPT_PROFILE, "profile", NULL, NULL, "print a flat profile of all CPUs" },
	{ OPT_GBITS, "report_gbits", NULL, NULL, "print Gb/s in place of MiB/s" },
	{ OPT_BOTH, "report-both", NULL, NULL, "with -b, also each direction" },
	{ 'N', "noPeak", NULL, NULL, "print 0 for the peak" },
	{ 'C', "report-cycles", NULL, NULL, "print latency in the CPU's cycles" },
	{ 'H', "report-histogram", NULL, NULL, "print every latency, in ascending order" },
	{ 'U', "report-unsorted", NULL, NULL, "the same, as they came" },
	{ OPT_CPU_UTIL, "cpu_util", NULL, NULL, "add how busy this machine was" },
	{ 'W', "report-counters", "FILE,...", NULL, "and how these grew: hw_counters/sent_pkts" },
	{ OPT_OUTPUT, "output", "FIGURE", NULL, "only bandwidth, message_rate or latency" },
	{ 'w', "limit_bw", "RATE", NULL, "fail below that bandwidth, as printed" },
	{ 'y', "limit_msgrate", "MPPS", NULL, "fail below that message rate" },
	{ 'F', "CPU-freq", NULL, NULL, "no warning about the CPU's governor" },
	{ OPT_JSON, "json", "FILE", NULL, "save the results, samples and machine" },
	{ OPT_CSV, "csv", "FILE", NULL, "save the results as a table" },
	{ OPT_PLOT, "plot", "FILE.svg|png", NULL, "plot them by size" },
	{ OPT_OUT_JSON, "out_json", NULL, NULL, "save the last row as perftest does" },
	{ OPT_OUT_JSON_FILE, "out_json_file", "FILE", NULL, "there (perftest_out.json)" },

	{ .help = "Always so" },
	{ OPT_ALREADY, "perform_warm_up", NULL, NULL, "the first runs do not count" },
	{ OPT_ALREADY, "use_old_post_send", NULL, NULL, "it posts with ibv_post_send()" },
	{ OPT_ALREADY, "disable_pcie_relaxed", NULL, NULL, "no region has relaxed ordering" },
	{ OPT_ALREADY, "no_ddp", NULL, NULL, "receives are taken in order" },

	{ .help = "About" },
	{ 'V', "version", NULL, NULL, "print the version" },
	{ 'h', "help", NULL, NULL, "print this" },
};

void print_help(void)
{
	const struct flag *flag;

	puts("usage: rxe-bench [send|write|read|atomic] [OPTION]... [HOST]\n"
	     "       rxe-bench --server [OPTION]...\n"
	     "       rxe-bench compare [OPTION]... OLD NEW\n"
	     "       rxe-bench doctor\n\n"
	     "Measures an RDMA device. Without a HOST, both ends run on this machine.");
	for (flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		int width;

		if (!flag->name) {
			printf("\n%s:\n", flag->help);
			continue;
		}
		width = flag->code < OPT_SETTING ? printf("  -%c, ", flag->code) : printf("      ");
		width += printf("--%s %s", flag->name, flag->argument ?: "");
		printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
	}
	puts("\nEvery other flag of perftest is refused, with the reason.\n"
	     "See rxe-bench(1), rxe-bench compare --help and rxe-bench doctor --help.");
	exit(EXIT_SUCCESS);
}

/* getopt knows the refused flags too, so that none passes for short for another. */
static struct option *longs;
static char *letters = ":";

static void describe_to_getopt(void)
{
	struct option *next;
	size_t i;

	longs = xcalloc(ARRAY_SIZE(flags) + refusal_count + 1, sizeof(*longs));
	next = longs;
	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		if (!flags[i].name)
			continue;
		*next++ = (struct option){ flags[i].name, !!flags[i].argument, NULL, LONG_VALUE(i) };
		if (flags[i].code < OPT_SETTING)
			letters = xasprintf("%s%c%s", letters, flags[i].code,
					    flags[i].argument ? ":" : "");
	}
	for (i = 0; i < refusal_count; i++) {
		*next++ = (struct option){ refusals[i].name, optional_argument, NULL,
					   LONG_VALUE(ARRAY_SIZE(flags) + i) };
		if (refusals[i].letter)
			letters = xasprintf("%s%c", letters, refusals[i].letter);
	}
}

static __noreturn void explain(int code, const char *word)
{
	size_t length = strcspn(word, "=");
	const struct option *option;
	char *meanings = "";

	if (optopt && optopt <= UCHAR_MAX)
		word = xasprintf("-%c", optopt);
	else if (optopt && code == '?')
		die(EXIT_USAGE, "%.*s takes no value: drop it", (int)length, printable(word));
	for (option = longs; !optopt && length > 2 && option->name; option++)
		if (!strncmp(option->name, word + 2, length - 2))
			meanings = xasprintf("%s --%s", meanings, option->name);
	if (*meanings)
		die(EXIT_USAGE, "%.*s is ambiguous: write one of%s", (int)length, word, meanings);
	die(EXIT_USAGE, "%s %s: see rxe-bench --help", printable(word),
	    code == ':' ? "needs a value" : "is not an option");
}

const struct flag *next_flag(int argc, char **argv)
{
	size_t i;
	int code;

	if (!longs)
		describe_to_getopt();
	code = getopt_long(argc, argv, letters, longs, NULL);
	if (code == -1)
		return NULL;
	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		if (code != LONG_VALUE(i) && (code > UCHAR_MAX || code != flags[i].code))
			continue;
		if (flags[i].argument)
			refuse_value(flags[i].name, optarg);
		return &flags[i];
	}
	for (i = 0; i < refusal_count; i++) {
		if (code == refusals[i].letter)
			die(EXIT_USAGE, "-%c (--%s) is refused: %s", code, refusals[i].name,
			    refusals[i].reason);
		if (code == LONG_VALUE(ARRAY_SIZE(flags) + i))
			die(EXIT_USAGE, "--%s is refused: %s", refusals[i].name, refusals[i].reason);
	}
	explain(code, argv[optind - 1]);
}

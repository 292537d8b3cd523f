/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "results/stats.h"
#include "device.h"
#include "traffic/settings.h"

enum baseline { BASELINE_MEMCPY, BASELINE_TCP, BASELINES };
enum figure { FIGURE_BANDWIDTH, FIGURE_MESSAGE_RATE, FIGURE_LATENCY, FIGURES };
enum histogram { NO_HISTOGRAM, HISTOGRAM_SORTED, HISTOGRAM_UNSORTED };

struct options {
	struct settings settings;
	struct device_wish wish;
	struct stopping_rule rule;
	bool rule_given;
	bool server;
	const char *bind;
	__u64 max_memory;	/* of a server; 0: its default */
	const char *host;
	__u16 port;
	bool forever;
	__u32 wait_destroy;	/* seconds */

	bool any_governor;	/* -F */
	bool gbits;
	bool both_directions;
	bool no_peak;
	bool cycles;
	enum histogram histogram;
	bool cpu_util;
	const char *counters;	/* files of the port, with commas between them */
	enum figure figure;	/* of --output; FIGURES: none */
	double least_bandwidth;	/* as it is printed */
	double least_mpps;
	bool profile;
	bool baselines[BASELINES];
	const char *json;
	const char *csv;
	const char *plot;
	const char *out_json;
	bool file_on_stdout;	/* or --output's figure, so the report goes elsewhere */
};

extern const char *const baseline_names[];

/* Dies with EXIT_USAGE on anything wrong. */
void options_parse(struct options *options, int argc, char **argv);

#endif

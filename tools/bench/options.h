/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "results/stats.h"
#include "device.h"
#include "traffic/settings.h"

enum baseline { BASELINE_MEMCPY, BASELINE_TCP, BASELINES };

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
	bool any_governor;	/* -F */
	bool gbits;
	bool profile;
	bool baselines[BASELINES];
	const char *json;
	const char *csv;
	const char *plot;
	bool file_on_stdout;
};

extern const char *const baseline_names[BASELINES];

/* Dies with EXIT_USAGE on anything wrong. */
void options_parse(struct options *options, int argc, char **argv);

#endif

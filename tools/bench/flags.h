/* SPDX-License-Identifier: GPL-2.0 */
/* Every flag that has a name here: those that work, and those of perftest that cannot. */
#ifndef FLAGS_H
#define FLAGS_H

#include <limits.h>

#include "util.h"

/* A flag's code is its letter, or one of these. */
enum {
	OPT_SETTING = UCHAR_MAX + 1,	/* does nothing but set its setting */
	OPT_ALREADY,			/* asks for what is always so */
	OPT_SERVER, OPT_BIND, OPT_MAX_MEMORY, OPT_SOURCE, OPT_IPV6, OPT_IPV6_HOST, OPT_LINK,
	OPT_MMAP, OPT_MMAP_OFFSET, OPT_PAYLOAD, OPT_LIMITER, OPT_FOREVER, OPT_WAIT,
	OPT_CONFIDENCE, OPT_RUNS, OPT_PROFILE, OPT_BASELINE,
	OPT_GBITS, OPT_BOTH, OPT_CPU_UTIL, OPT_OUTPUT,
	OPT_JSON, OPT_CSV, OPT_PLOT, OPT_OUT_JSON, OPT_OUT_JSON_FILE,
};

struct flag {
	int code;
	const char *name;	/* NULL: @help is a title */
	const char *argument;
	const char *setting;	/* which it sets to its argument, or to 1 */
	const char *help;
};

/* Like getopt_long(), it sets optarg and optind. NULL at the end; dies on a bad flag. */
const struct flag *next_flag(int argc, char **argv);
__noreturn void print_help(void);

/* refusals.c */
struct refusal {
	char letter;		/* or 0 */
	const char *name;
	const char *reason;
};

extern const struct refusal refusals[];
extern const size_t refusal_count;
/* Dies if perftest knows that value of the flag called @name, and it cannot work here. */
void refuse_value(const char *name, const char *value);

#endif

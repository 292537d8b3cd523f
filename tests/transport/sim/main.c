// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <getopt.h>
#include <signal.h>
#include <unistd.h>
#include "sim.h"

static char replay[4200];

static int explain(FILE *to, int status)
{
	fputs("usage: sim [--trace] [--transitions] [--seed FIRST] [--seeds COUNT]\n"
	      "       sim [--trace] [--seed SEED] --scenario PREFIX|all\n"
	      "Checks seeds (by default, one) against a model, or measures scenarios:\n"
	      "100g, incast, turns, longer, reorder, 10ms, loss1, loss5, rival, spike, 40m,\n"
	      "stalls. --trace prints each packet, and --transitions each change in the state\n"
	      "of recovery that the seeds have brought about.\n", to);
	return status;
}

static void print_replay(int signal)
{
	(void)signal;
	_exit(write(STDERR_FILENO, replay, strlen(replay)) < 0 ? 2 : 1);
}

/* A sanitizer's report, too, ends with the command that replays it. */
const char *__asan_default_options(void)
{
	return "abort_on_error=1";
}

const char *__ubsan_default_options(void)
{
	return "abort_on_error=1";
}

static bool parse_number(const char *text, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((u8)*text) && !*end && !errno;
}

static void print_transitions(void)
{
	static const char * const names[] = RXE_RECOVERY_NAMES;

	for (u32 from = 0; from < ARRAY_SIZE(names); from++)
		for (u32 to = 0; to < ARRAY_SIZE(names); to++)
			if (recovery_transitions[from] & BIT(to))
				printf("%s -> %s\n", names[from], names[to]);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "seeds", required_argument, NULL, 'n' },
		{ "scenario", required_argument, NULL, 'c' },
		{ "trace", no_argument, NULL, 't' },
		{ "transitions", no_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const char *scenario = NULL;
	u64 first = 0, count = 1;
	bool transitions = false;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'h')
			return explain(stdout, 0);
		if (option == 'c')
			scenario = strcmp(optarg, "all") ? optarg : "";
		else if (option == 't')
			tracing = true;
		else if (option == 'r')
			transitions = true;
		else if (option == '?' || !parse_number(optarg, option == 's' ? &first : &count))
			return explain(stderr, 2);
	}
	if (optind != argc || !count)
		return explain(stderr, 2);

	setlinebuf(stdout);
	if (scenario)
		return run_scenarios(scenario, first) ? 0 : explain(stderr, 2);

	signal(SIGABRT, print_replay);
	for (u64 seed = first; seed - first < count; seed++) {
		snprintf(replay, sizeof(replay), "replay: %s --seed %llu --trace\n", argv[0], seed);
		check_seed(seed);
		check_order(seed);
	}
	if (transitions)
		print_transitions();
	printf("%llu seeds agree with the model\n", count);
	return 0;
}

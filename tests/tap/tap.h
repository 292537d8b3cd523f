/* SPDX-License-Identifier: GPL-2.0 */
/* How a test program in C chooses its tests and reports them. Include it in one file. */
#ifndef TAP_H
#define TAP_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool tap_any_chosen, tap_any_failed;

/* @globs ends in NULL. One that starts with '!' leaves tests out, and none chooses all. */
static inline bool tap_chosen(const char *name, char **globs)
{
	bool wanted = false, restricted = false;

	for (; *globs; globs++) {
		if (**globs != '!') {
			restricted = true;
			wanted |= !fnmatch(*globs, name, 0);
		} else if (!fnmatch(*globs + 1, name, 0)) {
			return false;
		}
	}
	tap_any_chosen |= wanted || !restricted;
	return wanted || !restricted;
}

/* The output is flushed, so that a child that is forked later does not repeat it. */
static inline void tap_result(const char *name, bool passed, const char *details)
{
	tap_any_failed |= !passed;
	printf("%s %s\n", passed ? "ok" : "not ok", name);
	while (*details) {
		int length = strcspn(details, "\n");

		printf("# %.*s\n", length, details);
		details += length + !!details[length];
	}
	fflush(stdout);
}

static inline void tap_skip(const char *name, const char *reason)
{
	printf("ok %s # SKIP %.*s\n", name, (int)strcspn(reason, "\n"), reason);
	fflush(stdout);
}

static inline int tap_exit_status(void)
{
	if (tap_any_chosen)
		return tap_any_failed;
	fputs("no test has such a name\n", stderr);
	return 2;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* The lines that doctor prints, and the commands in them. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"

static unsigned int counts[LEVELS];

[[gnu::format(printf, 1, 0)]]
static char *formatted(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		die(EXIT_FAILURE, "out of memory");
	return text;
}

void finding(enum level level, const char *check, const char *cure, const char *format, ...)
{
	static const char * const labels[LEVELS] = {
		[FINE] = "ok", [SKIPPED] = "skipped", [WARNING] = "warning", [PROBLEM] = "PROBLEM",
	};
	char *line, *mark;
	va_list args;

	va_start(args, format);
	line = printable(xasprintf("%s: %s", check, formatted(format, args)));
	va_end(args);
	/* A name, which another user may have chosen, must not pass for a cure. */
	while ((mark = strstr(line, "run:")))
		mark[strlen("run")] = '?';
	printf("%-8s %s%s%s\n", labels[level], line, cure ? "; run: " : "", cure ?: "");
	counts[level]++;
}

int sum_up(void)
{
	printf("%u problem%s, %u warning%s\n", counts[PROBLEM], counts[PROBLEM] == 1 ? "" : "s",
	       counts[WARNING], counts[WARNING] == 1 ? "" : "s");
	return counts[PROBLEM] ? EXIT_FAILURE : EXIT_SUCCESS;
}

const char *quoted(const char *word)
{
	/* Only $'...' can spell what a terminal must not get. */
	bool spell = strcmp(word, printable(word)), plain = *word;
	const char *text = spell ? "$'" : "'";
	const unsigned char *at;

	for (at = (const unsigned char *)word; *at; at++) {
		bool harmless = isalnum(*at) || strchr("_-./", *at);

		plain &= harmless;
		if (spell && !harmless)
			text = xasprintf("%s\\%03o", text, *at);
		else if (*at == '\'')
			text = xasprintf("%s'\\''", text);
		else
			text = xasprintf("%s%c", text, *at);
	}
	return plain ? word : xasprintf("%s'", text);
}

char *as_root(const char *format, ...)
{
	char *command;
	va_list args;

	va_start(args, format);
	command = formatted(format, args);
	va_end(args);
	return xasprintf("%s%s", geteuid() ? "sudo " : "", command);
}

char *then(const char *first, const char *second)
{
	return xasprintf("%s%s%s", first ?: "", first ? " && " : "", second);
}

const char *listed(const char *list, const char *item)
{
	return list ? xasprintf("%s, %s", list, item) : item;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "util.h"

bool (*before_dying)(int status, const char *message);

void die(int status, const char *format, ...)
{
	bool (*hook)(int status, const char *message) = before_dying;
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	before_dying = NULL;
	if (!hook || hook(status, message)) {
		fflush(stdout);
		fprintf(stderr, "rxe-bench: %s\n", message);
	}
	exit(status);
}

int flushed(int status)
{
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_USAGE, "cannot write to standard output: %m: send it elsewhere");
	return status;
}

void enforce(const struct rule *rules, size_t count)
{
	for (; count--; rules++)
		if (rules->broken)
			die(EXIT_USAGE, "%s", rules->complaint);
}

static void *or_die(void *memory)
{
	if (!memory)
		die(EXIT_USAGE, "out of memory: ask for less, or free some");
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_die(calloc(count ?: 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return or_die(reallocarray(old, count ?: 1, size));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return or_die(length < 0 ? NULL : text);
}

char *printable(const char *text)
{
	int error = errno;
	/* Without that locale, all but ASCII is replaced. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t before = uselocale(utf8);
	char *copy = or_die(strdup(text));
	size_t left = strlen(copy), length;
	char *at;

	for (at = copy; left; at += length, left -= length) {
		mbstate_t state = {};
		wchar_t wide;

		length = mbrtowc(&wide, at, left, &state);
		if (length > left || !iswprint(wide)) {
			*at = *at == '\t' || *at == '\n' ? ' ' : '?';
			length = 1;
		}
	}
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	errno = error;
	return copy;
}

__u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

__u64 parse_integer(const char *option, const char *text, __u64 min, __u64 max)
{
	bool hex = !strncasecmp(text, "0x", 2);
	char *end;
	__u64 value;

	errno = 0;
	value = strtoull(text, &end, hex ? 16 : 10);
	if (errno || !isdigit((unsigned char)*text) || *end || value < min || value > max)
		die(EXIT_USAGE, "%s: '%s' is not a whole number from %llu to %llu",
		    option, printable(text), min, max);
	return value;
}

__u64 parse_bytes(const char *option, const char *text, __u64 min, __u64 max)
{
	static const char units[] = "KMG";
	size_t length = strlen(text);
	const char *unit = length > 1 ? strchr(units, toupper((__u8)text[length - 1])) : NULL;
	unsigned int shift;

	if (!unit)
		return parse_integer(option, text, min, max);
	shift = 10 * (unit - units + 1);
	return parse_integer(option, strndupa(text, length - 1),
			     (min + (1ULL << shift) - 1) >> shift, max >> shift) << shift;
}

double parse_real(const char *option, const char *text, double min, double max)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= min && value <= max))
		die(EXIT_USAGE, "%s: '%s' is not a number from %g to %g",
		    option, printable(text), min, max);
	return value;
}

unsigned int parse_word(const char *option, const char *text, const char *const *words)
{
	char *known = "";
	unsigned int i;

	for (i = 0; words[i]; i++)
		if (!strcasecmp(words[i], text))
			return i;
	for (i = 0; words[i]; i++)
		known = xasprintf("%s%s%s", known, i ? ", " : "", words[i]);
	die(EXIT_USAGE, "%s: '%s' is not one of %s", option, printable(text), known);
}

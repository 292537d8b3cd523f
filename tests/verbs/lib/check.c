// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <sched.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

unsigned int patience_ms = 10000;

static __thread struct {
	const char *file;
	int line;
} callers[16];
static __thread unsigned int depth;
static __thread char activity[160];

void trace_push(const char *file, int line)
{
	if (depth == ARRAY_SIZE(callers))
		fail("traced calls nest too deeply");
	callers[depth].file = file;
	callers[depth++].line = line;
}

void trace_pop(const int *unused)
{
	(void)unused;
	depth--;
}

void doing(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(activity, sizeof(activity), fmt, args);
	va_end(args);
}

void fail_at(const char *file, int line, const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	fprintf(stderr, "%s:%d: %s\n", file, line, text);
	while (depth--)
		fprintf(stderr, "  from %s:%d\n", callers[depth].file, callers[depth].line);
	if (*activity)
		fprintf(stderr, "  during: %s\n", activity);
	_exit(EXIT_FAILURE);
}

void skip(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	_exit(EXIT_SKIP);
}

void check_eq(const char *file, int line, const char *what, long long got, long long want)
{
	if (got != want)
		fail_at(file, line, "%s is %lld (%#llx), expected %lld (%#llx)",
			what, got, got, want, want);
}

__u64 now_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000ULL + ts.tv_nsec / 1000000;
}

bool keep_waiting(__u64 start)
{
	__u64 waited = now_ms() - start;

	if (waited < 2)
		sched_yield();
	else
		usleep(waited < 50 ? 200 : 5000);
	return waited < patience_ms;
}

void settle(void)
{
	usleep(20000);
}

/* SplitMix64: neighbouring seeds give unrelated sequences. */
__u64 random_next(__u64 *state)
{
	__u64 x = *state += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

__u64 parse_number(const char *option, const char *text, __u64 min, __u64 max)
{
	__u64 value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	if (isdigit((unsigned char)*text) && !*end && !errno && value >= min && value <= max)
		return value;
	fprintf(stderr, "%s takes a number from %llu to %llu, not '%s'\n", option, min, max, text);
	exit(EXIT_USAGE);
}

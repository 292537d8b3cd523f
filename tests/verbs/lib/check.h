/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions that end the process, and the clock that bounds every wait. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define KIB		1024U
#define MIB		(1024U * KIB)
#define EXIT_SKIP	77
#define EXIT_USAGE	2

#define __noreturn	_Noreturn

/* How long to wait for something that must happen. */
extern unsigned int patience_ms;

[[gnu::format(printf, 3, 4)]]
__noreturn void fail_at(const char *file, int line, const char *fmt, ...);
[[gnu::format(printf, 1, 2)]]
__noreturn void skip(const char *fmt, ...);
/* Says what this thread is doing; printed if it then fails. */
[[gnu::format(printf, 1, 2)]]
void doing(const char *fmt, ...);

void trace_push(const char *file, int line);
void trace_pop(const int *unused);
void check_eq(const char *file, int line, const char *what, long long got, long long want);

#define fail(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond) ((cond) ? (void)0 : fail("false: %s", #cond))
#define CHECK_EQ(got, want) check_eq(__FILE__, __LINE__, #got, got, want)
/* For calls that return a pointer, or NULL and errno. */
#define MUST(call) ((call) ?: (fail("%s: %m", #call), NULL))
/* For calls that return 0 or an error number. */
#define OK(call) CHECK_EQ(call, 0)

/* A failure inside @call also names the line that made the call. */
#define __traced __attribute__((__cleanup__(trace_pop)))
#define TRACED(call) ({ int frame __traced = 0; trace_push(__FILE__, __LINE__); call; })

__u64 now_ms(void);
/* Gives way to the driver's threads; false once the patience since @start is spent. */
bool keep_waiting(__u64 start);
/* Leaves time for something that must not happen. */
void settle(void);

__u64 random_next(__u64 *state);
/* Exits with EXIT_USAGE unless @text is a number from @min to @max. */
__u64 parse_number(const char *option, const char *text, __u64 min, __u64 max);

#endif

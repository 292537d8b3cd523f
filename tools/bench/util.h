/* SPDX-License-Identifier: GPL-2.0 */
/* Ending with a message, memory, time and numbers. */
#ifndef UTIL_H
#define UTIL_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define MIB		(1 << 20)
#define NSEC_PER_SEC	1000000000ULL
#define NSEC_PER_MSEC	1000000ULL

#define __noreturn	_Noreturn

/* Besides EXIT_FAILURE, which for "compare" means slower, and for "doctor" a problem. */
enum {
	EXIT_USAGE		= 2,	/* a bad flag or file */
	EXIT_UNDECIDED		= 3,
	EXIT_NOT_COMPARABLE	= 4,
	EXIT_WRONG_DATA		= 5,
};

/* Prints "rxe-bench: MESSAGE" and exits. A message names the cause and the cure. */
[[gnu::format(printf, 2, 3)]]
__noreturn void die(int status, const char *format, ...);
/* Called once by die(), first. It returns whether the message is still to be printed. */
extern bool (*before_dying)(int status, const char *message);
/* Returns @status, or dies with EXIT_USAGE if standard output could not be written. */
int flushed(int status);

struct rule {
	bool broken;
	const char *complaint;
};

/* Dies with EXIT_USAGE at the first that is broken. */
void enforce(const struct rule *rules, size_t count);

/* These die when memory is short. */
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *old, size_t count, size_t size);
[[gnu::format(printf, 1, 2)]]
char *xasprintf(const char *format, ...);

/* A copy of text from a file or a peer: valid UTF-8, with no control character. It keeps errno. */
char *printable(const char *text);

__u64 now_ns(void);

/* These die with EXIT_USAGE unless all of @text is a number from @min to @max. */
__u64 parse_integer(const char *option, const char *text, __u64 min, __u64 max);
/* It may end in K, M or G, which are powers of two. */
__u64 parse_bytes(const char *option, const char *text, __u64 min, __u64 max);
double parse_real(const char *option, const char *text, double min, double max);
/* The index of @text, in any case, among @words, which end with NULL. Dies likewise. */
unsigned int parse_word(const char *option, const char *text, const char *const *words);

#endif

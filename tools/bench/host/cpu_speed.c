// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "host/cpu_speed.h"
#include "util.h"

/* Stored figures are compared with new ones, so the work must never change. */
#define STEPS	1000000
/* The fastest is the one that nothing interrupted. */
#define TRIES	3

static __u64 time_steps(void)
{
	__u64 start = now_ns(), value = 3;
	int i;

	for (i = 0; i < STEPS; i++) {
		value *= value;
		/* The compiler must make every step. */
		asm volatile("" : "+r"(value));
	}
	return now_ns() - start;
}

double cpu_speed(void)
{
	__u64 least = -1ULL;
	int i;

	for (i = 0; i < TRIES; i++) {
		__u64 ns = time_steps();

		least = MIN(least, ns);
	}
	return 1e3 * STEPS / least;
}

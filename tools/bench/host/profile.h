/* SPDX-License-Identifier: GPL-2.0 */
/* A flat profile of chosen stretches of time, by the real perf. */
#ifndef PROFILE_H
#define PROFILE_H

#include <jansson.h>
#include <sys/types.h>

#include "util.h"

/* Starts perf, not yet sampling. Where it may not see all CPUs, it follows us and @other. */
void profile_open(pid_t other);
void profile_sample(bool on);
/* Ends perf, and returns the "profile" of a record. */
json_t *profile_close(void);

/* flat.c: the same from the lines of perf report, and what they show was missed. */
json_t *profile_flatten(FILE *report, json_t *gaps);

#endif

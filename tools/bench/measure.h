/* SPDX-License-Identifier: GPL-2.0 */
/* Repeats runs of one size until its figure can be believed. */
#ifndef MEASURE_H
#define MEASURE_H

#include "options.h"
#include "traffic/session.h"

struct subject {
	const char *name;
	void (*run)(struct session *session, struct run *run);
	bool is_baseline;	/* so its runs are sized by time, whatever -n says */
	/* Sees each run that counts, or is NULL. Its latencies are the last, and in order. */
	void (*observe)(const struct run *run);
};

/* Speeds of runs in pairs, without and with perf sampling. */
struct profiled {
	double *plain;
	double *sampled;
	size_t count;
};

/* Returns an entry of a record. */
json_t *measure(struct session *session, const struct options *options,
		const struct subject *subject, __u32 bytes);
/* Adds runs like those of @entry, for the profile. */
void measure_profiled(struct session *session, const struct subject *subject, const json_t *entry,
		      struct profiled *profiled);

#endif

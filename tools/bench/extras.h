/* SPDX-License-Identifier: GPL-2.0 */
/* What --report-both, --cpu_util, -W, -H and -U gather from the runs of one size. */
#ifndef EXTRAS_H
#define EXTRAS_H

#include "measure.h"

/* Returns the subject to measure. */
struct subject extras_begin(struct session *session, const struct options *options);
/* Adds to @entry what was gathered. Returns the latencies of -H, until the next begin. */
const struct latencies *extras_end(json_t *entry);

#endif

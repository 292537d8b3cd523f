/* SPDX-License-Identifier: GPL-2.0 */
/* What a stretch of time cost the machine. */
#ifndef METER_H
#define METER_H

#include <jansson.h>

#include "util.h"

enum scope { WHOLE_MACHINE, OWN_THREAD, SCOPES };
enum event { CYCLES, INSTRUCTIONS, EVENTS };

/* NAN where it cannot be measured. */
struct cost {
	double wall_ns;
	double cpu_ns;		/* all CPUs' time but idle and stolen time */
	double events[SCOPES][EVENTS];
};

struct meter *meter_open(void);
/* Both accept a NULL @meter, which measures nothing. */
void meter_start(struct meter *meter);
void meter_stop(struct meter *meter, struct cost *cost);
/* Measures what reading the clock and the counters costs, and tells which there are. */
json_t *meter_overheads(struct meter *meter);

void cost_add(struct cost *sum, const struct cost *more);

#endif

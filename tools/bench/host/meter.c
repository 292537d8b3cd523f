// SPDX-License-Identifier: GPL-2.0
/*
 * Busy time is charged by sampling at each tick, and partly to nobody. Idle time
 * is exact, and ends for every interrupt, so CPU time is taken as what is left.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counter.h"
#include "files.h"
#include "meter.h"

#define BATCHES		9
#define BATCH_READS	100

static const __u64 configs[EVENTS] = {
	[CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
	[INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
};

struct group {
	struct counter (*counters)[EVENTS];
	size_t count;
	int error;	/* why there are none */
};

struct meter {
	struct group groups[SCOPES];
	struct cost start;
};

static void open_group(struct group *group, int first_cpu, int last_cpu)
{
	int cpu, event;

	group->counters = xcalloc(last_cpu - first_cpu + 1, sizeof(*group->counters));
	for (cpu = first_cpu; cpu <= last_cpu && !group->error; cpu++) {
		struct counter *pair = group->counters[group->count++];
		int error = 0;

		for (event = 0; event < EVENTS; event++)
			error = counter_open(&pair[event], PERF_TYPE_HARDWARE, configs[event],
					     cpu) ?: error;
		if (error == ENODEV && cpu > 0)		/* it is offline */
			group->count--;
		else
			group->error = error;
	}
	for (; group->error && group->count; group->count--)
		for (event = 0; event < EVENTS; event++)
			counter_close(&group->counters[group->count - 1][event]);
}

struct meter *meter_open(void)
{
	struct meter *meter = xcalloc(1, sizeof(*meter));

	open_group(&meter->groups[WHOLE_MACHINE], 0, sysconf(_SC_NPROCESSORS_CONF) - 1);
	open_group(&meter->groups[OWN_THREAD], -1, -1);
	return meter;
}

static void read_group(const struct group *group, double sums[EVENTS])
{
	int event;
	size_t i;

	for (event = 0; event < EVENTS; event++) {
		sums[event] = group->count ? 0 : NAN;
		for (i = 0; i < group->count; i++) {
			__u64 value;

			if (counter_read(&group->counters[i][event], &value))
				sums[event] += value;
			else
				sums[event] = NAN;
		}
	}
}

/* Since some moment of the past. */
static double busy_ns(void)
{
	double idle, iowait, steal, busy = NAN;
	char *line = first_line("/proc/stat");
	double now = now_ns();

	if (line && sscanf(line, "cpu %*f %*f %*f %lf %lf %*f %*f %lf", &idle, &iowait, &steal) == 3)
		busy = now * sysconf(_SC_NPROCESSORS_ONLN) -
		       (idle + iowait + steal) * NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	free(line);
	return busy;
}

/* The most exact is read last here, and first in meter_stop(). */
void meter_start(struct meter *meter)
{
	if (!meter)
		return;
	meter->start.cpu_ns = busy_ns();
	read_group(&meter->groups[WHOLE_MACHINE], meter->start.events[WHOLE_MACHINE]);
	meter->start.wall_ns = now_ns();
	read_group(&meter->groups[OWN_THREAD], meter->start.events[OWN_THREAD]);
}

static void add_times(struct cost *sum, const struct cost *more, int factor)
{
	int scope, event;

	sum->wall_ns += factor * more->wall_ns;
	sum->cpu_ns += factor * more->cpu_ns;
	for (scope = 0; scope < SCOPES; scope++)
		for (event = 0; event < EVENTS; event++)
			sum->events[scope][event] += factor * more->events[scope][event];
}

void meter_stop(struct meter *meter, struct cost *cost)
{
	if (!meter)
		return;
	read_group(&meter->groups[OWN_THREAD], cost->events[OWN_THREAD]);
	cost->wall_ns = now_ns();
	read_group(&meter->groups[WHOLE_MACHINE], cost->events[WHOLE_MACHINE]);
	cost->cpu_ns = busy_ns();
	add_times(cost, &meter->start, -1);
}

void cost_add(struct cost *sum, const struct cost *more)
{
	add_times(sum, more, 1);
}

/* Of one read of @counter, or of the clock if that is NULL. An interruption spoils one batch. */
static double read_cost(const struct counter *counter)
{
	double best = INFINITY;
	int batch, i;

	for (batch = 0; batch < BATCHES; batch++) {
		__u64 start = now_ns(), value;

		for (i = 0; i < BATCH_READS; i++) {
			if (counter)
				counter_read(counter, &value);
			else
				now_ns();
		}
		best = fmin(best, (double)(now_ns() - start) / BATCH_READS);
	}
	return best;
}

static json_t *describe_group(const struct group *group)
{
	const struct counter *first = group->counters[0];
	const char *why = strerror(group->error);

	if (group->count)
		return json_pack("{ss sf sb}", "read_by",
				 counter_uses_rdpmc(first) ? "rdpmc" : "read()",
				 "read_ns", read_cost(first), "user_only", first->user_only);
	if (group->error == EACCES || group->error == EPERM)
		why = "not permitted: run as root, or lower kernel.perf_event_paranoid";
	if (group->error == ENOENT || group->error == EOPNOTSUPP || group->error == ENODEV)
		why = "this CPU or hypervisor offers none";
	return json_pack("{ss}", "missing", why);
}

json_t *meter_overheads(struct meter *meter)
{
	return json_pack("{sf so so}", "clock_read_ns", read_cost(NULL),
			 "machine_counters", describe_group(&meter->groups[WHOLE_MACHINE]),
			 "thread_counters", describe_group(&meter->groups[OWN_THREAD]));
}

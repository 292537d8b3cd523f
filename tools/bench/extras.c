// SPDX-License-Identifier: GPL-2.0
#include <gsl/gsl_sort_float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "extras.h"
#include "host/port_counters.h"

/* Idle time is told in hundredths of a second. */
#define MIN_WALL_NS	(100 * NSEC_PER_MSEC)

struct direction {
	double sum;	/* of the runs' messages a second */
	double peak;
};

static struct gathered {
	const struct options *options;
	const struct device *device;
	size_t runs;
	__u32 bytes;
	struct direction local, remote;
	struct cost cost;
	json_t *counters_before, *counters;
	struct latencies latencies;
} all;

static void add_direction(struct direction *direction, __u64 messages, __u64 ns)
{
	double rate = ns ? (double)messages * NSEC_PER_SEC / ns : 0;

	direction->sum += rate;
	direction->peak = fmax(direction->peak, rate);
}

static void observe(const struct run *run)
{
	all.runs++;
	all.bytes = run->bytes;
	add_direction(&all.local, run->own_messages, run->own_ns);
	add_direction(&all.remote, run->messages - run->own_messages, run->peer_ns);
	cost_add(&all.cost, &run->cost);
	if (all.counters)
		port_counters_add(all.device, all.options->counters, all.counters_before,
				  all.counters);
	if (all.options->histogram) {
		size_t before = all.latencies.count, count = run->latencies->count;

		all.latencies.usec = xrealloc(all.latencies.usec, count, sizeof(float));
		memcpy(all.latencies.usec + before, run->latencies->usec + before,
		       (count - before) * sizeof(float));
		all.latencies.count = count;
	}
}

static void run_rdma(struct session *session, struct run *run)
{
	if (all.options->counters) {
		json_decref(all.counters_before);
		all.counters_before = port_counters_read(all.device, all.options->counters);
	}
	client_run(session, run);
}

struct subject extras_begin(struct session *session, const struct options *options)
{
	free(all.latencies.usec);
	json_decref(all.counters_before);
	json_decref(all.counters);
	all = (struct gathered){
		.options = options,
		.device = &session->device,
		.counters = options->counters ? json_object() : NULL,
	};
	return (struct subject){
		.name = verb_names[session->settings.verb],
		.run = run_rdma,
		.observe = observe,
	};
}

static json_t *describe(const struct direction *direction)
{
	double rate = direction->sum / all.runs, mib = (double)all.bytes / MIB;

	return json_pack("{sf sf sf}", "mib_per_sec", rate * mib,
			 "peak_mib_per_sec", direction->peak * mib, "messages_per_sec", rate);
}

const struct latencies *extras_end(json_t *entry)
{
	double busy = 100 * all.cost.cpu_ns / all.cost.wall_ns / sysconf(_SC_NPROCESSORS_ONLN);

	if (all.options->both_directions)
		json_object_set_new(entry, "directions",
				    json_pack("{so so}", "local", describe(&all.local),
					      "remote", describe(&all.remote)));
	if (all.options->cpu_util)
		json_object_set_new(entry, "cpu_percent",
				    all.cost.wall_ns >= MIN_WALL_NS && isfinite(busy) ?
				    json_real(fmin(fmax(busy, 0), 100)) : json_null());
	if (all.counters)
		json_object_set_new(entry, "counters", json_deep_copy(all.counters));
	if (all.options->histogram == HISTOGRAM_SORTED)
		gsl_sort_float(all.latencies.usec, 1, all.latencies.count);
	return &all.latencies;
}

// SPDX-License-Identifier: GPL-2.0
#include <gsl/gsl_sort_float.h>
#include <gsl/gsl_statistics_float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "host/cpu_speed.h"
#include "host/profile.h"
#include "measure.h"
#include "report/progress.h"
#include "report/report.h"

#define WARM_UP_NS	(50 * NSEC_PER_MSEC)
#define RUN_NS		(200 * NSEC_PER_MSEC)
#define MIN_COUNT	5
/* perftest's count. Runs of far fewer end before the scheduler has placed a driver's threads. */
#define STREAM_COUNT	1000
#define MAX_STREAM_NS	NSEC_PER_SEC
/* Idle time is told in hundredths of a second. */
#define MIN_COST_NS	(100 * NSEC_PER_MSEC)
#define MIN_PAIRS	3
#define MAX_LATENCIES	(1U << 27)

struct series {
	double *samples;	/* MiB/s, or a run's median latency */
	size_t runs;
	double peak;
	double mib_sum;
	double cpu_speed_sum;
	struct run total;
	struct latencies latencies;
};

/* What each run of a size does, and what it does first on its cold buffers and QPs. */
struct plan {
	struct run run;
	__u64 warm_up_count;
};

static double mib_per_sec(const struct run *run)
{
	return (double)run->messages * run->bytes / MIB * NSEC_PER_SEC / run->ns;
}

/* Runs that count for nothing, but show how many messages make a run. */
static struct plan warm_up(struct session *session, const struct options *options,
			   const struct subject *subject, __u32 bytes)
{
	const struct settings *s = &session->settings;
	__u64 most = s->iterations && !subject->is_baseline ? s->iterations : MAX_ITERATIONS;
	__u64 length = RUN_NS, count = 1, enough = 0;
	struct plan plan = { .run.bytes = bytes };
	struct run run;

	/* The first long one may be long only because it is cold. */
	while (enough < 2) {
		run = (struct run){ .bytes = bytes, .count = count };
		subject->run(session, &run);
		if (run.ns >= WARM_UP_NS || count == most)
			enough += run.ns >= 10 * RUN_NS || count == most ? 2 : 1;
		else
			count = MIN(count * MIN(2 * WARM_UP_NS / (run.ns + 1), 16), most);
	}

	if (s->duration)
		length = s->duration * NSEC_PER_SEC /
			 (options->rule_given ? 1 : options->rule.min_runs);
	else if (!s->latency && !subject->is_baseline)
		length = fmin(fmax((double)run.ns * STREAM_COUNT / s->qps / run.count, RUN_NS),
			      MAX_STREAM_NS);
	if (s->duration && !subject->is_baseline) {
		plan.run.count = INT64_MAX;
		plan.run.limit_ns = length;
	} else if (!s->iterations || subject->is_baseline) {
		plan.run.count = fmin(fmax((double)run.count * length / run.ns, MIN_COUNT), most);
	} else {
		plan.run.count = most;
	}
	plan.warm_up_count = fmin(fmax((double)run.count * WARM_UP_NS / run.ns, 1), most);
	return plan;
}

/*
 * A buffer's pages, and the port numbers that steer a connection, set a speed that
 * lasts as long as they do. Runs that shared them would agree with each other, and
 * not with those of the next process.
 */
static void renew(struct session *session, const struct subject *subject, const struct plan *plan)
{
	struct run run = { .bytes = plan->run.bytes, .count = plan->warm_up_count };

	if (subject->is_baseline)
		baselines_renew(session);
	else
		client_renew(session);
	subject->run(session, &run);
}

static void add_run(struct series *series, struct session *session, const struct subject *subject,
		    struct run run)
{
	struct latencies *latencies = &series->latencies;
	size_t before = latencies->count;
	double sample;

	run.latencies = session->settings.latency ? latencies : NULL;
	subject->run(session, &run);
	if (subject->observe)
		subject->observe(&run);
	sample = mib_per_sec(&run);
	series->peak = fmax(series->peak, sample);
	series->mib_sum += sample;
	series->cpu_speed_sum += cpu_speed();
	if (run.latencies)
		sample = gsl_stats_float_median(latencies->usec + before, 1,
						latencies->count - before);

	series->samples[series->runs++] = sample;
	series->total.messages += run.messages;
	series->total.echoes += run.echoes;
	series->total.lost += run.lost;
	series->total.peer_cpu_ns += run.peer_cpu_ns;
	cost_add(&series->total.cost, &run.cost);
}

static json_t *number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_latencies(const struct latencies *all)
{
	static const struct {
		const char *key;
		double fraction;
	} quantiles[] = {
		{ "min", 0 }, { "typical", 0.5 }, { "p90", 0.9 }, { "p99", 0.99 },
		{ "p99.9", 0.999 }, { "max", 1 },
	};
	json_t *object = json_object();
	size_t i;

	gsl_sort_float(all->usec, 1, all->count);
	for (i = 0; i < ARRAY_SIZE(quantiles); i++) {
		double value = gsl_stats_float_quantile_from_sorted_data(all->usec, 1, all->count,
									 quantiles[i].fraction);

		json_object_set_new(object, quantiles[i].key, number(value));
	}
	json_object_set_new(object, "mean", number(gsl_stats_float_mean(all->usec, 1, all->count)));
	json_object_set_new(object, "stdev", number(gsl_stats_float_sd(all->usec, 1, all->count)));
	return object;
}

static json_t *describe_cost(const struct run *total, __u32 bytes)
{
	const struct cost *cost = &total->cost;
	bool long_enough = cost->wall_ns >= MIN_COST_NS && cost->cpu_ns > 0;
	double messages = total->messages + total->echoes;
	double cpu = long_enough ? cost->cpu_ns / messages : NAN;
	double peer = long_enough && total->peer_cpu_ns ? total->peer_cpu_ns / messages : NAN;

	return json_pack("{s:o s:o s:o s:o s:o s:o s:o}",
			 "cpu_ns_per_byte", number(cpu / bytes),
			 "cpu_ns_per_message", number(cpu),
			 "peer_cpu_ns_per_message", number(peer),
			 "cycles_per_message", number(cost->events[WHOLE_MACHINE][CYCLES] / messages),
			 "instructions_per_message",
			 number(cost->events[WHOLE_MACHINE][INSTRUCTIONS] / messages),
			 "thread_cycles_per_message",
			 number(cost->events[OWN_THREAD][CYCLES] / messages),
			 "thread_instructions_per_message",
			 number(cost->events[OWN_THREAD][INSTRUCTIONS] / messages));
}

static json_t *describe(const struct series *series, const struct stopping_rule *rule,
			__u32 bytes, __u64 iterations)
{
	struct interval mean = stats_mean(series->samples, series->runs, rule);
	double mib = series->mib_sum / series->runs;
	bool latency = series->latencies.count;
	json_t *samples = json_array(), *entry;
	size_t i;

	for (i = 0; i < series->runs; i++)
		json_array_append_new(samples, number(series->samples[i]));
	entry = json_pack("{s:I s:I s:f s:f s:f s:s s:f s:o s:o s:b s:o s:I s:o s:o}",
			  "bytes", (json_int_t)bytes, "iterations", iterations,
			  "mib_per_sec", mib, "peak_mib_per_sec", series->peak,
			  "messages_per_sec", mib * MIB / bytes, "unit", latency ? "usec" : "MiB/s",
			  "mean", mean.value, "low", number(mean.low), "high", number(mean.high),
			  "converged", stats_converged(series->samples, series->runs, rule),
			  "samples", samples, "lost_messages", series->total.lost,
			  "cpu_speed", number(series->cpu_speed_sum / series->runs),
			  "cost", describe_cost(&series->total, bytes));
	if (!entry)
		die(EXIT_FAILURE, "a run was too short for the clock: raise -n");
	if (latency)
		json_object_set_new(entry, "latency_usec", describe_latencies(&series->latencies));
	return entry;
}

/* Each pair is scaled to its own size, so that all sizes can be pooled. */
void measure_profiled(struct session *session, const struct subject *subject, const json_t *entry,
		      struct profiled *profiled)
{
	size_t pairs = MAX(json_array_size(member(entry, "samples")), MIN_PAIRS), i, half;
	struct run plan = {
		.bytes = number_at(entry, "bytes"),
		.count = fmax(number_at(entry, "iterations"), 1),
	};
	double scale = number_at(entry, "mib_per_sec");

	profiled->plain = xrealloc(profiled->plain, profiled->count + pairs, sizeof(double));
	profiled->sampled = xrealloc(profiled->sampled, profiled->count + pairs, sizeof(double));
	for (i = 0; i < pairs; i++, profiled->count++) {
		progress_set("profiling %u bytes, run %zu of %zu", plan.bytes, i + 1, pairs);
		for (half = 0; half < 2; half++) {
			bool sampled = half == i % 2;
			struct run run = plan;

			if (sampled)
				profile_sample(true);
			subject->run(session, &run);
			if (sampled)
				profile_sample(false);
			(sampled ? profiled->sampled : profiled->plain)[profiled->count] =
				mib_per_sec(&run) / scale;
		}
	}
}

json_t *measure(struct session *session, const struct options *options,
		const struct subject *subject, __u32 bytes)
{
	const struct settings *s = &session->settings;
	const struct stopping_rule *rule = &options->rule;
	struct series series = { .samples = xcalloc(rule->max_runs, sizeof(double)) };
	__u64 iterations;
	struct plan plan;
	json_t *entry;

	progress_set("%s, %u bytes, warming up", subject->name, bytes);
	plan = warm_up(session, options, subject, bytes);
	if (s->latency)
		plan.run.count = MIN(plan.run.count, MAX_LATENCIES / rule->max_runs);
	do {
		progress_set("%s, %u bytes, run %zu of at most %u", subject->name, bytes,
			     series.runs + 1, rule->max_runs);
		if (series.runs)
			renew(session, subject, &plan);
		add_run(&series, session, subject, plan.run);
	} while (!stats_may_stop(series.samples, series.runs, rule));

	iterations = plan.run.count;
	if (plan.run.limit_ns)
		iterations = (series.total.messages + series.total.lost) / series.runs /
			     (s->qps << s->bidirectional);
	entry = describe(&series, rule, bytes, iterations);
	free(series.samples);
	free(series.latencies.usec);
	return entry;
}

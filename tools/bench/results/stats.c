// SPDX-License-Identifier: GPL-2.0
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "results/stats.h"
#include "util.h"

/* One sample in this many is set aside at each end. */
#define TRIM_ONE_IN	5
/* Keeps the bounds of a hopeless interval finite. */
#define MAX_LOG_MARGIN	200

/* A location on the scale of logarithms. */
struct estimate {
	double centre;
	double variance;	/* of @centre; NAN if unknown */
	double freedom;
};

/* How many standard errors leave @risk outside, both sides together. */
static double t_quantile(double risk, double freedom)
{
	double t;

	if (!(freedom < 1e6))
		return gsl_cdf_ugaussian_Qinv(risk / 2);

	/* Far in a heavy tail GSL's search can fail; fewer degrees err on the safe side. */
	gsl_set_error_handler_off();
	do {
		t = gsl_cdf_tdist_Qinv(risk / 2, fmax(freedom, 1));
		freedom = ceil(freedom) - 1;
	} while (!(t > 0) && freedom >= 1);
	return t;
}

/*
 * A rule that stops as soon as the interval is narrow prefers runs that agree
 * by luck, so a plain t interval misses two or three times as often as it says.
 * Successive looks share most of their samples, and the excess grows only with
 * the logarithm of their number. tests/tools/stats-test.c simulates this divisor.
 */
static double risk_per_look(const struct stopping_rule *rule)
{
	double looks = fmax(1, rule->max_runs - fmax(rule->min_runs, 2) + 1);

	return (1 - rule->confidence) / (1 + log(looks));
}

struct interval stats_mean(const double *samples, size_t count, const struct stopping_rule *rule)
{
	double mean = count ? gsl_stats_mean(samples, 1, count) : NAN;
	double margin = NAN;

	if (count > 1)
		margin = t_quantile(risk_per_look(rule), count - 1) *
			 gsl_stats_sd_m(samples, 1, count, mean) / sqrt(count);
	return (struct interval){ mean, mean - margin, mean + margin };
}

bool stats_converged(const double *samples, size_t count, const struct stopping_rule *rule)
{
	struct interval mean = stats_mean(samples, count, rule);

	return mean.high - mean.value <= rule->width * fabs(mean.value);
}

bool stats_may_stop(const double *samples, size_t count, const struct stopping_rule *rule)
{
	return count >= rule->max_runs ||
	       (count >= rule->min_runs && stats_converged(samples, count, rule));
}

/* Yuen (1974): the trimmed mean, with its error from the winsorized variance. */
static struct estimate estimate(const double *samples, size_t count, double noise)
{
	size_t cut = count / TRIM_ONE_IN, kept = count - 2 * cut, i;
	struct estimate result = { NAN, NAN, INFINITY };
	double *logs;

	if (!count)
		return result;

	logs = xcalloc(count, sizeof(*logs));
	for (i = 0; i < count; i++)
		logs[i] = log(samples[i]);
	gsl_sort(logs, 1, count);
	for (i = 0; i < cut; i++) {
		logs[i] = logs[cut];
		logs[count - 1 - i] = logs[count - 1 - cut];
	}

	result.centre = gsl_stats_mean(logs + cut, 1, kept);
	if (count > 1) {
		result.freedom = kept - 1;
		result.variance = gsl_stats_tss(logs, 1, count) / kept / result.freedom;
	} else if (noise) {
		result.variance = log1p(noise * noise);
	}
	free(logs);
	return result;
}

/* Student's variance of a difference: both sides are taken to be as noisy. */
static double pooled_variance(struct estimate a, struct estimate b)
{
	double a_count = a.freedom + 1, b_count = b.freedom + 1;
	double squares = a.variance * a_count * a.freedom + b.variance * b_count * b.freedom;

	return squares / (a.freedom + b.freedom) * (1 / a_count + 1 / b_count);
}

/*
 * Welch's method alone errs when the side with fewer samples is steady by luck,
 * and the stopping rule selects for just that. So the variance is at least the
 * pooled one, and that side limits the degrees of freedom. With equal counts
 * neither changes anything.
 */
static struct estimate subtract(struct estimate a, struct estimate b)
{
	double variance = a.variance + b.variance;
	double share = variance > 0 ? a.variance / variance : 0;
	double freedom = 1 / (share * share / a.freedom + (1 - share) * (1 - share) / b.freedom);

	if (isfinite(a.freedom + b.freedom)) {
		variance = fmax(variance, pooled_variance(a, b));
		freedom = fmin(freedom, 2 * fmin(a.freedom, b.freedom));
	}
	return (struct estimate){ a.centre - b.centre, variance, freedom };
}

/* Dividing within each pair cancels whatever disturbed both of its samples. */
static struct estimate divide_pairs(struct change *c, double noise)
{
	double *ratios = xcalloc(c->old.count, sizeof(*ratios));
	struct estimate result;
	size_t i;

	for (i = 0; i < c->old.count; i++)
		ratios[i] = c->new.values[i] / c->old.values[i];
	c->pairs.value = gsl_stats_median(ratios, 1, c->old.count);
	gsl_stats_minmax(&c->pairs.low, &c->pairs.high, ratios, 1, c->old.count);
	result = estimate(ratios, c->old.count, M_SQRT2 * noise);
	free(ratios);
	return result;
}

static struct interval to_interval(struct estimate e, double risk, double rounding)
{
	double margin = NAN;

	if (!isnan(e.variance))
		margin = fmin(t_quantile(risk, e.freedom) * sqrt(e.variance) + rounding,
			      MAX_LOG_MARGIN);
	return (struct interval){ exp(e.centre), exp(e.centre - margin), exp(e.centre + margin) };
}

struct interval stats_ratio(const double *old, size_t old_count, const double *new,
			    size_t new_count, double confidence)
{
	return to_interval(subtract(estimate(new, new_count, 0), estimate(old, old_count, 0)),
			   1 - confidence, 0);
}

struct interval stats_centre(const struct samples *samples, const struct criteria *criteria)
{
	return to_interval(estimate(samples->values, samples->count, criteria->noise),
			   1 - criteria->confidence, samples->rounding);
}

static enum verdict classify(struct interval ratio, const struct criteria *criteria)
{
	double best = criteria->lower_is_better ? 1 - ratio.low : ratio.high - 1;
	double worst = criteria->lower_is_better ? 1 - ratio.high : ratio.low - 1;
	/* A change of exactly the tolerance stays within it, however exp() rounds. */
	double tolerance = criteria->tolerance + 1e-12;

	if (worst >= -tolerance)
		return worst > 0 && best > tolerance ? VERDICT_FASTER : VERDICT_SAME;
	return best < 0 ? VERDICT_SLOWER : VERDICT_UNDECIDED;
}

/* It also holds the ratio that would have been if the CPU had kept its speed. */
static struct interval widen(struct interval seen, double risk, double deviation, double cpu_change,
			     const struct criteria *criteria)
{
	double undo = criteria->lower_is_better ? 1 + cpu_change : 1 / (1 + cpu_change);
	double margin = log(seen.high / seen.value);
	double more = exp(hypot(margin, t_quantile(risk, INFINITY) * deviation) - margin);

	return (struct interval){
		seen.value, seen.low / more * fmin(undo, 1), seen.high * more * fmax(undo, 1)
	};
}

/* With the wider interval alone, no machine could ever be called the same. */
static void conclude(struct change *c, struct interval seen, double risk,
		     const struct criteria *criteria)
{
	const struct unseen *unseen = &c->unseen;
	struct interval calm = widen(seen, risk, unseen->calm, unseen->cpu_change, criteria);

	c->ratio = widen(seen, risk, unseen->restless, unseen->cpu_change, criteria);
	c->verdict = classify(c->ratio, criteria);
	if (c->verdict == VERDICT_UNDECIDED && classify(calm, criteria) < VERDICT_UNDECIDED) {
		c->ratio = calm;
		c->verdict = VERDICT_SAME;
	}
}

enum verdict stats_judge(struct change *changes, size_t count, const struct criteria *criteria)
{
	enum verdict verdict = count ? VERDICT_SAME : VERDICT_NOT_COMPARABLE;
	struct change *c;

	for (c = changes; c < changes + count; c++) {
		struct estimate old = estimate(c->old.values, c->old.count, criteria->noise);
		struct estimate new = estimate(c->new.values, c->new.count, criteria->noise);
		/* Bonferroni: every size is a chance of a false alarm. */
		double risk = (1 - criteria->confidence) / count;

		/* One trimmed set alone misses up to half as often again as Yuen's test says. */
		if (criteria->paired && c->old.count >= TRIM_ONE_IN)
			risk /= 2;
		c->old_centre = exp(old.centre);
		c->new_centre = exp(new.centre);
		conclude(c, to_interval(criteria->paired ? divide_pairs(c, criteria->noise) :
							   subtract(new, old),
					risk, c->old.rounding + c->new.rounding), risk, criteria);
		if (c->verdict > verdict)
			verdict = c->verdict;
	}
	return verdict;
}

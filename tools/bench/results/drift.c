// SPDX-License-Identifier: GPL-2.0
/*
 * A record's runs of one size are over in seconds, so they share the state that
 * the machine was in. scripts/bench/repeatability measures what that hides.
 */
#include <math.h>

#include "results/comparison.h"

/* Standard deviations of a start: what the CPU's speed leaves unexplained, in a guest. */
#define CALM		0.01
#define RESTLESS	0.025
/* With the CPU's speed unknown, and one placement of the buffers. */
#define OLDER		0.04
/* A smaller change of the CPU's speed is allowed for in silence. */
#define NOTABLE		0.02

/* Records without the CPU's speed are from before each run had buffers of its own. */
static bool shared_its_buffers(const struct dataset *set, const struct series *series)
{
	return set->source == SOURCE_RECORD && !series->cpu_speed && series->samples.count > 1;
}

static json_t *cpu_model(const struct dataset *set)
{
	return json_object_get(json_object_get(set->record, "machine"), "cpu");
}

static void allow_for_size(struct comparison *c, struct change *change, __u64 bytes)
{
	struct unseen *unseen = &change->unseen;
	double speeds[SIDES];
	int side;

	for (side = OLD; side < SIDES; side++) {
		const struct series *series = dataset_find(&c->sets[side], bytes);

		speeds[side] = series->cpu_speed;
		if (shared_its_buffers(&c->sets[side], series)) {
			unseen->restless = hypot(unseen->restless, OLDER);
		} else if (series->cpu_speed && series->samples.count > 1) {
			unseen->calm = hypot(unseen->calm, c->criteria.noise ?: CALM);
			unseen->restless = hypot(unseen->restless, c->criteria.noise ?: RESTLESS);
		}
	}
	/* Between two kinds of CPU, their difference is what is asked for. */
	if (speeds[OLD] && speeds[NEW] &&
	    json_equal(cpu_model(&c->sets[OLD]), cpu_model(&c->sets[NEW])))
		unseen->cpu_change = speeds[NEW] / speeds[OLD] - 1;
}

void allow_for_drift(struct comparison *c)
{
	double most = 0;
	int side;
	size_t i;

	if (c->criteria.paired || !c->count)
		return;
	for (i = 0; i < c->count; i++) {
		allow_for_size(c, &c->changes[i], c->bytes[i]);
		if (fabs(c->changes[i].unseen.cpu_change) > fabs(most))
			most = c->changes[i].unseen.cpu_change;
	}
	if (fabs(most) > NOTABLE)
		note(c, "the CPU itself ran up to %.0f%% %s for %s, which widens the intervals: %s",
		     100 * fabs(most), most < 0 ? "slower" : "faster", c->labels[NEW],
		     "measure one right after the other");
	for (side = OLD; side < SIDES; side++)
		if (shared_its_buffers(&c->sets[side], dataset_find(&c->sets[side], c->bytes[0])))
			note(c, "%s: an older rxe-bench %s, so %s",
			     c->labels[side], "gave all runs the same buffers and pinned its ends",
			     "only a large change counts: measure it again");
}

void explain_drift(struct comparison *c)
{
	const struct change *change;

	for (change = c->changes; change < c->changes + c->count; change++) {
		if (change->verdict == VERDICT_UNDECIDED && change->unseen.calm) {
			note(c, "two starts differ by more than their runs show: %s %s",
			     "to decide a small change, start each several times in turns,",
			     "and give their joined output with --paired");
			return;
		}
	}
}

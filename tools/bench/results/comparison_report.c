// SPDX-License-Identifier: GPL-2.0
/* A comparison as a table, as JSON and as a plot. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results/comparison.h"
#include "results/plot.h"
#include "results/results.h"

#define COMPARISON_FORMAT	"rxe-bench-compare"
#define COMPARISON_VERSION	1

static const char *const verdict_names[] = {
	[VERDICT_SAME]		 = "same",
	[VERDICT_FASTER]	 = "faster",
	[VERDICT_UNDECIDED]	 = "undecided",
	[VERDICT_SLOWER]	 = "slower",
	[VERDICT_NOT_COMPARABLE] = "not comparable",
};

static const char *shown(const json_t *difference, const char *key)
{
	const char *text = json_string_value(json_object_get(difference, key));

	if (!text)
		return "(not recorded)";
	return *text ? text : "(none)";
}

static void print_differences(const struct comparison *c)
{
	json_t *difference;
	const char *key;

	if (!json_object_size(c->differences))
		return;
	puts("\nDifferences (! forbids a comparison):");
	json_object_foreach(c->differences, key, difference)
		printf(" %c %s: %s -> %s\n",
		       json_is_true(json_object_get(difference, "blocking")) ? '!' : ' ',
		       shown(difference, "key"), shown(difference, "old"),
		       shown(difference, "new"));
}

static void print_percent(double ratio)
{
	if (isnan(ratio))
		printf(" %9s", "-");
	else if (ratio > 1000)
		printf(" %9s", ">+99900%");
	else
		printf(" %+8.1f%%", 100 * (ratio - 1));
}

static void print_table(const struct comparison *c)
{
	size_t i;

	printf("\n%s%s%s is better; the intervals hold together with %g%% confidence.\n",
	       c->unit ?: "", c->unit ? ", " : "", c->criteria.lower_is_better ? "lower" : "higher",
	       100 * c->criteria.confidence);
	printf("%10s %12s %5s %12s %5s %9s %9s %9s  %s\n",
	       "bytes", "old", "runs", "new", "runs", "change", "from", "to", "verdict");
	for (i = 0; i < c->count; i++) {
		const struct change *change = &c->changes[i];

		if (c->unit)
			printf("%10llu", c->bytes[i]);
		else
			printf("%10s", "-");
		printf(" %12.6g %5zu %12.6g %5zu", change->old_centre, change->old.count,
		       change->new_centre, change->new.count);
		print_percent(change->ratio.value);
		print_percent(change->ratio.low);
		print_percent(change->ratio.high);
		printf("  %s\n", verdict_names[change->verdict]);
	}
}

static void print_verdict(const struct comparison *c)
{
	double tolerance = 100 * c->criteria.tolerance;
	char *keys = blocking_keys(c);
	size_t agreeing = 0, i;

	for (i = 0; i < c->count; i++)
		agreeing += c->changes[i].verdict == c->verdict;

	printf("\nVerdict: %s", verdict_names[c->verdict]);
	if (c->count > 1 && c->verdict != VERDICT_SAME)
		printf(" at %zu of %zu sizes", agreeing, c->count);

	if (c->obstacle)
		printf(": %s", c->obstacle);
	else if (c->verdict == VERDICT_NOT_COMPARABLE)
		printf(": they differ in %s; measure both alike, or use --force", keys);
	else if (c->verdict == VERDICT_UNDECIDED)
		printf(": a loss of over %g%% is neither shown nor ruled out; measure more runs",
		       tolerance);
	else if (c->verdict != VERDICT_SLOWER)
		printf(": a loss of over %g%% is ruled out", tolerance);

	if (*keys && c->count)
		printf(" (forced, although they differ in %s)", keys);
	putchar('\n');
	free(keys);
}

void print_comparison(const struct comparison *c)
{
	json_t *note;
	size_t i;

	printf("old: %s\nnew: %s\n", c->labels[OLD], c->labels[NEW]);
	print_differences(c);
	if (c->count)
		print_table(c);
	json_array_foreach(c->notes, i, note)
		printf("%sNote: %s\n", i ? "" : "\n", json_string_value(note));
	print_verdict(c);
}

void write_comparison(const struct comparison *c, const char *path)
{
	json_t *sizes = json_array(), *differences = json_array(), *difference, *document;
	const char *key;
	size_t i;

	for (i = 0; i < c->count; i++) {
		const struct change *change = &c->changes[i];

		/* json_real() gives NULL for NAN. */
		json_array_append_new(sizes, json_pack("{sI,sf,sf,sf,so?,so?,ss}",
						       "bytes", (json_int_t)c->bytes[i],
						       "old", change->old_centre,
						       "new", change->new_centre,
						       "ratio", change->ratio.value,
						       "low", json_real(change->ratio.low),
						       "high", json_real(change->ratio.high),
						       "verdict", verdict_names[change->verdict]));
		if (c->criteria.paired)
			json_object_set_new(json_array_get(sizes, i), "pairs",
					    json_pack("{sf,sf,sf}", "median", change->pairs.value,
						      "lowest", change->pairs.low,
						      "highest", change->pairs.high));
	}
	json_object_foreach(c->differences, key, difference)
		json_array_append(differences, difference);

	document = json_pack("{ss,si,ss,ss?,ss?,so,so,sO}",
			     "format", COMPARISON_FORMAT, "version", COMPARISON_VERSION,
			     "verdict", verdict_names[c->verdict], "reason", c->obstacle,
			     "unit", c->unit, "sizes", sizes, "differences", differences,
			     "notes", c->notes);
	write_json(path, document);
	json_decref(document);
}

void plot_comparison(const struct comparison *c, const char *path)
{
	struct plot plot = { .unit = c->unit, .confidence = 100 * c->criteria.confidence };
	bool alike = !strcmp(c->labels[OLD], c->labels[NEW]);
	int side;
	size_t i;

	if (!c->unit)
		plot.title = c->criteria.lower_is_better ? "Lower is better" : "Higher is better";
	else
		plot.title = c->criteria.lower_is_better ? "Latency" : "Bandwidth";

	for (side = OLD; side < SIDES && c->count; side++) {
		const char *fallback = side == OLD ? "old" : "new";
		const char *label = alike ? fallback : c->labels[side];

		for (i = 0; i < c->count; i++) {
			const struct change *change = &c->changes[i];
			struct point point = {
				.bytes = c->bytes[i],
				.y = stats_centre(side == OLD ? &change->old : &change->new,
						  &c->criteria),
			};

			plot_point(&plot, label, false, point);
		}
		plot_caveats(&plot, label, c->sets[side].record);
	}
	if (c->count)
		plot_baselines(&plot, c->sets[NEW].record);
	plot_finish(&plot, path);
}

// SPDX-License-Identifier: GPL-2.0
/* What the readers of tables and of --out_json share: from a row's text to its figure. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results/runs.h"

/* Even the fastest NIC takes about this many cycles. */
#define MIN_CYCLES	2000

size_t runs_begin(struct runs *runs, const struct line *line, const struct header *header,
		  const char *unit)
{
	struct run *run;

	runs->all = grow(runs->all, runs->count, sizeof(*run));
	run = &runs->all[runs->count];
	*run = (struct run){ .line = line, .header = *header, .unit = unit };
	run->header.settings = json_copy(header->settings);
	json_incref(header->machines);
	return runs->count++;
}

void runs_free(struct runs *runs)
{
	struct run *run;

	while (runs->count) {
		run = &runs->all[--runs->count];
		while (run->count)
			free(run->rows[--run->count].numbers);
		free(run->rows);
		header_free(&run->header);
	}
	free(runs->all);
}

void cells_add_number(struct cells *cells, double number)
{
	size_t used = strlen(cells->numbers);

	snprintf(cells->numbers + used, sizeof(cells->numbers) - used, "%.15g ", number);
}

size_t decimals(const char *field)
{
	const char *point = strchr(field, '.');

	return point ? strspn(point + 1, DIGITS) : 0;
}

struct figure figure(const char *field, size_t places, double scale)
{
	return (struct figure){
		.value = strtod(field, NULL) * scale,
		.error = scale / 2 / exp10(fmax(decimals(field), places)),
	};
}

/* Two decimals say little of small messages, whose rate has many more. */
static struct figure best_figure(const struct cells *cells, __u64 bytes)
{
	struct figure plain = figure(cells->value, 2, cells->scale), rate;

	if (!cells->rate)
		return plain;
	rate = figure(cells->rate, 6, 1e6 * bytes / MIB);
	if (rate.error < plain.error && fabs(rate.value - plain.value) <= 2 * plain.error)
		return rate;
	return plain;
}

/* Under -C, perftest prints halves of whole cycles, and still calls them usec. */
static bool is_cycles(const char *field)
{
	return field && atof(field) >= MIN_CYCLES && !fmod(atof(field), 0.25);
}

bool runs_add_row(struct runs *runs, size_t index, const struct line *line,
		  const struct cells *cells)
{
	__u64 bytes = strtoull(cells->bytes, NULL, 10);
	struct run *run = &runs->all[index];

	if (cells->bytes[strspn(cells->bytes, DIGITS)])
		return dataset_fail(runs->set, line->number, "the size '%.40s' is %s", cells->bytes,
				    "negative or ambiguous: write it in digits alone");
	if (strlen(cells->bytes) > 12)
		return dataset_fail(runs->set, line->number,
				    "no message is that large: remove the row");
	if (is_cycles(cells->least) && is_cycles(cells->most) && is_cycles(cells->value))
		return dataset_fail(runs->set, line->number, IN_CYCLES);

	run->rows = grow(run->rows, run->count, sizeof(*run->rows));
	run->rows[run->count++] = (struct row){
		.line = line,
		.bytes = bytes,
		.figure = best_figure(cells, bytes),
		.numbers = xasprintf("%s", cells->numbers),
	};
	return true;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results/gnuplot.h"
#include "results/output.h"
#include "results/plot.h"
#include "results/results.h"
#include "util.h"

#define MAX_SIZE_LABELS	12
/* An error bar stretches the axis by at most this factor, and then runs off it. */
#define MAX_STRETCH	2

/* From Okabe and Ito's palette, which the colour-blind can tell apart. */
static const char *const result_colours[] = { "#0072b2", "#d55e00" };
static const char *const baseline_colours[] = { "#777777", "#009e73", "#cc79a7", "#e69f00" };

struct range {
	double min, max;
};

void plot_point(struct plot *plot, const char *label, bool baseline, struct point point)
{
	struct curve *c = plot->curves, *end = c + plot->curve_count;
	size_t at;

	if (!(point.y.value > 0 && point.bytes >= 0))
		return;
	while (c < end && (c->baseline != baseline || strcmp(c->label, label)))
		c++;
	if (c == end) {
		if (plot->curve_count == MAX_CURVES)
			return;
		*c = (struct curve){ .label = xasprintf("%s", label), .baseline = baseline };
		plot->curve_count++;
	}

	c->points = xrealloc(c->points, c->count + 1, sizeof(point));
	for (at = c->count++; at && c->points[at - 1].bytes > point.bytes; at--)
		c->points[at] = c->points[at - 1];
	c->points[at] = point;
}

static double number(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static struct point row_point(const json_t *row)
{
	return (struct point){
		.bytes = number(row, "bytes"),
		.y = { number(row, "mean"), number(row, "low"), number(row, "high") },
	};
}

void plot_baselines(struct plot *plot, const json_t *record)
{
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(record, "baselines"), i, row)
		if (plot->unit && !strcmp(string(row, "unit"), plot->unit))
			plot_point(plot, string(row, "name"), true, row_point(row));
}

void plot_caveats(struct plot *plot, const char *label, const json_t *record)
{
	static const char *const machines[] = { "machine", "peer_machine" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(machines) && plot->remark_count < MAX_REMARKS; i++) {
		json_t *machine = json_object_get(record, machines[i]);
		char *debug = value_text(json_object_get(machine, "debug_options"));
		const char *emulator = string(machine, "emulator");

		if (!strcmp(emulator, "none"))
			emulator = "";
		if (*debug || *emulator)
			plot->remarks[plot->remark_count++] =
				xasprintf("%.30s%s%s%s%s%s%s%s", label ?: "", label ? ": " : "",
					  i ? "peer: " : "",
					  *debug ? "DEBUG OPTIONS distort timing: " : "", debug,
					  *debug && *emulator ? "; " : "",
					  *emulator ? "emulated by " : "", emulator);
		free(debug);
	}
}

/* A logarithmic axis has no place for 0. */
static double x_of(const struct point *point)
{
	return point->bytes ?: 0.5;
}

static void find_ranges(const struct plot *plot, struct range *x, struct range *y)
{
	const struct curve *c;
	const struct point *p;

	*x = (struct range){ INFINITY, 0 };
	*y = *x;
	for (c = plot->curves; c < plot->curves + plot->curve_count; c++) {
		for (p = c->points; p < c->points + c->count; p++) {
			double low = fmin(p->y.low, p->y.value), high = fmax(p->y.high, p->y.value);

			x->min = fmin(x->min, x_of(p));
			x->max = fmax(x->max, x_of(p));
			y->min = fmin(y->min, fmax(low, p->y.value / MAX_STRETCH));
			y->max = fmax(y->max, fmin(high, p->y.value * MAX_STRETCH));
		}
	}
}

/* The least size in any curve that is above @floor, or INFINITY. */
static double next_size(const struct plot *plot, double floor)
{
	double next = INFINITY;
	const struct curve *c;
	const struct point *p;

	for (c = plot->curves; c < plot->curves + plot->curve_count; c++)
		for (p = c->points; p < c->points + c->count; p++)
			if (x_of(p) > floor)
				next = fmin(next, x_of(p));
	return next;
}

static void put_size_axis(FILE *out, const struct plot *plot, struct range x)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	double gap = pow(x.max / x.min, 1.0 / MAX_SIZE_LABELS), size;

	fprintf(out, "set logscale x 2\nset xrange [%e:%e]\n", x.min / 1.4, x.max * 1.4);
	if (x.max < 1) {
		fputs("unset xtics\n", out);
		return;
	}
	fputs("set xlabel 'Message size'\nset xtics (", out);
	for (size = x.min; isfinite(size); size = next_size(plot, size * gap)) {
		double scaled = floor(size);
		size_t unit = 0;

		for (; unit < ARRAY_SIZE(units) - 1 && scaled && !fmod(scaled, 1024); unit++)
			scaled /= 1024;
		fprintf(out, "%s'%.0f %s' %e", size > x.min ? ", " : "", scaled, units[unit], size);
	}
	fputs(")\n", out);
}

static void put_value_axis(FILE *out, const struct plot *plot, struct range y)
{
	static const int steps[] = { 1, 2, 5 };
	size_t step_count = y.max / y.min < 2000 ? ARRAY_SIZE(steps) : 1, i;
	const char *separator = "";
	int power;

	if (plot->unit) {
		fputs("set ylabel ", out);
		gnuplot_string(out, strcmp(plot->unit, "usec") ? plot->unit : "microseconds");
		fputc('\n', out);
	}
	/* So short a logarithmic axis would have hardly a label, and magnify noise. */
	if (y.max / y.min < 4) {
		fprintf(out, "set yrange [0:%e]\n", y.max * 1.15);
		return;
	}
	fprintf(out, "set logscale y\nset yrange [%e:%e]\nset ytics (", y.min / 1.4, y.max * 1.4);
	for (power = floor(log10(y.min)); power <= ceil(log10(y.max)); power++) {
		for (i = 0; i < step_count; i++) {
			fprintf(out, "%s'%.9g' %de%d", separator, steps[i] * exp10(power),
				steps[i], power);
			separator = ", ";
		}
	}
	fputs(")\n", out);
}

static void put_remarks(FILE *out, const struct plot *plot)
{
	size_t i;

	fprintf(out, "set bmargin %zu\n", plot->remark_count + 5);
	fprintf(out, "set label 'Bars: %g%% confidence intervals' ", plot->confidence);
	fprintf(out, "at character 2, %zu textcolor '#555555' font ',12'\n",
		plot->remark_count + 1);
	for (i = 0; i < plot->remark_count; i++) {
		fputs("set label ", out);
		gnuplot_string(out, plot->remarks[i]);
		fprintf(out, " at character 2, %zu textcolor '#a02000' font ',12'\n",
			plot->remark_count - i);
	}
}

static void put_curves(FILE *out, const struct plot *plot, struct range y)
{
	size_t i, results = 0, baselines = 0;
	const struct point *p;

	for (i = 0; i < plot->curve_count; i++) {
		const struct curve *c = &plot->curves[i];

		fprintf(out, "$curve%zu << END\n", i);
		for (p = c->points; p < c->points + c->count; p++)
			fprintf(out, "%e %e %e %e\n", x_of(p), p->y.value,
				fmax(fmin(p->y.low, p->y.value), y.min / 1000),
				fmin(fmax(p->y.high, p->y.value), y.max * 1000));
		fputs("END\n", out);
	}
	for (i = 0; i < plot->curve_count; i++) {
		const struct curve *c = &plot->curves[i];
		const char *colour = c->baseline ?
			baseline_colours[baselines++ % ARRAY_SIZE(baseline_colours)] :
			result_colours[results++ % ARRAY_SIZE(result_colours)];

		fprintf(out, "%s $curve%zu with yerrorlines linecolor '%s' linewidth %s ",
			i ? "," : "plot", i, colour, c->baseline ? "1.2" : "2");
		fprintf(out, "pointtype %zu pointsize 0.6 title ", 5 + 2 * (i % 5));
		gnuplot_string(out, c->label);
	}
	fputc('\n', out);
}

void plot_finish(struct plot *plot, const char *path)
{
	struct buffer script;
	struct range x, y;
	FILE *out;

	if (plot->curve_count) {
		find_ranges(plot, &x, &y);
		out = buffer_open(&script);
		fputs("set border 3 linecolor '#555555'\nset tics nomirror out\n"
		      "set grid linetype 1 linecolor '#e4e4e4'\nset rmargin 5\n"
		      "set key bottom right Left reverse\nset title ", out);
		gnuplot_string(out, plot->title);
		fputc('\n', out);
		put_size_axis(out, plot, x);
		put_value_axis(out, plot, y);
		put_remarks(out, plot);
		put_curves(out, plot, y);
		gnuplot_draw(path, buffer_close(&script));
		free(script.data);
	} else {
		char *name = printable(path);

		fprintf(stderr, "rxe-bench: there is no result to plot, so '%s' is not written\n",
			name);
		free(name);
	}

	while (plot->curve_count--) {
		free(plot->curves[plot->curve_count].label);
		free(plot->curves[plot->curve_count].points);
	}
	while (plot->remark_count--)
		free(plot->remarks[plot->remark_count]);
}

void write_plot(const char *path, const json_t *record)
{
	json_t *results = json_object_get(record, "results"), *row;
	json_t *settings = json_object_get(record, "settings");
	char *label = xasprintf("%s %s", string(settings, "connection"), string(settings, "verb"));
	struct plot plot = {
		.unit = string(json_array_get(results, 0), "unit"),
		.confidence = number(json_object_get(record, "rule"), "confidence"),
	};
	char *title, *at;
	size_t i;

	for (at = label; *at; at++)
		*at = toupper((unsigned char)*at);
	title = xasprintf("%s %s, Linux %s", label,
			  strcmp(plot.unit, "usec") ? "bandwidth" : "latency",
			  string(json_object_get(record, "machine"), "kernel"));
	plot.title = title;

	json_array_foreach(results, i, row)
		plot_point(&plot, label, false, row_point(row));
	plot_baselines(&plot, record);
	plot_caveats(&plot, NULL, record);
	plot_finish(&plot, path);
	free(title);
	free(label);
}

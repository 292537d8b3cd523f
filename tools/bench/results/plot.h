/* SPDX-License-Identifier: GPL-2.0 */
/* Curves by message size, with error bars. */
#ifndef PLOT_H
#define PLOT_H

#include <jansson.h>

#include "results/stats.h"

#define MAX_CURVES	8
#define MAX_REMARKS	6

struct point {
	double bytes;		/* 0 for a plain list */
	struct interval y;
};

struct curve {
	char *label;
	bool baseline;
	struct point *points;
	size_t count;
};

struct plot {
	const char *title;
	const char *unit;	/* or NULL */
	double confidence;	/* of the error bars, in percent */
	struct curve curves[MAX_CURVES];
	size_t curve_count;
	char *remarks[MAX_REMARKS];
	size_t remark_count;
};

/* Adds a point to the curve of that label, which it starts if need be. */
void plot_point(struct plot *plot, const char *label, bool baseline, struct point point);
void plot_baselines(struct plot *plot, const json_t *record);
/* Notes emulation and debug options. @label says whose they are, or is NULL. */
void plot_caveats(struct plot *plot, const char *label, const json_t *record);
/* Writes the file, and frees what @plot holds. */
void plot_finish(struct plot *plot, const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a record for people, as it grows. */
#ifndef REPORT_H
#define REPORT_H

#include "options.h"

/* heading.c: the settings, the machines and the warnings. */
void print_heading(const json_t *record, const struct options *options);

/* table.c: perftest's table, a row at a time. */
void print_table_head(const struct options *options);
void print_table_row(const json_t *entry, const struct options *options);
/* Intervals, costs and baselines, and what they mean. */
void print_details(const json_t *record, const struct options *options);
void print_profile(const json_t *profile);

void print_rule(void);
/* A member, by a path such as "device.name"; NULL if there is none. */
const json_t *member(const json_t *object, const char *path);
/* NAN unless it is a number. */
double number_at(const json_t *object, const char *path);
/* Printable, and "" unless it is a string. */
const char *text_at(const json_t *object, const char *path);

#endif

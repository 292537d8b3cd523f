/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a record for people, as it grows. */
#ifndef REPORT_H
#define REPORT_H

#include "options.h"
#include "traffic/session.h"

/* heading.c: the settings, the machines and the warnings. */
void print_heading(const json_t *record, const struct options *options);
/* As perftest has it: "Send BW Test". The caller frees it. */
char *test_title(const struct settings *settings);

/* rows.c: perftest's table, a row at a time. */
void print_table_head(const struct options *options);
void print_table_row(const json_t *entry, const struct latencies *latencies,
		     const struct options *options);
/* These three are in the units of that table. */
double bandwidth(double mib_per_sec, const struct options *options);
double peak_bandwidth(const json_t *entry, const struct options *options);
double figure_of(const json_t *entry, enum figure figure, const struct options *options);

/* out_json.c: the last of the record's results, of which there must be one. */
void write_out_json(const json_t *record, const struct session *session,
		    const struct options *options);

/* table.c: intervals, costs and baselines, and what they mean. */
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

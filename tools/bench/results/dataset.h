/* SPDX-License-Identifier: GPL-2.0 */
/* The samples in a file, whatever its kind. */
#ifndef DATASET_H
#define DATASET_H

#include <jansson.h>

#include "results/stats.h"
#include "util.h"

#define MAX_FILE_SIZE	(16 * MIB)
#define MAX_SIZES	1000
/* The ratio of any two samples must be finite. */
#define MIN_SAMPLE	1e-30
#define MAX_SAMPLE	1e30

#define UNIT_BANDWIDTH	"MiB/s"
#define UNIT_LATENCY	"usec"

enum source { SOURCE_RECORD, SOURCE_TABLE, SOURCE_LIST };

/* The samples of one message size. */
struct series {
	__u64 bytes;
	struct samples samples;
	json_t *settings;	/* flat; tables of several runs may differ by size */
};

struct dataset {
	enum source source;
	const char *unit;	/* one of the two above; NULL for a list */
	struct series *series;	/* by rising size; at least one */
	size_t count;
	json_t *record;		/* a table gives only the machines, and a list nothing */
	json_t *notes;		/* printable strings that the user should see */
	char *error;		/* printable: the cause and the cure */
	size_t error_line;	/* or 0 */
};

/* Fills @set, or only its error. Either way it needs dataset_free(). */
bool dataset_parse(struct dataset *set, const void *data, size_t size);
/* "-" is standard input. Dies with EXIT_USAGE. */
void dataset_load(struct dataset *set, const char *path);
void dataset_free(struct dataset *set);
struct series *dataset_find(const struct dataset *set, __u64 bytes);

/* The rest is for the readers. Text has lines that end in LF, and may be written to. */
bool read_record(struct dataset *set, const char *text, const char *start);
bool read_tables(struct dataset *set, char *text);
bool read_list(struct dataset *set, char *text);

/* Returns false. */
[[gnu::format(printf, 3, 4)]]
bool dataset_fail(struct dataset *set, size_t line, const char *format, ...);
[[gnu::format(printf, 2, 3)]]
void dataset_note(struct dataset *set, const char *format, ...);
/* Returns the series that took the sample, or NULL with the error set. */
struct series *dataset_add(struct dataset *set, size_t line, __u64 bytes, double sample);

/* Without the white space around it. */
char *trim(char *text);
bool is_prompt(const char *line);
/* Whether all of @text is a number in decimal notation, inf or nan. */
bool is_number(const char *text, double *value);
/* How many lines of @text begin with @prefix, after any white space. */
size_t count_lines(const char *text, const char *prefix);

#endif

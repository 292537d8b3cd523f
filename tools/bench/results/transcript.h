/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's lines, without what mail, comments and logs put before each.
 *
 * No list of prefixes is kept. Whatever stands before a result's telltale line,
 * such as a table's heading, is a prefix, and the lines that have it, time stamps
 * aside, are those of one speaker: a host, a job, or the writer of a quoted mail.
 */
#ifndef TRANSCRIPT_H
#define TRANSCRIPT_H

#include "results/dataset.h"

#define MAX_SPEAKERS	1000

/* What a line is the telltale of. */
enum telltale { OF_NOTHING, OF_TABLE, OF_OUT_JSON, OF_RECORD };

struct line {
	char *text;		/* trimmed, and not empty before the prefix went */
	__u32 number;
	__u16 speaker;		/* 0 has no prefix */
	__u8 telltale;
	bool taken;		/* a reader knows it for the output of a benchmark */
};

struct speaker {
	char *prefix;		/* as it first stood */
	char *pattern;
	char *source;		/* the pattern, less any process ID */
	size_t depth;
};

struct transcript {
	struct line *lines;
	size_t count;
	struct speaker speakers[MAX_SPEAKERS];
	size_t speaker_count;
	size_t depth;		/* the least of any result, or SIZE_MAX; deeper ones are quoted */
	size_t unended;		/* the last line's number, if it has no newline */
};

#define for_each_line(line, t) \
	for (line = (t)->lines; line < (t)->lines + (t)->count; line++)

/* Whether @text may have a telltale. It is quick. */
bool has_telltale(const char *text);
/* The lines point into @text. NULL with the error set. */
struct transcript *transcript_split(struct dataset *set, char *text);
void transcript_free(struct transcript *t);

/* How deeply the marks at the start of @text quote it, or comment it out. */
size_t depth_of(const char *text);
bool is_quoted(const struct transcript *t, const struct line *line);
/* Whether their prefixes differ in nothing but the ID of a process. */
bool same_source(const struct transcript *t, const struct line *a, const struct line *b);
/* One speaker's text, with each line at its number. */
char *transcript_text(const struct transcript *t, size_t speaker);

#endif

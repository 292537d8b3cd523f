// SPDX-License-Identifier: GPL-2.0
/* Reading the tables that perftest's programs print, and our own. */
#include <stdlib.h>
#include <string.h>

#include "results/results.h"
#include "results/runs.h"

#define MAX_COLUMNS	16
#define MAX_WRAPS	3
#define RULE		"-----"
#define NO_RUN		SIZE_MAX

/* The first of these in a heading is the column to read. */
static const struct measure {
	const char *heading;
	const char *unit;
	double scale;
	const char *statistic;
} measures[] = {
	{ "BW average[MB/sec]", UNIT_BANDWIDTH, 1, NULL },
	{ "BW average[MiB/sec]", UNIT_BANDWIDTH, 1, NULL },
	{ "BW average[Gb/sec]", UNIT_BANDWIDTH, GBITS_TO_MIB, NULL },
	{ "t_typical[usec]", UNIT_LATENCY, 1, "median" },
	{ "t_avg[usec]", UNIT_LATENCY, 1, "mean" },
};

/* Where one speaker is in its output. */
struct reader {
	struct runs *runs;
	struct header next;	/* for the next table */
	struct header waiting;	/* another title came before its table */
	bool banner;		/* the next title or table is a server's */
	bool one_way;		/* it is one direction of --report-both */
	enum { ELSEWHERE, IN_TABLE, IN_HISTOGRAM, IN_DETAILS } place;

	/* The latest table. */
	const struct line *heading;
	struct header header;
	const struct measure *measure;
	bool partial;		/* one direction */
	size_t run;		/* that takes its rows, or NO_RUN */
	size_t rows, columns, value_column;
	size_t rate_column, least_column;	/* or 0 */
};

#define fail(r, line, ...) dataset_fail((r)->runs->set, (line)->number, __VA_ARGS__)

/* After the size and the iterations, each column has a unit in brackets. */
static size_t columns_before(const char *text, const char *end)
{
	size_t count = 2;

	for (; text < end; text++)
		count += *text == '[';
	return count;
}

static size_t column_of(const char *text, const char *name)
{
	const char *at = strstr(text, name);

	return at ? columns_before(text, at) : 0;
}

static void leave_table(struct reader *r)
{
	if (r->place == IN_TABLE && r->rows && !r->partial)
		dataset_note(r->runs->set, "the table at line %u is not closed: %s",
			     r->heading->number, "it may be incomplete");
	r->place = ELSEWHERE;
}

static bool continues_heading(const char *text)
{
	return !strstr(text, "#bytes") && (strstr(text, "sec]") || strstr(text, "[Mpps]") ||
					   strstr(text, "[%]"));
}

static bool continues_row(const char *text)
{
	return text[strspn(text, DIGITS)] == '.' && !text[strspn(text, DIGITS ". ")];
}

/* A mail program may have wrapped @line. It is whole with @fields, unless that is 0. */
static char *unwrap(struct reader *r, struct line *line, bool (*continues)(const char *text),
		    size_t fields)
{
	const struct transcript *t = r->runs->transcript;
	char *text = xasprintf("%s", line->text), *longer;
	struct line *next;

	for (next = line + 1; next < t->lines + t->count && next <= line + MAX_WRAPS; next++) {
		if ((fields && count_fields(text) >= fields) || !continues(squeeze(next->text)))
			break;
		longer = xasprintf("%s %s", text, next->text);
		free(text);
		text = longer;
		next->taken = true;
	}
	return text;
}

static bool read_columns(struct reader *r, struct line *line)
{
	char *text = unwrap(r, line, continues_heading, 0);
	const struct measure *m = measures, *end = m + ARRAY_SIZE(measures);

	while (m < end && !strstr(text, m->heading))
		m++;
	if (m < end) {
		r->measure = m;
		r->columns = columns_before(text, strchr(text, '\0')) + !!strstr(text, "tps average");
		r->value_column = column_of(text, m->heading);
		r->rate_column = column_of(text, "MsgRate[Mpps]");
		r->least_column = column_of(text, "t_min[usec] t_max[usec]");
	}
	free(text);
	return m < end || fail(r, line, "the heading is truncated or unknown: %s",
			       "it needs BW average in MB, MiB or Gb/sec, or t_typical or t_avg in usec");
}

static void move_header(struct header *to, struct header *from)
{
	header_free(to);
	*to = *from;
	header_init(from);
}

static void take_banner(struct reader *r)
{
	if (r->banner)
		header_set(&r->next, "end", SERVER_END);
	r->banner = false;
}

/* Two ends that write to one file may both print their headers first. */
static void take_header(struct reader *r)
{
	bool bare = !json_object_size(r->next.settings) && !json_object_size(r->next.machines);

	take_banner(r);
	if (!bare) {
		move_header(&r->header, &r->next);
	} else if (json_object_size(r->waiting.settings)) {
		move_header(&r->header, &r->waiting);
	} else if (r->place != IN_HISTOGRAM && !r->partial) {
		/* It is another run, with the settings of the one before. */
		json_object_del(r->header.settings, "end");
		*r->header.local = '\0';
		*r->header.remote = '\0';
	}
	json_object_update(r->header.settings, r->next.settings);
	json_object_clear(r->next.settings);
	header_finish(&r->header);
}

static bool read_heading(struct reader *r, struct line *line)
{
	if (r->place == IN_TABLE && !r->rows &&
	    (header_is_servers(&r->header) || json_object_size(r->waiting.settings)))
		return fail(r, line, "a server's and a client's lines are mixed: %s",
			    "save the client's output alone");
	if (r->one_way && !r->heading)
		return fail(r, line, "this is one direction of --report-both: %s",
			    "keep the table above it, which has the total");
	if (strstr(line->text, "[cycles]"))
		return fail(r, line, IN_CYCLES);
	if (!read_columns(r, line))
		return false;
	if (!r->one_way)
		take_header(r);
	else if (r->run != NO_RUN)
		header_set(&r->runs->all[r->run].header, "bidirectional", "1");
	leave_table(r);

	r->place = IN_TABLE;
	r->heading = line;
	r->partial = r->one_way;
	r->one_way = false;
	r->run = NO_RUN;
	r->rows = 0;
	return true;
}

static bool is_numeric(const char *field)
{
	size_t length = strspn(field, DIGITS ",.-");

	return length > strspn(field, ",.-") && strchr(" ", field[length]);
}

/* A damaged row is one too, but not "6.5.0" or "2 runs". */
static bool is_row(const char *text)
{
	const char *at = strchr(text, ' ');
	size_t numbers = 1;

	if (!at || !is_numeric(text))
		return false;
	if (is_numeric(at + 1))
		return true;
	for (; at; at = strchr(at + 1, ' '))
		numbers += is_numeric(at + 1);
	return numbers >= 3;
}

/* @cut says that the text may have ended in the middle of a number. */
static bool read_fields(struct reader *r, const struct line *line, char *text, bool cut)
{
	struct cells cells = { .scale = r->measure->scale };
	char *fields[MAX_COLUMNS], *field;
	size_t count = 0;
	double value;

	while ((field = strsep(&text, " "))) {
		if (!is_number(field, &value))
			return fail(r, line, "'%.40s' in a row is %s", field,
				    strchr(field, ',') ? "ambiguous: write 1234.5" :
				    "not a number: repair or remove the row");
		if (count == r->columns || count == MAX_COLUMNS)
			return fail(r, line, "the row is longer than its heading: repair or remove it");
		fields[count++] = field;
		cells_add_number(&cells, value);
	}
	if (count < r->columns ||
	    (cut && decimals(fields[count - 1]) < (r->rate_column == count - 1 ? 6 : 2)))
		return fail(r, line, "the row is truncated: %s",
			    "copy the whole output again, or remove the row");

	cells.bytes = fields[0];
	cells.value = fields[r->value_column];
	cells.rate = r->rate_column ? fields[r->rate_column] : NULL;
	cells.least = r->least_column ? fields[r->least_column] : NULL;
	cells.most = r->least_column ? fields[r->least_column + 1] : NULL;
	if (r->run == NO_RUN) {
		r->run = runs_begin(r->runs, r->rows > 1 ? line : r->heading, &r->header,
				    r->measure->unit);
		r->runs->all[r->run].partial = r->partial;
		if (r->measure->statistic)
			header_set(&r->runs->all[r->run].header, "statistic", r->measure->statistic);
	}
	return runs_add_row(r->runs, r->run, line, &cells);
}

static bool read_row(struct reader *r, struct line *line)
{
	char *text = unwrap(r, line, continues_row, r->columns);
	/* A server writes the end of its row late, after a client that shares its file. */
	char *rule = strstr(text, RULE), *interrupt = strstr(text, "^C");
	bool ok = true;

	if (rule)
		*rule = '\0';
	r->rows++;
	if (interrupt)
		dataset_note(r->runs->set, "the row at line %u was interrupted, and is ignored",
			     line->number);
	else
		ok = read_fields(r, line, trim(text), line->number == r->runs->transcript->unended);
	if (rule)
		r->place = ELSEWHERE;
	free(text);
	return ok;
}

static void read_title(struct reader *r, const char *text)
{
	leave_table(r);
	if (!header_get(&r->next, "verb"))
		json_object_clear(r->next.settings);
	move_header(&r->waiting, &r->next);
	take_banner(r);
	header_read_title(&r->next, text);
}

static bool read_warning(struct reader *r, const char *text, const char *prefix, const char *key)
{
	if (!starts_with(text, prefix))
		return false;
	record_debug_options(r->runs->set, key, text + strlen(prefix));
	return true;
}

/* Returns whether it is a benchmark's output. */
static bool read_other(struct reader *r, const char *text)
{
	if (starts_with(text, RULE)) {
		/* A rule under the heading does not close the table. */
		if (r->place != IN_TABLE || r->rows)
			r->place = ELSEWHERE;
		/* "----- after -----" is a caption too. */
		return !has_word(text) || ends_with(text, "-^C");
	} else if (starts_with(text, "* Waiting for client")) {
		r->banner = true;
	} else if (is_title(text)) {
		read_title(r, text);
	} else if (!strcmp(text, "Local results:") || !strcmp(text, "Remote results:")) {
		r->one_way = true;
		r->place = ELSEWHERE;
	} else if (starts_with(text, "#, ") && r->heading) {
		r->place = IN_HISTOGRAM;
	} else if (starts_with(text, "Means of the runs") || starts_with(text, "Profile: ")) {
		r->place = IN_DETAILS;
		if (r->run != NO_RUN)
			header_set(&r->runs->all[r->run].header, "tool", RXE_BENCH);
	} else {
		return r->place == IN_DETAILS || (r->place == IN_HISTOGRAM && is_numeric(text)) ||
		       read_warning(r, text, DEBUG_WARNING, "machine") ||
		       read_warning(r, text, PEER_DEBUG_WARNING, "peer_machine") ||
		       header_read_line(&r->next, text);
	}
	return true;
}

static bool read_line(struct reader *r, struct line *line)
{
	const char *text = squeeze(line->text);
	bool unended = line->number == r->runs->transcript->unended;

	line->taken = true;
	if (line->telltale == OF_TABLE)
		return read_heading(r, line);
	if (r->place == IN_TABLE && (is_row(text) || (unended && line[-1].taken && is_numeric(text))))
		return read_row(r, line);
	if (!*text || read_other(r, text))
		return true;

	line->taken = false;
	if (starts_with(text, "^C") || (is_prompt(text) && strpbrk(text, "@$")))
		leave_table(r);
	/* This may be a caption, so the rows below it are a run of their own. */
	r->run = NO_RUN;
	if (r->rows && !json_object_size(r->next.settings))
		json_object_clear(r->waiting.settings);
	return true;
}

bool read_tables(struct runs *runs)
{
	struct transcript *t = runs->transcript;
	struct reader *readers = xcalloc(t->speaker_count, sizeof(*readers)), *r;
	struct line *line;
	bool ok = true;

	for (r = readers; r < readers + t->speaker_count; r++) {
		*r = (struct reader){ .runs = runs, .run = NO_RUN };
		header_init(&r->next);
		header_init(&r->waiting);
		header_init(&r->header);
	}
	for_each_line(line, t)
		if (ok && !line->taken && !is_quoted(t, line))
			ok = read_line(&readers[line->speaker], line);
	for (r = readers; r < readers + t->speaker_count; r++) {
		leave_table(r);
		header_free(&r->next);
		header_free(&r->waiting);
		header_free(&r->header);
	}
	free(readers);
	return ok;
}

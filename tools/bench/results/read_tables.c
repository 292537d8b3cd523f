// SPDX-License-Identifier: GPL-2.0
/* Reading the saved output of perftest's programs, or our own. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results/dataset.h"
#include "results/results.h"

#define MAX_COLUMNS	16
#define MAX_OPTIONS	100
#define SERVER_BANNER	"* Waiting for client"
#define DIGITS		"0123456789"

/* The first of these in a heading is the column to read. */
static const struct measure {
	const char *heading;
	const char *unit;
	double scale;
	const char *statistic;
} measures[] = {
	{ "BW average[MB/sec]", UNIT_BANDWIDTH, 1, NULL },
	{ "BW average[MiB/sec]", UNIT_BANDWIDTH, 1, NULL },
	{ "BW average[Gb/sec]", UNIT_BANDWIDTH, 1e9 / 8 / MIB, NULL },
	{ "t_typical[usec]", UNIT_LATENCY, 1, "median" },
	{ "t_avg[usec]", UNIT_LATENCY, 1, "mean" },
};

/* What stands above a table, and its key in a record. */
static const struct label {
	const char *text;
	const char *key;
	bool of_machine;
} labels[] = {
	{ "Connection type", "connection", false },
	{ "Number of qps", "qps", false },
	{ "TX depth", "tx_depth", false },
	{ "RX depth", "rx_depth", false },
	{ "CQ Moderation", "cq_mod", false },
	{ "Post List", "post_list", false },
	{ "Mtu", "mtu", false },
	{ "Max inline data", "inline_size", false },
	{ "Outstand reads", "outstanding", false },
	{ "Using SRQ", "srq", false },
	{ "Dual-port", "dual_port", false },
	{ "Device", "device", true },
	{ "Link type", "link_type", true },
};

static const struct {
	const char *word;
	const char *verb;
} verbs[] = {
	{ "Send ", "send" }, { "Write ", "write" }, { "Read ", "read" }, { "Atomic ", "atomic" },
};

struct reader {
	struct dataset *set;
	size_t line;
	bool clients_only;	/* both ends are there, and a run must count once */
	bool banner;		/* the next table is a server's */
	json_t *pending;	/* settings for the next table */
	size_t discarded, first_discarded;

	/* The latest table. */
	const struct measure *measure;
	json_t *settings;
	bool open, skipped;
	size_t rows, columns, value_column;
	size_t rate_column;	/* or 0 */
};

/* A number as printed, and half a unit of its last place. */
struct figure {
	double value;
	double error;
};

static void set_text(json_t *object, const char *key, const char *text)
{
	char *clean = printable(text);

	json_object_set_new(object, key, json_string(clean));
	free(clean);
}

/* "RDMA_Write Bidirectional BW Test" begins a run. */
static void read_title(struct reader *r, const char *line)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (!strcasestr(line, verbs[i].word))
			continue;
		json_object_clear(r->pending);
		set_text(r->pending, "verb", verbs[i].verb);
		set_text(r->pending, "bidirectional", strstr(line, "Bidirectional") ? "1" : "0");
		set_text(r->pending, "test", line);
	}
}

/* "Number of qps   : 1		Transport type : IB" */
static void read_labels(struct reader *r, const char *line)
{
	const struct label *l;

	for (l = labels; l < labels + ARRAY_SIZE(labels); l++) {
		const char *at = strstr(line, l->text);
		char value[64];

		if (!at || sscanf(at + strlen(l->text), " : %63[^[ \t]", value) != 1)
			continue;
		set_text(l->of_machine ? json_object_get(r->set->record, "machine") : r->pending,
			 l->key, value);
	}
}

/* One run with debug options taints the whole file. */
static void read_warning(struct reader *r, char *line, const char *prefix, const char *key)
{
	json_t *machine = json_object_get(r->set->record, key), *options;

	if (strncmp(line, prefix, strlen(prefix)))
		return;
	if (!machine) {
		machine = json_object();
		json_object_set_new(r->set->record, key, machine);
	}
	options = json_array();
	json_object_set_new(machine, "debug_options", options);
	for (line += strlen(prefix); line && json_array_size(options) < MAX_OPTIONS;) {
		char *name = printable(trim(strsep(&line, ",")));

		json_array_append_new(options, json_string(name));
		free(name);
	}
}

/* After the size and the iterations, each column has a unit in brackets. */
static size_t columns_before(const char *line, const char *end)
{
	size_t count = 2;

	for (; line < end; line++)
		count += *line == '[';
	return count;
}

static void check_closed(struct reader *r)
{
	if (r->open && !r->skipped)
		dataset_note(r->set, "a table is not closed by line %zu: it may be incomplete",
			     r->line);
}

static bool read_heading(struct reader *r, const char *line)
{
	const char *rate = strstr(line, "MsgRate[Mpps]");
	const struct measure *m = measures;
	struct dataset *set = r->set;

	while (!strstr(line, m->heading))
		if (++m == measures + ARRAY_SIZE(measures))
			return dataset_fail(set, r->line, "the heading is truncated or unknown: %s",
					    "it needs BW average, t_typical or t_avg, with a unit");
	if (set->unit && strcmp(set->unit, m->unit))
		return dataset_fail(set, r->line, "bandwidth and latency are mixed: %s",
				    "keep each test in a file of its own");
	if (r->skipped && !r->rows)
		return dataset_fail(set, r->line, "a server's and a client's lines are mixed: %s",
				    "save the client's output alone");
	check_closed(r);

	/* A heading with nothing above it keeps the settings of the table before. */
	if (json_object_size(r->pending) || !r->settings) {
		json_decref(r->settings);
		r->settings = r->pending;
		r->pending = json_object();
	}
	if (m->statistic)
		set_text(r->settings, "statistic", m->statistic);

	set->unit = m->unit;
	r->measure = m;
	r->open = true;
	r->skipped = r->banner && r->clients_only;
	r->banner = false;
	r->rows = 0;
	r->columns = columns_before(line, line + strlen(line)) + !!strstr(line, "tps average");
	r->value_column = columns_before(line, strstr(line, m->heading));
	r->rate_column = rate ? columns_before(line, rate) : 0;
	return true;
}

static size_t decimals(const char *field)
{
	const char *point = strchr(field, '.');

	return point ? strspn(point + 1, DIGITS) : 0;
}

static struct figure figure(const char *field, double scale)
{
	return (struct figure){ strtod(field, NULL) * scale, scale / 2 / exp10(decimals(field)) };
}

/* Two decimals say little of small messages, whose rate has many more. */
static struct figure best_figure(const struct reader *r, char **fields, __u64 bytes)
{
	struct figure plain = figure(fields[r->value_column], r->measure->scale), rate;

	if (!r->rate_column)
		return plain;
	rate = figure(fields[r->rate_column], 1e6 * bytes / MIB);
	if (rate.error < plain.error && fabs(rate.value - plain.value) <= 2 * plain.error)
		return rate;
	return plain;
}

static bool merge_settings(struct reader *r, struct series *series)
{
	const char *key;
	json_t *value;

	json_object_foreach(r->settings, key, value) {
		json_t *earlier = json_object_get(series->settings, key);

		if (earlier && !json_equal(earlier, value))
			return dataset_fail(r->set, r->line,
					    "%s is '%.60s' in this run and '%.60s' in another: %s",
					    key, json_string_value(value),
					    json_string_value(earlier),
					    "keep runs with other settings in another file");
		json_object_set(series->settings, key, value);
	}
	return true;
}

/* @last says that the file ends here, with no newline. */
static bool read_row(struct reader *r, char *line, bool last)
{
	char *fields[MAX_COLUMNS], *field, *rest;
	struct series *series;
	struct figure sample;
	size_t count = 0;
	double value;
	__u64 bytes;

	for (; (field = strtok_r(line, " \t", &rest)); line = NULL) {
		if (!is_number(field, &value))
			return dataset_fail(r->set, r->line, "'%.40s' in a row is %s", field,
					    strchr(field, ',') ? "ambiguous: write 1234.5" :
					    "not a number: repair or remove the row");
		if (count == r->columns || count == MAX_COLUMNS)
			return dataset_fail(r->set, r->line, "the row is longer than %s",
					    "its heading: repair or remove it");
		fields[count++] = field;
	}
	if (count < r->columns || (last && decimals(fields[count - 1]) < (r->rate_column ? 6 : 2)))
		return dataset_fail(r->set, r->line, "the row is truncated: %s",
				    "copy the whole output again, or remove the row");
	if (strlen(fields[0]) > 12)
		return dataset_fail(r->set, r->line, "no message is that large: remove the row");

	bytes = strtoull(fields[0], NULL, 10);
	sample = best_figure(r, fields, bytes);
	if (!sample.value || !isfinite(sample.value)) {
		if (!r->discarded++)
			r->first_discarded = r->line;
		return true;
	}
	series = dataset_add(r->set, r->line, bytes, sample.value);
	if (!series)
		return false;
	series->samples.rounding = fmax(series->samples.rounding, sample.error / sample.value);
	return merge_settings(r, series);
}

static bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

static bool read_line(struct reader *r, char *line, bool last)
{
	/* Warnings and prompts begin with something else than a number. */
	size_t length = strspn(line, DIGITS ",.-");
	bool row = length > strspn(line, ",.-") && strchr(" \t", line[length]) && !is_prompt(line);

	if (!strncmp(line, "#bytes", strlen("#bytes")))
		return read_heading(r, line);

	if (row && r->open) {
		r->rows++;
		if (strspn(line, DIGITS) < length)
			return dataset_fail(r->set, r->line, "the size '%.*s' is %s",
					    (int)fmin(length, 40), line,
					    "negative or ambiguous: write it in digits alone");
		return r->skipped || read_row(r, line, last);
	}

	if (row && !line[strspn(line, DIGITS ". \t")]) {
		dataset_note(r->set, "line %zu is outside any table, and is ignored", r->line);
	} else if (!strncmp(line, "-----", 5)) {
		/* A rule under the heading does not close the table. */
		r->open &= !r->rows;
	} else if (!strncmp(line, SERVER_BANNER, strlen(SERVER_BANNER))) {
		r->banner = true;
	} else if (ends_with(line, " Test")) {
		read_title(r, line);
	} else {
		read_labels(r, line);
		read_warning(r, line, DEBUG_WARNING, "machine");
		read_warning(r, line, PEER_DEBUG_WARNING, "peer_machine");
	}
	return true;
}

bool read_tables(struct dataset *set, char *text)
{
	size_t servers = count_lines(text, SERVER_BANNER);
	struct reader r = {
		.set = set,
		.pending = json_object(),
		.clients_only = servers && count_lines(text, "#bytes") > servers,
	};
	bool ok = true;
	char *line;

	set->source = SOURCE_TABLE;
	set->record = json_pack("{s{}}", "machine");
	while (ok && (line = strsep(&text, "\n"))) {
		r.line++;
		ok = read_line(&r, trim(line), !text);
	}
	json_decref(r.pending);
	json_decref(r.settings);
	if (!ok)
		return false;

	check_closed(&r);
	if (r.clients_only)
		dataset_note(set, "it has both ends' output: the server's tables are ignored");
	if (r.discarded && !set->count)
		return dataset_fail(set, r.first_discarded, "every row is 0.00, inf or nan: %s",
				    "measure again, with more iterations");
	if (r.discarded)
		dataset_note(set, "rows of 0.00, inf or nan are discarded: %zu, from line %zu on",
			     r.discarded, r.first_discarded);
	return true;
}

// SPDX-License-Identifier: GPL-2.0
/* A record as RFC 4180 CSV: a row for each result and each baseline. */
#include <stdlib.h>
#include <string.h>

#include "results/output.h"
#include "results/results.h"
#include "util.h"

enum scope { ROW, RECORD };

/* Scripts count on these places: add columns at the end only. */
static const struct column {
	const char *name;
	enum scope scope;
	const char *parent;	/* the object that holds the value, if it is nested */
	const char *key;	/* if it is not @name */
	const char *fallback;
} columns[] = {
#define COLUMN(title, ...) { .name = title, .scope = __VA_ARGS__ }
	COLUMN("format_version", RECORD, .key = "version"),
	COLUMN("name", ROW, .fallback = "rdma"),
	COLUMN("bytes", ROW),
	COLUMN("iterations", ROW),
	COLUMN("mib_per_sec", ROW),
	COLUMN("peak_mib_per_sec", ROW),
	COLUMN("messages_per_sec", ROW),
	COLUMN("unit", ROW),
	COLUMN("mean", ROW),
	COLUMN("low", ROW),
	COLUMN("high", ROW),
	COLUMN("confidence", RECORD, "rule"),
	COLUMN("converged", ROW),
	COLUMN("samples", ROW),
	COLUMN("lost_messages", ROW),
	COLUMN("min_usec", ROW, "latency_usec", "min"),
	COLUMN("max_usec", ROW, "latency_usec", "max"),
	COLUMN("typical_usec", ROW, "latency_usec", "typical"),
	COLUMN("mean_usec", ROW, "latency_usec", "mean"),
	COLUMN("stdev_usec", ROW, "latency_usec", "stdev"),
	COLUMN("p99_usec", ROW, "latency_usec", "p99"),
	COLUMN("p99.9_usec", ROW, "latency_usec", "p99.9"),
	COLUMN("cpu_ns_per_byte", ROW, "cost"),
	COLUMN("cpu_ns_per_message", ROW, "cost"),
	COLUMN("cycles_per_message", ROW, "cost"),
	COLUMN("instructions_per_message", ROW, "cost"),
	COLUMN("date", RECORD),
	COLUMN("complete", RECORD),
	COLUMN("settings", RECORD),
	COLUMN("kernel", RECORD, "machine"),
	COLUMN("command_line", RECORD, "machine"),
	COLUMN("cpu", RECORD, "machine"),
	COLUMN("cpus", RECORD, "machine"),
	COLUMN("governor", RECORD, "machine"),
	COLUMN("hypervisor", RECORD, "machine"),
	COLUMN("emulator", RECORD, "machine"),
	COLUMN("driver", RECORD, "machine"),
	COLUMN("debug_options", RECORD, "machine"),
	COLUMN("peer_kernel", RECORD, "peer_machine", "kernel"),
	COLUMN("peer_debug_options", RECORD, "peer_machine", "debug_options"),
};

static void put_field(FILE *out, const json_t *value)
{
	char *text = value_text(value), *at;
	char first = text[strspn(text, " ")];
	/* Spreadsheets of some locales split at semicolons. */
	bool quoted = strpbrk(text, "\",;");

	if (quoted)
		fputc('"', out);
	/* A spreadsheet would run such text as a formula. */
	if (!json_is_number(value) && first && strchr("=+-@", first))
		fputc('\'', out);
	for (at = text; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	if (quoted)
		fputc('"', out);
	free(text);
}

static void put_row(FILE *out, const json_t *record, const json_t *row)
{
	const struct column *c;

	for (c = columns; c < columns + ARRAY_SIZE(columns); c++) {
		const json_t *value = c->scope == ROW ? row : record;

		if (c->parent)
			value = json_object_get(value, c->parent);
		value = json_object_get(value, c->key ?: c->name);
		if (c > columns)
			fputc(',', out);
		if (value)
			put_field(out, value);
		else
			fputs(c->fallback ?: "", out);
	}
	fputs("\r\n", out);
}

void write_csv(const char *path, const json_t *record)
{
	struct buffer text;
	FILE *out = buffer_open(&text);
	json_t *row;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(out, "%s%s", i ? "," : "", columns[i].name);
	fputs("\r\n", out);
	json_array_foreach(json_object_get(record, "results"), i, row)
		put_row(out, record, row);
	json_array_foreach(json_object_get(record, "baselines"), i, row)
		put_row(out, record, row);

	buffer_close(&text);
	write_file(path, text.data, text.size);
	free(text.data);
}

// SPDX-License-Identifier: GPL-2.0
/* Reading what --json wrote. */
#include <stdlib.h>
#include <string.h>

#include "results/dataset.h"
#include "results/results.h"

#define RESTORE		"restore the file, or measure again"
#define MIN_CPU_SPEED	1e-6
#define MAX_CPU_SPEED	1e6

static size_t line_of(const char *text, const char *at)
{
	size_t line = 1;

	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

/* A log may go on after the record, but more results must not go unnoticed. */
static bool check_rest(struct dataset *set, const char *text, const char *end)
{
	char *copy = xasprintf("%s", end), *rest = copy, *line;
	size_t number = line_of(text, end);
	bool ok = true;
	double value;

	for (; ok && (line = strsep(&rest, "\n")); number++) {
		line = trim(line);
		if (*line == '{' || *line == '"' || is_number(line, &value))
			ok = dataset_fail(set, number, "text after the record: keep one a file");
	}
	free(copy);
	return ok;
}

static bool check_format(struct dataset *set)
{
	const char *format = json_string_value(json_object_get(set->record, "format"));
	json_int_t version = json_integer_value(json_object_get(set->record, "version"));

	if (!format || strcmp(format, RECORD_FORMAT))
		return dataset_fail(set, 0, "this JSON is not a measurement by rxe-bench: %s",
				    "give a file from rxe-bench --json, or one number a line");
	if (version < 1)
		return dataset_fail(set, 0, "the record has no valid \"version\": " RESTORE);
	if (version > RECORD_VERSION)
		return dataset_fail(set, 0, "format version %lld is newer than %d: %s", version,
				    RECORD_VERSION, "upgrade rxe-bench to read it");
	if (!json_is_object(json_object_get(set->record, "settings")))
		return dataset_fail(set, 0, "the record has no \"settings\": " RESTORE);
	return true;
}

/* Unreadable debug options must not pass for none. */
static bool check_machine(struct dataset *set, const char *key, bool required)
{
	json_t *machine = json_object_get(set->record, key), *option;
	json_t *options = json_object_get(machine, "debug_options");
	bool ok = json_is_array(options);
	size_t i;

	if (!required && (!machine || json_is_null(machine)))
		return true;
	json_array_foreach(options, i, option)
		ok &= json_is_string(option);
	return ok || dataset_fail(set, 0, "%s.debug_options is not a list of names: " RESTORE, key);
}

static bool bad_result(struct dataset *set, size_t index, const char *problem)
{
	return dataset_fail(set, 0, "results[%zu] %s: " RESTORE, index, problem);
}

static bool read_result(struct dataset *set, size_t index, json_t *result)
{
	const char *unit = json_string_value(json_object_get(result, "unit")) ?: "";
	json_t *samples = json_object_get(result, "samples"), *sample, *speed;
	json_t *size = json_object_get(result, "bytes");
	json_int_t bytes = json_integer_value(size), lost;
	struct series *series = NULL;
	size_t i;

	if (!json_is_integer(size) || bytes < 0)
		return bad_result(set, index, "has no valid \"bytes\"");
	if (dataset_find(set, bytes))
		return bad_result(set, index, "repeats a size");
	if (!set->unit)
		set->unit = strcmp(unit, UNIT_LATENCY) ? UNIT_BANDWIDTH : UNIT_LATENCY;
	if (strcmp(unit, set->unit))
		return bad_result(set, index, "has a wrong \"unit\"");

	json_array_foreach(samples, i, sample) {
		double value = json_number_value(sample);

		if (!(value >= MIN_SAMPLE && value <= MAX_SAMPLE))
			return bad_result(set, index, "has a sample that is not a positive number");
		series = dataset_add(set, 0, bytes, value);
		if (!series)
			return false;
	}
	if (!series)
		return bad_result(set, index, "has no \"samples\"");

	speed = json_object_get(result, "cpu_speed");
	series->cpu_speed = json_number_value(speed);
	if (speed && !(series->cpu_speed >= MIN_CPU_SPEED && series->cpu_speed <= MAX_CPU_SPEED))
		return bad_result(set, index, "has a wrong \"cpu_speed\"");

	json_decref(series->settings);
	series->settings = json_incref(json_object_get(set->record, "settings"));
	lost = json_integer_value(json_object_get(result, "lost_messages"));
	if (lost)
		dataset_note(set, "%lld messages of %lld bytes were lost", lost, bytes);
	return true;
}

bool read_record(struct dataset *set, const char *text, const char *start)
{
	json_error_t error;
	json_t *result;
	size_t i;

	set->source = SOURCE_RECORD;
	set->record = json_loads(start, JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &error);
	if (!set->record) {
		bool cut = (size_t)error.position >= strlen(start);

		return dataset_fail(set, line_of(text, start) + error.line - 1,
				    "the JSON is %s (%s): " RESTORE, cut ? "truncated" : "damaged",
				    error.text);
	}
	if (!check_rest(set, text, start + error.position) || !check_format(set) ||
	    !check_machine(set, "machine", true) || !check_machine(set, "peer_machine", false))
		return false;

	if (json_is_false(json_object_get(set->record, "complete")))
		dataset_note(set, "the record is incomplete: the run ended before its last row");
	json_array_foreach(json_object_get(set->record, "results"), i, result)
		if (!read_result(set, i, result))
			return false;
	return set->count || dataset_fail(set, 0, "the record has no results: measure again");
}

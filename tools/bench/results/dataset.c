// SPDX-License-Identifier: GPL-2.0
/* What the readers share. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "results/dataset.h"

#define MAX_NOTES	20

[[gnu::format(printf, 1, 0)]]
static char *message(const char *format, va_list args)
{
	char text[512];

	vsnprintf(text, sizeof(text), format, args);
	return printable(text);
}

bool dataset_fail(struct dataset *set, size_t line, const char *format, ...)
{
	va_list args;

	free(set->error);
	va_start(args, format);
	set->error = message(format, args);
	va_end(args);
	set->error_line = line;
	return false;
}

void dataset_note(struct dataset *set, const char *format, ...)
{
	size_t count = json_array_size(set->notes);
	va_list args;
	char *text;

	if (count == MAX_NOTES)
		json_array_append_new(set->notes, json_string("further notes are left out"));
	if (count >= MAX_NOTES)
		return;
	va_start(args, format);
	text = message(format, args);
	va_end(args);
	json_array_append_new(set->notes, json_string(text));
	free(text);
}

static int by_size(const void *key, const void *member)
{
	__u64 a = *(const __u64 *)key, b = ((const struct series *)member)->bytes;

	return (a > b) - (a < b);
}

struct series *dataset_find(const struct dataset *set, __u64 bytes)
{
	if (!set->count)
		return NULL;
	return bsearch(&bytes, set->series, set->count, sizeof(*set->series), by_size);
}

struct series *dataset_add(struct dataset *set, size_t line, __u64 bytes, double sample)
{
	struct series *series = dataset_find(set, bytes);
	struct samples *samples;

	if (!(sample >= MIN_SAMPLE && sample <= MAX_SAMPLE)) {
		dataset_fail(set, line, "the sample %g is %s: remove it, or measure again", sample,
			     sample < 0 ? "negative" : "not a possible speed or time");
		return NULL;
	}
	if (!series) {
		if (set->count == MAX_SIZES) {
			dataset_fail(set, line, "more than %d sizes: split the file", MAX_SIZES);
			return NULL;
		}
		set->series = xrealloc(set->series, set->count + 1, sizeof(*series));
		series = set->series + set->count++;
		for (; series > set->series && series[-1].bytes > bytes; series--)
			series[0] = series[-1];
		*series = (struct series){ .bytes = bytes, .settings = json_object() };
	}

	/* The array doubles whenever its length reaches a power of two. */
	samples = &series->samples;
	if (!(samples->count & (samples->count - 1)))
		samples->values = xrealloc(samples->values, 2 * samples->count, sizeof(sample));
	samples->values[samples->count++] = sample;
	return series;
}

void dataset_free(struct dataset *set)
{
	size_t i;

	for (i = 0; i < set->count; i++) {
		free(set->series[i].samples.values);
		json_decref(set->series[i].settings);
	}
	free(set->series);
	json_decref(set->record);
	json_decref(set->notes);
	free(set->error);
}

char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* A prompt's sign ends a word, and follows no digit: "5% slower" is none. */
bool is_prompt(const char *line)
{
	const char *at;

	for (at = line; (at = strpbrk(at, "$#%>")); at++) {
		bool after_digit = at > line && isdigit((unsigned char)at[-1]);

		if (at[1] && at[1] != ' ')
			continue;
		if (memchr(line, '@', at - line) || (*at == '$' && !isdigit((unsigned char)*line)))
			return true;
		if (!after_digit && !strchr("0123456789+-.", *line))
			return true;
		/* Only the first sign can end a prompt. */
		break;
	}
	return false;
}

bool is_number(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end > text && !*end && !strpbrk(text, "xX");
}

size_t count_lines(const char *text, const char *prefix)
{
	size_t count = 0;

	while (*text) {
		text += strspn(text, " \t\n");
		count += !strncmp(text, prefix, strlen(prefix));
		text = strchrnul(text, '\n');
	}
	return count;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "results/match.h"
#include "results/output.h"
#include "results/results.h"
#include "results/transcript.h"

#define HEADING		"#bytes"
#define OUT_JSON	"test_info"
#define RECORD		"\"" RECORD_FORMAT "\""
#define MAX_PREFIX	300
/* How far from a telltale another line of its speaker is looked for. */
#define NEARBY		100

/* A pattern is a prefix without its spaces, and with these for the parts that vary. */
#define ANY_NUMBER	'\1'
#define ANY_WORD	'\2'

/* Of the journal, of the kernel's log, and of mpirun. */
static struct expression process_id = { .source = "[a-z]\\[[0-9]+\\]:$|\\[T[0-9]+\\]|-[0-9]+@" };

bool has_telltale(const char *text)
{
	return strstr(text, HEADING) || strstr(text, OUT_JSON) || strstr(text, RECORD);
}

/* Sets the line's telltale, and returns the length of its prefix. */
static size_t find_telltale(struct line *line)
{
	const char *text = line->text, *at = strstr(text, HEADING);
	size_t json = strcspn(text, "{\"");

	/* Documents may be joined, or in a list. */
	if (json <= strspn(text, "[]}, "))
		json = 0;
	if (strstr(text, "\"format\"") && strstr(text, RECORD)) {
		line->telltale = OF_RECORD;
		return json;
	}
	if (at && (at == text || strstr(at, "#iterations"))) {
		line->telltale = OF_TABLE;
		return at - text;
	}
	at = strstr(text, OUT_JSON);
	if (!at || at[strlen(OUT_JSON) + strspn(at + strlen(OUT_JSON), "\" ")] != ':')
		return 0;
	line->telltale = OF_OUT_JSON;
	return text + json < at ? json : (size_t)(at - text);
}

/* The length of the prefix of @text that fits, or 0. */
static size_t fit(const char *pattern, const char *text)
{
	const char *at = text;

	for (; *pattern; pattern++) {
		size_t length;

		while (isblank((unsigned char)*at))
			at++;
		if (*pattern == ANY_NUMBER)
			length = strspn(at, DIGITS);
		else if (*pattern == ANY_WORD)
			length = strspn(at, LETTERS);
		else
			length = *at == *pattern;
		if (!length)
			return 0;
		at += length;
	}
	/* The host "node1" does not speak in "node12". */
	if (at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)*at))
		return 0;
	return at - text;
}

/* @counter says which number varies besides the time stamps, from 1; or it is 0. */
static char *pattern_of(const char *prefix, size_t counter)
{
	char *timeless = xasprintf("%s", prefix), *pattern = xcalloc(strlen(prefix) + 1, 1);
	size_t i, length, numbers = 0;
	char *to = pattern;

	blank_out(&time_stamp, timeless);
	for (i = 0; prefix[i]; i += length) {
		size_t digits = strspn(prefix + i, DIGITS), letters = strspn(prefix + i, LETTERS);
		bool in_stamp = timeless[i] != prefix[i];

		length = digits ?: letters ?: 1;
		if (digits && (in_stamp || ++numbers == counter))
			*to++ = ANY_NUMBER;
		else if (letters && in_stamp)
			*to++ = ANY_WORD;
		else if (!isblank((unsigned char)prefix[i]))
			to = mempcpy(to, prefix + i, length);
	}
	free(timeless);
	return pattern;
}

static bool fits_nearby(const struct transcript *t, size_t index, const char *pattern)
{
	size_t i;

	for (i = index > NEARBY ? index - NEARBY : 0; i < t->count && i <= index + NEARBY; i++)
		if (!t->lines[i].telltale && fit(pattern, t->lines[i].text))
			return true;
	return false;
}

/* A prefix that no other line has holds a counter, such as the line's number. */
static char *best_pattern(const struct transcript *t, size_t index, const char *prefix)
{
	char *plain = pattern_of(prefix, 0);
	size_t counter = 0;
	const char *at;

	if (fits_nearby(t, index, plain))
		return plain;
	for (at = prefix; (at = strpbrk(at, DIGITS)); at += strspn(at, DIGITS))
		counter++;
	for (; counter; counter--) {
		char *pattern = pattern_of(prefix, counter);

		if (fits_nearby(t, index, pattern)) {
			free(plain);
			return pattern;
		}
		free(pattern);
	}
	return plain;
}

/* The one whose prefix is the longest. */
static size_t find_speaker(const struct transcript *t, const char *text, size_t *length)
{
	size_t best = 0, i;

	*length = 0;
	for (i = 1; i < t->speaker_count; i++) {
		size_t fitting = fit(t->speakers[i].pattern, text);

		if (fitting > *length) {
			*length = fitting;
			best = i;
		}
	}
	return best;
}

size_t depth_of(const char *text)
{
	size_t depth = 0;

	for (; *text == '>' || isblank((unsigned char)*text); text++)
		depth += 2 * (*text == '>');
	return depth + (*text == '#' || starts_with(text, "//"));
}

bool is_quoted(const struct transcript *t, const struct line *line)
{
	return t->speakers[line->speaker].depth > t->depth;
}

bool same_source(const struct transcript *t, const struct line *a, const struct line *b)
{
	return !strcmp(t->speakers[a->speaker].source ?: "", t->speakers[b->speaker].source ?: "");
}

/* Whoever comments a table out may spare its heading, which has the mark already. */
static bool has_commented_rows(const struct transcript *t, const struct line *heading)
{
	const struct line *line;
	bool found = false;

	for (line = heading + 1; line < t->lines + t->count && line <= heading + NEARBY; line++) {
		if (*line->text != '#')
			return found && !isdigit((unsigned char)*line->text);
		found |= isdigit((unsigned char)line->text[strspn(line->text, "# \t")]) != 0;
	}
	return found;
}

static bool meet_speaker(struct dataset *set, struct transcript *t, size_t index)
{
	struct line *line = &t->lines[index];
	size_t length = find_telltale(line), known;
	struct speaker *speaker;

	if (length > MAX_PREFIX)
		line->telltale = OF_NOTHING;
	if (!line->telltale)
		return true;
	while (length && isblank((unsigned char)line->text[length - 1]))
		length--;
	if (!length && line->telltale == OF_TABLE && has_commented_rows(t, line))
		length = 1;

	speaker = &t->speakers[find_speaker(t, line->text, &known)];
	if (!length) {
		speaker = t->speakers;
	} else if (known != length) {
		if (t->speaker_count == MAX_SPEAKERS)
			return dataset_fail(set, line->number, "results have over %d prefixes: %s",
					    MAX_SPEAKERS - 1, "split the file");
		speaker = &t->speakers[t->speaker_count++];
		speaker->prefix = xasprintf("%.*s", (int)length, line->text);
		speaker->pattern = best_pattern(t, index, speaker->prefix);
		speaker->source = xasprintf("%s", speaker->pattern);
		blank_out(&process_id, speaker->source);
		squeeze(speaker->source);
		speaker->depth = depth_of(speaker->prefix);
	}
	if (speaker->depth < t->depth)
		t->depth = speaker->depth;
	line->speaker = speaker - t->speakers;
	line->text = trim(line->text + length);
	return true;
}

struct transcript *transcript_split(struct dataset *set, char *text)
{
	struct transcript *t = xcalloc(1, sizeof(*t));
	struct line *line;
	size_t number, length;

	t->depth = SIZE_MAX;
	t->speakers[t->speaker_count++].prefix = xasprintf("%s", "");
	for (number = 1; text; number++) {
		char *one = trim(strsep(&text, "\n"));

		if (!*one)
			continue;
		t->lines = grow(t->lines, t->count, sizeof(*t->lines));
		t->lines[t->count++] = (struct line){ .text = one, .number = number };
		t->unended = text ? 0 : number;
	}
	for_each_line(line, t) {
		if (!meet_speaker(set, t, line - t->lines)) {
			transcript_free(t);
			return NULL;
		}
	}
	for_each_line(line, t) {
		if (line->telltale)
			continue;
		line->speaker = find_speaker(t, line->text, &length);
		line->text = trim(line->text + length);
	}
	return t;
}

void transcript_free(struct transcript *t)
{
	while (t->speaker_count--) {
		free(t->speakers[t->speaker_count].prefix);
		free(t->speakers[t->speaker_count].pattern);
		free(t->speakers[t->speaker_count].source);
	}
	free(t->lines);
	free(t);
}

char *transcript_text(const struct transcript *t, size_t speaker)
{
	struct buffer text;
	FILE *out = buffer_open(&text);
	const struct line *line;
	size_t number = 1;

	for_each_line(line, t) {
		if (line->speaker != speaker)
			continue;
		for (; number < line->number; number++)
			fputc('\n', out);
		fputs(line->text, out);
	}
	return buffer_close(&text);
}

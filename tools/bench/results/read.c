// SPDX-License-Identifier: GPL-2.0
/* From a file's bytes to text, and to the reader for its kind. */
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "results/dataset.h"

#define UTF8_BOM	"\xef\xbb\xbf"
#define UTF8_NBSP	"\xc2\xa0"
#define WHAT_WE_READ	"give a file from --json, saved perftest output, or one number a line"

/* @out has room for twice @size. */
static bool from_utf16(char *out, const void *data, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t left = *size, room = 2 * *size;
	char *from = (char *)data, *to = out;

	if (converter == (iconv_t)-1)
		return false;
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	*size = to - out;
	return !left;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Joined files have a BOM in the middle, and text from a web page has no-break spaces. */
static void normalize(char *text)
{
	const char *from = text;

	while (*from) {
		if (starts_with(from, UTF8_BOM)) {
			from += strlen(UTF8_BOM);
		} else if (starts_with(from, UTF8_NBSP)) {
			from += strlen(UTF8_NBSP);
			*text++ = ' ';
		} else if (*from == '\r') {
			from += strspn(from, "\r");
			from += *from == '\n';
			*text++ = '\n';
		} else {
			*text++ = *from++;
		}
	}
	*text = '\0';
}

/* The first line that opens a JSON object, or NULL. */
static const char *find_object(const char *text)
{
	for (; *text; text = strchrnul(text, '\n')) {
		text += strspn(text, " \t\n");
		if (*text == '{' && strchr("\"}", text[1 + strspn(text + 1, " \t\n")]))
			return text;
	}
	return NULL;
}

static bool read_text(struct dataset *set, char *text)
{
	const char *object = find_object(text);

	if (!text[strspn(text, " \t\n")])
		return dataset_fail(set, 0, "the file is empty: " WHAT_WE_READ);
	if (object)
		return read_record(set, text, object);
	if (count_lines(text, "format_version") || count_lines(text, "\"format_version"))
		return dataset_fail(set, 0, "CSV is for spreadsheets: compare the file from --json");
	if (!(count_lines(text, "#bytes") ? read_tables(set, text) : read_list(set, text)))
		return false;
	return set->count || dataset_fail(set, 0, "there is no result in it: " WHAT_WE_READ);
}

bool dataset_parse(struct dataset *set, const void *data, size_t size)
{
	bool ok = true;
	char *text;

	*set = (struct dataset){ .notes = json_array() };
	if (size > MAX_FILE_SIZE)
		return dataset_fail(set, 0, "over %d MiB is too large for results: " WHAT_WE_READ,
				    MAX_FILE_SIZE / MIB);

	text = xcalloc(2 * size + 1, 1);
	if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		ok = from_utf16(text, data, &size);
	else
		memcpy(text, data, size);

	if (!ok) {
		dataset_fail(set, 0, "its UTF-16 is truncated or damaged: save it again, as UTF-8");
	} else if (strlen(text) < size) {
		ok = dataset_fail(set, 0, "it is binary, with a NUL at byte %zu: " WHAT_WE_READ,
				  strlen(text));
	} else {
		normalize(text);
		ok = read_text(set, text);
	}
	free(text);
	return ok;
}

void dataset_load(struct dataset *set, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	/* Only the pages that the file fills cost anything. */
	char *data = xcalloc(MAX_FILE_SIZE + 1, 1);
	size_t size = file ? fread(data, 1, MAX_FILE_SIZE + 1, file) : 0;

	if (!file || ferror(file)) {
		int error = errno;

		die(EXIT_USAGE, "%s: %s: name a file of results that you may read",
		    printable(path), strerror(error));
	}
	if (file != stdin)
		fclose(file);

	if (!dataset_parse(set, data, size)) {
		if (set->error_line)
			die(EXIT_USAGE, "%s:%zu: %s", printable(path), set->error_line, set->error);
		die(EXIT_USAGE, "%s: %s", printable(path), set->error);
	}
	free(data);
}

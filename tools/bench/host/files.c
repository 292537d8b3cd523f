// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

static char *rest_of_line(char *text)
{
	return printable(strsep(&text, "\n"));
}

char *first_line(const char *format, ...)
{
	char *path, *line = NULL, *result = NULL;
	size_t room = 0;
	va_list args;
	FILE *file;

	va_start(args, format);
	if (vasprintf(&path, format, args) < 0)
		die(EXIT_FAILURE, "out of memory");
	va_end(args);
	file = fopen(path, "re");
	free(path);
	if (!file)
		return NULL;
	if (getline(&line, &room, file) > 0)
		result = rest_of_line(line);
	else if (!ferror(file))
		result = printable("");
	free(line);
	fclose(file);
	return result;
}

char *value_of_key(const char *path, const char *key)
{
	size_t length = strlen(key), room = 0;
	char *line = NULL, *result = NULL;
	FILE *file = fopen(path, "re");

	if (!file)
		return NULL;
	while (!result && getline(&line, &room, file) > 0) {
		char *colon;

		if (strncmp(line, key, length))
			continue;
		colon = line + length + strspn(line + length, " \t");
		if (*colon == ':')
			result = rest_of_line(colon + 1 + strspn(colon + 1, " \t"));
	}
	free(line);
	fclose(file);
	return result;
}

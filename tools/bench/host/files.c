// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

static char *rest_of_line(char *text)
{
	text[strcspn(text, "\n")] = '\0';
	return printable(text);
}

char *exact_line(const char *path)
{
	char line[4096] = "", *result = NULL;
	FILE *file = fopen(path, "re");

	if (!file)
		return NULL;
	if (fgets(line, sizeof(line), file) || !ferror(file))
		result = xasprintf("%.*s", (int)strcspn(line, "\n"), line);
	fclose(file);
	return result;
}

char *first_line(const char *format, ...)
{
	char path[PATH_MAX], *line, *result;
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	line = exact_line(path);
	result = line ? printable(line) : NULL;
	free(line);
	return result;
}

char *value_of_key(const char *path, const char *key)
{
	char line[4096], *result = NULL;
	FILE *file = fopen(path, "re");
	size_t length = strlen(key);

	if (!file)
		return NULL;
	while (!result && fgets(line, sizeof(line), file)) {
		char *colon;

		if (strncmp(line, key, length))
			continue;
		colon = line + length + strspn(line + length, " \t");
		if (*colon == ':')
			result = rest_of_line(colon + 1 + strspn(colon + 1, " \t"));
	}
	fclose(file);
	return result;
}

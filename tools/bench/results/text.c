// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "results/text.h"

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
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

char *squeeze(char *text)
{
	const char *from = trim(text);
	char *to = text;

	for (; *from; from++)
		if (!isspace((unsigned char)*from))
			*to++ = *from;
		else if (to[-1] != ' ')
			*to++ = ' ';
	*to = '\0';
	return text;
}

size_t count_fields(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text != ' ' && strchr(" ", text[1]);
	return count;
}

bool has_word(const char *text)
{
	for (; *text; text++)
		if (isalnum((unsigned char)*text) || !isascii(*text))
			return true;
	return false;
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

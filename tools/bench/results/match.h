/* SPDX-License-Identifier: GPL-2.0 */
/* Regular expressions: extended, blind to case, and compiled when first used. */
#ifndef MATCH_H
#define MATCH_H

#include <regex.h>
#include <stdbool.h>

struct expression {
	const char *source;
	regex_t compiled;
	bool ready;
};

/* A time of day, with or without its date, or the seconds since some start. */
extern struct expression time_stamp;

/* @where may be NULL. A very long text matches nothing, since searching it would be slow. */
bool match(struct expression *expression, const char *text, regmatch_t *where);
/* Puts spaces over the first few matches. */
void blank_out(struct expression *expression, char *text);

#endif

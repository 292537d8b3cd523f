/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at a line of text. */
#ifndef TEXT_H
#define TEXT_H

#include <stdbool.h>
#include <stddef.h>

#define DIGITS	"0123456789"
#define LETTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
/* Without the white space around it. */
char *trim(char *text);
/* Trims @text where it stands, and leaves one space between its fields. */
char *squeeze(char *text);
size_t count_fields(const char *text);
/* Whether it has a digit, or a letter of any script. */
bool has_word(const char *text);
bool is_prompt(const char *line);
/* Whether all of @text is a number in decimal notation, inf or nan. */
bool is_number(const char *text, double *value);

#endif

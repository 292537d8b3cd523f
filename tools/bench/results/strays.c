// SPDX-License-Identifier: GPL-2.0
/* Rows that no table took. To pass over one may be to read the wrong result. */
#include <string.h>

#include "results/runs.h"

#define A_DIFF	"this is a diff of two results: give the two files themselves"

/* Where a size, a count and then @fields - 2 fractions follow each other, or NULL. */
static const char *find_row(const char *text, size_t fields)
{
	const char *starts[2] = {}, *at, *row = NULL;
	size_t fractions = 0;

	for (at = text; *at; at += strcspn(at, " "), at += *at == ' ') {
		size_t length = strcspn(at, " "), whole = strspn(at, DIGITS);

		if (whole && at[whole] == '.' && whole + 1 + decimals(at + whole) == length) {
			row = fractions++ ? row : starts[0];
			starts[0] = NULL;
			starts[1] = NULL;
			continue;
		}
		if (row && fractions + 2 == fields)
			return row;
		fractions = 0;
		starts[0] = whole == length ? starts[1] : NULL;
		starts[1] = whole == length ? at : NULL;
	}
	return fractions + 2 == fields ? row : NULL;
}

static bool is_diff_mark(const char *text, const char *marks)
{
	text += strspn(text, "> ");
	return *text && strchr(marks, *text) && strchr(" ", text[1]);
}

/* @at_top: no line above has a letter, so the file may begin in the middle of a table. */
static bool check_line(const struct runs *runs, const struct line *line, bool at_top)
{
	const struct transcript *t = runs->transcript;
	const struct run *first = runs->count ? runs->all : NULL;
	const char *row;

	if (first)
		row = find_row(line->text, count_fields(first->rows->numbers));
	else
		row = find_row(line->text, 5) ?: find_row(line->text, 9) ?: find_row(line->text, 4);
	if (!row)
		return true;

	if (t->speakers[line->speaker].depth + depth_of(line->text) > t->depth)
		dataset_note(runs->set, "the row at line %u is quoted or commented out, %s",
			     line->number, "and is ignored");
	else if (is_diff_mark(line->text, "-+<!"))
		return dataset_fail(runs->set, line->number, A_DIFF);
	else if (at_top && first && row == line->text && line->speaker == first->line->speaker)
		dataset_note(runs->set, "line %u is outside any table, and is ignored", line->number);
	else
		return dataset_fail(runs->set, line->number, "%s: %s",
				    "this row is in no table, and may be another result",
				    "remove it, or give it a file and a heading with the same prefix");
	return true;
}

bool check_strays(const struct runs *runs)
{
	const struct transcript *t = runs->transcript;
	const struct line *line;
	bool at_top = true;

	for_each_line(line, t) {
		at_top &= !strpbrk(line->text, LETTERS);
		if (line->telltale && is_diff_mark(t->speakers[line->speaker].prefix, "-<") &&
		    !is_quoted(t, line))
			return dataset_fail(runs->set, line->number, A_DIFF);
		if (!line->taken && !is_quoted(t, line) && !check_line(runs, line, at_top))
			return false;
	}
	return true;
}

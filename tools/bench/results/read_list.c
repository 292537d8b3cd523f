// SPDX-License-Identifier: GPL-2.0
/* Reading a plain list: one sample a line. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "results/runs.h"

static bool refuse(struct dataset *set, size_t number, const char *line)
{
	if (strchr(line, ',') && !line[strspn(line, "0123456789,.+-\"")])
		return dataset_fail(set, number, "the comma in '%.40s' is ambiguous: %s", line,
				    "write one number a line, as in 1234.5");
	return dataset_fail(set, number, "'%.60s' is not one number: %s", line,
			    "write one a line with no unit, or keep a table's #bytes heading");
}

/* What begins otherwise may be a sample in a form that we do not know. */
static bool may_be_title(const char *line)
{
	return isalpha((unsigned char)*line) || !strpbrk(line, "0123456789");
}

/* Whether a comment or a command says what none above the first sample did. */
static bool is_news(const struct dataset *set, json_t *above, const char *line)
{
	char *text = xasprintf("%s", line);
	bool news = false;
	double value;

	/* A sample may have been commented out. */
	if (!is_number(line + strspn(line, "# \t"), &value) && make_caption(text)) {
		if (set->count)
			news = !json_object_get(above, text);
		else
			json_object_set_new_nocheck(above, text, json_true());
	}
	free(text);
	return news;
}

bool read_list(struct dataset *set, char *text, bool pool)
{
	size_t number, first = 0, news_number = 0;
	json_t *above = json_object();
	char *line, *news = NULL;
	bool ok = true;
	double value;

	set->source = SOURCE_LIST;
	for (number = 1; ok && (line = strsep(&text, "\n")); number++) {
		line = trim(line);
		if (!*line)
			continue;
		if (*line == '#' || is_prompt(line)) {
			if (!pool && !news && is_news(set, above, line)) {
				news = line;
				news_number = number;
			}
		} else if (!is_number(line, &value)) {
			if (!set->count && may_be_title(line))
				dataset_note(set, "line %zu is taken for a title: '%.60s'", number,
					     line);
			else
				ok = refuse(set, number, line);
		} else if (news) {
			ok = dataset_fail(set, news_number, TWO_RESULTS BETWEEN_THEM, (__u32)first,
					  (__u32)number, news);
		} else {
			first = first ?: number;
			ok = dataset_add(set, number, 0, value);
		}
	}
	json_decref(above);
	return ok;
}

// SPDX-License-Identifier: GPL-2.0
/* Reading a plain list: one sample a line. */
#include <ctype.h>
#include <string.h>

#include "results/dataset.h"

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

bool read_list(struct dataset *set, char *text)
{
	size_t number;
	double value;
	char *line;

	set->source = SOURCE_LIST;
	for (number = 1; (line = strsep(&text, "\n")); number++) {
		line = trim(line);
		if (!*line || *line == '#' || is_prompt(line))
			continue;
		if (is_number(line, &value)) {
			if (!dataset_add(set, number, 0, value))
				return false;
		} else if (!set->count && may_be_title(line)) {
			dataset_note(set, "line %zu is taken for a title: '%.60s'", number, line);
		} else {
			return refuse(set, number, line);
		}
	}
	return true;
}

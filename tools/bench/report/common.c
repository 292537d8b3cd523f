// SPDX-License-Identifier: GPL-2.0
/* What the parts of the report share. A peer's record may hold anything. */
#include <math.h>
#include <string.h>

#include "report.h"

void print_rule(void)
{
	puts("---------------------------------------------------------------------------------------");
}

const json_t *member(const json_t *object, const char *path)
{
	const char *dot = strchr(path, '.');
	const json_t *whole = json_object_get(object, path);

	if (whole || !dot)
		return whole;
	return member(json_object_getn(object, path, dot - path), dot + 1);
}

double number_at(const json_t *object, const char *path)
{
	const json_t *item = member(object, path);

	return json_is_number(item) ? json_number_value(item) : NAN;
}

const char *text_at(const json_t *object, const char *path)
{
	return printable(json_string_value(member(object, path)) ?: "");
}

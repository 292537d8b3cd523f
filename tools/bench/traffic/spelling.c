// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "settings.h"
#include "spelling.h"

#define LAST_FLOW_LABEL	0xfffff

static_assert(MAX_FLOW_LABELS * sizeof("1048575") <= SETTING_TEXT, "the labels must fit");

/* perftest's form: sixteen numbers, with colons between them. */
static bool parse_numbers(const char *flag, const char *text, struct in6_addr *group)
{
	size_t colons = 0, i;
	char *rest;

	for (i = 0; text[i]; i++)
		colons += text[i] == ':';
	if (colons + 1 != sizeof(*group) || i > SETTING_TEXT)
		return false;
	rest = strdupa(text);
	for (i = 0; rest; i++)
		group->s6_addr[i] = parse_integer(flag, strsep(&rest, ":"), 0, UINT8_MAX);
	return true;
}

void spell_group(const char *flag, const char *text, char *result)
{
	struct in6_addr group = { .s6_addr32[2] = htonl(0xffff) };
	bool parsed = inet_pton(AF_INET, text, &group.s6_addr32[3]) ||
		      inet_pton(AF_INET6, text, &group) || parse_numbers(flag, text, &group);

	if (!parsed || !(IN6_IS_ADDR_V4MAPPED(&group) ? IN_MULTICAST(ntohl(group.s6_addr32[3])) :
							IN6_IS_ADDR_MULTICAST(&group)))
		die(EXIT_USAGE, "%s: '%s' is no multicast group: give one like %s", flag,
		    printable(text), "239.1.2.3 or ff15::1, or its 16 bytes with colons");
	inet_ntop(AF_INET6, &group, result, SETTING_TEXT);
}

void spell_flow_labels(const char *flag, const char *text, char *result)
{
	char *rest = strndupa(text, 2 * SETTING_TEXT);
	int count;

	for (count = 0; rest; count++) {
		if (count == MAX_FLOW_LABELS || strlen(text) > 2 * SETTING_TEXT)
			die(EXIT_USAGE, "%s: give at most %d labels", flag, MAX_FLOW_LABELS);
		result += sprintf(result, "%s%llu", count ? "," : "",
				  parse_integer(flag, strsep(&rest, ","), 0, LAST_FLOW_LABEL));
	}
}

void spell_rate(const char *flag, const char *text, char *result)
{
	sprintf(result, "%.13g", parse_real(flag, text, 1e-9, 1e12));
}

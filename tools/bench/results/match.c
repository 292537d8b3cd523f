// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "results/match.h"
#include "util.h"

#define MAX_LENGTH	500
#define MAX_MATCHES	6

#define DAY	"((mon|tue|wed|thu|fri|sat|sun),? +)?"
#define MONTH	"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
#define DATE	DAY "(" MONTH " +[0-9]+|[0-9]+ " MONTH "),? ([0-9]{4} )?|" \
		DAY "[0-9]{2,4}[-/.][0-9]{2}[-/.][0-9]{2,4}[T _-]"
#define CLOCK	"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?([.,][0-9]+)?( ?[AP]M)?"
#define ZONE	"(Z| ?[+-][0-9]{2}:?[0-9]{2}|( [A-Z]{3,4})? [0-9]{4})?"
/* The marks around a fraction tell it from a part of an IP address. */
#define SECONDS	"(^|[[( +])[0-9]+\\.[0-9]{3,}($|[]) s:])|\\<[0-9]{10,}(\\.[0-9]+)?\\>"
/* A shorter one could be a version, unless it is padded or follows a step of Docker's build. */
#define STEP	"(\\[ +|^#[0-9]+ )[0-9]+\\.[0-9]+"

struct expression time_stamp = { .source = "\\<(" DATE ")?" CLOCK ZONE "|" SECONDS "|" STEP };

bool match(struct expression *expression, const char *text, regmatch_t *where)
{
	if (!expression->ready &&
	    regcomp(&expression->compiled, expression->source, REG_EXTENDED | REG_ICASE))
		die(EXIT_USAGE, "out of memory: free some");
	expression->ready = true;
	return strnlen(text, MAX_LENGTH) < MAX_LENGTH &&
	       !regexec(&expression->compiled, text, !!where, where, 0);
}

void blank_out(struct expression *expression, char *text)
{
	regmatch_t at;
	int count;

	for (count = 0; count < MAX_MATCHES && match(expression, text, &at); count++)
		memset(text + at.rm_so, ' ', at.rm_eo - at.rm_so);
}

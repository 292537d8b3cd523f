// SPDX-License-Identifier: GPL-2.0
/*
 * Telling repeated runs from a "before" and an "after" by the text between them.
 *
 * A caption is any line that is not a benchmark's output, less its time stamps and
 * its number of the run. A run that repeats a size may have only captions that stood
 * above the first run of that size too, or that follow the last run as well.
 */
#include <stdlib.h>
#include <string.h>

#include "results/match.h"
#include "results/runs.h"

#define RUN	"(run|round|iter|iteration|pass|try|trial|attempt|sample|repeat|repetition|loop)"

/* What changes from one run to the next. */
static struct expression counters[] = {
	{ .source = "\\<" RUN "[ _#:=.-]*[0-9]+( ?(/|of) ?[0-9]+)?\\>" },
	{ .source = "\\<(first|second|third|[0-9]+(st|nd|rd|th)) " RUN "\\>" },
	{ .source = "^[^a-z0-9]*(i ?= ?)?[0-9]{1,3}(/[0-9]+)?[^a-z0-9]*$" },
	{ .source = " (-p|--port)[ =]?[0-9]+\\>" },
	/* The process, in a journal's line. */
	{ .source = "\\[[0-9]+\\]:" },
};

/* What is said by the way. */
static struct expression noises[] = {
	/* By perftest and rxe-bench. */
	{ .source = "(local|remote) address: LID|GID: [0-9]+:|counters/[a-z_]+=[0-9]+" },
	{ .source = "Conflicting CPU frequency|BW peak won't be measured|Post List requested" },
	{ .source = "Device not recognized|libibverbs: Warning|(Requested|Changing to active) mtu" },
	{ .source = "^(Couldn't|Unable to|Failed to) (connect|open|init|read|exchange)" },
	{ .source = "bytes, (warming up|run [0-9]+ of)" },
	/* By a shell. */
	{ .source = "^\\^C$|^\\[[0-9]+\\][+-]? ([0-9]+$|Done)|^(real|user|sys) [0-9]+m[0-9.,]+s$" },
	{ .source = "(^|[$#+] )(sleep [0-9.]+|wait|clear)$|^Script (started|done) on" },
	/* By CI servers, and in Markdown. */
	{ .source = "^(##\\[|::)endgroup|^section_end:|^```[a-z]*$" },
};

static struct expression benchmark = {
	.source = "(^\\+|[$#%>]) (sudo )?([^ ]*/)?(ib_[a-z]+_(bw|lat)|rxe-bench)( |$)",
};

struct captions {
	const struct runs *runs;
	json_t *seen;		/* for each caption, the line of the first run below it */
	json_t *latest;		/* those in force: for each, the index of its line */
	json_t *sizes;		/* for each, the line of its first run */
	bool has_command;
};

bool make_caption(char *text)
{
	size_t i;

	if (!has_word(squeeze(text)))
		return false;
	for (i = 0; i < ARRAY_SIZE(noises); i++)
		if (match(&noises[i], text, NULL))
			return false;
	blank_out(&time_stamp, text);
	for (i = 0; i < ARRAY_SIZE(counters); i++)
		blank_out(&counters[i], text);
	return has_word(squeeze(text));
}

/* Adds to @found those of the lines from @line to before @end. */
static void collect(const struct transcript *t, const struct line *line, const struct line *end,
		    json_t *found)
{
	for (; line < end; line++) {
		char *text = xasprintf("%s", line->text);

		if (!line->taken && make_caption(text) && !json_object_get(found, text))
			json_object_set_new_nocheck(found, text, json_integer(line - t->lines));
		free(text);
	}
}

/* The line of the earliest run that has one of this run's sizes. It may be this run. */
static __u32 first_with_size(struct captions *c, const struct run *run)
{
	__u32 first = run->line->number;
	const struct row *row;

	for_each_row(row, run) {
		char size[24];
		json_t *earlier;

		snprintf(size, sizeof(size), "%llu", row->bytes);
		earlier = json_object_get(c->sizes, size);
		if (!earlier)
			json_object_set_new(c->sizes, size, json_integer(run->line->number));
		else if (json_integer_value(earlier) < first)
			first = json_integer_value(earlier);
	}
	return first;
}

static bool check_run(struct captions *c, const struct run *run)
{
	__u32 first = first_with_size(c, run), here = run->line->number;
	bool had_command = c->has_command;
	const char *text;
	json_t *index;

	json_object_foreach(c->latest, text, index) {
		const struct line *line = &c->runs->transcript->lines[json_integer_value(index)];

		if (!json_object_get(c->seen, text)) {
			bool command = match(&benchmark, text, NULL);

			/* People often leave the first command out when they copy. */
			json_object_set_new_nocheck(c->seen, text,
						    json_integer(command && !had_command ? 0 : here));
			c->has_command |= command;
		}
		if (json_integer_value(json_object_get(c->seen, text)) > first)
			return dataset_fail(c->runs->set, line->number, TWO_RESULTS BETWEEN_THEM,
					    first, here, line->text);
	}
	return true;
}

bool check_captions(const struct runs *runs)
{
	struct captions c = { runs, json_object(), json_object(), json_object(), false };
	const struct transcript *t = runs->transcript;
	const struct run *run, *last = NULL;
	const struct line *from = t->lines;
	size_t count = 0;
	const char *text;
	bool ok = true;
	json_t *index;

	for_each_run(run, runs) {
		count += !run->dropped;
		last = run->dropped ? last : run;
	}
	if (count > 1)
		collect(t, last->rows[last->count - 1].line, t->lines + t->count, c.seen);
	json_object_foreach(c.seen, text, index)
		json_integer_set(index, 0);

	for_each_run(run, runs) {
		json_t *found;

		if (!ok || count < 2 || run->dropped)
			continue;
		found = json_object();
		collect(t, from, run->rows->line, found);
		from = run->rows->line;
		if (json_object_size(found)) {
			json_decref(c.latest);
			c.latest = json_incref(found);
		}
		json_decref(found);
		ok = check_run(&c, run);
	}
	json_decref(c.seen);
	json_decref(c.latest);
	json_decref(c.sizes);
	return ok;
}

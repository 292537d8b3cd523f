// SPDX-License-Identifier: GPL-2.0
/* How two files' machines and settings differ, and which differences forbid a comparison. */
#include <stdlib.h>
#include <string.h>

#include "results/comparison.h"
#include "results/output.h"

#define DEBUG_OPTIONS	"debug_options"

/* Puts each leaf of @value into @flat as text, under a key like "machine.driver.path". */
static void flatten(json_t *flat, const char *prefix, json_t *value)
{
	const char *key;
	json_t *member;
	char *text;

	if (json_is_object(value)) {
		json_object_foreach(value, key, member) {
			text = xasprintf("%s.%s", prefix, key);
			flatten(flat, text, member);
			free(text);
		}
	} else if (value && !json_is_null(value)) {
		text = value_text(value);
		json_object_set_new(flat, prefix, json_string(text));
		free(text);
	}
}

static void add(struct comparison *c, const char *key, json_t *old, json_t *new, bool blocking)
{
	char *name = printable(key);

	json_object_set_new(c->differences, key,
			    json_pack("{ss sO? sO? sb}", "key", name, "old", old, "new", new,
				      "blocking", blocking));
	free(name);
}

/* Consumes @flat. Only between two records does a missing key mean anything. */
static void add_all(struct comparison *c, json_t *flat[SIDES], bool blocking)
{
	bool records = c->sets[OLD].source == SOURCE_RECORD && c->sets[NEW].source == SOURCE_RECORD;
	const char *key;
	json_t *value;

	json_object_foreach(flat[OLD], key, value) {
		json_t *new = json_object_get(flat[NEW], key);

		if (new ? !json_equal(value, new) : records)
			add(c, key, value, new, blocking);
	}
	json_object_foreach(flat[NEW], key, value)
		if (records && !json_object_get(flat[OLD], key))
			add(c, key, NULL, value, blocking);
	json_decref(flat[OLD]);
	json_decref(flat[NEW]);
}

static bool same_members(const json_t *old, const json_t *new)
{
	json_t *sets[SIDES] = { json_object(), json_object() }, *name;
	bool same;
	size_t i;

	json_array_foreach(old, i, name)
		json_object_set(sets[OLD], json_string_value(name), json_true());
	json_array_foreach(new, i, name)
		json_object_set(sets[NEW], json_string_value(name), json_true());
	same = json_equal(sets[OLD], sets[NEW]);
	json_decref(sets[OLD]);
	json_decref(sets[NEW]);
	return same;
}

/* A file that does not record debug options is taken to have had none. */
static void compare_machine(struct comparison *c, const char *name)
{
	char *key = xasprintf("%s." DEBUG_OPTIONS, name);
	json_t *flat[SIDES], *options[SIDES], *text[SIDES];
	int side;

	for (side = OLD; side < SIDES; side++) {
		json_t *machine = json_object_get(c->sets[side].record, name);

		flat[side] = json_object();
		flatten(flat[side], name, machine);
		options[side] = json_object_get(machine, DEBUG_OPTIONS);
		text[side] = json_incref(json_object_get(flat[side], key));
		json_object_del(flat[side], key);
	}

	if (!same_members(options[OLD], options[NEW]))
		add(c, key, text[OLD], text[NEW], true);
	else if (json_array_size(options[OLD]))
		json_array_append_new(c->notes,
				      json_sprintf("debug options distort the timing of both: %s",
						   json_string_value(text[OLD])));
	add_all(c, flat, false);
	json_decref(text[OLD]);
	json_decref(text[NEW]);
	free(key);
}

void compare_machines(struct comparison *c)
{
	compare_machine(c, "machine");
	compare_machine(c, "peer_machine");
}

static void add_defaults(json_t *flat, const struct series *lacking, const struct series *other)
{
	const char *key;
	json_t *value;

	json_object_foreach(other->settings, key, value) {
		char *name = xasprintf("settings.%s", key);

		if (implies_default(lacking->settings, key))
			json_object_set_new(flat, name, json_string(DEFAULT_SETTING));
		free(name);
	}
}

void compare_settings(struct comparison *c, const struct series *old, const struct series *new)
{
	const struct series *series[SIDES] = { old, new };
	json_t *flat[SIDES];
	int side;

	for (side = OLD; side < SIDES; side++) {
		/* A record's latencies are medians, while some of perftest's tables have means. */
		flat[side] = c->sets[side].source != SOURCE_RECORD ? json_object() :
			     json_pack("{ss ss ss}", "settings.tool", RXE_BENCH,
				       "settings.cq_mod", DEFAULT_SETTING,
				       "settings.statistic", "median");
		flatten(flat[side], "settings", series[side]->settings);
		add_defaults(flat[side], series[side], series[!side]);
	}
	add_all(c, flat, true);
}

char *blocking_keys(const struct comparison *c)
{
	json_t *keys = json_array(), *difference;
	const char *key;
	char *text;

	json_object_foreach(c->differences, key, difference)
		if (json_is_true(json_object_get(difference, "blocking")))
			json_array_append(keys, json_object_get(difference, "key"));
	text = value_text(keys);
	json_decref(keys);
	return text;
}

// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <string.h>

#include "settings.h"

#define LAST_OF_ALL	(1U << 23)
#define MAX_DEPTH	(1U << 20)

const char *const verb_names[] = { "send", "write", "read", "atomic", NULL };
const char *const connection_names[] = { "RC", "UC", "UD", NULL };

const struct settings default_settings = {
	.qps = 1,
	.tx_depth = 128,
	.rx_depth = 512,
	.post_list = 1,
};

#define FIELD(name, flag, min, max, words) \
	{ #name, flag, offsetof(struct settings, name), min, max, words }

static const struct field {
	const char *key;
	const char *flag;
	size_t offset;
	__u32 min;
	__u32 max;
	const char *const *words;
} fields[] = {
	FIELD(verb, "the test", 0, VERB_ATOMIC, verb_names),
	FIELD(latency, "--latency", 0, 1, NULL),
	FIELD(all_sizes, "-a", 0, 1, NULL),
	FIELD(size, "-s", 1, MAX_BYTES, NULL),
	FIELD(iterations, "-n", 1, MAX_ITERATIONS, NULL),
	FIELD(duration, "-D", 1, MAX_SECONDS, NULL),
	FIELD(mtu, "-m", 256, 4096, NULL),
	FIELD(qps, "-q", 1, MAX_QPS, NULL),
	FIELD(tx_depth, "-t", 1, 16 * MAX_DEPTH, NULL),
	FIELD(rx_depth, "-r", 1, 16 * MAX_DEPTH, NULL),
	FIELD(connection, "-c", 0, CONNECTION_UD, connection_names),
	FIELD(bidirectional, "-b", 0, 1, NULL),
	FIELD(inline_size, "-I", 0, MIB, NULL),
	FIELD(post_list, "-l", 1, 4096, NULL),
	FIELD(cq_mod, "-Q", 1, 1024, NULL),
	FIELD(rdma_cm, "-R", 0, 1, NULL),
	FIELD(events, "-e", 0, 1, NULL),
	FIELD(outstanding, "-o", 1, 255, NULL),
	FIELD(verify, "--verify", 0, 1, NULL),
	FIELD(one_thread, "--one-thread", 0, 1, NULL),
};

#define for_each_field(field) \
	for (field = fields; field < fields + ARRAY_SIZE(fields); field++)

static __u32 get(const struct settings *settings, const struct field *field)
{
	return *(const __u32 *)((const char *)settings + field->offset);
}

static void put(struct settings *settings, const struct field *field, __u32 value)
{
	*(__u32 *)((char *)settings + field->offset) = value;
}

static __u32 bit_of(const struct field *field)
{
	return 1U << (field - fields);
}

static const struct field *find(const char *key)
{
	const struct field *field;

	for_each_field(field)
		if (!strcmp(field->key, key))
			return field;
	return NULL;
}

static __u32 parse_word(const struct field *field, const char *text)
{
	char *known = "";
	__u32 i;

	for (i = 0; field->words[i]; i++) {
		if (!strcasecmp(field->words[i], text))
			return i;
	}
	for (i = 0; field->words[i]; i++)
		known = xasprintf("%s%s%s", known, i ? ", " : "", field->words[i]);
	die(EXIT_USAGE, "%s: '%s' is not one of %s", field->flag, printable(text), known);
}

/* As perftest does, a size may end in K or M. */
static __u32 parse_size(const struct field *field, const char *text)
{
	size_t length = strlen(text);
	unsigned int shift;

	if (length < 2 || !strchr("KkMm", text[length - 1]))
		return parse_integer(field->flag, text, field->min, field->max);
	shift = strchr("Kk", text[length - 1]) ? 10 : 20;
	return parse_integer(field->flag, strndupa(text, length - 1), 1,
			     field->max >> shift) << shift;
}

void settings_set(struct settings *settings, const char *key, const char *text)
{
	const struct field *field = find(key);

	assert(field);
	if (!text)
		put(settings, field, 1);
	else if (field->words)
		put(settings, field, parse_word(field, text));
	else if (field->max == MAX_BYTES)
		put(settings, field, parse_size(field, text));
	else
		put(settings, field, parse_integer(field->flag, text, field->min, field->max));
	settings->given |= bit_of(field);
}

bool settings_given(const struct settings *settings, const char *key)
{
	assert(find(key));
	return settings->given & bit_of(find(key));
}

void settings_check(const struct settings *s)
{
	bool write = s->verb == VERB_WRITE, uc = s->connection == CONNECTION_UC;
	const struct {
		bool broken;
		const char *complaint;
	} rules[] = {
		{ s->iterations && s->duration, "-n and -D both set a run's length: give one" },
		{ s->mtu & (s->mtu - 1), "-m: give 256, 512, 1024, 2048 or 4096" },
		{ verb_fetches(s) && s->connection != CONNECTION_RC,
		  "only RC has READs and atomics: drop -c" },
		{ write && s->connection == CONNECTION_UD, "UD has no WRITE: use -c RC or UC" },
		{ s->verb == VERB_ATOMIC && (s->all_sizes || (s->size && s->size != ATOMIC_BYTES)),
		  "an atomic is always 8 bytes: drop -a and -s" },
		{ verb_fetches(s) && s->inline_size, "READs and atomics have no inline data: drop -I" },
		{ !verb_fetches(s) && s->outstanding, "-o is for read and atomic: drop it" },
		{ s->latency && (s->qps > 1 || s->bidirectional || s->post_list > 1 || s->cq_mod > 1),
		  "--latency has one message in flight: drop -q, -b, -l and -Q" },
		{ s->latency && write && s->events,
		  "a WRITE raises no event at its target: drop -e, or measure send" },
		{ s->post_list > s->tx_depth, "-l is over the send queue's depth: raise -t" },
		{ s->cq_mod > s->tx_depth, "-Q is over the send queue's depth: raise -t" },
		{ s->rdma_cm && uc, "rdma_cm cannot connect UC: drop -R, or use -c RC" },
		{ s->verify && write && uc,
		  "UC may lose a WRITE unnoticed, so it cannot be verified: measure send" },
		{ s->one_thread && (s->rdma_cm || s->events),
		  "--one-thread cannot wait for the other end: drop -R and -e" },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].broken)
			die(EXIT_USAGE, "%s", rules[i].complaint);
}

json_t *settings_to_json(const struct settings *settings)
{
	json_t *object = json_object();
	const struct field *field;

	for_each_field(field) {
		__u32 value = get(settings, field);

		json_object_set_new(object, field->key, field->words ?
				    json_string(field->words[value]) : json_integer(value));
	}
	return object;
}

static __u32 field_from_json(const struct field *field, const json_t *object)
{
	const json_t *item = json_object_get(object, field->key);
	json_int_t value = json_integer_value(item);

	if (field->words && json_is_string(item))
		return parse_word(field, json_string_value(item));
	if (field->words || !json_is_integer(item) ||
	    ((value < field->min || value > field->max) && value != get(&default_settings, field)))
		die(EXIT_USAGE, "the client sent a bad '%s': run one release on both ends",
		    field->key);
	return value;
}

static char *text_of(const struct field *field, __u32 value)
{
	return field->words ? xasprintf("%s", field->words[value]) : xasprintf("%u", value);
}

void settings_adopt(struct settings *own, const json_t *theirs)
{
	const struct field *field;

	for_each_field(field) {
		__u32 value = field_from_json(field, theirs);

		if ((own->given & bit_of(field)) && value != get(own, field))
			die(EXIT_USAGE, "%s (%s) is %s on the server and %s on the client: %s",
			    field->flag, field->key, text_of(field, get(own, field)),
			    text_of(field, value), "give the same on both, or none to the server");
		put(own, field, value);
	}
	settings_check(own);
}

__u32 settings_first_size(const struct settings *settings)
{
	return settings->all_sizes ? 2 : settings_last_size(settings);
}

__u32 settings_last_size(const struct settings *settings)
{
	bool datagram = settings->connection == CONNECTION_UD;

	if (settings->verb == VERB_ATOMIC)
		return ATOMIC_BYTES;
	if (settings->all_sizes)
		return datagram ? settings->mtu : LAST_OF_ALL;
	if (settings->size)
		return settings->size;
	if (settings->latency)
		return 2;
	return datagram ? settings->mtu : 65536;
}

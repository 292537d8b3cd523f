// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"
#include "spelling.h"

#define LAST_OF_ALL	(1U << 23)
#define MAX_DEPTH	(1U << 20)

const char *const verb_names[] = { "send", "write", "read", "atomic", NULL };
const char *const connection_names[] = { "RC", "UC", "UD", NULL };
const char *const atomic_names[] = { "FETCH_AND_ADD", "CMP_AND_SWAP", NULL };
static const char *const rate_unit_names[] = { "g", "M", "p", NULL };

const struct settings default_settings = {
	.qps = 1,
	.tx_depth = 128,
	.rx_depth = 512,
	.post_list = 1,
	.recv_post_list = 1,
	.qp_timeout = 14,
	.retry_count = 7,
	.hop_limit = 64,
};

#define FIELD(name, flag, min, max, words) \
	{ #name, flag, offsetof(struct settings, name), min, max, words, NULL }
#define TEXT(name, flag, parse) \
	{ #name, flag, offsetof(struct settings, name), 0, 0, NULL, parse }

static const struct field {
	const char *key;
	const char *flag;
	size_t offset;
	__u32 min;
	__u32 max;
	const char *const *words;
	void (*parse_text)(const char *flag, const char *text, char *result);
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
	FIELD(immediate, "--write_with_imm", 0, 1, NULL),
	FIELD(atomic_type, "-A", 0, CMP_AND_SWAP, atomic_names),
	FIELD(srq, "--use-srq", 0, 1, NULL),
	FIELD(recv_post_list, "--recv_post_list", 1, 4096, NULL),
	FIELD(multicast, "-g", 0, 1, NULL),
	TEXT(mgid, "-M", spell_group),
	FIELD(reversed, "--reversed", 0, 1, NULL),
	FIELD(comp_vector, "-X", 0, UINT16_MAX, NULL),
	FIELD(odp, "--odp", 0, 1, NULL),
	FIELD(hugepages, "--use_hugepages", 0, 1, NULL),
	FIELD(mr_per_qp, "--mr_per_qp", 0, 1, NULL),
	FIELD(mmap, "--mmap", 0, 1, NULL),
	FIELD(payload, "--payload_file_path", 0, 1, NULL),
	FIELD(qp_timeout, "-u", 0, 31, NULL),
	FIELD(retry_count, "--retry_count", 0, 7, NULL),
	FIELD(sl, "-S", 0, 15, NULL),
	FIELD(traffic_class, "-T or --tclass", 0, 255, NULL),
	TEXT(flow_label, "--flow_label", spell_flow_labels),
	FIELD(hop_limit, "-L", 1, 255, NULL),
	FIELD(pkey_index, "--pkey_index", 0, UINT16_MAX, NULL),
	TEXT(rate_limit, "--rate_limit", spell_rate),
	FIELD(rate_units, "--rate_units", 0, RATE_MESSAGES, rate_unit_names),
	FIELD(burst_size, "--burst_size", 1, 16 * MAX_DEPTH, NULL),
	FIELD(latency_gap, "--latency_gap", 0, MAX_PAUSE_SECONDS * 1000000, NULL),
	FIELD(margin, "-f", 0, MAX_SECONDS, NULL),
};

static_assert(ARRAY_SIZE(fields) <= 64, "each needs a bit of 'given'");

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

static __u64 bit_of(const struct field *field)
{
	return 1ULL << (field - fields);
}

static json_t *value_of(const struct settings *settings, const struct field *field)
{
	if (field->parse_text)
		return json_string((const char *)settings + field->offset);
	if (field->words)
		return json_string(field->words[get(settings, field)]);
	return json_integer(get(settings, field));
}

static char *text_of(const struct settings *settings, const struct field *field)
{
	json_t *value = value_of(settings, field);
	char *text = json_is_string(value) ? xasprintf("%s", json_string_value(value)) :
					     xasprintf("%u", get(settings, field));

	json_decref(value);
	return text;
}

static bool same(const struct settings *a, const struct settings *b, const struct field *field)
{
	if (field->parse_text)
		return !strcmp((const char *)a + field->offset, (const char *)b + field->offset);
	return get(a, field) == get(b, field);
}

/* A record without one of these means its default, as do those from before it existed. */
static bool is_optional(const struct field *field)
{
	return field->offset >= offsetof(struct settings, immediate);
}

static void put_text(struct settings *settings, const struct field *field, const char *text)
{
	char result[SETTING_TEXT] = "";

	if (text)
		field->parse_text(field->flag, text, result);
	memcpy((char *)settings + field->offset, result, sizeof(result));
}

static const struct field *find(const char *key)
{
	const struct field *field;

	for_each_field(field)
		if (!strcmp(field->key, key))
			return field;
	return NULL;
}

void settings_set(struct settings *settings, const char *key, const char *text)
{
	const struct field *field = find(key);

	assert(field);
	if (!text)
		put(settings, field, 1);
	else if (field->parse_text)
		put_text(settings, field, text);
	else if (field->words)
		put(settings, field, parse_word(field->flag, text, field->words));
	else if (field->max == MAX_BYTES)
		put(settings, field, parse_bytes(field->flag, text, field->min, field->max));
	else
		put(settings, field, parse_integer(field->flag, text, field->min, field->max));
	settings->given |= bit_of(field);
}

bool settings_given(const struct settings *settings, const char *key)
{
	assert(find(key));
	return settings->given & bit_of(find(key));
}

bool settings_asked(const struct settings *settings, const char *key)
{
	return settings_given(settings, key) || !same(settings, &default_settings, find(key));
}

json_t *settings_to_json(const struct settings *settings)
{
	json_t *object = json_object();
	const struct field *field;

	for_each_field(field)
		if (!is_optional(field) || !same(settings, &default_settings, field))
			json_object_set_new(object, field->key, value_of(settings, field));
	return object;
}

/* Whether the heading has no line for it. */
static bool is_other(const struct field *field)
{
	return is_optional(field) || field == find("post_list") || field == find("cq_mod") ||
	       field == find("events") || field == find("one_thread");
}

const char *settings_others(const struct settings *settings)
{
	const struct field *field;
	char *text = "";

	for_each_field(field)
		if (is_other(field) && !same(settings, &default_settings, field))
			text = xasprintf("%s%s%s=%s", text, *text ? ", " : "", field->key,
					 text_of(settings, field));
	return *text ? text : "none";
}

static __noreturn void bad_setting(const char *key)
{
	die(EXIT_USAGE, "the client sent a bad '%s': run one release on both ends", printable(key));
}

static void take_field(struct settings *settings, const struct field *field, const json_t *item)
{
	json_int_t value = json_integer_value(item);

	if (field->parse_text && (!item || json_is_string(item)))
		put_text(settings, field, json_string_value(item));
	else if (!item && is_optional(field))
		put(settings, field, get(&default_settings, field));
	else if (field->words && json_is_string(item))
		put(settings, field, parse_word(field->flag, json_string_value(item), field->words));
	else if (!field->words && !field->parse_text && json_is_integer(item) &&
		 ((value >= field->min && value <= field->max) ||
		  value == get(&default_settings, field)))
		put(settings, field, value);
	else
		bad_setting(field->key);
}

void settings_adopt(struct settings *own, const json_t *theirs)
{
	const struct settings before = *own;
	const struct field *field;
	const json_t *item;
	const char *key;

	/* To pass over one would be to do other work than the client reports. */
	json_object_foreach((json_t *)theirs, key, item)
		if (!find(key))
			bad_setting(key);
	for_each_field(field) {
		take_field(own, field, json_object_get(theirs, field->key));
		if ((own->given & bit_of(field)) && !same(own, &before, field))
			die(EXIT_USAGE, "%s (%s) is %s on the server and %s on the client: %s",
			    field->flag, field->key, text_of(&before, field),
			    *text_of(own, field) ? text_of(own, field) : "not given",
			    "give the same on both, or none to the server");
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

double settings_message_ns(const struct settings *settings, __u32 bytes)
{
	const double units[] = {
		[RATE_GBITS] = bytes * 8.0 / 1e9,
		[RATE_MIB] = (double)bytes / MIB,
		[RATE_MESSAGES] = 1,
	};

	if (!*settings->rate_limit)
		return 0;
	return NSEC_PER_SEC * units[settings->rate_units] / atof(settings->rate_limit);
}

__u32 settings_flow_label(const struct settings *settings, __u32 qp, __u32 *label)
{
	__u32 labels[MAX_FLOW_LABELS], count = 0;
	char *at = (char *)settings->flow_label;

	for (; *at; at += *at == ',')
		labels[count++] = strtoul(at, &at, 10);
	if (count)
		*label = labels[qp % count];
	return count;
}

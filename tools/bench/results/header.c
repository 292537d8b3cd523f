// SPDX-License-Identifier: GPL-2.0
/* From what perftest and rxe-bench say above a table to the settings of a record. */
#include <stdlib.h>
#include <string.h>

#include "results/runs.h"

#define MAX_OPTIONS	100
#define MAX_SETTINGS	200

enum kind {
	WORD,		/* without its unit */
	SWITCH,		/* ON or OFF */
	RARE_SWITCH,	/* left out when OFF, as in a record */
	DEVICE,		/* a word about the machine */
	MACHINE,	/* the rest of the line */
	OTHERS,		/* "srq=1 odp=1" */
	SIGN,		/* only tells the tool */
};

static const struct label {
	const char *text;
	const char *member;	/* in --out_json */
	const char *key;
	enum kind kind;
	const char *tool;	/* the only one that prints it */
} labels[] = {
	{ "Connection type", "Connection_type", "connection", WORD, NULL },
	{ "Number of qps", "Number_of_qps", "qps", WORD, NULL },
	{ "TX depth", "TX_depth", "tx_depth", WORD, NULL },
	{ "RX depth", "RX_depth", "rx_depth", WORD, NULL },
	{ "CQ Moderation", "CQ_Moderation", "cq_mod", WORD, NULL },
	{ "Post List", "Post_List", "post_list", WORD, NULL },
	{ "Recv Post List", "Recv_Post_List", "recv_post_list", WORD, NULL },
	{ "Mtu", "Mtu", "mtu", WORD, NULL },
	{ "Max inline data", "Max_inline_data", "inline_size", WORD, NULL },
	{ "Outstand reads", "Outstand_reads", "outstanding", WORD, NULL },
	{ "rdma_cm QPs", "rdma_cm_QPs", "rdma_cm", SWITCH, NULL },
	{ "Using SRQ", "Using_SRQ", "srq", RARE_SWITCH, PERFTEST },
	{ "Dual-port", "Dual_port", "dual_port", RARE_SWITCH, PERFTEST },
	{ "Lock-free", "", "no_lock", RARE_SWITCH, PERFTEST },
	{ "Transport type", "Transport_type", NULL, SIGN, PERFTEST },
	{ "Data ex. method", "Data_ex_method", NULL, SIGN, PERFTEST },
	{ "Link type", "Link_type", "link_type", DEVICE, PERFTEST },
	{ "Device", "Device", "device", DEVICE, NULL },
	{ "Verify", "Verify", "verify", SWITCH, RXE_BENCH },
	{ "Other settings", "Other_settings", NULL, OTHERS, RXE_BENCH },
	{ "Driver", "", "driver", MACHINE, NULL },
	{ "Kernel", "", "kernel", MACHINE, NULL },
	{ "CPU", "", "processors", MACHINE, NULL },
	{ "Mitigations", "", "mitigations", MACHINE, NULL },
};

/* The words of a title, and what each sets. */
static const struct word {
	const char *text;
	const char *key, *value;
} words[] = {
	{ "Send", "verb", "send" },
	{ "Write", "verb", "write" },
	{ "Read", "verb", "read" },
	{ "Atomic", "verb", "atomic" },
	{ "imm", "immediate", "1" },
	{ "CMP", "atomic_type", "CMP_AND_SWAP" },
	{ "Bidirectional", "bidirectional", "1" },
	{ "Multicast", "multicast", "1" },
};

/* These say nothing that the labels and the columns do not. */
static const char plain_words[] = " RDMA FETCH AND ADD SWAP Post List BW Latency Test ";

void header_init(struct header *header)
{
	*header = (struct header){ .settings = json_object(), .machines = json_object() };
}

void header_free(struct header *header)
{
	json_decref(header->settings);
	json_decref(header->machines);
}

static void set_text(json_t *object, const char *key, const char *text)
{
	char *clean = printable(text);

	if (json_object_size(object) < MAX_SETTINGS)
		json_object_set_new(object, key, json_string(clean));
	free(clean);
}

void header_set(struct header *header, const char *key, const char *value)
{
	set_text(header->settings, key, value);
}

const char *header_get(const struct header *header, const char *key)
{
	return json_string_value(json_object_get(header->settings, key));
}

bool header_is_servers(const struct header *header)
{
	return !strcmp(header_get(header, "end") ?: "", SERVER_END);
}

static const struct word *find_word(const char *text, size_t length)
{
	const struct word *w;

	for (w = words; w < words + ARRAY_SIZE(words); w++)
		if (strlen(w->text) == length && !strncasecmp(w->text, text, length))
			return w;
	return NULL;
}

bool is_title(const char *line)
{
	const char *verb = starts_with(line, "RDMA_") ? line + strlen("RDMA_") : line;

	return ends_with(line, " Test") && find_word(verb, strspn(verb, LETTERS));
}

void header_read_title(struct header *header, const char *title)
{
	char *copy = xasprintf("%.100s", title), *rest = copy, *text;
	char unknown[256] = "";

	header_set(header, "bidirectional", "0");
	while ((text = strsep(&rest, " _"))) {
		const struct word *w = find_word(text, strlen(text));
		char *spaced = xasprintf(" %s ", text);

		if (w)
			header_set(header, w->key, w->value);
		else if (*text && !strcasestr(plain_words, spaced))
			strcat(unknown, spaced);
		free(spaced);
	}
	if (*unknown)
		header_set(header, "test", squeeze(unknown));
	free(copy);
}

static void read_others(struct header *header, char *text)
{
	char *value, *key;

	/* The line has these too, unless they are at their defaults. */
	header_set(header, "post_list", "1");
	header_set(header, "cq_mod", DEFAULT_SETTING);
	header_set(header, "events", "0");
	header_set(header, "one_thread", "0");
	while ((value = strsep(&text, " "))) {
		if (ends_with(value, ","))
			value[strlen(value) - 1] = '\0';
		key = strsep(&value, "=");
		if (value && !key[strspn(key, LETTERS DIGITS "_")])
			header_set(header, key, value);
	}
}

static void read_label(struct header *header, const struct label *l, const char *text)
{
	char *value = xasprintf("%.1000s", text), *key;
	const char *tool = header_get(header, "tool");

	/* Our --out_json has perftest's labels besides its own. */
	if (l->tool && (!tool || !strcmp(l->tool, RXE_BENCH)))
		header_set(header, "tool", l->tool);
	if (l->kind != MACHINE && l->kind != OTHERS)
		value[strcspn(value, "[ ")] = '\0';

	switch (l->kind) {
	case WORD:
		header_set(header, l->key, value);
		break;
	case SWITCH:
	case RARE_SWITCH:
		if (!strcmp(value, "ON") || l->kind == SWITCH)
			header_set(header, l->key, strcmp(value, "ON") ? "0" : "1");
		break;
	case DEVICE:
	case MACHINE:
		key = xasprintf("%smachine.%s", header->of_peer ? "peer_" : "", l->key);
		set_text(header->machines, key, value);
		free(key);
		break;
	case OTHERS:
		read_others(header, value);
		break;
	case SIGN:
		break;
	}
	free(value);
}

/* "Number of qps : 1 Transport type : IB". What follows a label, or NULL. */
static const char *after_label(const char *text, const char *label)
{
	if (!starts_with(text, label))
		return NULL;
	text += strlen(label);
	text += *text == ' ';
	return starts_with(text, ": ") ? text + 2 : NULL;
}

static const struct label *read_column(struct header *header, const char *text)
{
	const struct label *l;

	for (l = labels; l < labels + ARRAY_SIZE(labels); l++) {
		const char *value = after_label(text, l->text);

		if (value) {
			read_label(header, l, value);
			return l;
		}
	}
	return NULL;
}

static bool read_address(struct header *header, const char *line)
{
	char *address = starts_with(line, "local ") ? header->local : header->remote;

	if (!starts_with(line, "local address: ") && !starts_with(line, "remote address: "))
		return false;
	if (!*address)
		snprintf(address, sizeof(header->local), "%.40s", strchr(line, ':'));
	if (!header_get(header, "tool"))
		header_set(header, "tool", PERFTEST);
	return true;
}

bool header_read_line(struct header *header, const char *line)
{
	const char *second = strstr(line, ": ");
	const struct label *label = read_column(header, line);
	bool known = label;

	/* Above the title, "Kernel: 6.1" is what a person or a script has written. */
	if (label && label->kind == MACHINE && !header_get(header, "verb"))
		return false;
	if (read_address(header, line))
		return true;
	if (starts_with(line, "Test with events")) {
		header_set(header, "events", "1");
		return true;
	}
	if (!strcmp(line, "The server:")) {
		header->of_peer = true;
		return true;
	}
	/* Labels that we do not know are a header's too. */
	known |= second && header_get(header, "verb");
	if (known && second)
		read_column(header, strchrnul(second + 2, ' ') + !!strchr(second + 2, ' '));
	return known;
}

void header_read_member(struct header *header, const char *key, const char *value)
{
	const struct label *l;

	if (!strcmp(key, "test"))
		header_read_title(header, value);
	else if (!strcmp(key, "Tool"))
		header_set(header, "tool", value);
	else if (!strcmp(key, "Test with events"))
		header_set(header, "events", "1");
	for (l = labels; *key && l < labels + ARRAY_SIZE(labels); l++)
		if (!strcmp(key, l->member))
			read_label(header, l, value);
}

static void set_default(struct header *header, const char *key, const char *value)
{
	if (!header_get(header, key))
		header_set(header, key, value);
}

void header_finish(struct header *header)
{
	bool sends = header_get(header, "tx_depth");

	if (strcmp(header_get(header, "tool") ?: "", PERFTEST))
		return;
	/* A header that someone has shortened says nothing by what it lacks. */
	if (header_get(header, "verb") && header_get(header, "rdma_cm")) {
		set_default(header, "post_list", "1");
		set_default(header, "events", "0");
		set_default(header, "end", sends ? "client" : SERVER_END);
	} else if (sends) {
		set_default(header, "end", "client");
	}
}

void record_debug_options(struct dataset *set, const char *machine, const char *names)
{
	char *copy = printable(names), *rest = copy;
	json_t *options = json_array();

	while (rest && json_array_size(options) < MAX_OPTIONS)
		json_array_append_new(options, json_string(trim(strsep(&rest, ","))));
	json_object_set_new(json_object_get(set->record, machine), "debug_options", options);
	free(copy);
}

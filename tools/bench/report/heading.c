// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "results/results.h"

static void print_list(const json_t *list)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		printf("%s%s", i ? ", " : "", printable(json_string_value(item) ?: "?"));
}

static void print_mitigations(const json_t *mitigations)
{
	const json_t *state;
	const char *name;
	int shown = 0;

	printf(" Mitigations     :");
	json_object_foreach((json_t *)mitigations, name, state)
		if (!strncmp(json_string_value(state) ?: "", "Mitigation", strlen("Mitigation")))
			shown += printf(" %s", printable(name));
	puts(shown ? "" : " none");
}

static void print_machine(const json_t *machine)
{
	const char *host = *text_at(machine, "emulator") ? "emulator" : "hypervisor";
	const char *version = text_at(machine, "driver.version");
	const char *netdev = text_at(machine, "device.netdev");

	printf(" Device          : %s port %.0f, GID %.0f (%s)", text_at(machine, "device.name"),
	       number_at(machine, "device.port"), number_at(machine, "device.gid_index"),
	       text_at(machine, "device.gid"));
	if (*netdev)
		printf(", on %s with MTU %.0f", netdev, number_at(machine, "device.netdev_mtu"));
	if (*text_at(machine, "driver.module"))
		printf("\n Driver          : %s%s%s, %s", text_at(machine, "driver.module"),
		       *version ? " " : "", version, text_at(machine, "driver.origin"));
	printf("\n Kernel          : %s\n", text_at(machine, "kernel"));
	printf(" CPU             : %.0f x %s", number_at(machine, "cpus"), text_at(machine, "cpu"));
	if (*text_at(machine, host))
		printf(", under %s", text_at(machine, host));
	putchar('\n');
	print_mitigations(member(machine, "mitigations"));
}

static void warn_about(const json_t *machine, const char *which, const char *debug_warning,
		       const struct options *options)
{
	const json_t *debug = member(machine, "debug_options");
	const json_t *unchecked = member(machine, "unchecked");
	const char *governor = text_at(machine, "governor");

	if (json_array_size(debug)) {
		printf(" %s", debug_warning);
		print_list(debug);
		puts("\n WARNING: figures can be many times too low. Turn those options off.");
	}
	if (*text_at(machine, "emulator"))
		printf(" WARNING: %s is emulated: read ratios, as a real CPU is far faster.\n", which);
	if (*governor && strcmp(governor, "performance") && !options->any_governor)
		printf(" WARNING: %s's CPU governor is %s: choose performance, or give -F.\n", which,
		       governor);
	if (json_array_size(unchecked)) {
		printf(" Not checked on %s, which needs root and a mounted tracefs: ", which);
		print_list(unchecked);
		puts(".");
	}
}

static const char *on_off(const json_t *settings, const char *key)
{
	return number_at(settings, key) ? "ON" : "OFF";
}

char *test_title(const struct settings *s)
{
	static const char * const verbs[] = {
		[VERB_SEND] = "Send", [VERB_WRITE] = "RDMA_Write",
		[VERB_READ] = "RDMA_Read", [VERB_ATOMIC] = "Atomic ",
	};

	return xasprintf("%s%s%s%s %s%s Test", verbs[s->verb],
			 s->verb == VERB_ATOMIC ? atomic_names[s->atomic_type] : "",
			 s->immediate ? "_imm" : "", s->bidirectional ? " Bidirectional" : "",
			 s->latency ? "Latency" : "BW", s->multicast ? " Multicast" : "");
}

static void print_settings(const json_t *s, const struct options *options)
{
	printf("                    %s\n", test_title(&options->settings));
	printf(" Number of qps   : %.0f\n", number_at(s, "qps"));
	printf(" Connection type : %s\n", text_at(s, "connection"));
	printf(" TX depth        : %.0f\n", number_at(s, "tx_depth"));
	if (uses_receives(&options->settings))
		printf(" RX depth        : %.0f\n", number_at(s, "rx_depth"));
	printf(" Mtu             : %.0f[B]\n", number_at(s, "mtu"));
	printf(" Max inline data : %.0f[B]\n", number_at(s, "inline_size"));
	if (number_at(s, "outstanding"))
		printf(" Outstand reads  : %.0f\n", number_at(s, "outstanding"));
	printf(" rdma_cm QPs     : %s\n", on_off(s, "rdma_cm"));
	printf(" Verify          : %s\n", on_off(s, "verify"));
	printf(" Other settings  : %s\n", settings_others(&options->settings));
}

void print_heading(const json_t *record, const struct options *options)
{
	const json_t *peer = member(record, "peer_machine");

	print_rule();
	print_settings(member(record, "settings"), options);
	print_machine(member(record, "machine"));
	if (peer) {
		puts(" The server:");
		print_machine(peer);
	}
	warn_about(member(record, "machine"), "this machine", DEBUG_WARNING, options);
	if (peer)
		warn_about(peer, "the server", PEER_DEBUG_WARNING, options);
	print_rule();
}

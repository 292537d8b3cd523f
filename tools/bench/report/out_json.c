// SPDX-License-Identifier: GPL-2.0
/* --out_json: one row in perftest's layout, for the scripts that read that. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "results/output.h"
#include "results/results.h"

static json_t *on_off(bool on)
{
	return json_string(on ? "ON" : "OFF");
}

static void add_debug_options(json_t *info, const char *key, const json_t *machine)
{
	const json_t *list = member(machine, "debug_options");
	char *text;

	if (!json_array_size(list))
		return;
	text = value_text(list);
	json_object_set_new(info, key, json_string(text));
	free(text);
}

static json_t *describe_test(const json_t *record, const json_t *entry, const struct session *session)
{
	const struct settings *s = &session->settings;
	const struct device *device = &session->device;
	bool iwarp = device->context->device->transport_type == IBV_TRANSPORT_IWARP;
	bool ethernet = device->port_attr.link_layer == IBV_LINK_LAYER_ETHERNET;
	char *title = test_title(s), *space;
	json_t *info = json_object();

	while ((space = strchr(title, ' ')))
		*space = '_';
	json_object_set_new(info, "test", json_string(title));
	free(title);
	json_object_set_new(info, "Dual_port", on_off(false));
	json_object_set_new(info, "Device", json_string(device->name));
	json_object_set_new(info, "Number_of_qps", json_integer(s->qps));
	json_object_set_new(info, "Transport_type", json_string(iwarp ? "IW" : "IB"));
	json_object_set_new(info, "Connection_type", json_string(connection_names[s->connection]));
	json_object_set_new(info, "Using_SRQ", on_off(s->srq));
	json_object_set_new(info, "PCIe_relax_order", on_off(false));
	json_object_set_new(info, "ibv_wr_API", on_off(false));
	json_object_set_new(info, "TX_depth", json_integer(s->tx_depth));
	if (s->post_list > 1)
		json_object_set_new(info, "Post_List", json_integer(s->post_list));
	if (s->recv_post_list > 1)
		json_object_set_new(info, "Recv_Post_List", json_integer(s->recv_post_list));
	if (uses_receives(s))
		json_object_set_new(info, "RX_depth", json_integer(receive_depth(s)));
	if (!s->latency)
		json_object_set_new(info, "CQ_Moderation",
				    json_integer(flow_cq_mod(s, number_at(entry, "bytes"))));
	json_object_set_new(info, "Mtu", json_integer(s->mtu));
	json_object_set_new(info, "Link_type", json_string(ethernet ? "Ethernet" : "IB"));
	json_object_set_new(info, "GID_index", json_integer(device->gid.gid_index));
	if (verb_fetches(s))
		json_object_set_new(info, "Outstand_reads", json_integer(s->outstanding));
	else
		json_object_set_new(info, "Max_inline_data", json_integer(s->inline_size));
	json_object_set_new(info, "rdma_cm_QPs", on_off(s->rdma_cm));
	json_object_set_new(info, "Use_ROCm_memory", on_off(false));
	json_object_set_new(info, "Data_ex_method", json_string("Ethernet"));

	/* So that the file cannot pass for perftest's, or for other work than it was. */
	json_object_set_new(info, "Tool", json_string("rxe-bench"));
	json_object_set_new(info, "Verify", on_off(s->verify));
	json_object_set_new(info, "Other_settings", json_string(settings_others(s)));
	add_debug_options(info, "Debug_options", member(record, "machine"));
	add_debug_options(info, "Peer_debug_options", member(record, "peer_machine"));
	return info;
}

static json_t *describe_row(const json_t *entry, const struct options *options)
{
	static const char * const latencies[][2] = {
		{ "t_min", "min" }, { "t_max", "max" }, { "t_typical", "typical" },
		{ "t_avg", "mean" }, { "t_stdev", "stdev" }, { "percentile_99", "p99" },
		{ "percentile_99.9", "p99.9" },
	};
	const json_t *usec = member(entry, "latency_usec");
	json_t *row = json_pack("{sO sO}", "MsgSize", member(entry, "bytes"),
				"n_iterations", member(entry, "iterations"));
	size_t i;

	for (i = 0; usec && i < ARRAY_SIZE(latencies); i++)
		json_object_set_new(row, latencies[i][0],
				    json_real(fmax(number_at(usec, latencies[i][1]), 0)));
	if (usec && options->settings.duration)
		json_object_set_new(row, "tps_average",
				    json_real(number_at(entry, "messages_per_sec")));
	if (!usec) {
		json_object_set_new(row, "BW_peak", json_real(peak_bandwidth(entry, options)));
		json_object_set_new(row, "BW_average",
				    json_real(figure_of(entry, FIGURE_BANDWIDTH, options)));
		json_object_set_new(row, "MsgRate",
				    json_real(figure_of(entry, FIGURE_MESSAGE_RATE, options)));
	}
	if (json_is_number(member(entry, "cpu_percent")))
		json_object_set(row, "CPU_util", json_object_get(entry, "cpu_percent"));
	return row;
}

void write_out_json(const json_t *record, const struct session *session,
		    const struct options *options)
{
	const json_t *results = member(record, "results");
	const json_t *entry = json_array_get(results, json_array_size(results) - 1);
	json_t *file = json_pack("{so so}", "test_info", describe_test(record, entry, session),
				 "results", describe_row(entry, options));

	write_json(options->out_json, file);
	json_decref(file);
}

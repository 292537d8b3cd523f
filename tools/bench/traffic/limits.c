// SPDX-License-Identifier: GPL-2.0
/* Fits the settings to a device, and refuses what it cannot do. */
#include <sys/param.h>

#include "endpoint.h"

#define DEFAULT_OUTSTANDING	16
#define LATENCY_INLINE		236

static void check_limit(const struct device *device, const char *flag, __u64 value,
			const char *what, __u64 limit)
{
	if (value > limit)
		die(EXIT_USAGE, "%s %llu is over %s's %s of %llu: lower %s", flag, value,
		    device->name, what, limit, flag);
}

static bool takes_inline(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type, __u32 bytes)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = type,
		.cap = { 1, 1, 1, 1, bytes },
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	if (qp)
		ibv_destroy_qp(qp);
	return qp;
}

/* No verb tells the limit, so find the most that works, up to @wanted. */
static __u32 inline_limit(const struct device *device, const struct settings *settings,
			  __u32 wanted)
{
	struct ibv_cq *cq = ibv_create_cq(device->context, 2, NULL, NULL, 0);
	enum ibv_qp_type type = qp_type(settings);
	struct ibv_pd *pd = ibv_alloc_pd(device->context);
	__u32 low = 0, high = wanted;

	/* If nothing works, creating the real QP will tell why. */
	if (!pd || !cq || takes_inline(pd, cq, type, wanted) || !takes_inline(pd, cq, type, 0))
		low = wanted;
	while (high - low > 1) {
		__u32 middle = (low + high) / 2;

		if (takes_inline(pd, cq, type, middle))
			low = middle;
		else
			high = middle;
	}
	if (cq)
		ibv_destroy_cq(cq);
	if (pd)
		ibv_dealloc_pd(pd);
	return low;
}

/* Lowers *@value to @limit, unless the user has chosen it. */
static void fit(const struct settings *settings, const char *key, __u32 *value, __u32 limit)
{
	if (!settings_given(settings, key))
		*value = MIN(*value, limit);
}

static bool pages_on_demand(const struct settings *s, const struct device *device)
{
	static const __u32 verbs[] = {
		[VERB_SEND] = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV,
		[VERB_WRITE] = IBV_ODP_SUPPORT_WRITE,
		[VERB_READ] = IBV_ODP_SUPPORT_READ,
		[VERB_ATOMIC] = IBV_ODP_SUPPORT_ATOMIC,
	};
	struct ibv_device_attr_ex attr = {};
	int error = ibv_query_device_ex(device->context, NULL, &attr);
	const __u32 has[] = {
		[CONNECTION_RC] = attr.odp_caps.per_transport_caps.rc_odp_caps,
		[CONNECTION_UC] = attr.odp_caps.per_transport_caps.uc_odp_caps,
		[CONNECTION_UD] = attr.odp_caps.per_transport_caps.ud_odp_caps,
	};

	return !error && (attr.odp_caps.general_caps & IBV_ODP_SUPPORT) &&
	       !(verbs[s->verb] & ~has[s->connection]);
}

static void check_receives(const struct settings *s, const struct device *device)
{
	/* While a list gathers, each QP must still find a receive. */
	__u32 needed = s->recv_post_list + (s->srq ? s->qps - 1 : 0);

	if (s->srq && !device->attr.max_srq)
		die(EXIT_USAGE, "%s has no shared receive queues: drop --use-srq", device->name);
	check_limit(device, "-r", s->rx_depth, "queue depth limit",
		    s->srq ? device->attr.max_srq_wr : device->attr.max_qp_wr);
	if (needed > s->rx_depth)
		die(EXIT_USAGE, "--recv_post_list%s need%s a depth of %u: raise -r",
		    s->srq ? " and the QPs of the SRQ" : "", s->srq ? "" : "s", needed);
	if (needed > receive_depth(s))
		die(EXIT_USAGE, "--verify has buffers for only %u receives: %s", receive_depth(s),
		    "lower --recv_post_list or the size");
}

static void check_path(const struct settings *s, const struct device *device)
{
	bool roce = device->gid.gid_type == IBV_GID_TYPE_ROCE_V2;

	check_limit(device, "--pkey_index", s->pkey_index, "last P_Key index",
		    MAX(device->port_attr.pkey_tbl_len, 1) - 1);
	if (roce && settings_asked(s, "hop_limit") && !s->multicast)
		die(EXIT_USAGE, "-L is for -g, as ib_core gives unicast its route's hop limit: %s",
		    "set that with 'ip route change ... hoplimit N'");
	if (!roce && s->multicast)
		die(EXIT_USAGE, "-g joins an IP group, and %s's GID is not RoCEv2: drop it",
		    device->name);
	if (!device->global &&
	    (s->traffic_class || *s->flow_label || settings_asked(s, "hop_limit")))
		die(EXIT_USAGE, "-T, --tclass, --flow_label and -L need a GRH: add -x");
}

void endpoint_settle(struct settings *s, const struct device *device, bool is_client)
{
	const struct ibv_device_attr *attr = &device->attr;
	__u32 fetches = MIN(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom);
	__u32 inline_bytes;

	if (is_client && is_ping_pong(s) && !settings_given(s, "inline_size"))
		s->inline_size = LATENCY_INLINE;
	if (verb_fetches(s) && !s->outstanding)
		s->outstanding = DEFAULT_OUTSTANDING;
	s->mtu = s->mtu ?: device_mtu(device);
	inline_bytes = s->inline_size ? inline_limit(device, s, s->inline_size) : 0;
	fit(s, "mtu", &s->mtu, device_mtu(device));
	fit(s, "outstanding", &s->outstanding, fetches);
	fit(s, "inline_size", &s->inline_size, inline_bytes);

	check_limit(device, "-m", s->mtu, "active MTU", device_mtu(device));
	check_limit(device, "-o", s->outstanding, "limit", fetches);
	check_limit(device, "-I", s->inline_size, "inline limit", inline_bytes);
	check_limit(device, "-q", s->qps, "limit", attr->max_qp);
	check_limit(device, "-t", s->tx_depth, "queue depth limit", attr->max_qp_wr);
	check_limit(device, "-X", s->comp_vector, "last vector",
		    MAX(device->context->num_comp_vectors, 1) - 1);
	check_limit(device, "-s", settings_last_size(s), "largest message",
		    device->port_attr.max_msg_sz);
	if (s->connection == CONNECTION_UD)
		check_limit(device, "-s", settings_last_size(s), "datagram MTU", s->mtu);
	check_receives(s, device);
	check_path(s, device);
	if (settings_message_ns(s, settings_last_size(s)) * burst_size(s) >
	    MAX_PAUSE_SECONDS * NSEC_PER_SEC)
		die(EXIT_USAGE, "--rate_limit leaves over %d s between bursts: %s",
		    MAX_PAUSE_SECONDS, "raise it, or lower --burst_size or the size");
	if (s->odp && !pages_on_demand(s, device))
		die(EXIT_USAGE, "%s has no on-demand paging for %s on %s: drop --odp", device->name,
		    verb_names[s->verb], connection_names[s->connection]);
	if (s->verb == VERB_ATOMIC && attr->atomic_cap == IBV_ATOMIC_NONE)
		die(EXIT_USAGE, "%s has no atomics: measure another verb", device->name);
	if (device->context->device->transport_type == IBV_TRANSPORT_IWARP && !s->rdma_cm)
		die(EXIT_USAGE, "%s is iWARP, which connects only by rdma_cm: add -R",
		    device->name);
}


// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "endpoint.h"
#include "pattern.h"
#include "tick.h"

#define DEFAULT_OUTSTANDING	16
#define LATENCY_INLINE		236
/* With --verify each area is this large, if the messages and the QPs allow. */
#define VERIFY_BYTES		(16 * MIB)
#define VERIFY_SLOTS		1024

static const enum ibv_qp_type qp_types[] = {
	[CONNECTION_RC] = IBV_QPT_RC,
	[CONNECTION_UC] = IBV_QPT_UC,
	[CONNECTION_UD] = IBV_QPT_UD,
};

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
	enum ibv_qp_type type = qp_types[settings->connection];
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
	check_limit(device, "-r", s->rx_depth, "queue depth limit", attr->max_qp_wr);
	check_limit(device, "-s", settings_last_size(s), "largest message",
		    device->port_attr.max_msg_sz);
	if (s->connection == CONNECTION_UD)
		check_limit(device, "-s", settings_last_size(s), "datagram MTU", s->mtu);
	if (s->verb == VERB_ATOMIC && attr->atomic_cap == IBV_ATOMIC_NONE)
		die(EXIT_USAGE, "%s has no atomics: measure another verb", device->name);
	if (device->context->device->transport_type == IBV_TRANSPORT_IWARP && !s->rdma_cm)
		die(EXIT_USAGE, "%s is iWARP, which connects only by rdma_cm: add -R",
		    device->name);
}

static __noreturn void refused(const struct endpoint *end, const char *what, size_t pinned)
{
	int error = errno;
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if ((error == ENOMEM || error == EPERM) && limit.rlim_cur < pinned + MIB)
		die(EXIT_FAILURE, "%s: %zu KiB must be locked, and the memlock limit is %llu KiB: %s",
		    what, pinned / 1024, (__u64)limit.rlim_cur / 1024,
		    "raise it with 'ulimit -l' or in limits.conf, or lower -s or -q");
	die(EXIT_FAILURE, "%s: %s on %s: check -c, and lower -q, -t, -r or -s", what,
	    strerror(error), end->device->name);
}

static size_t largest_message(const struct settings *s)
{
	return settings_last_size(s) + (s->connection == CONNECTION_UD ? GRH_BYTES : 0);
}

__u32 endpoint_receive_depth(const struct endpoint *end)
{
	const struct settings *s = end->settings;

	return s->verify ? MIN(s->rx_depth, end->span / slot_stride(largest_message(s))) :
			   s->rx_depth;
}

static void lay_out(struct endpoint *end)
{
	const struct settings *s = end->settings;
	size_t stride = slot_stride(largest_message(s)), slots = 1;

	if (s->verify)
		slots = MAX(MIN(VERIFY_BYTES / s->qps / stride, VERIFY_SLOTS), 1);
	end->span = slots * stride;

	if (end->passive && s->verb == VERB_SEND) {
		end->receive_bytes = largest_message(s);
		end->receives = endpoint_receive_depth(end);
	}
}

static void register_memory(struct endpoint *end)
{
	static const int remote_access[] = {
		[VERB_WRITE] = IBV_ACCESS_REMOTE_WRITE,
		[VERB_READ] = IBV_ACCESS_REMOTE_READ,
		[VERB_ATOMIC] = IBV_ACCESS_REMOTE_ATOMIC,
	};
	size_t page = sysconf(_SC_PAGESIZE);
	size_t area = roundup(end->span * end->settings->qps, page);
	size_t bytes = area * (end->active + end->passive);
	struct rlimit limit;
	__u8 *memory;

	if (bytes / page > (size_t)sysconf(_SC_PHYS_PAGES) / 3)
		die(EXIT_USAGE, "the buffers need %zu MiB, over a third of the memory: %s",
		    bytes / MIB, "lower -s or -q");
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		refused(end, "cannot allocate the buffers", 0);
	/* Zeros could all be one page, or be compressed on the way. */
	pattern_fill(memory, bytes, 0);
	end->local = end->active ? memory : NULL;
	end->target = end->passive ? memory + bytes - area : NULL;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
	end->mr = ibv_reg_mr(end->pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE |
			     (end->passive ? remote_access[end->settings->verb] : 0));
	if (!end->mr)
		refused(end, "cannot register the buffers", bytes);
	end->own.rkey = end->mr->rkey;
	end->own.target = (uintptr_t)end->target;
}

static void create_cq(struct endpoint *end)
{
	const struct settings *s = end->settings;
	const struct device *device = end->device;
	__u64 entries = (__u64)s->qps * ((end->active ? s->tx_depth : 1) + end->receives);

	if (entries > (__u64)device->attr.max_cqe)
		die(EXIT_USAGE, "the queues need a CQ of %llu entries, and %s's limit is %d: %s",
		    entries, device->name, device->attr.max_cqe, "lower -q, -t or -r");
	if (s->events) {
		end->channel = ibv_create_comp_channel(device->context);
		if (!end->channel)
			refused(end, "cannot create a completion channel", 0);
	}
	end->cq = ibv_create_cq(device->context, entries, NULL, end->channel, 0);
	if (!end->cq)
		refused(end, "cannot create the CQ", 0);
}

static struct ibv_qp *create_qp(struct endpoint *end)
{
	const struct settings *s = end->settings;
	struct ibv_qp_init_attr init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.qp_type = qp_types[s->connection],
		.cap = { end->active ? s->tx_depth : 1, MAX(end->receives, 1), 1, 1,
			 s->inline_size },
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = end->device->port,
		.qkey = UD_QKEY,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	struct ibv_qp *qp = ibv_create_qp(end->pd, &init);

	if (!qp)
		refused(end, "cannot create a QP", 0);
	if (verb_fetches(s))
		attr.qp_access_flags = s->verb == VERB_READ ? IBV_ACCESS_REMOTE_READ :
							      IBV_ACCESS_REMOTE_ATOMIC;
	errno = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			      (s->connection == CONNECTION_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
	if (errno)
		refused(end, "cannot initialize a QP", 0);
	return qp;
}

void endpoint_post_receive(struct endpoint *end, __u32 qp, __u32 slot)
{
	struct ibv_sge sge = {
		(uintptr_t)receive_slot(end, qp, slot), end->receive_bytes, end->mr->lkey,
	};
	struct ibv_recv_wr *bad, wr = {
		.wr_id = ID_RECEIVE | (__u64)qp << ID_QP_SHIFT | slot,
		.sg_list = &sge,
		.num_sge = 1,
	};
	int error = ibv_post_recv(end->qps[qp], &wr, &bad);

	if (error)
		die(EXIT_FAILURE, "cannot post a receive: %s: see dmesg", strerror(error));
}

void endpoint_create(struct endpoint *end, const struct device *device,
		     const struct settings *settings, bool is_client)
{
	bool both_ways = settings->bidirectional || is_ping_pong(settings);
	__u32 qp, slot;

	*end = (struct endpoint){
		.device = device,
		.settings = settings,
		.is_client = is_client,
		.active = is_client || both_ways,
		.passive = !is_client || both_ways,
		.qps = xcalloc(settings->qps, sizeof(*end->qps)),
		.own.gid = device->gid.gid,
		.own.lid = device->port_attr.lid,
		.own.qpns = xcalloc(settings->qps, sizeof(*end->own.qpns)),
	};
	if (getrandom(&end->own.psn, sizeof(end->own.psn), GRND_INSECURE) < 0)
		end->own.psn = getpid();
	end->own.psn &= 0xffffff;

	end->pd = ibv_alloc_pd(device->context);
	if (!end->pd)
		refused(end, "cannot allocate a PD", 0);
	lay_out(end);
	create_cq(end);
	register_memory(end);
	for (qp = 0; qp < settings->qps; qp++) {
		end->qps[qp] = create_qp(end);
		end->own.qpns[qp] = end->qps[qp]->qp_num;
		for (slot = 0; slot < end->receives; slot++)
			endpoint_post_receive(end, qp, slot);
		tick_check();
	}
}

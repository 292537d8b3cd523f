// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <netinet/in.h>

#include "end.h"

struct ibv_device *dev_find(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (; list && *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return *list;
	fprintf(stderr, "no RDMA device '%s': 'rdma link' lists them\n", name);
	exit(EXIT_USAGE);
}

static bool gid_suits(const struct ibv_gid_entry *entry, bool ipv6)
{
	struct in6_addr addr;

	memcpy(&addr, &entry->gid, sizeof(addr));
	if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
		return false;
	if (IN6_IS_ADDR_V4MAPPED(&addr))
		return !ipv6;
	return ipv6 && !IN6_IS_ADDR_LINKLOCAL(&addr);
}

void dev_open(struct dev *dev, struct ibv_device *device, bool ipv6)
{
	struct ibv_gid_entry entry;
	int i;

	dev->ctx = MUST(ibv_open_device(device));
	dev->traffic_class = 0;
	dev->flow_label = 0;
	dev->pd = MUST(ibv_alloc_pd(dev->ctx));
	dev->ipv6 = ipv6;
	OK(fcntl(dev->ctx->async_fd, F_SETFL, O_NONBLOCK));
	OK(ibv_query_device(dev->ctx, &dev->attr));
	OK(ibv_query_port(dev->ctx, PORT, &dev->port));
	for (i = 0; i < dev->port.gid_tbl_len; i++) {
		if (ibv_query_gid_ex(dev->ctx, PORT, i, &entry, 0) || !gid_suits(&entry, ipv6))
			continue;
		dev->gid = entry.gid;
		dev->gid_index = i;
		return;
	}
	fprintf(stderr, "%s has no %s address: add one to its netdev\n",
		ibv_get_device_name(device), ipv6 ? "global IPv6" : "IPv4");
	exit(EXIT_USAGE);
}

struct ibv_ah_attr dev_path(const struct dev *dev, union ibv_gid dgid)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = dgid, .sgid_index = dev->gid_index, .hop_limit = 64,
			 .traffic_class = dev->traffic_class, .flow_label = dev->flow_label },
		.is_global = 1,
		.port_num = PORT,
	};
}

unsigned int dev_mtu(const struct dev *dev)
{
	return 128U << dev->port.active_mtu;
}

static struct ibv_qp *create_qp_ex(struct end *end, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->dev->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};
	struct ibv_qp *qp;

	if (attr.qp_type != IBV_QPT_UD)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE |
				       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	if (attr.qp_type == IBV_QPT_RC)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND_WITH_INV |
				       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
				       IBV_QP_EX_WITH_ATOMIC_WRITE |
				       IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW;
	qp = ibv_create_qp_ex(end->dev->ctx, &attr);
	init->cap = attr.cap;
	return qp;
}

static struct ibv_cq *create_cq(struct end *end)
{
	return MUST(ibv_create_cq(end->dev->ctx, 4 * end->conf.depth, end, end->channel, 0));
}

struct end *end_new(struct dev *dev, struct conf conf)
{
	struct end *end = MUST(calloc(1, sizeof(*end)));
	struct ibv_qp_init_attr init = {
		.srq = conf.srq,
		.cap = { conf.depth, conf.depth, conf.sges, conf.sges, conf.inline_bytes },
		.qp_type = conf.type,
		.sq_sig_all = conf.signal_all,
	};

	end->dev = dev;
	end->conf = conf;
	if (conf.events)
		end->channel = MUST(ibv_create_comp_channel(dev->ctx));
	end->scq = conf.scq ?: create_cq(end);
	end->rcq = conf.rcq ?: create_cq(end);
	init.send_cq = end->scq;
	init.recv_cq = end->rcq;
	end->qp = conf.ex ? MUST(create_qp_ex(end, &init)) : MUST(ibv_create_qp(dev->pd, &init));
	end->cap = init.cap;
	return end;
}

void end_destroy(struct end *end)
{
	OK(ibv_destroy_qp(end->qp));
	end->qp = NULL;
	if (end->conf.srq)
		OK(ibv_destroy_srq(end->conf.srq));
	OK(ibv_destroy_cq(end->scq));
	OK(ibv_destroy_cq(end->rcq));
	if (end->ah)
		OK(ibv_destroy_ah(end->ah));
}

struct address end_address(const struct end *end)
{
	return (struct address){ end->dev->gid, end->qp->qp_num, end->conf.psn };
}

int end_step_attr(const struct end *end, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	const struct conf *conf = &end->conf;
	bool rc = conf->type == IBV_QPT_RC, ud = conf->type == IBV_QPT_UD;
	int mask = IBV_QP_STATE;

	*attr = (struct ibv_qp_attr){
		.qp_state = state,
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = conf->access,
		.ah_attr = dev_path(end->dev, end->peer.gid),
		.path_mtu = __builtin_ctz(conf->mtu / 128),
		.dest_qp_num = end->peer.qpn,
		.rq_psn = end->peer.psn,
		.max_dest_rd_atomic = conf->rd_atomic,
		.min_rnr_timer = conf->rnr_timer,
		.sq_psn = conf->psn,
		.timeout = conf->timeout,
		.retry_cnt = conf->retry,
		.rnr_retry = conf->rnr_retry,
		.max_rd_atomic = conf->rd_atomic,
	};
	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && !ud)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && rc)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && rc)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

static void modify(struct end *end, struct ibv_qp_attr *attr, int mask)
{
	int err = ibv_modify_qp(end->qp, attr, mask);

	if (err == EINVAL && end->conf.fragile)
		CHECK_EQ(end_state(end), IBV_QPS_ERR);
	else
		OK(err);
}

void end_raise(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr;

	while (end->qp->state < state) {
		int mask = end_step_attr(end, end->qp->state + 1, &attr);

		modify(end, &attr, mask);
	}
}

void end_connect(struct end *end, struct address peer)
{
	struct ibv_ah_attr path = dev_path(end->dev, peer.gid);

	if (end->conf.mtu > dev_mtu(end->dev))
		skip("the port's MTU is %u, below %u", dev_mtu(end->dev), end->conf.mtu);
	end->peer = peer;
	if (end->conf.type == IBV_QPT_UD)
		end->ah = MUST(ibv_create_ah(end->dev->pd, &path));
	TRACED(end_raise(end, IBV_QPS_RTS));
}

void end_set_state(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	modify(end, &attr, IBV_QP_STATE);
}

enum ibv_qp_state end_state(const struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	OK(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	end->qp->state = attr.qp_state;
	return attr.qp_state;
}

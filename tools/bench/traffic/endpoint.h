/* SPDX-License-Identifier: GPL-2.0 */
/* One end's QPs, their CQ and their memory. */
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include "device.h"
#include "settings.h"

#define GRH_BYTES	40
#define UD_QKEY		0x01234567	/* the one that rdma_cm uses */

/* What an end must know of its peer. */
struct peer_address {
	union ibv_gid gid;
	struct in6_addr ip;	/* for rdma_cm and TCP; may be unspecified */
	__u16 lid;
	__u32 psn;
	__u32 rkey;
	__u64 target;
	__u32 *qpns;
};

/*
 * Each QP has @span bytes in each of two areas. Its own requests use the local
 * area; the peer's land in, or fetch from, the target area. An area is a row
 * of slots, and only --verify has more than one.
 */
struct endpoint {
	const struct device *device;
	const struct settings *settings;
	bool is_client;
	bool active;		/* it posts requests */
	bool passive;		/* its peer does */

	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp **qps;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	__u8 *local;
	__u8 *target;
	size_t span;
	__u32 receive_bytes;	/* 0 if it posts no receives */
	__u32 receives;		/* kept posted on each QP */

	struct peer_address own;
	struct peer_address peer;
};

/*
 * Fits what @settings leave open to @device, and dies if they ask for more than
 * it has. The client does so first, and the server may only lower its choices.
 */
void endpoint_settle(struct settings *settings, const struct device *device, bool is_client);
/* The QPs end in INIT, with their receives posted. */
void endpoint_create(struct endpoint *end, const struct device *device,
		     const struct settings *settings, bool is_client);
/* At either end. With --verify, no more than have a buffer of their own. */
__u32 endpoint_receive_depth(const struct endpoint *end);
void endpoint_post_receive(struct endpoint *end, __u32 qp, __u32 slot);

/* Slots of @bytes start on a cache line. */
static inline size_t slot_stride(size_t bytes)
{
	return (bytes + 63) & ~(size_t)63;
}

static inline __u8 *receive_slot(const struct endpoint *end, __u32 qp, __u32 slot)
{
	size_t offset = end->settings->verify ? slot * slot_stride(end->receive_bytes) : 0;

	return end->target + qp * end->span + offset;
}

/* A request's ID names its QP, and a receive's slot or how many sends it completes. */
#define ID_RECEIVE	(1ULL << 63)
#define ID_QP_SHIFT	32

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* One end's QPs, their CQ and their memory. */
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include "device.h"
#include "settings.h"

#define GRH_BYTES	40
#define MULTICAST_QPN	0xffffff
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
	__u32 *rkeys;		/* with --mr_per_qp, in place of @rkey */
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
	struct ibv_srq *srq;
	struct ibv_ah **ahs;	/* for UD; the QPs take them in turn */
	__u32 ah_count;
	int group_socket;	/* of a member of the multicast group, or 0 */
	union ibv_gid group;
	struct ibv_mr **mrs;	/* one, or one for each span of each area */
	__u32 mr_count;
	__u8 *memory;
	size_t memory_bytes;
	__u8 *local;
	__u8 *target;
	size_t span;
	__u32 receive_bytes;	/* 0 if its receives take no data */
	__u32 receives;		/* of each QP, or of the SRQ */
	struct receive_list *lists;

	struct peer_address own;
	struct peer_address peer;
};

/*
 * limits.c. Fits what @settings leave open to @device, and dies if they ask for
 * more than it has. The client does so first, and the server may only lower its choices.
 */
void endpoint_settle(struct settings *settings, const struct device *device, bool is_client);
/* The QPs end in INIT, with their receives posted. */
void endpoint_create(struct endpoint *end, const struct device *device,
		     const struct settings *settings, bool is_client);
/* Also frees the lists of both its addresses. */
void endpoint_destroy(struct endpoint *end);
/* Dies if destroying @what has given an @error. */
void endpoint_released(const struct endpoint *end, const char *what, int error);
/* Dies with errno's cause and its cure. It was to pin @pinned bytes. */
__noreturn void endpoint_refused(const struct endpoint *end, const char *what, size_t pinned);

/* buffers.c */
void buffers_create(struct endpoint *end);
void buffers_destroy(struct endpoint *end);
/* What either end maps. Needs the MTU to be settled. */
size_t buffers_bytes(const struct settings *settings);
/* At either end. With --verify, no more than have a buffer of their own. */
__u32 receive_depth(const struct settings *settings);

/* receives.c. A @queue is a QP's number, or 0 for the SRQ. */
void receives_create(struct endpoint *end);
void receives_destroy(struct endpoint *end);
void receives_fill(struct endpoint *end, __u32 queue);
/* It reaches the device when its list is full. */
void receives_post(struct endpoint *end, __u32 queue, __u32 slot);

/* Whether the end sends first. */
static inline bool is_leader(const struct settings *settings, bool is_client)
{
	return is_client != settings->reversed;
}

static inline bool sends_to_group(const struct endpoint *end)
{
	return end->settings->multicast && is_leader(end->settings, end->is_client);
}

static inline enum ibv_qp_type qp_type(const struct settings *settings)
{
	return settings->connection == CONNECTION_RC ? IBV_QPT_RC :
	       settings->connection == CONNECTION_UC ? IBV_QPT_UC : IBV_QPT_UD;
}

static inline __u32 receive_queues(const struct settings *settings)
{
	return settings->srq ? 1 : settings->qps;
}

/* The region that holds @address. */
static inline const struct ibv_mr *region_of(const struct endpoint *end, const __u8 *address)
{
	const struct settings *s = end->settings;

	if (!s->mr_per_qp)
		return end->mrs[0];
	if (!end->passive || address < end->target)
		return end->mrs[(address - end->local) / end->span];
	return end->mrs[end->mr_count - s->qps + (address - end->target) / end->span];
}

/* Slots of @bytes start on a cache line. */
static inline size_t slot_stride(size_t bytes)
{
	return (bytes + 63) & ~(size_t)63;
}

/* The SRQ's slots run on through the spans of all QPs. */
static inline __u8 *receive_slot(const struct endpoint *end, __u32 queue, __u32 slot)
{
	size_t offset = end->settings->verify ? slot * slot_stride(end->receive_bytes) : 0;

	return end->target + queue * end->span + offset;
}

/* A request's ID names its queue, and a receive's slot or how many sends it completes. */
#define ID_RECEIVE	(1ULL << 63)
#define ID_QP_SHIFT	32

#endif

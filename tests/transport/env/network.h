/* SPDX-License-Identifier: GPL-2.0 */
/* The wire between hosts: a queue of packets, in order of arrival. */
#ifndef NETWORK_H
#define NETWORK_H

#include "host.h"
#include "packet.h"

#define NET_LATENCY	(10 * NSEC_PER_USEC)
#define NET_GRH_FILL	0x6b

struct packet {
	struct event event;
	struct host *from;
	struct host *to;
	struct task *sender;	/* NULL for a copy */
	u64 arrives_at;
	bool numbered;		/* it has an IPv4 ID */
	u16 ip_id;
	bool ect;		/* it may be marked */
	bool congested;		/* ECN's mark */
	u32 size;
	u8 bytes[];		/* BTH to ICRC, which is left zero */
};

enum fate {
	FATE_PASS,
	FATE_DROP,
	FATE_DUPLICATE,		/* a copy follows, some round trips later */
	FATE_DELAY,		/* later packets overtake it */
	FATE_REFUSE,		/* by the sender's own queue */
};

struct network {
	struct event_heap queue;
	u32 offered;		/* packets so far */
	u32 max_burst;		/* packets that a receiver may merge */
	u32 room;		/* the bytes that a sender's host takes at once */
	/* Sees each packet as it leaves, and may change it or its arrival. */
	enum fate (*filter)(struct packet *packet, u32 number);
};

extern struct network net;

/* network.c */
void net_reset(void);
struct packet *packet_create(struct host *from, struct host *to, u32 size);
/* Takes @packet. Returns false if the sender's queue refused it. */
bool net_transmit(struct packet *packet);
void net_inject(struct host *to, const u8 *bytes, u32 size);
/* A copy of @packet arrives at @when. */
void net_duplicate(const struct packet *packet, u64 when);
u64 net_next_arrival(void);
/* The next packet, if it is due; the caller frees it. */
struct packet *net_take(void);

/* link.c */
void net_deliver(void);

#endif

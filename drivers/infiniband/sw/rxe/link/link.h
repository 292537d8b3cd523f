/* SPDX-License-Identifier: GPL-2.0 */
/* How bursts travel: straight to a QP of the same device, or over UDP. */
#ifndef RXE_LINK_H
#define RXE_LINK_H

#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <net/ipv6.h>
#include "../transport/counters.h"
#include "../transport/wire.h"
#include "icrc.h"

#define RXE_NO_VLAN	0xffff

/* A device, as the links see it. */
struct rxe_port {
	struct rxe_shared shared;
	struct net_device *ndev;	/* held for the device's life */
	u32 mtu;			/* the active RoCE MTU, in bytes */
	unsigned long address_changes;	/* how often one was added or removed */

	spinlock_t throttle_lock;	/* innermost, and taken as skbs are freed */
	struct list_head refused;	/* throttles that wait for their turn */
};

/*
 * From where to where, as plain values: a path holds no reference, and works
 * whenever its source address exists. IPv4 addresses are v4-mapped.
 */
struct rxe_path {
	struct in6_addr source;
	struct in6_addr dest;
	const struct net *net;	/* compared, never followed */
	int ifindex;
	u32 flow_label;
	u16 vlan_id;		/* of the netdev that receives */
	u8 hop_limit;
	u8 traffic_class;
	u8 priority;		/* for the qdisc, and a VLAN's egress map */
	bool ipv4;
	bool multicast;
	bool local;		/* it ends on this device, and skips the stack */
};

/* One of a port's GIDs. Found under RCU, which also keeps its netdev alive. */
struct rxe_address {
	struct hlist_node node;
	struct in6_addr addr;
	struct net_device *ndev;
	struct rxe_port *port;
	struct rxe_listener *listener;
	struct rcu_head rcu;
};

struct rxe_route {
	struct dst_entry *dst;
	u32 cookie;
	bool nearby;		/* a device of this kernel had its destination */
	struct rxe_path path;	/* that it was found for */
};

/* The netdevs of a local path's two addresses, as of the port's @changes. */
struct rxe_local_ends {
	unsigned long changes;	/* 0: they have not been looked for */
	const struct net_device *source;
	const struct net_device *dest;
};

/* Bounds a side's bytes in this host. It lasts a grace period after it is stopped. */
struct rxe_throttle {
	struct rxe_port *port;
	struct rxe_side *side;
	struct socket *socket;	/* NULL until the side needs the wire */
	void (*old_write_space)(struct sock *sk);
	bool lifted;		/* the side is making its last run */

	/* Under the side's lock. */
	u32 room;		/* what is left of the grant; 0 between runs */
	bool spent;		/* the last grant was used up */
	int cpu;		/* that had it */
	u32 written_off;	/* bytes that are stuck in the host, and do not count */
	unsigned long written_off_at;

	/* Under the port's throttle_lock; the limit only during a wait. */
	u32 limit;
	u32 wait_for;		/* the bytes held at which the wait ends; 0: no wait */
	u32 held_before;
	u64 waiting_since;
	struct list_head node;	/* in the port's list of refused sides */
	bool has_turn;
};

static inline void rxe_throttle_spend(struct rxe_throttle *throttle, u32 bytes)
{
	if (throttle->room && throttle->room <= bytes)
		throttle->spent = true;
	throttle->room -= min(throttle->room, bytes);
}

static inline bool rxe_throttle_take_turn(struct rxe_throttle *throttle)
{
	if (!READ_ONCE(throttle->has_turn))
		return false;
	WRITE_ONCE(throttle->has_turn, false);
	return true;
}

/* The transmitter of one side of a QP, under that side's lock. */
struct rxe_tx {
	struct rxe_route route;
	struct rxe_local_ends ends;
	struct rxe_throttle throttle;
	u32 sender_cpu;		/* as in an skb; 0 until the first has left */
	u16 source_port;
	u16 ip_id;
	bool active;		/* something has left since this was cleared */
	bool refused;		/* so nothing leaves until the next flush */
	rxe_psn_t refused_psn;

	/* The skb being filled. */
	struct sk_buff *skb;
	u8 *packets;		/* its tail, or its frag */
	u32 length;		/* of those; the skb is told as it is closed */
	rxe_psn_t psn;
	u32 segment_size;
	u16 segments;
	u16 max_segments;
	bool reliable;
	bool owned;
	struct rxe_icrc icrc;
};

/* Where an skb came in. */
struct rxe_arrival {
	const struct net *net;	/* compared, never followed */
	int ifindex;
	u8 ip_bytes;
	bool ipv4;
};

/*
 * Holding a netdev keeps only its own memory. Once it is unregistered, its
 * namespace and the netdevs below it may be freed. True stays true for as long
 * as the caller is under RCU or the RTNL.
 */
static inline bool rxe_netdev_is_whole(const struct net_device *ndev)
{
	/* Unregistering waits for a grace period after this changes. */
	return data_race(ndev->reg_state == NETREG_REGISTERED);
}

static inline bool rxe_netdev_is_up(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

/* On zeroed memory. */
static inline void rxe_port_init(struct rxe_port *port)
{
	spin_lock_init(&port->throttle_lock);
	INIT_LIST_HEAD(&port->refused);
}

/*
 * The one way up. @path is as the sender sees it. Called under RCU with bottom
 * halves off; the verdict matters only on the local link.
 */
enum rxe_verdict rxe_arrive(struct rxe_port *port, const struct rxe_path *path,
			    struct rxe_burst *burst);

/* address.c */
struct rxe_address *rxe_address_add(struct rxe_port *port, struct net_device *ndev,
				    const struct in6_addr *addr);
void rxe_address_remove(struct rxe_address *address);
struct rxe_address *rxe_address_find(const struct rxe_port *port,
				     const struct net *net, int ifindex,
				     const struct in6_addr *addr);
bool rxe_address_exists(const struct in6_addr *addr);
struct rxe_address *rxe_address_of_netdev(const struct net *net, int ifindex);
u16 rxe_address_vlan(const struct rxe_address *address);

/* buffer.c */
struct sk_buff *rxe_alloc_skb(u32 overhead, u32 size, u32 *segments, bool as_frag);
void rxe_buffer_seal(const struct sk_buff *skb, bool ipv4);
const u8 *rxe_buffer_untouched(const struct sk_buff *skb, const struct rxe_icrc *headers,
			       u16 first_id);
void rxe_buffers_exit(void);

/* hook.c */
bool rxe_is_roce(struct sk_buff *skb, u32 ip_bytes);
unsigned int rxe_udp_hook4(void *priv, struct sk_buff *skb,
			   const struct nf_hook_state *state);
unsigned int rxe_udp_hook6(void *priv, struct sk_buff *skb,
			   const struct nf_hook_state *state);

/* listener.c */
int rxe_listeners_init(void);
void rxe_listeners_exit(void);
struct rxe_listener *rxe_listener_get(struct net_device *ndev);
int rxe_listener_add_ipv4(struct rxe_listener *listener, const struct rxe_port *port);
void rxe_listener_put(struct rxe_listener *listener);

/* local.c */
void rxe_local_classify(const struct rxe_port *port, struct rxe_path *path);
bool rxe_local_is_open(const struct rxe_port *port, const struct rxe_path *path,
		       struct rxe_local_ends *ends);
enum rxe_verdict rxe_local_send(struct rxe_port *port, const struct rxe_path *path,
				struct rxe_side *side, struct rxe_burst *burst);

/* pack.c */
enum rxe_mem_result rxe_pack(struct rxe_tx *tx, struct rxe_side *side, struct rxe_burst *burst,
			     u32 *index, const struct rxe_packet_layout *layout);

/* route.c */
struct dst_entry *rxe_route_get(struct rxe_route *route, const struct rxe_port *port,
				const struct rxe_path *path, u16 source_port);
void rxe_route_clear(struct rxe_route *route);
u32 rxe_write_ip_header(const struct rxe_path *path, u8 traffic_class,
			u32 udp_length, void *header);

/* sibling.c */
unsigned int rxe_sibling_hook(void *priv, struct sk_buff *skb,
			      const struct nf_hook_state *state);
void rxe_siblings_init(void);
void rxe_siblings_exit(void);

/* throttle.c */
void rxe_throttle_init(struct rxe_throttle *throttle, struct rxe_port *port,
		       struct rxe_side *side);
int rxe_throttle_create_socket(struct socket **socket);
void rxe_throttle_start(struct rxe_throttle *throttle, struct socket **socket);
void rxe_throttle_stop(struct rxe_throttle *throttle);
void rxe_throttle_write_off(struct rxe_throttle *throttle);
u32 rxe_throttle_grant(struct rxe_throttle *throttle);
void rxe_throttle_overflowed(struct rxe_throttle *throttle, u32 bytes, bool refused);
void rxe_throttle_accepted(struct rxe_throttle *throttle);

/* udp_rx.c */
void rxe_count_stray(const struct net *net, int ifindex, enum rxe_counter reason);
void rxe_udp_drop_recursive(struct sk_buff *skb, const struct rxe_arrival *arrival);
void rxe_udp_receive(struct sk_buff *skb, const struct rxe_arrival *arrival);
int rxe_udp_rx_init(void);
void rxe_udp_rx_exit(void);

/* udp_tx.c */
void rxe_udp_tx_init(void);
u32 rxe_udp_room(struct rxe_port *port, struct rxe_tx *tx);
enum rxe_verdict rxe_udp_send(struct rxe_port *port, struct rxe_tx *tx,
			      const struct rxe_path *path, struct rxe_side *side,
			      struct rxe_burst *burst);
bool rxe_udp_flush(struct rxe_port *port, struct rxe_tx *tx, rxe_psn_t *psn);
bool rxe_udp_transmitting(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of net/ share. Each calls only those that are listed before it. */
#ifndef RXE_NET_INTERNAL_H
#define RXE_NET_INTERNAL_H

#include <linux/netfilter.h>
#include "net.h"

/* address.c */
void rxe_address_hash(struct rxe_address *address);
void rxe_address_unhash(struct rxe_address *address);
struct rxe_address *rxe_address_of_netdev(const struct net *net, int ifindex);

/* buffer.c */
struct sk_buff *rxe_buffer_alloc_skb(u32 overhead, u32 size, u32 *segments, bool as_frag);
void rxe_buffer_record(const struct sk_buff *skb, bool ipv4);
const u8 *rxe_buffer_trusted(const struct sk_buff *skb, const struct rxe_icrc *headers,
			     u16 first_id);
void rxe_buffer_exit(void);

/* route.c */
struct dst_entry *rxe_route_get(struct rxe_tx *tx, const struct rxe_path *path);
u32 rxe_route_put_header(const struct rxe_path *path, u8 traffic_class, u32 udp_length,
			 void *header);

/* pack.c */
enum rxe_mem_result rxe_pack(struct rxe_tx *tx, struct rxe_side *side, struct rxe_burst *burst,
			     u32 *index, const struct rxe_packet_layout *layout);

/* throttle.c */
void rxe_throttle_init(struct rxe_throttle *throttle);
u32 rxe_throttle_grant(struct rxe_tx *tx);
void rxe_throttle_overflowed(struct rxe_tx *tx, u32 bytes, bool refused);
void rxe_throttle_accepted(struct rxe_tx *tx);

/* tx.c */
void rxe_tx_probe_stack(void);
enum rxe_verdict rxe_tx_catch(struct rxe_tx *tx, const struct rxe_path *path, struct rxe_side *side,
			      struct rxe_burst *packet, struct sk_buff **skb);
void rxe_tx_send_caught(struct rxe_tx *tx, const struct rxe_path *path, struct sk_buff *skb);

/* rx.c */
void rxe_rx_count_stray(const struct net *net, int ifindex, enum rxe_counter reason);
void rxe_rx_receive(struct sk_buff *skb, const struct net *net, int ifindex, bool ipv4);
int rxe_rx_init(void);
void rxe_rx_exit(void);

/* hook.c */
bool rxe_hook_is_roce(struct sk_buff *skb, u32 ip_bytes);
nf_hookfn rxe_hook_ipv4, rxe_hook_ipv6;

/* sibling.c */
nf_hookfn rxe_sibling_hook;
extern struct packet_type rxe_sibling_arp;

/* listener.c */
int rxe_listener_add_ipv4(struct rxe_listener *listener, const struct rxe_port *port);
extern struct pernet_operations rxe_listener_pernet;

/**
 * struct rxe_transmit - which task is passing one of our skbs to the stack on a CPU
 */
struct rxe_transmit {
	/** @lock: guards @task, and is held across the call into the stack */
	local_lock_t lock;
	/** @task: that task, or NULL; on PREEMPT_RT others may run on the CPU meanwhile */
	struct task_struct *task;
};

DECLARE_PER_CPU(struct rxe_transmit, rxe_transmit);

/* The stack can call back into us from rxe_tx_output(), with the sender's locks held. */
static inline bool rxe_in_transmit(void)
{
	return this_cpu_read(rxe_transmit.task) == current;
}

#define rxe_tx_assert_locked(tx) \
	lockdep_assert(!(tx)->owner_lock || lockdep_is_held((tx)->owner_lock))

#endif

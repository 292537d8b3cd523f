// SPDX-License-Identifier: GPL-2.0
/* Sends bursts as RoCEv2 packets, many to a UDP GSO skb. */
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/neighbour.h>
#include <net/udp.h>
#include "../compat/gso.h"
#include "link.h"

#define MAX_SEGMENTS	64
#define MAX_SKB_BYTES	(63 << 10)
/* Room for messages that the caller says will follow. */
#define LOOKAHEAD_BYTES	(31 << 10)
/* A neighbour that has not answered in this time is not waited for. */
#define NEIGHBOUR_WAIT	(HZ / 10)

static DEFINE_PER_CPU(bool, transmitting);
static bool batch_ipv4 __read_mostly;

/* Whether this CPU is inside our own transmission, with a QP locked. */
bool rxe_udp_transmitting(void)
{
	return this_cpu_read(transmitting);
}

void rxe_udp_tx_init(void)
{
	batch_ipv4 = rxe_stack_resegments_fraglist();
	if (!batch_ipv4)
		pr_notice("IPv4 packets leave one by one: update the kernel to batch them\n");
}

static void count_unsent(struct rxe_port *port, enum rxe_counter reason)
{
	rxe_count(&port->shared, RXE_CNT_SEND_ERR);
	rxe_count(&port->shared, reason);
}

/* Never for multicast: the members on this device have their copies. */
static void refuse(struct rxe_tx *tx, rxe_psn_t psn)
{
	tx->refused = true;
	tx->refused_psn = psn;
}

static u32 segments_wanted(const struct rxe_tx *tx, const struct rxe_burst *burst,
			   u32 index, u32 size)
{
	u32 lookahead = min_t(u32, LOOKAHEAD_BYTES, tx->throttle.room);
	u32 segments = burst->count - index;

	if (burst->flags & RXE_MORE)
		segments = max(segments, lookahead / size);
	return min3(segments, MAX_SKB_BYTES / size, (u32)MAX_SEGMENTS);
}

/*
 * The ICRC covers the IPv4 ID, which counts up in software segmentation and may
 * not in a NIC's. Only software netdevs take SKB_GSO_FRAGLIST, so the stack
 * segments the skb before any NIC, however many virtual netdevs it has crossed.
 */
static int gso_type(const struct rxe_path *path)
{
	return SKB_GSO_UDP_L4 | (path->ipv4 ? SKB_GSO_FRAGLIST : 0);
}

/*
 * Only then is a frag worth it (see buffer.c). To segment an IPv4 skb with one,
 * the stack first copies it whole, and drops it if it lacks the memory. A qdisc
 * or a later netdev may still do that, and only RC would recover.
 */
static bool may_arrive_whole(const struct rxe_tx *tx, const struct net_device *dev)
{
	return tx->reliable && tx->route.nearby &&
	       net_gso_ok(dev->features, gso_type(&tx->route.path));
}

static void put_headers(struct rxe_tx *tx, const struct rxe_burst *burst)
{
	const struct rxe_path *path = &tx->route.path;
	u8 traffic_class = path->traffic_class;
	struct sk_buff *skb = tx->skb;
	struct udphdr *udp;

	/* Only RC slows down when marked, and a mark on an ACK goes unheeded. */
	if (tx->reliable && burst->op != RXE_OP_ACK && burst->op != RXE_OP_CNP &&
	    !(traffic_class & INET_ECN_MASK))
		traffic_class |= INET_ECN_ECT_0;

	skb_reset_network_header(skb);
	skb_put(skb, rxe_write_ip_header(path, traffic_class, 0, skb->data));
	if (path->ipv4)
		ip_hdr(skb)->id = htons(tx->ip_id);
	skb_set_transport_header(skb, skb->len);
	udp = skb_put(skb, sizeof(*udp));
	*udp = (struct udphdr){
		.source = htons(tx->source_port),
		.dest = htons(ROCE_V2_UDP_DPORT),
	};
	rxe_icrc_prepare(&tx->icrc, skb->data, path->ipv4);
}

/*
 * An skb for a neighbour that never answers stays in the host for seconds. UC
 * and UD must not wait for it, since QP1 serves every peer, so such an skb gets
 * no owner. Returns false if it must wait for room in the neighbour's queue.
 */
static bool check_neighbour(struct rxe_tx *tx, const struct rxe_path *path,
			    struct dst_entry *dst)
{
	const void *address = &path->dest.s6_addr32[path->ipv4 ? 3 : 0];
	struct neighbour *neighbour = dst_neigh_lookup(dst, address);
	bool full;

	if (!neighbour)
		return true;
	tx->owned &= !!(READ_ONCE(neighbour->nud_state) & NUD_VALID);
	/* A stale answer costs one pause, or one packet. */
	full = data_race(!tx->owned &&
			 neighbour->arp_queue_len_bytes >
			 NEIGH_VAR(neighbour->parms, QUEUE_LEN_BYTES) / 2 &&
			 time_before(jiffies, neighbour->updated + NEIGHBOUR_WAIT));
	neigh_release(neighbour);
	return !full;
}

/* Start an skb with room for packet @index of @burst, of @size bytes. */
static bool open_skb(struct rxe_port *port, struct rxe_tx *tx,
		     const struct rxe_path *path, const struct rxe_burst *burst,
		     u32 index, u32 size)
{
	struct dst_entry *dst = rxe_route_get(&tx->route, port, path, tx->source_port);
	u32 segments = segments_wanted(tx, burst, index, size);
	struct net_device *dev = dst ? READ_ONCE(dst->dev) : NULL;
	u32 headroom;

	tx->psn = psn_add(burst->psn, index);
	tx->reliable = burst->service == RXE_RC;
	/* Without carrier, a packet would only start ARP's one-second timer. */
	if (!dev || !netif_carrier_ok(dev) || !rxe_netdev_is_up(port->ndev)) {
		count_unsent(port, RXE_CNT_SEND_NO_ROUTE);
		if (tx->reliable)
			refuse(tx, tx->psn);
		return false;
	}

	tx->owned = tx->throttle.socket;
	if (!tx->reliable && !path->multicast && !check_neighbour(tx, path, dst)) {
		refuse(tx, tx->psn);
		return false;
	}

	if (path->ipv4 && !batch_ipv4)
		segments = 1;
	headroom = LL_RESERVED_SPACE(dev) + dst->header_len;
	tx->skb = rxe_alloc_skb(headroom + sizeof(struct ipv6hdr) + sizeof(struct udphdr),
				size, &segments, may_arrive_whole(tx, dev));
	if (!tx->skb) {
		count_unsent(port, RXE_CNT_SEND_NO_MEMORY);
		if (!path->multicast)
			refuse(tx, tx->psn);
		return false;
	}

	skb_reserve(tx->skb, headroom);
	tx->route.path.hop_limit = path->hop_limit;
	tx->route.path.flow_label = path->flow_label;
	tx->skb->priority = path->priority;
	tx->segment_size = size;
	tx->segments = 0;
	tx->max_segments = segments;
	put_headers(tx, burst);
	tx->length = 0;
	tx->packets = skb_shinfo(tx->skb)->nr_frags ? skb_frag_address(skb_shinfo(tx->skb)->frags) :
						      skb_tail_pointer(tx->skb);
	return true;
}

static void finish_udp(struct rxe_tx *tx, struct sk_buff *skb)
{
	const struct rxe_path *path = &tx->route.path;
	u32 length = skb->len - skb_transport_offset(skb);
	struct udphdr *udp = udp_hdr(skb);

	udp->len = htons(length);
	if (tx->segments > 1) {
		skb_shinfo(skb)->gso_type = gso_type(path);
		skb_shinfo(skb)->gso_size = tx->segment_size;
		skb_shinfo(skb)->gso_segs = tx->segments;
	}

	/* RoCE needs no checksum, but GRO lets a packet without one pass those it holds. */
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
	if (path->ipv4)
		udp->check = ~udp_v4_check(length, ip_hdr(skb)->saddr,
					   ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(length, &path->source, &path->dest, 0);
}

/* Keep a side to one transmit queue of every netdev, whichever CPU runs it. */
static void pin_flow(struct rxe_tx *tx, struct sk_buff *skb)
{
	u32 flow = tx->source_port ^ ipv6_addr_hash(&tx->route.path.dest);

	skb_set_hash(skb, hash_32(flow, 32) ?: 1, PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	if (!tx->sender_cpu)
		tx->sender_cpu = smp_processor_id() + 1;
	skb->sender_cpu = tx->sender_cpu;
#endif
}

static int output(struct rxe_tx *tx, struct sk_buff *skb)
{
	const struct rxe_path *path = &tx->route.path;
	struct net *net = dev_net(READ_ONCE(tx->route.dst->dev));
	int result;

	skb_dst_set_noref(skb, tx->route.dst);
	if (tx->owned)
		skb_set_owner_w(skb, tx->throttle.socket->sk);
	pin_flow(tx, skb);

	__this_cpu_write(transmitting, true);
	if (IS_ENABLED(CONFIG_IPV6) && !path->ipv4)
		result = ip6_local_out(net, NULL, skb);
	else
		result = ip_local_out(net, NULL, skb);
	__this_cpu_write(transmitting, false);
	return result;
}

static void take_in_packets(struct sk_buff *skb, u32 bytes)
{
	if (skb_shinfo(skb)->nr_frags)
		skb_coalesce_rx_frag(skb, 0, bytes, 0);
	else
		skb_put(skb, bytes);
}

static void close_skb(struct rxe_port *port, struct rxe_tx *tx)
{
	struct sk_buff *skb = tx->skb;
	u32 bytes = tx->length;
	int result;

	tx->skb = NULL;
	if (!tx->segments) {
		consume_skb(skb);
		return;
	}

	take_in_packets(skb, bytes);
	finish_udp(tx, skb);
	rxe_buffer_seal(skb, tx->route.path.ipv4);
	result = output(tx, skb);
	/* After NET_XMIT_CN the qdisc has dropped something, but maybe not this. */
	if (unlikely(result > 0))
		rxe_throttle_overflowed(&tx->throttle, bytes, result != NET_XMIT_CN);
	if (likely(!result || result == NET_XMIT_CN)) {
		rxe_throttle_accepted(&tx->throttle);
		tx->active = true;
		rxe_count(&port->shared, RXE_CNT_SENT_SKBS);
		rxe_count_add(&port->shared, RXE_CNT_SENT_PKTS, tx->segments);
		rxe_count_add(&port->shared, RXE_CNT_SENT_BYTES, bytes);
		return;
	}

	count_unsent(port, RXE_CNT_SEND_REFUSED);
	if (result == NET_XMIT_DROP && !tx->route.path.multicast)
		refuse(tx, tx->psn);
}

u32 rxe_udp_room(struct rxe_port *port, struct rxe_tx *tx)
{
	if (tx->throttle.room)
		return tx->throttle.room;
	if (tx->skb)
		close_skb(port, tx);
	return rxe_throttle_grant(&tx->throttle);
}

/* Under RCU, with bottom halves off until the flush. */
enum rxe_verdict rxe_udp_send(struct rxe_port *port, struct rxe_tx *tx,
			      const struct rxe_path *path, struct rxe_side *side,
			      struct rxe_burst *burst)
{
	u32 index = 0;

	while (index < burst->count) {
		struct rxe_packet_layout layout;
		enum rxe_mem_result result;
		u32 before;

		rxe_wire_layout(burst, index, &layout);
		if (tx->skb && layout.size > tx->segment_size)
			close_skb(port, tx);
		if (tx->refused ||
		    (!tx->skb && !open_skb(port, tx, path, burst, index, layout.size)))
			break;

		before = tx->length;
		result = rxe_pack(tx, side, burst, &index, &layout);
		if (tx->owned)
			rxe_throttle_spend(&tx->throttle, tx->length - before);
		if (unlikely(result != RXE_MEM_OK)) {
			close_skb(port, tx);
			burst->count = index;
			return result == RXE_MEM_WAIT ? RXE_WAIT : RXE_BAD_BUFFER;
		}
		/* Only the last segment may be short. */
		if (tx->segments == tx->max_segments || tx->length < tx->segments * tx->segment_size)
			close_skb(port, tx);
	}
	return RXE_SENT;
}

bool rxe_udp_flush(struct rxe_port *port, struct rxe_tx *tx, rxe_psn_t *psn)
{
	if (tx->skb)
		close_skb(port, tx);
	tx->throttle.room = 0;
	if (likely(!tx->refused))
		return true;
	tx->refused = false;
	*psn = tx->refused_psn;
	return false;
}

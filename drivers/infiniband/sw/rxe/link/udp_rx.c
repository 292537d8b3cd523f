// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the packets of an skb and joins them into bursts. GSO and GRO merge
 * by flow and length alone, so each packet stands on its own BTH and ICRC.
 */
#include <net/inet_ecn.h>
#include <net/ip.h>
#include "link.h"

#define MAX_BURST	64

/* One for each CPU, used with bottom halves off. */
struct receiver {
	struct rxe_port *port;
	struct rxe_path path;
	struct rxe_envelope envelope;
	struct rxe_icrc icrc;
	u16 first_id;
	bool equal_ids;
	const u8 *trusted;	/* all its packets, if their ICRCs are sure to hold */
	u8 flags;		/* for every burst of the skb */
	const struct sk_buff *part;	/* of its frag list, once that is reached */
	u32 part_offset;

	struct rxe_burst burst;	/* being collected, if its count is not 0 */
	struct rxe_sge payloads[MAX_BURST];
	u8 bounce[RXE_MAX_PACKET];
};

static struct receiver __percpu *receivers;

int rxe_udp_rx_init(void)
{
	receivers = alloc_percpu(struct receiver);
	return receivers ? 0 : -ENOMEM;
}

void rxe_udp_rx_exit(void)
{
	free_percpu(receivers);
}

static const u8 *find_in_one(const struct sk_buff *skb, u32 offset, u32 size)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	int i;

	if (offset < skb_headlen(skb))
		return offset + size <= skb_headlen(skb) ? skb->data + offset : NULL;

	offset -= skb_headlen(skb);
	for (i = 0; i < info->nr_frags; i++) {
		const skb_frag_t *frag = &info->frags[i];
		const u8 *data;

		if (offset < skb_frag_size(frag)) {
			data = skb_frag_address_safe(frag);
			return data && offset + size <= skb_frag_size(frag) ?
			       data + offset : NULL;
		}
		offset -= skb_frag_size(frag);
	}
	return NULL;
}

/* The address of a packet that lies in one piece, as nearly all do. Offsets only grow. */
static const u8 *find_packet(struct receiver *rx, const struct sk_buff *skb, u32 offset,
			     u32 size)
{
	if (rx->trusted)
		return rx->trusted + (offset - skb_headlen(skb));
	if (likely(offset + size <= skb_headlen(skb)))
		return skb->data + offset;
	if (!rx->part) {
		if (!skb_has_frag_list(skb) || offset < skb_pagelen(skb))
			return find_in_one(skb, offset, size);
		rx->part = skb_shinfo(skb)->frag_list;
		rx->part_offset = skb_pagelen(skb);
	}
	while (offset - rx->part_offset >= rx->part->len && rx->part->next) {
		rx->part_offset += rx->part->len;
		rx->part = rx->part->next;
	}
	return find_in_one(rx->part, offset - rx->part_offset, size);
}

static const u8 *bounce(struct receiver *rx, const struct sk_buff *skb, u32 offset, u32 size)
{
	rxe_crc_leave(&rx->icrc.unit);
	return skb_copy_bits(skb, offset, rx->bounce, size) ? NULL : rx->bounce;
}

/* GRO keeps only the first IPv4 ID; the others counted up, or were equal. */
static bool icrc_holds(struct receiver *rx, u32 index, const u8 *packet, u32 size)
{
	u32 icrc = get_unaligned_le32(packet + size - RXE_ICRC_BYTES);
	u16 counted = rx->first_id + index;

	if (likely(icrc == rxe_icrc_of(&rx->icrc, rx->equal_ids ? rx->first_id : counted,
				       packet, size)))
		return true;
	if (!index || !rx->path.ipv4 ||
	    icrc != rxe_icrc_of(&rx->icrc, rx->equal_ids ? counted : rx->first_id,
				packet, size))
		return false;
	rx->equal_ids = !rx->equal_ids;
	return true;
}

/* With @next for the same side of the same QP, one answer can serve both. */
static void deliver(struct receiver *rx, const struct rxe_burst *next)
{
	struct rxe_burst *burst = &rx->burst;

	rxe_crc_leave(&rx->icrc.unit);
	if (!burst->count)
		return;
	if (next && next->dest_qpn == burst->dest_qpn &&
	    rxe_op_responds(next->op) == rxe_op_responds(burst->op))
		burst->flags |= RXE_MORE;
	burst->flags |= rx->flags;
	burst->envelope = &rx->envelope;
	rxe_arrive(rx->port, &rx->path, burst);
	burst->count = 0;
}

/* Show a datagram's receiver its own length, not the merged skb's. */
static void fix_envelope(struct receiver *rx, u32 size)
{
	u8 *end = rx->envelope.grh + RXE_GRH_BYTES;
	struct ipv6hdr *ip6 = (struct ipv6hdr *)end - 1;
	struct iphdr *ip4 = (struct iphdr *)end - 1;

	size += sizeof(struct udphdr);
	if (rx->path.ipv4) {
		ip4->tot_len = htons(sizeof(*ip4) + size);
		ip_send_check(ip4);
	} else {
		ip6->payload_len = htons(size);
	}
}

/* For a packet that does not simply continue the burst. */
static noinline void take_packet(struct receiver *rx, const u8 *packet, u32 size)
{
	struct rxe_burst *burst = &rx->burst;
	struct rxe_burst next;
	struct rxe_sge payload;

	if (!rxe_wire_parse(packet, size, &next, &payload)) {
		rxe_count(&rx->port->shared, RXE_CNT_DROP_MALFORMED);
		return;
	}
	if (!burst->count || burst->count == MAX_BURST ||
	    !rxe_wire_extend(burst, &next)) {
		deliver(rx, &next);
		*burst = next;
		burst->data.sge = rx->payloads;
	}
	rx->payloads[burst->count - 1] = payload;

	if (burst->service == RXE_UD)
		fix_envelope(rx, size);
	if (packet == rx->bounce || burst->service == RXE_UD)
		deliver(rx, NULL);
}

/* What is no RoCE packet at all has no ICRC to be wrong. */
static noinline enum rxe_counter reason_to_drop(const u8 *packet, u32 size)
{
	struct rxe_burst burst;
	struct rxe_sge payload;

	return rxe_wire_parse(packet, size, &burst, &payload) ? RXE_CNT_DROP_ICRC :
								RXE_CNT_DROP_MALFORMED;
}

static void receive_packet(struct receiver *rx, const struct sk_buff *skb,
			   u32 index, u32 offset, u32 size)
{
	struct rxe_burst *burst = &rx->burst;
	const u8 *packet = NULL;

	if (likely(size >= RXE_BTH_BYTES + RXE_ICRC_BYTES && size <= RXE_MAX_PACKET))
		packet = find_packet(rx, skb, offset, size) ?: bounce(rx, skb, offset, size);

	if (unlikely(!packet))
		rxe_count(&rx->port->shared, RXE_CNT_DROP_MALFORMED);
	else if (!rx->trusted && unlikely(!icrc_holds(rx, index, packet, size)))
		rxe_count(&rx->port->shared, reason_to_drop(packet, size));
	else if (!burst->count || burst->count == MAX_BURST || packet == rx->bounce ||
		 !rxe_wire_extend_middle(burst, packet, size, &rx->payloads[burst->count]))
		take_packet(rx, packet, size);
}

/* The skb's data starts at an IP header of @ip_bytes, followed by UDP's. */
static void receive_skb(struct receiver *rx, const struct sk_buff *skb, u32 ip_bytes)
{
	const struct udphdr *udp = (const void *)(skb->data + ip_bytes);
	struct rxe_shared *shared = &rx->port->shared;
	u32 offset = ip_bytes + sizeof(*udp);
	u32 segment = skb->len - offset;
	u32 index;

	rxe_count(shared, RXE_CNT_RCVD_SKBS);
	rxe_count_add(shared, RXE_CNT_RCVD_BYTES, segment);
	if (skb_is_gso(skb))
		segment = skb_shinfo(skb)->gso_size;
	else if (ntohs(udp->len) != sizeof(*udp) + segment)
		segment = 0;
	if (!segment || ip_bytes != (rx->path.ipv4 ? sizeof(struct iphdr) :
						     sizeof(struct ipv6hdr))) {
		rxe_count(shared, RXE_CNT_DROP_MALFORMED);
		return;
	}

	memset(rx->envelope.grh, 0, RXE_GRH_BYTES - ip_bytes);
	memcpy(rx->envelope.grh + RXE_GRH_BYTES - ip_bytes, skb->data, ip_bytes);
	rxe_icrc_prepare(&rx->icrc, skb->data, rx->path.ipv4);
	rx->equal_ids = false;
	rx->part = NULL;
	rx->trusted = rxe_buffer_untouched(skb, &rx->icrc, rx->first_id);
	for (index = 0; offset < skb->len; index++, offset += segment)
		receive_packet(rx, skb, index, offset, min(segment, skb->len - offset));
	rxe_count_add(shared, RXE_CNT_RCVD_PKTS, index);
	if (rx->trusted)
		rxe_count_add(shared, RXE_CNT_TRUSTED_PKTS, index);
	deliver(rx, NULL);
}

static void find_path(struct sk_buff *skb, const struct rxe_arrival *arrival,
		      struct rxe_path *path)
{
	path->net = arrival->net;
	path->ifindex = arrival->ifindex;
	path->ipv4 = arrival->ipv4;
	if (path->ipv4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &path->source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &path->dest);
		path->traffic_class = ip_hdr(skb)->tos;
		path->multicast = ipv4_is_multicast(ip_hdr(skb)->daddr);
	} else {
		path->source = ipv6_hdr(skb)->saddr;
		path->dest = ipv6_hdr(skb)->daddr;
		path->traffic_class = ipv6_get_dsfield(ipv6_hdr(skb));
		path->multicast = ipv6_addr_is_multicast(&path->dest);
	}
}

static const struct rxe_address *find_address(const struct rxe_path *path)
{
	if (path->multicast)
		return rxe_address_of_netdev(path->net, path->ifindex);
	return rxe_address_find(NULL, path->net, path->ifindex, &path->dest);
}

/* For an skb that is for no GID: a device on its netdev counts it. */
void rxe_count_stray(const struct net *net, int ifindex, enum rxe_counter reason)
{
	const struct rxe_address *address = rxe_address_of_netdev(net, ifindex);

	if (address)
		rxe_count(&address->port->shared, reason);
}

/* Consumes an skb that a hook has taken. Under RCU, with bottom halves off. */
void rxe_udp_receive(struct sk_buff *skb, const struct rxe_arrival *arrival)
{
	struct receiver *rx = this_cpu_ptr(receivers);
	const struct rxe_path *path = &rx->path;
	const struct rxe_address *address;

	find_path(skb, arrival, &rx->path);
	address = find_address(path);
	if (!address) {
		rxe_count_stray(path->net, path->ifindex, RXE_CNT_DROP_ADDRESS);
		kfree_skb(skb);
		return;
	}

	/* The sender has delivered its own multicast by the local link. */
	if (!path->multicast || skb->pkt_type != PACKET_LOOPBACK) {
		rx->port = address->port;
		rx->envelope.ipv4 = path->ipv4;
		rx->envelope.vlan_id = rxe_address_vlan(address);
		rx->first_id = path->ipv4 ? ntohs(ip_hdr(skb)->id) : 0;
		rx->flags = INET_ECN_is_ce(path->traffic_class) ? RXE_CONGESTED : 0;
		receive_skb(rx, skb, arrival->ip_bytes);
	}
	consume_skb(skb);
}

/* A redirect has bypassed the backlog, and our locks are held. */
void rxe_udp_drop_recursive(struct sk_buff *skb, const struct rxe_arrival *arrival)
{
	const struct rxe_address *address;
	struct rxe_path path;

	find_path(skb, arrival, &path);
	address = find_address(&path);
	if (address && (!path.multicast || skb->pkt_type != PACKET_LOOPBACK))
		rxe_count(&address->port->shared, RXE_CNT_DROP_RECURSION);
	kfree_skb(skb);
}

// SPDX-License-Identifier: GPL-2.0
/* The IP layer of a path: its cached route, and its header. */
#include <net/ip.h>
#include <net/ip6_fib.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include "internal.h"

static struct dst_entry *rxe_route_find_ipv4(struct net *net, const struct rxe_path *path,
					     u16 source_port)
{
	struct flowi4 flow = {
		.flowi4_oif = path->ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = path->source.s6_addr32[3],
		.daddr = path->dest.s6_addr32[3],
		.fl4_sport = htons(source_port),
		.fl4_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct rtable *rt;

	rxe_flow_set_dscp(&flow, path->traffic_class);
	rt = ip_route_output_key(net, &flow);
	return IS_ERR(rt) ? NULL : &rt->dst;
}

static struct dst_entry *rxe_route_find_ipv6(struct net *net, const struct rxe_path *path,
					     u16 source_port, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = path->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = path->source,
		.daddr = path->dest,
		.flowlabel = ip6_make_flowinfo(path->traffic_class, htonl(path->flow_label)),
		.fl6_sport = htons(source_port),
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return NULL;
	/* As for IPv4, the route must use the GID's netdev, which is otherwise only a hint. */
	dst = ip6_route_output_flags(net, NULL, &flow, RT6_LOOKUP_F_IFACE);
	if (dst->error) {
		dst_release(dst);
		return NULL;
	}
	*cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	dst = xfrm_lookup_route(net, dst, flowi6_to_flowi(&flow), NULL, 0);
	return IS_ERR(dst) ? NULL : dst;
}

/**
 * rxe_tx_forget_route() - drop a transmitter's cached route, which holds a netdev
 * @tx: the transmitter, locked and flushed
 * @net: drop only a route in this namespace; NULL for any
 */
void rxe_tx_forget_route(struct rxe_tx *tx, const struct net *net)
{
	rxe_tx_assert_locked(tx);
	if (net && net != tx->route.path.net)
		return;
	dst_release(tx->route.dst);
	tx->route.dst = NULL;
}

static bool rxe_route_matches(const struct rxe_path *a, const struct rxe_path *b)
{
	return ipv6_addr_equal(&a->dest, &b->dest) && ipv6_addr_equal(&a->source, &b->source) &&
	       a->net == b->net && a->ifindex == b->ifindex && a->traffic_class == b->traffic_class;
}

/**
 * rxe_route_get() - validate a transmitter's cached route, or look up a new one, under RCU
 * @tx: the transmitter, locked
 * @path: where the route must lead
 *
 * Return: the route, which @tx holds, or NULL if there is none.
 */
struct dst_entry *rxe_route_get(struct rxe_tx *tx, const struct rxe_path *path)
{
	struct rxe_route *route = &tx->route;
	const struct rxe_address *address;
	struct net *net;

	/* An address outlasts its netdev's registration, as ib_core drops GIDs from a work item. */
	address = rxe_address_find(tx->port, path->net, path->ifindex, &path->source);
	if (address && !rxe_netdev_is_whole(address->ndev))
		address = NULL;
	if (address && route->dst && rxe_route_matches(&route->path, path) &&
	    dst_check(route->dst, route->cookie))
		return route->dst;

	rxe_tx_forget_route(tx, NULL);
	if (!address)
		return NULL;
	/* The netdev may have changed namespace since the address was found. */
	net = dev_net(address->ndev);
	if (!net_eq(net, path->net))
		return NULL;
	route->path = *path;
	route->cookie = 0;
	route->same_host = rxe_address_find_nth(&path->dest, 0);
	route->dst = path->ipv4 ? rxe_route_find_ipv4(net, path, tx->source_port) :
				  rxe_route_find_ipv6(net, path, tx->source_port, &route->cookie);
	return route->dst;
}

/**
 * rxe_route_put_header() - write a path's IP header, without an IPv4 ID or checksum
 * @path: the path
 * @traffic_class: the DSCP and ECN bits, in place of the path's
 * @udp_length: the bytes that follow the header
 * @header: where to write it
 *
 * Return: the header's size.
 */
u32 rxe_route_put_header(const struct rxe_path *path, u8 traffic_class, u32 udp_length,
			 void *header)
{
	u8 hop_limit = path->hop_limit ?: IPDEFTTL;
	struct ipv6hdr *ip6 = header;
	struct iphdr *ip4 = header;

	if (path->ipv4) {
		*ip4 = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(*ip4) / 4,
			.tos = traffic_class,
			.tot_len = htons(sizeof(*ip4) + udp_length),
			.frag_off = htons(IP_DF),
			.ttl = hop_limit,
			.protocol = IPPROTO_UDP,
		};
		ip4->saddr = path->source.s6_addr32[3];
		ip4->daddr = path->dest.s6_addr32[3];
		return sizeof(*ip4);
	}

	ip6_flow_hdr(ip6, traffic_class, htonl(path->flow_label));
	ip6->payload_len = htons(udp_length);
	ip6->nexthdr = IPPROTO_UDP;
	ip6->hop_limit = hop_limit;
	ip6->saddr = path->source;
	ip6->daddr = path->dest;
	return sizeof(*ip6);
}

/**
 * rxe_path_envelope() - make the GRH that a datagram would have had on the wire
 * @path: its path
 * @burst: the datagram
 * @envelope: the result, all of which is written
 */
void rxe_path_envelope(const struct rxe_path *path, const struct rxe_burst *burst,
		       struct rxe_envelope *envelope)
{
	void *header = envelope->grh + (path->ipv4 ? RXE_GRH_BYTES - sizeof(struct iphdr) : 0);
	struct rxe_packet_layout layout;

	*envelope = (struct rxe_envelope){ .ipv4 = path->ipv4, .vlan_id = path->vlan_id };
	rxe_packet_get_layout(burst, 0, &layout);
	rxe_route_put_header(path, path->traffic_class, sizeof(struct udphdr) + layout.size,
			     header);
	if (path->ipv4)
		ip_send_check(header);
}

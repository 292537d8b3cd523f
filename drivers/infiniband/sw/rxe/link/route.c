// SPDX-License-Identifier: GPL-2.0
/* The IP layer of a path: its cached route, and its header. */
#include <net/ip.h>
#include <net/ip6_fib.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include "link.h"

static struct dst_entry *find_ipv4(struct net *net, const struct rxe_path *path,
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

#if IS_ENABLED(CONFIG_IPV6)
static struct dst_entry *find_ipv6(struct net *net, const struct rxe_path *path,
				   u16 source_port, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = path->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = path->source,
		.daddr = path->dest,
		.flowlabel = ip6_make_flowinfo(path->traffic_class,
					       htonl(path->flow_label)),
		.fl6_sport = htons(source_port),
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst;

	if (!ipv6_mod_enabled())
		return NULL;
	/* As for IPv4, the GID's netdev is binding and not a hint. */
	dst = ip6_route_output_flags(net, NULL, &flow, RT6_LOOKUP_F_IFACE);
	if (dst->error) {
		dst_release(dst);
		return NULL;
	}
	*cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	dst = xfrm_lookup_route(net, dst, flowi6_to_flowi(&flow), NULL, 0);
	return IS_ERR(dst) ? NULL : dst;
}
#else
static struct dst_entry *find_ipv6(struct net *net, const struct rxe_path *path,
				   u16 source_port, u32 *cookie)
{
	return NULL;
}
#endif

void rxe_route_clear(struct rxe_route *route)
{
	dst_release(route->dst);
	route->dst = NULL;
}

static bool same_route(const struct rxe_path *a, const struct rxe_path *b)
{
	return ipv6_addr_equal(&a->dest, &b->dest) &&
	       ipv6_addr_equal(&a->source, &b->source) && a->net == b->net &&
	       a->ifindex == b->ifindex && a->traffic_class == b->traffic_class;
}

/* The route for @path, held by @route; NULL if there is none. Under RCU. */
struct dst_entry *rxe_route_get(struct rxe_route *route, const struct rxe_port *port,
				const struct rxe_path *path, u16 source_port)
{
	const struct rxe_address *address;
	struct net *net;

	/* ib_core drops an unregistered netdev's GIDs later, from a work item. */
	address = rxe_address_find(port, path->net, path->ifindex, &path->source);
	if (address && !rxe_netdev_is_whole(address->ndev))
		address = NULL;
	if (address && route->dst && same_route(&route->path, path) &&
	    dst_check(route->dst, route->cookie))
		return route->dst;

	rxe_route_clear(route);
	if (!address)
		return NULL;
	/* It may have moved since it was found. */
	net = dev_net(address->ndev);
	if (!net_eq(net, path->net))
		return NULL;
	route->path = *path;
	route->cookie = 0;
	route->nearby = rxe_address_exists(&path->dest);
	route->dst = path->ipv4 ? find_ipv4(net, path, source_port) :
				  find_ipv6(net, path, source_port, &route->cookie);
	return route->dst;
}

/* Returns the header's size. An IPv4 header is left without ID and checksum. */
u32 rxe_write_ip_header(const struct rxe_path *path, u8 traffic_class,
			u32 udp_length, void *header)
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

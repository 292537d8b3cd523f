// SPDX-License-Identifier: GPL-2.0
/* The netfilter hooks, which take RoCE packets from the stack. */
#include <net/ip.h>
#include <net/xfrm.h>
#include "link.h"

static const struct udphdr *udp_of(const struct sk_buff *skb, u32 ip_bytes)
{
	return (const struct udphdr *)(skb->data + ip_bytes);
}

bool rxe_is_roce(struct sk_buff *skb, u32 ip_bytes)
{
	return pskb_may_pull(skb, ip_bytes + sizeof(struct udphdr)) &&
	       udp_of(skb, ip_bytes)->dest == htons(ROCE_V2_UDP_DPORT);
}

static unsigned int take(struct sk_buff *skb, const struct rxe_arrival *arrival)
{
	local_bh_disable();
	if (unlikely(rxe_udp_transmitting()))
		rxe_udp_drop_recursive(skb, arrival);
	else
		rxe_udp_receive(skb, arrival);
	local_bh_enable();
	return NF_STOLEN;
}

unsigned int rxe_udp_hook4(void *priv, struct sk_buff *skb,
			   const struct nf_hook_state *state)
{
	int ifindex = inet_sdif(skb) ?: inet_iif(skb);
	struct rxe_arrival arrival;

	if (ip_hdr(skb)->protocol != IPPROTO_UDP || !rxe_is_roce(skb, ip_hdrlen(skb)))
		return NF_ACCEPT;
	if (!xfrm4_policy_check(NULL, XFRM_POLICY_IN, skb)) {
		rxe_count_stray(state->net, ifindex, RXE_CNT_DROP_POLICY);
		return NF_DROP;
	}

	arrival = (struct rxe_arrival){
		.net = state->net,
		.ifindex = ifindex,
		.ip_bytes = ip_hdrlen(skb),
		.ipv4 = true,
	};
	return take(skb, &arrival);
}

#if IS_ENABLED(CONFIG_IPV6)
/* RoCE has no extension headers. What has them is looked at only to be counted. */
static noinline bool is_roce_behind_extensions(struct sk_buff *skb)
{
	u8 protocol = ipv6_hdr(skb)->nexthdr;
	__be16 fragment;
	int ip_bytes;

	ip_bytes = ipv6_skip_exthdr(skb, sizeof(struct ipv6hdr), &protocol, &fragment);
	return ip_bytes > 0 && protocol == IPPROTO_UDP &&
	       !(fragment & htons(IP6_OFFSET)) && rxe_is_roce(skb, ip_bytes);
}

unsigned int rxe_udp_hook6(void *priv, struct sk_buff *skb,
			   const struct nf_hook_state *state)
{
	int ifindex = inet6_sdif(skb) ?: inet6_iif(skb);
	struct rxe_arrival arrival;

	if (ipv6_ext_hdr(ipv6_hdr(skb)->nexthdr) && is_roce_behind_extensions(skb)) {
		rxe_count_stray(state->net, ifindex, RXE_CNT_DROP_MALFORMED);
		return NF_DROP;
	}
	if (ipv6_hdr(skb)->nexthdr != IPPROTO_UDP ||
	    !rxe_is_roce(skb, sizeof(struct ipv6hdr)))
		return NF_ACCEPT;
	if (!xfrm6_policy_check(NULL, XFRM_POLICY_IN, skb)) {
		rxe_count_stray(state->net, ifindex, RXE_CNT_DROP_POLICY);
		return NF_DROP;
	}

	arrival = (struct rxe_arrival){
		.net = state->net,
		.ifindex = ifindex,
		.ip_bytes = sizeof(struct ipv6hdr),
	};
	/* A v4-mapped address would pass for that IPv4 peer. */
	if (ipv6_addr_v4mapped(&ipv6_hdr(skb)->saddr) ||
	    ipv6_addr_v4mapped(&ipv6_hdr(skb)->daddr)) {
		rxe_count_stray(arrival.net, arrival.ifindex, RXE_CNT_DROP_ADDRESS);
		return NF_DROP;
	}
	return take(skb, &arrival);
}
#endif

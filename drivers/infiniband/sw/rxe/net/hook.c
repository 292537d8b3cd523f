// SPDX-License-Identifier: GPL-2.0
/* The netfilter hooks, which take RoCE packets from the stack. */
#include <net/ip.h>
#include <net/xfrm.h>
#include "internal.h"

/**
 * rxe_hook_is_roce() - pull in a UDP header and look at its port
 * @skb: a UDP packet whose data starts at its IP header
 * @ip_bytes: the length of that header
 *
 * Return: whether the packet is for the RoCE port.
 */
bool rxe_hook_is_roce(struct sk_buff *skb, u32 ip_bytes)
{
	return pskb_may_pull(skb, ip_bytes + sizeof(struct udphdr)) &&
	       ((struct udphdr *)(skb->data + ip_bytes))->dest == htons(ROCE_V2_UDP_DPORT);
}

static unsigned int rxe_hook_drop(const struct net *net, int ifindex, enum rxe_counter reason)
{
	rxe_rx_count_stray(net, ifindex, reason);
	return NF_DROP;
}

/**
 * rxe_hook_ipv4() - take an IPv4 packet if it is RoCE
 * @priv: unused
 * @skb: the packet, which has passed the input firewall
 * @state: where it arrived
 *
 * Return: the netfilter verdict.
 */
unsigned int rxe_hook_ipv4(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	int ifindex = inet_sdif(skb) ?: inet_iif(skb);

	if (ip_hdr(skb)->protocol != IPPROTO_UDP || !rxe_hook_is_roce(skb, ip_hdrlen(skb)))
		return NF_ACCEPT;
	if (!xfrm4_policy_check(NULL, XFRM_POLICY_IN, skb))
		return rxe_hook_drop(state->net, ifindex, RXE_CNT_DROP_POLICY);
	rxe_rx_receive(skb, state->net, ifindex, true);
	return NF_STOLEN;
}

#if IS_ENABLED(CONFIG_IPV6)
/* RoCE allows no extension headers, so such a packet is recognised only to count its drop. */
static noinline bool rxe_hook_is_roce_with_exthdr(struct sk_buff *skb)
{
	u8 protocol = ipv6_hdr(skb)->nexthdr;
	__be16 fragment;
	int ip_bytes = ipv6_skip_exthdr(skb, sizeof(struct ipv6hdr), &protocol, &fragment);

	return ip_bytes > 0 && protocol == IPPROTO_UDP && !(fragment & htons(IP6_OFFSET)) &&
	       rxe_hook_is_roce(skb, ip_bytes);
}

/**
 * rxe_hook_ipv6() - take an IPv6 packet if it is RoCE
 * @priv: unused
 * @skb: the packet, which has passed the input firewall
 * @state: where it arrived
 *
 * Return: the netfilter verdict.
 */
unsigned int rxe_hook_ipv6(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	int ifindex = inet6_sdif(skb) ?: inet6_iif(skb);

	if (ipv6_ext_hdr(ipv6_hdr(skb)->nexthdr) && rxe_hook_is_roce_with_exthdr(skb))
		return rxe_hook_drop(state->net, ifindex, RXE_CNT_DROP_MALFORMED);
	if (ipv6_hdr(skb)->nexthdr != IPPROTO_UDP || !rxe_hook_is_roce(skb, sizeof(struct ipv6hdr)))
		return NF_ACCEPT;
	if (!xfrm6_policy_check(NULL, XFRM_POLICY_IN, skb))
		return rxe_hook_drop(state->net, ifindex, RXE_CNT_DROP_POLICY);
	/* A v4-mapped address would pass for that IPv4 peer. */
	if (ipv6_addr_v4mapped(&ipv6_hdr(skb)->saddr) || ipv6_addr_v4mapped(&ipv6_hdr(skb)->daddr))
		return rxe_hook_drop(state->net, ifindex, RXE_CNT_DROP_ADDRESS);
	rxe_rx_receive(skb, state->net, ifindex, false);
	return NF_STOLEN;
}
#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * Listens on the RoCE port in each network namespace where a device has an
 * address.
 *
 * Packets are taken by a netfilter hook that follows the input firewall. A
 * tunnel socket would have GSO skbs segmented first, and a plain one has a
 * queue lock that all flows share. The sockets here never see traffic: they
 * reserve the port, and make GRO merge its packets.
 */
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>
#include "link.h"

struct rxe_listener {
	struct net *net;	/* not held; NULL once the namespace has gone */
	struct socket *ipv4;
	struct socket *ipv6;	/* NULL if IPv6 is off */
	unsigned int users;
	const struct rxe_port *ipv4_port;	/* the first; compared, never followed */
	bool has_siblings;
};

static DEFINE_MUTEX(listeners_lock);	/* all of the above, and the slots */
static unsigned int net_id;

static const struct nf_hook_ops hooks[] = {
	{
		.hook = rxe_udp_hook4,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = NF_IP_PRI_LAST,
	},
#if IS_ENABLED(CONFIG_IPV6)
	{
		.hook = rxe_udp_hook6,
		.pf = NFPROTO_IPV6,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = NF_IP6_PRI_LAST,
	},
#endif
};

static const struct nf_hook_ops sibling_hook = {
	.hook = rxe_sibling_hook,
	.pf = NFPROTO_IPV4,
	.hooknum = NF_INET_PRE_ROUTING,
	.priority = NF_IP_PRI_LAST,
};

static struct rxe_listener **slot_of(struct net *net)
{
	return net_generic(net, net_id);
}

static int reserve_port(struct net *net, u8 family, struct socket **result)
{
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	struct socket *sock;
	int on = 1, err;

	err = udp_sock_create(net, &config, &sock);
	if (err)
		return err;
	err = sock->ops->setsockopt(sock, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on),
				    sizeof(on));
	if (err) {
		sock_release(sock);
		return err;
	}
	/* Whatever gets past the hook is not read. */
	sock_set_rcvbuf(sock->sk, 0);
	*result = sock;
	return 0;
}

static void release_ports(struct rxe_listener *listener)
{
	if (listener->ipv6)
		sock_release(listener->ipv6);
	if (listener->ipv4)
		sock_release(listener->ipv4);
}

static struct rxe_listener *start(struct net *net)
{
	struct rxe_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);
	err = reserve_port(net, AF_INET, &listener->ipv4);
	if (!err && IS_ENABLED(CONFIG_IPV6) && ipv6_mod_enabled())
		err = reserve_port(net, AF_INET6, &listener->ipv6);
	if (!err)
		err = nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));
	if (err) {
		release_ports(listener);
		kfree(listener);
		return ERR_PTR(err);
	}
	listener->net = net;
	*slot_of(net) = listener;
	return listener;
}

static void stop(struct rxe_listener *listener)
{
	if (!listener->net)
		return;
	if (listener->has_siblings)
		nf_unregister_net_hook(listener->net, &sibling_hook);
	nf_unregister_net_hooks(listener->net, hooks, ARRAY_SIZE(hooks));
	release_ports(listener);
	*slot_of(listener->net) = NULL;
	listener->net = NULL;
}

struct rxe_listener *rxe_listener_get(struct net_device *ndev)
{
	struct rxe_listener *listener;
	struct net *net;

	rcu_read_lock();
	net = rxe_netdev_is_whole(ndev) ? maybe_get_net(dev_net(ndev)) : NULL;
	rcu_read_unlock();
	if (!net)
		return ERR_PTR(-ENODEV);

	mutex_lock(&listeners_lock);
	listener = *slot_of(net) ?: start(net);
	if (!IS_ERR(listener))
		listener->users++;
	mutex_unlock(&listeners_lock);
	put_net(net);

	if (listener == ERR_PTR(-EADDRINUSE))
		pr_warn_ratelimited("%s: UDP port %d is taken: stop the program that has it\n",
				    netdev_name(ndev), ROCE_V2_UDP_DPORT);
	return listener;
}

/* Only a namespace that has had two IPv4 ports pays for the hook between them. */
int rxe_listener_add_ipv4(struct rxe_listener *listener, const struct rxe_port *port)
{
	int err = 0;

	mutex_lock(&listeners_lock);
	if (!listener->ipv4_port)
		listener->ipv4_port = port;
	if (listener->ipv4_port != port && !listener->has_siblings && listener->net) {
		err = nf_register_net_hook(listener->net, &sibling_hook);
		listener->has_siblings = !err;
	}
	mutex_unlock(&listeners_lock);
	return err;
}

void rxe_listener_put(struct rxe_listener *listener)
{
	mutex_lock(&listeners_lock);
	if (!--listener->users) {
		stop(listener);
		kfree(listener);
	}
	mutex_unlock(&listeners_lock);
}

/* ib_core drops a moved netdev's GIDs later, from a work item. */
static void __net_exit namespace_exit(struct net *net)
{
	mutex_lock(&listeners_lock);
	if (*slot_of(net))
		stop(*slot_of(net));
	mutex_unlock(&listeners_lock);
}

static struct pernet_operations namespace_ops = {
	.exit = namespace_exit,
	.id = &net_id,
	.size = sizeof(struct rxe_listener *),
};

int rxe_listeners_init(void)
{
	int err = register_pernet_subsys(&namespace_ops);

	if (!err)
		rxe_siblings_init();
	return err;
}

void rxe_listeners_exit(void)
{
	rxe_siblings_exit();
	unregister_pernet_subsys(&namespace_ops);
	/* No hook is still running. */
	synchronize_net();
}

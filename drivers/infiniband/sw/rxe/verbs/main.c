// SPDX-License-Identifier: GPL-2.0
/* The module: "rdma link add", and following netdevs. */
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_marshall.h>
#include <rdma/rdma_netlink.h>
#include "qp.h"

struct workqueue_struct *rxe_bh_wq;
struct workqueue_struct *rxe_wq;
struct workqueue_struct *rxe_paging_wq;

static DEFINE_MUTEX(add_lock);	/* makes "one link a netdev" hold */

/* Bring @ndev's device, if it has one, up to date. Under the RTNL. */
static void follow(struct net_device *ndev)
{
	struct ib_device *ibdev = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);

	if (!ibdev)
		return;
	/* A netdev that only changes namespace stays registered. */
	if (rxe_netdev_is_whole(ndev))
		rxe_device_follow_netdev(to_rxe_dev(ibdev));
	else
		ib_unregister_device_queued(ibdev);
	ib_device_put(ibdev);
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);

	/*
	 * lo goes with its namespace, after all that could be routed through.
	 * Some routes hold it, so a pernet exit would never be reached.
	 */
	if (event == NETDEV_UNREGISTER && (ndev->flags & IFF_LOOPBACK))
		rxe_devices_forget_routes(dev_net(ndev));

	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
	case NETDEV_UNREGISTER:
		follow(ndev);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_event,
};

static int check_netdev(struct net_device *ndev)
{
	struct ib_device *other;

	if (ndev->type != ARPHRD_ETHER && ndev->type != ARPHRD_LOOPBACK) {
		pr_err("%s is not an Ethernet device: choose one that is\n",
		       netdev_name(ndev));
		return -EINVAL;
	}
	if (is_vlan_dev(ndev)) {
		pr_err("%s is a VLAN: add the link to %s, which then has the VLAN's GIDs\n",
		       netdev_name(ndev), netdev_name(vlan_dev_real_dev(ndev)));
		return -EPERM;
	}
	other = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);
	if (other) {
		pr_err("%s already has the link %s: use that, or delete it first\n",
		       netdev_name(ndev), dev_name(&other->dev));
		ib_device_put(other);
		return -EEXIST;
	}
	return 0;
}

static int add_link(const char *name, struct net_device *ndev)
{
	struct rxe_listener *listener;
	int err = check_netdev(ndev);

	if (err)
		return err;
	/* Each GID takes the listener too, but could not report a failure. */
	listener = rxe_listener_get(ndev);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	err = rxe_device_add(name, ndev);
	rxe_listener_put(listener);
	if (err) {
		pr_err("cannot add %s to %s: %s (%d)\n", name, netdev_name(ndev),
		       err == -ENFILE ? "that name is taken" : "registration failed", err);
		return err;
	}

	/* The notifier could not find the device while it was registering. */
	rtnl_lock();
	follow(ndev);
	rtnl_unlock();
	return 0;
}

static int newlink(const char *name, struct net_device *ndev)
{
	int err;

	mutex_lock(&add_lock);
	err = add_link(name, ndev);
	mutex_unlock(&add_lock);
	return err;
}

static struct rdma_link_ops link_ops = {
	.type = "rxe",
	.newlink = newlink,
};

static int client_add(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id != RDMA_DRIVER_RXE)
		return -EOPNOTSUPP;
	WRITE_ONCE(to_rxe_dev(ibdev)->leaving, false);
	return 0;
}

static void client_remove(struct ib_device *ibdev, void *data)
{
	WRITE_ONCE(to_rxe_dev(ibdev)->leaving, true);
	rxe_qps_refuse_receives(to_rxe_dev(ibdev));
}

/*
 * ib_core does not tell a driver that its device is about to go, but it tells
 * clients, the latest first. We register after ib_uverbs, and so hear of it
 * before the objects of live processes are destroyed.
 */
static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
};

/*
 * Any symbol of ib_uverbs has it loaded before us, and keeps it. With a soft
 * dependency, "modprobe -r" would fail whenever others use ib_uverbs too.
 */
static const void * const after_uverbs __used = ib_copy_qp_attr_to_user;

static int __init rxe_init(void)
{
	int err = -ENOMEM;

	rxe_wq = alloc_workqueue("rxe", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rxe_wq)
		return err;
	rxe_bh_wq = alloc_workqueue("rxe_bh", WQ_BH | WQ_PERCPU, 0);
	if (!rxe_bh_wq)
		goto err_wq;
	rxe_paging_wq = alloc_workqueue("rxe_paging", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!rxe_paging_wq)
		goto err_bh_wq;
	rxe_crc_init();
	rxe_icrc_init();
	rxe_udp_tx_init();
	err = rxe_udp_rx_init();
	if (err)
		goto err_crc;
	err = rxe_listeners_init();
	if (err)
		goto err_rx;
	err = ib_register_client(&client);
	if (err)
		goto err_listeners;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto err_client;
	rdma_link_register(&link_ops);
	return 0;

err_client:
	ib_unregister_client(&client);
err_listeners:
	rxe_listeners_exit();
err_rx:
	rxe_udp_rx_exit();
err_crc:
	rxe_crc_exit();
	destroy_workqueue(rxe_paging_wq);
err_bh_wq:
	destroy_workqueue(rxe_bh_wq);
err_wq:
	destroy_workqueue(rxe_wq);
	return err;
}

static void __exit rxe_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(RDMA_DRIVER_RXE);
	unregister_netdevice_notifier(&netdev_notifier);
	ib_unregister_client(&client);
	rxe_listeners_exit();
	rxe_udp_rx_exit();
	rxe_buffers_exit();
	rxe_crc_exit();
	destroy_workqueue(rxe_paging_wq);
	destroy_workqueue(rxe_bh_wq);
	destroy_workqueue(rxe_wq);
}

late_initcall(rxe_init);
module_exit(rxe_exit);

MODULE_DESCRIPTION("Software RDMA over Ethernet (RoCEv2)");
MODULE_LICENSE("GPL");
MODULE_VERSION("1.0");
MODULE_ALIAS_RDMA_LINK("rxe");

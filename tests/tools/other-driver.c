// SPDX-License-Identifier: GPL-2.0
/*
 * The guests have no RDMA hardware. Preloaded, this tells a program that every device is
 * mlx5's, and leaves libibverbs the truth, so that the devices still open.
 */
#include <dlfcn.h>
#include <linux/netlink.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

__u32 nla_get_u32(const struct nlattr *attribute)
{
	Dl_info caller;

	if (attribute->nla_type == RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID &&
	    dladdr(__builtin_return_address(0), &caller) && !strstr(caller.dli_fname, "libibverbs"))
		return RDMA_DRIVER_MLX5;
	return *(const __u32 *)(attribute + 1);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Compile probes. Each block is compiled alone, and HAVE_<name> is defined if
 * that succeeds. Version numbers would not do: stable kernels backport.
 */
#ifdef PROBE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#endif

#ifdef PROBE_BH_WORKQUEUE
#include <linux/workqueue.h>
const int probe = WQ_BH;
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *probe = hrtimer_setup;
#endif

#ifdef PROBE_VM_FLAGS_SET
#include <linux/mm.h>
void *probe = vm_flags_set;
#endif

#ifdef PROBE_FLOWI4_DSCP
#include <linux/in6.h>
#include <net/flow.h>
const int probe = offsetof(struct flowi4, flowi4_dscp);
#endif

#ifdef PROBE_IB_FLUSH
#include <rdma/ib_verbs.h>
const int probe = IB_WR_FLUSH + IB_WR_ATOMIC_WRITE;
#endif

#ifdef PROBE_IB_NAME_ASSIGNED_BY_USER
#include <rdma/ib_verbs.h>
void *probe = ib_mark_name_assigned_by_user;
#endif

#ifdef PROBE_CREATE_CQ_BUNDLE
#include <rdma/ib_verbs.h>
int create(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
	   struct uverbs_attr_bundle *attrs);
const struct ib_device_ops probe = { .create_cq = create };
#endif

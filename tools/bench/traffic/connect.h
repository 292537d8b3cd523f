/* SPDX-License-Identifier: GPL-2.0 */
/* Joining two endpoints, once each has the other's address. */
#ifndef CONNECT_H
#define CONNECT_H

#include "control.h"
#include "endpoint.h"

json_t *address_to_json(const struct peer_address *address, __u32 qps);
/* Checks a peer's, and dies if it is bad. */
void address_from_json(struct peer_address *address, const json_t *object, __u32 qps);

/* connect.c: by hand. */
void connect_directly(struct endpoint *end);
/* Puts -S, --tclass and --flow_label into the path of QP number @qp. */
void shape_path(const struct settings *settings, __u32 qp, struct ibv_ah_attr *path);
/* One for each flow label. */
void create_address_handles(struct endpoint *end, const struct ibv_ah_attr *path);

/* multicast.c: for -g. The leader sends to the group, and any answer comes back directly. */
union ibv_gid multicast_group(const struct endpoint *end);
void multicast_join(struct endpoint *end);
void multicast_leave(struct endpoint *end);

/* cm.c: by rdma_cm, for -R. The server listens, and tells the client its port. */
__u16 cm_listen(struct endpoint *end);
void cm_accept(struct endpoint *end, struct control *control);
void cm_connect(struct endpoint *end, struct control *control, __u16 port);
/* Destroys the IDs of either, if there are any. */
void cm_close(void);

/* Both ways give a QP the same timers. */
#define RNR_FOREVER	7
#define RNR_TIMER	12

static inline enum ibv_mtu mtu_code(__u32 bytes)
{
	return __builtin_ctz(bytes) - 7;
}

#endif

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

/* cm.c: by rdma_cm, for -R. The server listens, and tells the client its port. */
__u16 cm_listen(struct endpoint *end);
void cm_accept(struct endpoint *end, struct control *control);
void cm_connect(struct endpoint *end, struct control *control, __u16 port);

/* Both ways give a QP the same timers. */
#define ACK_TIMEOUT	14
#define RETRY_COUNT	7
#define RNR_FOREVER	7
#define RNR_TIMER	12

static inline enum ibv_mtu mtu_code(__u32 bytes)
{
	return __builtin_ctz(bytes) - 7;
}

#endif

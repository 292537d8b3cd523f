// SPDX-License-Identifier: GPL-2.0
/*
 * Spoils request number $PLANT_AT of a process, counted from 0, as a faulty
 * driver would: a SEND or WRITE has one bit of its middle byte flipped, a READ
 * leaves out its last byte, and an atomic adds twice.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

static int (*real_post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
static long countdown;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct ibv_sge sge = *wr->sg_list;
	struct ibv_send_wr spoiled = *wr;

	if (countdown--)
		return real_post_send(qp, wr, bad);

	spoiled.sg_list = &sge;
	if (wr->opcode == IBV_WR_RDMA_READ)
		sge.length--;
	else if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		spoiled.wr.atomic.compare_add *= 2;
	else
		((char *)(uintptr_t)sge.addr)[sge.length / 2] ^= 0x10;
	return real_post_send(qp, &spoiled, bad);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	typeof(ibv_open_device) *real = dlvsym(RTLD_NEXT, __func__, "IBVERBS_1.1");
	struct ibv_context *context = real(device);

	if (context) {
		countdown = atol(getenv("PLANT_AT"));
		real_post_send = context->ops.post_send;
		context->ops.post_send = post_send;
	}
	return context;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a line to the file $SPY_LOG for each of some verbs that a process calls, with
 * those arguments that leave no trace in the driver.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define REAL(name)	((typeof(name) *)dlvsym(RTLD_NEXT, #name, "IBVERBS_1.1"))

static struct ibv_context_ops real;
static int log_fd;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	dprintf(log_fd, "%s at_ms %lld\n", __func__, now.tv_sec * 1000LL + now.tv_nsec / 1000000);
	return real.post_send(qp, wr, bad);
}

static int length_of(const struct ibv_recv_wr *wr)
{
	int length;

	for (length = 0; wr; wr = wr->next)
		length++;
	return length;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	dprintf(log_fd, "%s list %d\n", __func__, length_of(wr));
	return real.post_recv(qp, wr, bad);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	dprintf(log_fd, "%s list %d\n", __func__, length_of(wr));
	return real.post_srq_recv(srq, wr, bad);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *own,
			     struct ibv_comp_channel *channel, int vector)
{
	dprintf(log_fd, "create_cq vector %d\n", vector);
	return REAL(ibv_create_cq)(context, entries, own, channel, vector);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = REAL(ibv_open_device)(device);

	log_fd = open(getenv("SPY_LOG"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (context) {
		real = context->ops;
		context->ops.post_send = post_send;
		context->ops.post_recv = post_recv;
		context->ops.post_srq_recv = post_srq_recv;
	}
	return context;
}

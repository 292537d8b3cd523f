// SPDX-License-Identifier: GPL-2.0
/*
 * Ships numbered records to another host, one SEND each, and says how many were delivered.
 *
 *	ship		receives them
 *	ship HOST	sends them
 *
 * It has a bug in an error path, which Documentation/tutorial.md finds.
 */
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <unistd.h>

#define PORT		"7471"
#define RECORDS		200
#define CONNECT_TRIES	300

static char record[64];

/* Return an endpoint that leads to @host or, without one, listens. */
static struct rdma_cm_id *open_endpoint(const char *host)
{
	struct rdma_addrinfo *address, hints = {
		.ai_flags = host ? 0 : RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP,
	};
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, PORT, &hints, &address) ||
	    rdma_create_ep(&id, address, NULL, &attr))
		err(1, "cannot make an endpoint");
	rdma_freeaddrinfo(address);
	return id;
}

static struct rdma_cm_id *connect_to(const char *host)
{
	for (int tries = 0; tries < CONNECT_TRIES; tries++) {
		struct rdma_cm_id *id = open_endpoint(host);

		if (!rdma_connect(id, NULL))
			return id;
		rdma_destroy_ep(id);
		usleep(100 * 1000);
	}
	errx(1, "%s does not answer", host);
}

static struct rdma_cm_id *accept_one(void)
{
	struct rdma_cm_id *id, *listener = open_endpoint(NULL);

	if (rdma_listen(listener, 1) || rdma_get_request(listener, &id) || rdma_accept(id, NULL))
		err(1, "cannot accept");
	return id;
}

/* Send @length bytes of the record. Return true once the peer has them. */
static int deliver(struct rdma_cm_id *id, struct ibv_mr *mr, size_t length)
{
	struct ibv_wc wc;

	if (rdma_post_send(id, NULL, record, length, mr, 0))
		return 0;
	return rdma_get_send_comp(id, &wc) == 1;
}

/* Return true if another record has come. An empty one marks the end. */
static int receive(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	struct ibv_wc wc;

	if (rdma_post_recv(id, NULL, record, sizeof(record), mr))
		return 0;
	return rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS && wc.byte_len;
}

int main(int argc, char **argv)
{
	struct rdma_cm_id *id = argc > 1 ? connect_to(argv[1]) : accept_one();
	struct ibv_mr *mr = rdma_reg_msgs(id, record, sizeof(record));
	int count = 0;

	if (!mr)
		err(1, "cannot register the record");
	if (argc > 1) {
		while (count < RECORDS && deliver(id, mr, sprintf(record, "record %d", count + 1)))
			count++;
		deliver(id, mr, 0);
	} else {
		while (receive(id, mr))
			count++;
	}
	printf("%d\n", count);
	return 0;
}

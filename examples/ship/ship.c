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
#define RECORD_BYTES	64
#define CONNECT_TRIES	300

static char records[RECORDS][RECORD_BYTES];

/* Return an endpoint that leads to @host or, without one, listens. */
static struct rdma_cm_id *open_endpoint(const char *host)
{
	struct rdma_addrinfo *address, hints = {
		.ai_flags = host ? 0 : RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP,
	};
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = RECORDS,
			 .max_send_sge = 1, .max_recv_sge = 1 },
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

static struct ibv_mr *register_records(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = rdma_reg_msgs(id, records, sizeof(records));

	if (!mr)
		err(1, "cannot register the records");
	return mr;
}

/* Return true once the peer has @record. */
static int deliver(struct rdma_cm_id *id, struct ibv_mr *mr, char *record)
{
	struct ibv_wc wc;

	if (rdma_post_send(id, NULL, record, RECORD_BYTES, mr, 0))
		return 0;
	return rdma_get_send_comp(id, &wc) == 1;
}

static int send_records(const char *host)
{
	struct rdma_cm_id *id = connect_to(host);
	struct ibv_mr *mr = register_records(id);
	int count;

	for (count = 0; count < RECORDS; count++) {
		snprintf(records[count], RECORD_BYTES, "record %d", count + 1);
		if (!deliver(id, mr, records[count]))
			break;
	}
	rdma_disconnect(id);
	return count;
}

static int receive_records(void)
{
	struct rdma_cm_id *id, *listener = open_endpoint(NULL);
	struct rdma_cm_event *event;
	struct ibv_mr *mr;
	struct ibv_wc wc;
	int count;

	if (rdma_listen(listener, 1) || rdma_get_request(listener, &id))
		err(1, "cannot listen");
	mr = register_records(id);
	for (count = 0; count < RECORDS; count++)
		if (rdma_post_recv(id, NULL, records[count], RECORD_BYTES, mr))
			err(1, "cannot post a receive");
	if (rdma_accept(id, NULL))
		err(1, "cannot accept");

	/* The next event says that the sender has finished. */
	if (rdma_get_cm_event(id->channel, &event))
		err(1, "cannot wait for the sender");
	for (count = 0; ibv_poll_cq(id->recv_cq, 1, &wc) == 1 && wc.status == IBV_WC_SUCCESS;)
		count++;
	return count;
}

int main(int argc, char **argv)
{
	printf("%d\n", argc > 1 ? send_records(argv[1]) : receive_records());
	return 0;
}

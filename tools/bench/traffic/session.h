/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two ends of a measurement. The client leads:
 *
 *	hello ->, <- welcome, <- address, address ->, <- connected
 *	renew ->, <- address, address ->, <- connected			between runs
 *	leg ->, <- ready, [go ->], traffic, sent <->, <- checked	for each leg
 *	stream ->, <- listening; and tcp ->, traffic			for TCP
 *	bye ->
 *
 * Either may send "error" at any time, and then ends.
 */
#ifndef SESSION_H
#define SESSION_H

#include "control.h"
#include "flow.h"
#include "run.h"

struct session {
	struct settings settings;
	struct device device;
	struct control control;
	struct endpoint end;
	struct flow flow;
	struct meter *meter;
	bool remote;		/* the ends were started apart */
	__u64 allowance;	/* of memory, on a remote server */
	json_t *peer_machine;	/* on a remote client */
	pid_t server_pid;	/* on a client that started its own */
	struct endpoint other_end;	/* with --one-thread, the server's */
	struct flow other;
	__u64 numbered;		/* messages so far, on each QP */
	int stream;		/* the TCP baseline's socket, or 0 */
	__u8 *scratch;		/* for the baselines */
	size_t scratch_bytes;
};

/* What the two ends did in a leg, as one of them knows it. */
struct tally {
	__u64 sent;
	__u64 ns;
	__u64 peer_sent;
	__u64 peer_ns;
	struct cost cost;
};

/* client.c. Without a @host, it starts a server of its own. */
void client_open(struct session *session, const struct device_wish *wish, const char *host,
		 __u16 port);
/* Both ends get new buffers and QPs. */
void client_renew(struct session *session);
void client_run(struct session *session, struct run *run);
void client_close(struct session *session);

/* server.c. Serves the client at the other end of @fd. */
void serve(struct session *session, const struct device_wish *wish, int fd);
/* For --server. @address and @max_memory may be NULL and 0, for their defaults. */
void serve_one_client(struct session *session, const struct device_wish *wish,
		      const char *address, __u16 port, __u64 max_memory);

/* listen.c. Waits at @address, or if that is NULL at those of the devices that @wish allows. */
int await_client(const struct device_wish *wish, const char *address, __u16 port);

/* allowance.c */
__u64 allowance_default(void);
/* Dies if the client's settings, with @baseline_bytes more, need more than it is allowed. */
void allowance_check(const struct session *session, size_t baseline_bytes);

/* session.c */
/* From now on the peer hears why we die. We say nothing ourselves if @quiet. */
void session_attach(struct session *session, int fd, const char *peer, bool quiet);
/* Opens the device, and fits the settings to it. */
void session_settle(struct session *session, const struct device_wish *wish, bool is_client);
void session_create_end(struct session *session, bool is_client);
void session_destroy_end(struct session *session);
/* The traffic of a leg that both ends have prepared, and its checks. */
void session_drive(struct session *session, struct tally *tally);
/* The same for both flows of --one-thread. */
void session_drive_both(struct session *session, struct tally *tally);

/* baselines.c */
/* The next run of either gets new buffers, and a new connection. */
void baselines_renew(struct session *session);
void memcpy_run(struct session *session, struct run *run);
void tcp_run(struct session *session, struct run *run);
void tcp_serve_stream(struct session *session);
void tcp_serve_run(struct session *session, const json_t *request);

#endif

// SPDX-License-Identifier: GPL-2.0
/* What the same messages cost without RDMA. A run's count is its only bound. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "dial.h"
#include "pages.h"
#include "pattern.h"
#include "session.h"
#include "tick.h"

#define STALL_SECONDS	10
/* A receiver takes many small messages at once, as a real one would. */
#define READ_BYTES	(128 << 10)

static size_t area_bytes(size_t message)
{
	return slot_stride(MAX(message, READ_BYTES));
}

static void retire_scratch(struct session *session)
{
	if (session->scratch)
		pages_retire(session->scratch, session->scratch_bytes);
	session->scratch = NULL;
	session->scratch_bytes = 0;
}

static __u8 *scratch(struct session *session, size_t bytes)
{
	if (bytes == session->scratch_bytes)
		return session->scratch;
	retire_scratch(session);
	session->scratch = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (session->scratch == MAP_FAILED)
		die(EXIT_FAILURE, "no memory for the baselines: lower -s");
	session->scratch_bytes = bytes;
	pattern_fill(session->scratch, bytes, 0);
	return session->scratch;
}

void baselines_renew(struct session *session)
{
	retire_scratch(session);
	if (session->stream)
		close(session->stream);
	session->stream = 0;
}

void memcpy_run(struct session *session, struct run *run)
{
	size_t area = area_bytes(run->bytes);
	__u8 *from = scratch(session, 2 * area), *to = from + area;
	int tick = ticks;
	__u64 start, i;
	float *usec;

	meter_start(session->meter);
	start = now_ns();
	for (i = 0; i < run->count; i++) {
		memcpy(to, from, run->bytes);
		/* The compiler must make every copy. */
		asm volatile("" : : "r"(to) : "memory");
		if (tick != ticks) {
			tick = ticks;
			tick_check();
		}
	}
	run->ns = now_ns() - start;
	meter_stop(session->meter, &run->cost);
	run->messages = run->count;
	/* One copy is too short for the clock. */
	usec = more_latencies(run, 1);
	if (usec)
		*usec = run->ns / 1e3 / run->count;
}

static __noreturn void tcp_failed(struct session *session, const char *why)
{
	control_ready(&session->control);
	die(EXIT_FAILURE, "the TCP baseline between %s and %s failed (%s): %s",
	    gid_text(&session->end.own.gid), gid_text(&session->end.peer.gid), why,
	    "let TCP through the firewall, or drop it from --baseline");
}

static int new_socket(struct session *session, struct sockaddr_storage *name)
{
	const struct endpoint *end = &session->end;
	socklen_t length = device_sockaddr(end->device, &end->own.ip, 0, name);
	int fd = socket(name->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (IN6_IS_ADDR_UNSPECIFIED(&end->own.ip))
		tcp_failed(session, "the device has no IP address; use --server");
	if (fd < 0 || bind(fd, (struct sockaddr *)name, length) ||
	    getsockname(fd, (struct sockaddr *)name, &length))
		tcp_failed(session, strerror(errno));
	/* Between two devices of one machine, TCP would otherwise take lo. */
	if (*end->device->netdev && !IN6_ARE_ADDR_EQUAL(&end->own.ip, &end->peer.ip) &&
	    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, end->device->netdev, IF_NAMESIZE))
		tcp_failed(session, strerror(errno));
	return fd;
}

/* With a timeout set, each tick interrupts a call that blocks. */
static void adopt_stream(struct session *session, int fd)
{
	struct timeval timeout = { .tv_sec = 1 };
	int no_delay = session->settings.latency;

	fcntl(fd, F_SETFL, 0);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof(no_delay));
	session->stream = fd;
}

/* Moves @total bytes, through the @room at @buffer. */
static void move(struct session *session, bool out, void *buffer, size_t room, __u64 total)
{
	static int tick;
	int moved_at = ticks;
	__u64 done = 0;

	while (done < total) {
		size_t at = total > room ? 0 : done, length = MIN(total - done, room);
		ssize_t got = out ? send(session->stream, buffer + at, length, MSG_NOSIGNAL) :
				    recv(session->stream, buffer + at, length, 0);

		if (got > 0) {
			done += got;
			moved_at = ticks;
		} else if (!got || (errno != EINTR && errno != EAGAIN)) {
			tcp_failed(session, got ? strerror(errno) : "closed");
		}
		if (tick != ticks) {
			tick = ticks;
			tick_check();
			control_ready(&session->control);
			if (tick - moved_at > STALL_SECONDS * TICKS_A_SECOND)
				tcp_failed(session, "stalled");
		}
	}
}

/* Only the client has been told the token. */
void tcp_serve_stream(struct session *session)
{
	struct sockaddr_storage name;
	int listener = new_socket(session, &name), fd;
	__u32 token, offered;

	baselines_renew(session);
	allowance_check(session, area_bytes(settings_last_size(&session->settings)));
	if (getrandom(&token, sizeof(token), GRND_INSECURE) < 0 || listen(listener, 1))
		tcp_failed(session, strerror(errno));
	/* The port is in the same place for both families. */
	control_send(&session->control, "listening",
		     json_pack("{si sI}", "port", ntohs(((struct sockaddr_in *)&name)->sin_port),
			       "token", (json_int_t)token));
	fd = answer_socket(listener, STALL_SECONDS);
	close(listener);
	if (fd < 0)
		tcp_failed(session, "the client did not connect");
	adopt_stream(session, fd);
	move(session, false, &offered, sizeof(offered), sizeof(offered));
	if (ntohl(offered) != token)
		tcp_failed(session, "another program connected");
}

static void open_stream(struct session *session)
{
	struct sockaddr_storage name;
	int fd = new_socket(session, &name), error;
	socklen_t length;
	json_t *answer;
	__u32 token;

	control_send(&session->control, "stream", NULL);
	answer = control_receive(&session->control, "listening");
	length = device_sockaddr(&session->device, &session->end.peer.ip,
				 message_number(answer, "port", 1, UINT16_MAX), &name);
	token = htonl(message_number(answer, "token", 0, UINT32_MAX));
	json_decref(answer);
	error = dial_socket(fd, (struct sockaddr *)&name, length);
	if (error)
		tcp_failed(session, strerror(error));
	adopt_stream(session, fd);
	move(session, true, &token, sizeof(token), sizeof(token));
}

void tcp_serve_run(struct session *session, const json_t *request)
{
	__u64 bytes = message_number(request, "bytes", 1, settings_last_size(&session->settings));
	__u64 count = message_number(request, "count", 1, MAX_ITERATIONS);
	__u8 *buffer = scratch(session, area_bytes(bytes));

	control_send(&session->control, "ready", NULL);
	if (!session->settings.latency) {
		move(session, false, buffer, MAX(bytes, READ_BYTES), bytes * count);
		move(session, true, buffer, 1, 1);
		return;
	}
	while (count--) {
		move(session, false, buffer, bytes, bytes);
		move(session, true, buffer, bytes, bytes);
	}
}

void tcp_run(struct session *session, struct run *run)
{
	float *usec = more_latencies(run, run->count);
	bool latency = session->settings.latency;
	__u8 *buffer = scratch(session, area_bytes(run->bytes));
	__u64 start, i;

	if (!session->stream)
		open_stream(session);
	control_send(&session->control, "tcp",
		     json_pack("{sI sI}", "bytes", (json_int_t)run->bytes, "count", run->count));
	json_decref(control_receive(&session->control, "ready"));

	meter_start(session->meter);
	start = now_ns();
	for (i = 0; i < run->count; i++) {
		__u64 sent_at = usec ? now_ns() : 0;

		move(session, true, buffer, run->bytes, run->bytes);
		if (latency)
			move(session, false, buffer, run->bytes, run->bytes);
		if (usec)
			usec[i] = (now_ns() - sent_at) /
				  (is_ping_pong(&session->settings) ? 2e3 : 1e3);
	}
	if (!latency) {
		/* The server answers when it has every byte; the last must not wait for more. */
		setsockopt(session->stream, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		setsockopt(session->stream, IPPROTO_TCP, TCP_NODELAY, &(int){ 0 }, sizeof(int));
		move(session, false, buffer, 1, 1);
	}
	run->ns = now_ns() - start;
	meter_stop(session->meter, &run->cost);
	run->messages = run->count;
	run->echoes = is_ping_pong(&session->settings) ? run->count : 0;
}

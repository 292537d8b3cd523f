// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "control.h"
#include "tick.h"

#define MAX_MESSAGE	MIB
#define SILENT_SECONDS	10

void control_init(struct control *control, int fd, const char *peer)
{
	*control = (struct control){
		.fd = fd,
		.peer = peer,
		.input = xcalloc(1, MAX_MESSAGE),
		.heard_at = ticks,
	};
	heartbeat_fd = fd;
}

struct in6_addr ip_of(const struct sockaddr *name)
{
	struct in6_addr address = {};

	if (name && name->sa_family == AF_INET6)
		address = ((const struct sockaddr_in6 *)name)->sin6_addr;
	if (name && name->sa_family == AF_INET) {
		address.s6_addr32[2] = htonl(0xffff);
		address.s6_addr32[3] = ((const struct sockaddr_in *)name)->sin_addr.s_addr;
	}
	return address;
}

struct in6_addr control_address(const struct control *control)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} name = {};
	socklen_t length = sizeof(name);
	struct in6_addr address;

	getsockname(control->fd, &name.any, &length);
	address = ip_of(&name.any);
	if (IN6_IS_ADDR_LOOPBACK(&address) ||
	    (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET))
		return in6addr_any;
	return address;
}

void bad_message(const char *what)
{
	die(EXIT_FAILURE, "the peer sent a bad message (%s): %s", what,
	    "run one release of rxe-bench on both ends, and check the port");
}

__u64 message_number(const json_t *message, const char *key, __u64 min, __u64 max)
{
	const json_t *item = json_object_get(message, key);
	json_int_t value = json_integer_value(item);

	if (!json_is_integer(item) || value < 0 || (__u64)value < min || (__u64)value > max)
		bad_message(key);
	return value;
}

json_t *json_address(const void *address)
{
	char text[INET6_ADDRSTRLEN];

	return json_string(inet_ntop(AF_INET6, address, text, sizeof(text)));
}

void message_address(const json_t *message, const char *key, void *address)
{
	const char *text = json_string_value(json_object_get(message, key));

	if (!text || inet_pton(AF_INET6, text, address) != 1)
		bad_message(key);
}

static bool is_type(const json_t *message, const char *type)
{
	return !strcmp(json_string_value(json_object_get(message, "type")), type);
}

/* The peer's exit status is ours too, if it is one of the documented ones. */
static __noreturn void peer_failed(struct control *control, const json_t *message)
{
	json_int_t status = json_integer_value(json_object_get(message, "status"));
	const char *text = json_string_value(json_object_get(message, "message"));

	control->failed = true;
	die(status == EXIT_USAGE || status == EXIT_WRONG_DATA ? status : EXIT_FAILURE,
	    "%s: %s", control->peer, printable(text ?: "failed"));
}

static void take_line(struct control *control)
{
	char *start = control->input, *limit = start + control->used, *end;

	while (start < limit && *start == '\n')
		start++;
	if (start < limit && *start != '{')
		bad_message("not JSON");
	end = memchr(start, '\n', limit - start);
	if (end) {
		control->next = json_loadb(start, end - start, JSON_REJECT_DUPLICATES, NULL);
		if (!json_is_string(json_object_get(control->next, "type")))
			bad_message("not JSON with a type");
		if (is_type(control->next, "error"))
			peer_failed(control, control->next);
		start = end + 1;
	}
	control->used = limit - start;
	memmove(control->input, start, control->used);
}

/* Returns false if nothing has come. */
static bool read_some(struct control *control)
{
	ssize_t got;

	if (control->used == MAX_MESSAGE)
		bad_message("over 1 MiB");
	got = recv(control->fd, control->input + control->used, MAX_MESSAGE - control->used,
		   MSG_DONTWAIT);
	if (got > 0) {
		control->used += got;
		control->heard_at = ticks;
		return true;
	}
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	control->failed = true;
	tick_check();
	die(EXIT_FAILURE, "the %s has gone (%s): look for the cause there, and start it again",
	    control->peer, got ? strerror(errno) : "it closed the connection");
}

bool control_ready(struct control *control)
{
	if (!control->next && control->used)
		take_line(control);
	while (!control->next && read_some(control))
		take_line(control);
	if (!control->next && ticks - control->heard_at > SILENT_SECONDS * TICKS_A_SECOND)
		die(EXIT_FAILURE, "the %s has been silent for %d s: %s", control->peer,
		    SILENT_SECONDS, "check that it is rxe-bench, is running and can be reached");
	return control->next;
}

json_t *control_receive(struct control *control, const char *type)
{
	json_t *message;

	while (!control_ready(control)) {
		poll(&(struct pollfd){ control->fd, POLLIN, 0 }, 1, -1);
		tick_check();
	}
	message = control->next;
	control->next = NULL;
	if (type && !is_type(message, type))
		bad_message(xasprintf("expected %s", type));
	return message;
}

static bool write_message(struct control *control, const char *type, json_t *body)
{
	int deadline = ticks + SILENT_SECONDS * TICKS_A_SECOND;
	size_t length, done = 0;
	char *text;

	body = body ?: json_object();
	json_object_set_new(body, "type", json_string(type));
	text = json_dumps(body, JSON_COMPACT);
	json_decref(body);
	if (!text)
		return false;
	length = strlen(text);
	text[length++] = '\n';

	heartbeat_fd = -1;
	while (done < length && ticks < deadline) {
		ssize_t sent = send(control->fd, text + done, length - done,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent > 0)
			done += sent;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ control->fd, POLLOUT, 0 }, 1, -1);
		else
			break;
	}
	heartbeat_fd = control->fd;
	free(text);
	return done == length;
}

void control_send(struct control *control, const char *type, json_t *body)
{
	if (write_message(control, type, body))
		return;
	/* Its last words, or the end of the stream, say more than errno. */
	control->failed = true;
	while (control_ready(control))
		json_decref(control_receive(control, NULL));
	die(EXIT_FAILURE, "the %s reads nothing: check that it is running", control->peer);
}

void control_send_error(struct control *control, int status, const char *message)
{
	if (control->peer && !control->failed)
		write_message(control, "error",
			      json_pack("{si ss}", "status", status, "message", printable(message)));
}

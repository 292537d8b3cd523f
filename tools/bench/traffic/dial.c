// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dial.h"
#include "tick.h"

#define CONNECT_SECONDS	5
#define SOCKET_FLAGS	(SOCK_NONBLOCK | SOCK_CLOEXEC)

static bool wait_for(int fd, short event, int seconds)
{
	int deadline = ticks + seconds * TICKS_A_SECOND;

	while (poll(&(struct pollfd){ fd, event, 0 }, 1, -1) <= 0) {
		tick_check();
		if (ticks > deadline)
			return false;
	}
	return true;
}

int dial_socket(int fd, const struct sockaddr *address, socklen_t length)
{
	int error = ETIMEDOUT;

	if (connect(fd, address, length) && errno != EINPROGRESS)
		return errno;
	length = sizeof(error);
	if (wait_for(fd, POLLOUT, CONNECT_SECONDS))
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length);
	return error;
}

int try_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);

	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
		die(EXIT_FAILURE, "cannot accept a connection: %m");
	return fd;
}

int answer_socket(int listener, int seconds)
{
	int fd = -1;

	while (fd < 0 && wait_for(listener, POLLIN, seconds))
		fd = try_accept(listener);
	return fd;
}

struct addrinfo *resolve(const char *host, __u16 port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	char service[8];
	int error;

	snprintf(service, sizeof(service), "%u", port);
	error = getaddrinfo(host, service, &hints, &found);
	if (error)
		die(EXIT_USAGE, "'%s' is no host (%s): %s", printable(host),
		    gai_strerror(error), "give its address; the tests are send, write, read, atomic");
	return found;
}

static void bind_source(int fd, const struct addrinfo *source, const char *text)
{
	if (source && bind(fd, source->ai_addr, source->ai_addrlen))
		die(EXIT_USAGE, "cannot connect from %s (%m): %s", printable(text),
		    "give --source_ip an address of this machine");
}

int dial_server(const char *host, __u16 port, const char *source)
{
	struct addrinfo *from = source ? resolve(source, 0) : NULL;
	struct addrinfo *found = resolve(host, port), *at;
	int fd = -1, error = 0;

	for (at = found; at; at = at->ai_next) {
		if (from && from->ai_family != at->ai_family)
			continue;
		fd = socket(at->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
		if (fd < 0) {
			error = errno;
			continue;
		}
		bind_source(fd, from, source);
		error = dial_socket(fd, at->ai_addr, at->ai_addrlen);
		if (!error)
			break;
		close(fd);
	}
	if (!at && !error)
		die(EXIT_USAGE, "%s and %s are of different IP versions: change --source_ip",
		    printable(source), printable(host));
	if (error)
		die(EXIT_FAILURE, "cannot reach %s port %u (%s): %s", printable(host), port,
		    strerror(error),
		    "start 'rxe-bench --server' there, and give an address that it prints");
	if (from)
		freeaddrinfo(from);
	freeaddrinfo(found);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

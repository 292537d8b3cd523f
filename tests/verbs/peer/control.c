// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "peer.h"

static int control;

static int accept_client(const char *port)
{
	struct addrinfo *ai, hints = {
		.ai_flags = AI_PASSIVE, .ai_family = AF_INET6, .ai_socktype = SOCK_STREAM,
	};
	int fd = socket(AF_INET6, SOCK_STREAM, 0), on = 1, off = 0, client;

	if (fd >= 0) {
		OK(setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)));
	} else {
		hints.ai_family = AF_INET;
		fd = socket(AF_INET, SOCK_STREAM, 0);
	}
	OK(getaddrinfo(NULL, port, &hints, &ai));
	OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	if (bind(fd, ai->ai_addr, ai->ai_addrlen) || listen(fd, 1))
		fail("cannot listen on port %s: %m", port);
	freeaddrinfo(ai);
	client = accept(fd, NULL, NULL);
	if (client < 0)
		fail("cannot accept a client: %m");
	close(fd);
	return client;
}

/* The server may start later than the client. */
static int connect_server(const char *host, const char *port)
{
	struct addrinfo *list, *ai, hints = { .ai_socktype = SOCK_STREAM };
	int fd, err = getaddrinfo(host, port, &hints, &list);
	__u64 start = now_ms();

	if (err)
		fail("%s: %s", host, gai_strerror(err));
	do {
		for (ai = list; ai; ai = ai->ai_next) {
			fd = socket(ai->ai_family, SOCK_STREAM, 0);
			if (fd < 0)
				continue;
			if (!connect(fd, ai->ai_addr, ai->ai_addrlen)) {
				freeaddrinfo(list);
				return fd;
			}
			err = errno;
			close(fd);
		}
		settle();
	} while (keep_waiting(start));
	fail("cannot connect to %s, port %s: %s", host, port, strerror(err));
}

void control_open(const char *host, const char *port)
{
	/* Longer than the peer's own patience, so that its report comes first. */
	struct timeval limit = { .tv_sec = 2 * patience_ms / 1000 };
	int on = 1;

	control = host ? connect_server(host, port) : accept_client(port);
	OK(setsockopt(control, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	OK(setsockopt(control, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
}

void control_swap(__u32 *words, size_t count)
{
	ssize_t len = count * sizeof(*words), done, n;
	size_t i;

	for (i = 0; i < count; i++)
		words[i] = htonl(words[i]);
	if (send(control, words, len, MSG_NOSIGNAL) != len)
		fail("the peer is gone: %m");
	for (done = 0; done < len; done += n) {
		n = recv(control, (char *)words + done, len - done, 0);
		if (n <= 0)
			fail("the peer is gone: %s", n ? strerror(errno) : "connection closed");
	}
	for (i = 0; i < count; i++)
		words[i] = ntohl(words[i]);
}

void control_barrier(void)
{
	__u32 word = 0;

	control_swap(&word, 1);
}

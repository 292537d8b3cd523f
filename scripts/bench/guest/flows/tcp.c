// SPDX-License-Identifier: GPL-2.0
/* Flows that are TCP connections, from the client to the server, with CUBIC. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "flows.h"

#define CONGESTION_CONTROL	"cubic"

struct tcp_flow {
	struct flow flow;
	struct handler handler;
	int fds[ENDS];
	__u64 sent;
	__u64 received;
};

/* Every message is the same. */
static char *message, *inbox;

static __u64 progress(struct flow *flow)
{
	return ((struct tcp_flow *)flow)->received;
}

/* Takes what send() or recv() returned. */
static bool moved(struct tcp_flow *tcp, ssize_t length)
{
	if (!length || (length < 0 && errno != EAGAIN))
		tcp->flow.dead = true;
	return length > 0;
}

static bool receive_some(struct tcp_flow *tcp)
{
	size_t offset = tcp->received % settings.size;
	ssize_t length = recv(tcp->fds[SERVER], inbox, settings.size - offset, MSG_DONTWAIT);

	if (!moved(tcp, length))
		return false;
	if (memcmp(inbox, message + offset, length))
		fail("wrong data: TCP, after %llu bytes", tcp->received);
	tcp->received += length;
	if (tcp->received % settings.size == 0)
		flow_completed(&tcp->flow);
	return true;
}

/* It has no more outstanding than a QP. */
static bool send_some(struct tcp_flow *tcp)
{
	size_t offset = tcp->sent % settings.size;
	ssize_t length;

	if (tcp->sent / settings.size == tcp->flow.messages + settings.depth)
		return false;
	length = send(tcp->fds[CLIENT], message + offset, settings.size - offset,
		      MSG_DONTWAIT | MSG_NOSIGNAL);
	tcp->sent += MAX(length, 0);
	return moved(tcp, length);
}

static void pump(struct handler *handler)
{
	struct tcp_flow *tcp = (void *)handler - offsetof(struct tcp_flow, handler);

	while (receive_some(tcp))
		;
	while (send_some(tcp))
		;
}

/* Bound to its netdev: where both ends share a namespace, it would go through lo. */
static int new_socket(const struct place *place)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int netns = open(place->netns, O_RDONLY), fd, on = 1;

	OK(setns(netns, CLONE_NEWNET));
	close(netns);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	OK(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, place->netdev, strlen(place->netdev)));
	OK(setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, CONGESTION_CONTROL,
		      strlen(CONGESTION_CONTROL)));
	OK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	CHECK(inet_aton(place->address, &address.sin_addr));
	OK(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

void tcp_connect(struct flow **flows, unsigned int count)
{
	/* Closing resets, or what is left unsent would cross the next benchmark's path. */
	const struct linger reset = { .l_onoff = 1 };
	struct tcp_flow *tcps = MUST(calloc(count, sizeof(*tcps)));
	int listener = new_socket(&settings.places[SERVER]);
	struct sockaddr address;
	socklen_t length = sizeof(address);
	__u64 seed = 1;

	message = MUST(malloc(settings.size));
	inbox = MUST(malloc(settings.size));
	for (size_t i = 0; i < settings.size; i++)
		message[i] = random_next(&seed);
	OK(listen(listener, 1));
	OK(getsockname(listener, &address, &length));
	for (unsigned int i = 0; i < count; i++) {
		struct tcp_flow *tcp = &tcps[i];

		tcp->flow.progress = progress;
		tcp->handler.ready = pump;
		tcp->fds[CLIENT] = new_socket(&settings.places[CLIENT]);
		OK(connect(tcp->fds[CLIENT], &address, length));
		tcp->fds[SERVER] = accept(listener, NULL, NULL);
		for (int end = 0; end < ENDS; end++)
			OK(setsockopt(tcp->fds[end], SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)));
		watch(tcp->fds[CLIENT], EPOLLOUT | EPOLLET, &tcp->handler);
		watch(tcp->fds[SERVER], EPOLLIN | EPOLLET, &tcp->handler);
		flows[i] = &tcp->flow;
	}
}

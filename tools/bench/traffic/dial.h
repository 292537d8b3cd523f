/* SPDX-License-Identifier: GPL-2.0 */
/* TCP connections that never wait for long, and that Ctrl-C ends. */
#ifndef DIAL_H
#define DIAL_H

#include <netdb.h>
#include <sys/socket.h>

#include "util.h"

/* Connects @fd, a non-blocking socket. Returns 0 or an error number. */
int dial_socket(int fd, const struct sockaddr *address, socklen_t length);
/* Returns -1 if nobody is waiting at @listener, a non-blocking socket. */
int try_accept(int listener);
/* Returns -1 after @seconds. */
int answer_socket(int listener, int seconds);

/* These die if they fail. */
struct addrinfo *resolve(const char *host, __u16 port);
/* Makes the control connection, from the address @source unless that is NULL. */
int dial_server(const char *host, __u16 port, const char *source);

#endif

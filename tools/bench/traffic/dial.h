/* SPDX-License-Identifier: GPL-2.0 */
/* TCP connections that never wait for long, and that Ctrl-C ends. */
#ifndef DIAL_H
#define DIAL_H

#include <sys/socket.h>

#include "util.h"

/* Connects @fd, a non-blocking socket. Returns 0 or an error number. */
int dial_socket(int fd, const struct sockaddr *address, socklen_t length);
/* Returns -1 after @seconds; 0 means never. */
int answer_socket(int listener, int seconds);

/* These make the control connection, or die. */
int dial_server(const char *host, __u16 port, const char *source);
/* Waits for one client, on every address if @address is NULL, and stops listening. */
int answer_client(const char *address, __u16 port);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A signal ten times a second. It lets a loop that is being timed look after
 * Ctrl-C, its peer and its progress at the cost of one load, and it ends every
 * poll(). Ticks do not pass while the process is stopped.
 */
#ifndef TICK_H
#define TICK_H

#include <signal.h>

#include "util.h"

#define TICKS_A_SECOND	10

extern volatile sig_atomic_t ticks;
/* Gets an empty line each second while it is not -1. */
extern volatile sig_atomic_t heartbeat_fd;

/* Also in a new process, which inherits no timer. */
void tick_start(void);
/* From now on SIGINT, SIGTERM and SIGHUP take effect in tick_check(). */
void tick_catch_interrupts(void);
/* Dies if one of those has come, and otherwise calls tick_hook. */
void tick_check(void);
extern void (*tick_hook)(void);
/* Calls tick_check() meanwhile. */
void tick_sleep(__u64 ns);

#endif

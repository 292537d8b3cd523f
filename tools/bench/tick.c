// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

#include "tick.h"

volatile sig_atomic_t ticks;
volatile sig_atomic_t heartbeat_fd = -1;
void (*tick_hook)(void);
static volatile sig_atomic_t interrupted_by;

static void on_tick(int number)
{
	int saved = errno;

	(void)number;
	ticks++;
	if (heartbeat_fd >= 0 && ticks % TICKS_A_SECOND == 0)
		send(heartbeat_fd, "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	errno = saved;
}

static void on_interrupt(int number)
{
	interrupted_by = number;
}

void tick_start(void)
{
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
	struct timeval period = { .tv_usec = 1000000 / TICKS_A_SECOND };

	signal(SIGPIPE, SIG_IGN);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

void tick_catch_interrupts(void)
{
	/* A second one of the kind ends the process at once. */
	struct sigaction action = {
		.sa_handler = on_interrupt,
		.sa_flags = SA_RESTART | SA_RESETHAND,
	};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

void tick_check(void)
{
	if (interrupted_by)
		die(128 + interrupted_by, "interrupted");
	if (tick_hook)
		tick_hook();
}

void tick_sleep(__u64 ns)
{
	struct timespec left = { ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };

	while (nanosleep(&left, &left))
		tick_check();
}

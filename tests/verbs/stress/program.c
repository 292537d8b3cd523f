// SPDX-License-Identifier: GPL-2.0
/* A test's other processes, and how they keep in step with it. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

struct program *program_start(void (*run)(struct program *self, const void *arg), const void *arg)
{
	struct program *program = mmap(NULL, sizeof(*program), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid;

	CHECK(program != MAP_FAILED);
	pid = fork();
	CHECK(pid >= 0);
	program->pid = pid ?: getpid();
	if (pid)
		return program;
	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	dev_open(&dev_a, dev_a.ctx->device, dev_a.ipv6);
	dev_open(&dev_b, dev_b.ctx->device, dev_b.ipv6);
	run(program, arg);
	doing("the closing check of the other program's buffers");
	buf_check_all();
	_exit(EXIT_SUCCESS);
}

void program_reach(struct program *program, unsigned int stage)
{
	__atomic_store_n(&program->stage, stage, __ATOMIC_RELEASE);
}

bool program_reached(const struct program *program, unsigned int stage)
{
	return __atomic_load_n(&program->stage, __ATOMIC_ACQUIRE) >= stage;
}

static void check_status(int status)
{
	if (WIFSIGNALED(status))
		fail("another program ended by a signal: %s", strsignal(WTERMSIG(status)));
	if (status)
		fail("another program has failed");
}

void program_await(struct program *program, unsigned int stage)
{
	bool ours = program->pid != getpid();
	int status;

	while (!program_reached(program, stage)) {
		if (ours && waitpid(program->pid, &status, WNOHANG)) {
			check_status(status);
			fail("another program ended before stage %u", stage);
		}
		usleep(5000);
	}
}

void program_join(struct program *program)
{
	int status;

	CHECK_EQ(waitpid(program->pid, &status, 0), program->pid);
	check_status(status);
}

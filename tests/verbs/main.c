// SPDX-License-Identifier: GPL-2.0
/* Chooses tests, runs each in a child process, and prints one line for it. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tap/tap.h"
#include "test.h"

/* A whole test may take this many times the patience of one wait. */
#define TEST_PATIENCE (6 * ((rounds - 1) / USUAL_ROUNDS + 1))
#define USUAL_ROUNDS 20

struct test {
	const char *name;
	void (*plain)(void);
	void (*with_row)(const void *row);
	const void *row;
	struct test *next;
};

struct dev dev_a, dev_b;
unsigned int rounds = USUAL_ROUNDS;

static struct test *tests, **tests_tail = &tests;
static struct ibv_device *device_a, *device_b;
static bool ipv6;

void test_register(const char *name, void (*plain)(void), void (*with_row)(const void *row),
		   const void *row)
{
	struct test *test = MUST(malloc(sizeof(*test)));

	*test = (struct test){ MUST(strdup(name)), plain, with_row, row, NULL };
	*tests_tail = test;
	tests_tail = &test->next;
}

static __noreturn void run_child(const struct test *test, int output)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(output, STDERR_FILENO);
	dev_open(&dev_a, device_a, ipv6);
	dev_open(&dev_b, device_b, ipv6);
	if (test->plain)
		test->plain();
	else
		test->with_row(test->row);
	doing("the closing check of all buffers");
	buf_check_all();
	_exit(EXIT_SUCCESS);
}

/* Reads until the child closes the pipe; false if time runs out first. */
static bool collect(int fd, FILE *log)
{
	__u64 now, deadline = now_ms() + TEST_PATIENCE * patience_ms;
	struct pollfd pfd = { .fd = fd, .events = POLLIN };
	char chunk[512];
	ssize_t n;

	while ((now = now_ms()) < deadline) {
		if (poll(&pfd, 1, deadline - now) <= 0)
			continue;
		n = read(fd, chunk, sizeof(chunk));
		if (n <= 0)
			return true;
		fwrite(chunk, 1, n, log);
	}
	return false;
}

/* Returns the exit status of the test, and its messages in @log. */
static int supervise(const struct test *test, FILE *log)
{
	int fds[2], status;
	__u64 start;
	pid_t pid;

	OK(pipe(fds));
	pid = fork();
	CHECK(pid >= 0);
	if (!pid)
		run_child(test, fds[1]);
	close(fds[1]);
	if (!collect(fds[0], log)) {
		fprintf(log, "timed out after %u ms\n", TEST_PATIENCE * patience_ms);
		kill(pid, SIGKILL);
	}
	close(fds[0]);
	for (start = now_ms(); waitpid(pid, &status, WNOHANG) != pid;) {
		if (!keep_waiting(start)) {
			fprintf(log, "process %d is stuck in the kernel\n", pid);
			return EXIT_FAILURE;
		}
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	fprintf(log, "ended by a signal: %s\n", strsignal(WTERMSIG(status)));
	return EXIT_FAILURE;
}

static void run_test(const struct test *test)
{
	char *text;
	size_t len;
	FILE *log = MUST(open_memstream(&text, &len));
	int status = supervise(test, log);

	fclose(log);
	if (status == EXIT_SKIP)
		tap_skip(test->name, text);
	else
		tap_result(test->name, !status, status ? text : "");
	free(text);
	if (status == EXIT_USAGE)	/* no test can run on this device */
		exit(EXIT_USAGE);
}

static __noreturn void exit_with_help(FILE *out, int status)
{
	fputs("usage: verbs-test -d DEV [-p PEERDEV] [-6] [-t SECONDS] [-r N] [-l] [[!]NAME_GLOB...]\n"
	      "  -d DEV      the RDMA device to test\n"
	      "  -p PEERDEV  put the second end of each connection on this device\n"
	      "  -6          use the global IPv6 GID, not the IPv4 one\n"
	      "  -t SECONDS  how long to await one completion or event (10)\n"
	      "  -r N        how often a test of verbs-stress repeats itself (20)\n"
	      "  -l          list the tests\n", out);
	exit(status);
}

int main(int argc, char **argv)
{
	const char *name = NULL, *peer_name = NULL;
	bool list = false;
	const struct test *test;
	int opt;

	while ((opt = getopt(argc, argv, "d:p:6t:r:lh")) != -1) {
		if (opt == 'd')
			name = optarg;
		else if (opt == 'p')
			peer_name = optarg;
		else if (opt == '6')
			ipv6 = true;
		else if (opt == 't')
			patience_ms = parse_number("-t", optarg, 1, 3600) * 1000;
		else if (opt == 'r')
			rounds = parse_number("-r", optarg, 1, 1000000);
		else if (opt == 'l')
			list = true;
		else if (opt == 'h')
			exit_with_help(stdout, EXIT_SUCCESS);
		else
			exit_with_help(stderr, EXIT_USAGE);
	}
	if (!list) {
		if (!name)
			exit_with_help(stderr, EXIT_USAGE);
		device_a = dev_find(name);
		device_b = dev_find(peer_name ?: name);
	}
	for (test = tests; test; test = test->next) {
		if (!tap_chosen(test->name, argv + optind))
			continue;
		if (list)
			puts(test->name);
		else
			run_test(test);
	}
	return tap_exit_status();
}

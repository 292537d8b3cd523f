// SPDX-License-Identifier: GPL-2.0
/* usage: unit [GLOB]...  Each test has a process, so a crash fails only it. */
#include <sys/wait.h>
#include <unistd.h>
#include "../../tap/tap.h"
#include "unit.h"

#define MAX_TESTS	512
#define SKIPPED		77
#define TEST_SECONDS	120

static struct test {
	const char *name;
	void (*run)(void);
	enum link link;
} tests[MAX_TESTS];
static int test_count;

enum link test_link;
const char *test_skip;
char test_case[128];

void test_add(const char *name, void (*run)(void), enum link link)
{
	assert(test_count < MAX_TESTS);
	tests[test_count++] = (struct test){ name, run, link };
}

void check_equal(u64 got, u64 wanted, const char *text, const char *file, int line)
{
	if (got == wanted)
		return;
	fprintf(stderr, "%s:%d: %s is %llu, not %llu\n", file, line, text, got, wanted);
	if (*test_case)
		fprintf(stderr, "in the case: %s\n", test_case);
	_exit(1);
}

static void run_test(const struct test *test)
{
	static char text[1 << 16];
	FILE *log = tmpfile();
	int status;
	pid_t pid;

	pid = log ? fork() : -1;
	if (!pid) {
		dup2(fileno(log), STDERR_FILENO);
		alarm(TEST_SECONDS);
		test_link = test->link;
		/* Tests count packets, so only those about ECN send the one that asks for it. */
		rxe_tunables.ecn = false;
		test->run();
		world_reset();
		if (test_skip)
			tap_skip(test->name, test_skip);
		exit(test_skip ? SKIPPED : 0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0) {
		perror("unit: cannot run a test");
		exit(2);
	}

	if (WIFSIGNALED(status))
		dprintf(fileno(log), "%s\n", strsignal(WTERMSIG(status)));
	rewind(log);
	text[fread(text, 1, sizeof(text) - 1, log)] = '\0';
	fclose(log);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != SKIPPED)
		tap_result(test->name, !status, text);
}

int main(int argc __attribute__((unused)), char **argv)
{
	for (int i = 0; i < test_count; i++)
		if (tap_chosen(tests[i].name, argv + 1))
			run_test(&tests[i]);
	return tap_exit_status();
}

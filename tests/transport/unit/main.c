// SPDX-License-Identifier: GPL-2.0
/* usage: unit [GLOB]...  Each test has a process, so a crash fails only it. */
#include <fnmatch.h>
#include <sys/wait.h>
#include <unistd.h>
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

static bool passes(const struct test *test)
{
	FILE *log = tmpfile();
	char line[512];
	int status;
	pid_t pid;

	fflush(stdout);
	pid = log ? fork() : -1;
	if (!pid) {
		dup2(fileno(log), STDERR_FILENO);
		alarm(TEST_SECONDS);
		test_link = test->link;
		test->run();
		world_reset();
		if (test_skip)
			printf("ok %s # SKIP %s\n", test->name, test_skip);
		exit(test_skip ? SKIPPED : 0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0) {
		perror("unit: cannot run a test");
		exit(2);
	}

	if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED)
		status = 0;
	else
		printf("%s %s\n", status ? "not ok" : "ok", test->name);
	rewind(log);
	while (fgets(line, sizeof(line), log))
		printf("# %s", line);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	fclose(log);
	return !status;
}

int main(int argc, char **argv)
{
	int ran = 0, failed = 0;

	for (int i = 0; i < test_count; i++) {
		bool wanted = argc == 1;

		for (int arg = 1; arg < argc; arg++)
			wanted |= !fnmatch(argv[arg], tests[i].name, 0);
		ran += wanted;
		failed += wanted && !passes(&tests[i]);
	}
	if (!ran) {
		fprintf(stderr, "unit: no test has such a name\n");
		return 2;
	}
	return !!failed;
}

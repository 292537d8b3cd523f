// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counter.h"
#include "files.h"
#include "profile.h"
#include "tick.h"

#define ANSWER_SECONDS	120
/* Not a multiple of any kernel's tick. */
#define FREQUENCY	"997"

/* In a folder of its own, where perf also keeps its caches. */
static struct {
	char *folder;
	pid_t pid;
	int commands;
	int answers;
	const char *event;
	json_t *gaps;
} perf;

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *where)
{
	(void)info, (void)kind, (void)where;
	return remove(path);
}

static void clean_up(void)
{
	if (perf.pid) {
		kill(perf.pid, SIGKILL);
		waitpid(perf.pid, NULL, 0);
	}
	nftw(perf.folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static __noreturn void perf_failed(void)
{
	char *said = first_line("%s/errors", perf.folder);

	die(EXIT_FAILURE, "--profile: perf failed (%s): %s", said && *said ? said : "no message",
	    "install linux-perf, and check that 'perf record -a true' works");
}

/* Its output goes to the file "report". Ctrl-C is for us alone. */
static void spawn(const char * const argv[])
{
	perf.pid = fork();
	if (perf.pid < 0)
		die(EXIT_FAILURE, "--profile: cannot start perf: %m");
	if (perf.pid)
		return;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!chdir(perf.folder) && freopen("errors", "w", stderr) &&
	    freopen("report", "w", stdout) && freopen("/dev/null", "r", stdin)) {
		setenv("HOME", perf.folder, 1);
		setenv("LC_ALL", "C", 1);
		unsetenv("DEBUGINFOD_URLS");
		execvp(argv[0], (char **)argv);
		fprintf(stderr, "%m\n");
		fflush(stderr);
	}
	_exit(127);
}

static void finish(void)
{
	int status;

	while (!waitpid(perf.pid, &status, WNOHANG)) {
		poll(NULL, 0, -1);
		tick_check();
	}
	perf.pid = 0;
	if (status)
		perf_failed();
}

static void command(const char *line)
{
	int deadline = ticks + ANSWER_SECONDS * TICKS_A_SECOND;
	char answer[16];

	if (write(perf.commands, line, strlen(line)) < 0)
		perf_failed();
	while (poll(&(struct pollfd){ perf.answers, POLLIN, 0 }, 1, -1) <= 0 && ticks < deadline)
		tick_check();
	if (ticks >= deadline || read(perf.answers, answer, sizeof(answer)) <= 0)
		perf_failed();
}

static bool may_count(__u32 type, __u64 config, int cpu, bool *user_only)
{
	struct counter counter;
	int error = counter_open(&counter, type, config, cpu);

	*user_only = counter.user_only;
	counter_close(&counter);
	return !error;
}

static void add_gap(const char *text)
{
	json_array_append_new(perf.gaps, json_string(text));
}

/* Returns perf's argument that says whom to follow. */
static char *choose_what_is_allowed(pid_t other)
{
	bool user_only, everyone, cycles;

	cycles = may_count(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, -1, &user_only);
	everyone = may_count(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0, &user_only);
	if (!everyone && !may_count(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, -1, &user_only))
		die(EXIT_FAILURE, "--profile: the kernel allows no perf event: %s",
		    "run as root, or lower kernel.perf_event_paranoid");

	perf.event = cycles ? (user_only ? "cycles:u" : "cycles") :
			      (user_only ? "cpu-clock:u" : "cpu-clock");
	if (!cycles)
		add_gap("code with interrupts off, whose time goes to what turns them on (no PMU)");
	if (user_only)
		add_gap("the kernel: run as root");
	if (everyone)
		return xasprintf("--all-cpus");
	add_gap("workers, other programs and interrupts on other CPUs: run as root");
	return xasprintf("--pid=%d,%d", getpid(), other ?: getpid());
}

void profile_open(pid_t other)
{
	int commands[2], answers[2];
	char *whom, *control;

	perf.gaps = json_array();
	whom = choose_what_is_allowed(other);
	perf.folder = xasprintf("%s/rxe-bench.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(perf.folder) || pipe(commands) || pipe(answers))
		die(EXIT_FAILURE, "--profile: cannot make %s: %m: set TMPDIR",
		    printable(perf.folder));
	atexit(clean_up);

	control = xasprintf("--control=fd:%d,%d", commands[0], answers[1]);
	spawn((const char *[]){ "perf", "record", whom, "--event", perf.event, "--freq", FREQUENCY,
				"--delay=-1", control, "--no-buildid", "--no-buildid-cache",
				"--no-bpf-event", "--output=perf.data", NULL });
	close(commands[0]);
	close(answers[1]);
	perf.commands = commands[1];
	perf.answers = answers[0];
	free(whom);
	free(control);
	profile_sample(false);
}

void profile_sample(bool on)
{
	command(on ? "enable\n" : "disable\n");
}

/* Left to itself, perf takes a module's symbols from a file, which may be another build. */
static void copy_kallsyms(void)
{
	char *path = xasprintf("%s/kallsyms", perf.folder), buffer[BUFSIZ];
	FILE *from = fopen("/proc/kallsyms", "re"), *to = fopen(path, "we");
	size_t got;

	while (from && to && (got = fread(buffer, 1, sizeof(buffer), from)))
		fwrite(buffer, 1, got, to);
	if (!to || ferror(to) || fclose(to))
		die(EXIT_FAILURE, "--profile: cannot write %s: %m: set TMPDIR", printable(path));
	if (from)
		fclose(from);
	free(path);
}

json_t *profile_close(void)
{
	char *path = xasprintf("%s/report", perf.folder);
	json_t *profile;
	FILE *report;

	command("stop\n");
	finish();
	copy_kallsyms();
	spawn((const char *[]){ "perf", "report", "--stdio", "--input=perf.data",
				"--kallsyms=kallsyms", "--fields=sample,dso,symbol",
				"--sort=dso,symbol", "--field-separator=\t", NULL });
	finish();

	report = fopen(path, "re");
	if (!report)
		perf_failed();
	profile = profile_flatten(report, perf.gaps);
	json_object_set_new(profile, "event", json_string(perf.event));
	fclose(report);
	free(path);
	return profile;
}

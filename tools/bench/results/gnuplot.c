// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "results/gnuplot.h"
#include "results/output.h"
#include "results/results.h"
#include "util.h"

#define MAX_CHARACTERS	120
#define INSTALL_IT	"install it (on Debian, gnuplot-nox), or leave out --plot"

/* gnuplot looks for quotes, backquotes and macros before it decodes escapes. */
void gnuplot_string(FILE *script, const char *text)
{
	char *clean = printable(text);
	unsigned int characters = 0;
	unsigned char *at;

	fputc('"', script);
	for (at = (unsigned char *)clean; *at; at++) {
		if ((*at & 0xc0) != 0x80 && ++characters > MAX_CHARACTERS) {
			fputs("...", script);
			break;
		}
		fprintf(script, "\\%03o", *at);
	}
	fputc('"', script);
	free(clean);
}

static const char *terminal_for(const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";

	if (!strcasecmp(suffix, ".svg"))
		return "svg size 900,520 dynamic font 'sans-serif,14'";
	if (!strcasecmp(suffix, ".png"))
		return "pngcairo size 1350,780 font 'sans,15' linewidth 1.5 pointscale 1.5";
	die(EXIT_USAGE, "--plot: cannot tell the format of '%s': end the name in .svg or .png",
	    printable(path));
}

/* Starting it to find out would take seconds under an emulator. */
static bool gnuplot_is_installed(void)
{
	char *list = xasprintf("%s", getenv("PATH") ?: "/bin:/usr/bin"), *rest = list;
	bool found = false;

	while (rest && !found) {
		const char *directory = strsep(&rest, ":");
		char *program = xasprintf("%s/gnuplot", *directory ? directory : ".");

		found = !access(program, X_OK);
		free(program);
	}
	free(list);
	return found;
}

void check_plot_path(const char *path)
{
	terminal_for(path);
	check_output_path("--plot", path);
	if (!gnuplot_is_installed())
		die(EXIT_USAGE, "--plot needs gnuplot, which is not in PATH: " INSTALL_IT);
}

/* Returns its wait status. @files become its standard descriptors. */
static int spawn_and_wait(const int files[3])
{
	static char *const argv[] = { "gnuplot", "--default-settings", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int fd, error, status;
	sigset_t none;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	for (fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, files[fd], fd);
	/* In a group of its own, it finishes the plot in spite of Ctrl-C. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);

	error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		die(EXIT_USAGE, "cannot run gnuplot: %s: " INSTALL_IT, strerror(error));
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		die(EXIT_USAGE, "cannot wait for gnuplot: %m: leave out --plot");
	return status;
}

/* Closes @fd. */
static char *contents(int fd, size_t *size)
{
	char *data;

	*size = lseek(fd, 0, SEEK_END);
	data = xcalloc(*size + 1, 1);
	if (pread(fd, data, *size, 0) != (ssize_t)*size)
		die(EXIT_USAGE, "cannot read gnuplot's output: %m: leave out --plot");
	close(fd);
	return data;
}

/* gnuplot escapes text for XML, except for "]]>" and what looks like a character's number. */
static void write_svg(const char *path, const char *image)
{
	struct buffer text;
	FILE *out = buffer_open(&text);
	const char *at;

	for (at = image; *at; at++) {
		if (!strncmp(at, "&#", 2))
			fputs("&amp;", out);
		else if (at - image >= 2 && !strncmp(at - 2, "]]>", 3))
			fputs("&gt;", out);
		else
			fputc(*at, out);
	}
	buffer_close(&text);
	write_file(path, text.data, text.size);
	free(text.data);
}

void gnuplot_draw(const char *path, const char *script)
{
	size_t size, complaint_size;
	char *image, *complaint;
	int files[3], fd, status;

	for (fd = 0; fd < 3; fd++) {
		files[fd] = memfd_create("gnuplot", MFD_CLOEXEC);
		if (files[fd] < 0)
			die(EXIT_USAGE, "no memory file for gnuplot: %m: leave out --plot");
	}
	if (dprintf(files[0], "set encoding utf8\nset terminal %s noenhanced background 'white'\n%s",
		    terminal_for(path), script) < 0 || lseek(files[0], 0, SEEK_SET))
		die(EXIT_USAGE, "cannot write gnuplot's script: %m: leave out --plot");

	status = spawn_and_wait(files);
	close(files[0]);
	image = contents(files[1], &size);
	complaint = contents(files[2], &complaint_size);
	/* It repeats the command before it says what is wrong. */
	if (status || !size)
		die(EXIT_USAGE, "gnuplot could not draw '%s' (%s): use gnuplot 5 with cairo",
		    printable(path), printable(strstr(complaint, "line ") ?: complaint));
	if (!strncmp(terminal_for(path), "svg", strlen("svg")))
		write_svg(path, image);
	else
		write_file(path, image, size);
	free(complaint);
	free(image);
}

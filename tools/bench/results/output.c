// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "results/output.h"
#include "results/results.h"
#include "util.h"

#define MAX_LINKS	40
/* Every decimal of this many digits survives a double, so 0.1 stays 0.1. */
#define REAL_DIGITS	15

FILE *buffer_open(struct buffer *buffer)
{
	buffer->file = open_memstream(&buffer->data, &buffer->size);
	if (!buffer->file)
		die(EXIT_USAGE, "out of memory: free some");
	return buffer->file;
}

char *buffer_close(struct buffer *buffer)
{
	if (ferror(buffer->file) || fclose(buffer->file))
		die(EXIT_USAGE, "out of memory: free some");
	return buffer->data;
}

static void put_value(FILE *out, const json_t *value)
{
	const char *key;
	json_t *member;
	size_t i = 0;

	if (json_is_string(value)) {
		fputs(json_string_value(value), out);
	} else if (json_is_array(value)) {
		json_array_foreach(value, i, member) {
			fputs(i ? ", " : "", out);
			put_value(out, member);
		}
	} else if (json_is_object(value)) {
		json_object_foreach((json_t *)value, key, member) {
			fprintf(out, "%s%s=", i++ ? ", " : "", key);
			put_value(out, member);
		}
	} else if (value && !json_is_null(value)) {
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
	}
}

char *value_text(const json_t *value)
{
	struct buffer raw;
	char *text;

	put_value(buffer_open(&raw), value);
	text = printable(buffer_close(&raw));
	free(raw.data);
	return text;
}

/* With its slash. */
static char *directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xasprintf("%.*s", (int)(slash - path + 1), path) : xasprintf("./");
}

/* Where @path's links lead, be there a file or not. NULL if to an open descriptor. */
static char *follow_links(const char *path)
{
	char *name = xasprintf("%s", path);
	int hops;

	for (hops = 0; name && hops < MAX_LINKS; hops++) {
		char link[PATH_MAX + 1] = "", *directory;
		struct statfs fs;

		if (readlink(name, link, PATH_MAX) < 0)
			break;
		directory = directory_of(name);
		free(name);
		if (!statfs(directory, &fs) && fs.f_type == PROC_SUPER_MAGIC)
			name = NULL;
		else
			name = xasprintf("%s%s", *link == '/' ? "" : directory, link);
		free(directory);
	}
	return name;
}

/* The standard descriptor that already writes to @path, or -1. */
static int standard_descriptor(const char *path)
{
	struct stat named, opened;
	int fd;

	if (!strcmp(path, "-"))
		return STDOUT_FILENO;
	if (stat(path, &named))
		return -1;
	for (fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &opened) && opened.st_dev == named.st_dev &&
		    opened.st_ino == named.st_ino)
			return fd;
	return -1;
}

bool output_is_stream(const char *path)
{
	char *target = follow_links(path);
	struct stat status;
	bool stream = !target || standard_descriptor(path) >= 0 ||
		      (!stat(path, &status) && !S_ISREG(status.st_mode));

	free(target);
	return stream;
}

/* The functions from here to replace() return an errno, or 0. */
static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, data, size));

		if (done < 0)
			return errno;
		data += done;
		size -= done;
	}
	return 0;
}

static int append(const char *path, const void *data, size_t size)
{
	int fd = standard_descriptor(path), error;

	if (fd >= 0) {
		fflush(stdout);
		return write_all(fd, data, size);
	}
	fd = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
	if (fd < 0)
		return errno;
	error = write_all(fd, data, size);
	close(fd);
	return error;
}

static int inherit_mode(int fd, const char *target)
{
	struct stat old;

	if (stat(target, &old))
		return 0;
	/* Only root may give a file away, and some file systems have no owners. */
	if (fchown(fd, old.st_uid, old.st_gid))
		old.st_mode &= ACCESSPERMS;
	return fchmod(fd, old.st_mode & ALLPERMS) && errno != EPERM ? errno : 0;
}

/* With no @data, this only finds out whether a file can be made there. */
static int replace(const char *path, const void *data, size_t size)
{
	char *target = follow_links(path), *directory = directory_of(target);
	char *temporary = xasprintf("%s.rxe-bench-%d-%llx", directory, getpid(), now_ns());
	sigset_t all, before;
	int fd, error;

	/* No signal may leave the temporary file behind. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
	if (fd < 0) {
		error = errno;
	} else {
		error = inherit_mode(fd, target) ?: write_all(fd, data, size);
		if (!error && data && (fsync(fd) || rename(temporary, target)))
			error = errno;
		close(fd);
		if (error || !data)
			unlink(temporary);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	free(temporary);
	free(directory);
	free(target);
	return error;
}

static __noreturn void cannot_write(const char *option, const char *path, int error)
{
	const char *cure = "name a file in a directory that you may write to";

	if (error == ENOENT && *path)
		cure = "create its directory first";
	else if (error == ENOSPC || error == EDQUOT || error == EFBIG)
		cure = "make room, or name another place";
	else if (error == EPIPE)
		cure = "keep its reader running";
	die(EXIT_USAGE, "%s%scannot write '%s': %s: %s", option, *option ? ": " : "",
	    printable(path), strerror(error), cure);
}

void check_output_path(const char *option, const char *path)
{
	struct stat status;
	int error = 0;

	if (standard_descriptor(path) >= 0)
		return;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		error = EISDIR;
	else if (access(path, W_OK) && (errno != ENOENT || !*path))
		error = errno;
	else if (!output_is_stream(path))
		error = replace(path, NULL, 0);
	if (error)
		cannot_write(option, path, error);
}

void write_file(const char *path, const void *data, size_t size)
{
	int error = output_is_stream(path) ? append(path, data, size) : replace(path, data, size);

	if (error)
		cannot_write("", path, error);
}

void write_json(const char *path, const json_t *record)
{
	struct buffer text;
	FILE *out = buffer_open(&text);

	if (json_dumpf(record, out, JSON_INDENT(2) | JSON_REAL_PRECISION(REAL_DIGITS)))
		die(EXIT_USAGE, "cannot encode the results for '%s': free some memory",
		    printable(path));
	fputc('\n', out);
	buffer_close(&text);
	write_file(path, text.data, text.size);
	free(text.data);
}

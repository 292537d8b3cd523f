// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/output.h"
#include "results/results.h"
#include "util.h"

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

/* Where @path's links lead. It sets errno and returns NULL on failure. */
static char *resolve(const char *path)
{
	char *target = realpath(path, NULL);
	struct stat status;
	FILE *file;

	if (target || errno != ENOENT)
		return target;
	if (lstat(path, &status))
		return xasprintf("%s", path);
	/* A link to nothing resolves only while its file exists. */
	file = fopen(path, "ae");
	if (!file)
		return NULL;
	fclose(file);
	target = realpath(path, NULL);
	if (target)
		unlink(target);
	return target;
}

/* The standard stream that already writes to @path, or NULL. */
static FILE *standard_stream(const char *path)
{
	FILE *streams[] = { stdout, stderr };
	struct stat named, opened;
	size_t i;

	if (!strcmp(path, "-"))
		return stdout;
	if (stat(path, &named))
		return NULL;
	for (i = 0; i < ARRAY_SIZE(streams); i++)
		if (!fstat(fileno(streams[i]), &opened) && opened.st_dev == named.st_dev &&
		    opened.st_ino == named.st_ino)
			return streams[i];
	return NULL;
}

bool output_is_stream(const char *path)
{
	struct stat status;

	return standard_stream(path) || !fnmatch("/dev/fd/*", path, FNM_PATHNAME) ||
	       !fnmatch("/proc/*/fd/*", path, FNM_PATHNAME) ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

/* The functions from here to replace() return an errno, or 0. */
static int put(FILE *file, const void *data, size_t size)
{
	return (size && !fwrite(data, size, 1, file)) || fflush(file) ? errno : 0;
}

static int append(const char *path, const void *data, size_t size)
{
	FILE *file = standard_stream(path);
	int error;

	if (file)
		return put(file, data, size);
	file = fopen(path, "ae");
	if (!file)
		return errno;
	error = put(file, data, size);
	fclose(file);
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

static int replace_target(const char *target, const void *data, size_t size)
{
	char *temporary = xasprintf("%s/.rxe-bench-%d-%llx", dirname(strdupa(target)), getpid(),
				    now_ns());
	FILE *file = fopen(temporary, "wxe");
	int error = errno;

	if (file) {
		error = inherit_mode(fileno(file), target) ?: put(file, data, size);
		if (!error && data && (fsync(fileno(file)) || rename(temporary, target)))
			error = errno;
		fclose(file);
		if (error || !data)
			unlink(temporary);
	}
	free(temporary);
	return error;
}

/* With no @data, this only finds out whether a file can be made there. */
static int replace(const char *path, const void *data, size_t size)
{
	sigset_t all, before;
	char *target;
	int error;

	/* No signal may leave a temporary file behind. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	target = resolve(path);
	error = target ? replace_target(target, data, size) : errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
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

	if (standard_stream(path))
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

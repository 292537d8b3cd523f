// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "sysfs.h"

__u64 read_number(const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	__u64 value;
	FILE *file;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%llu", &value) != 1)
		fail("no number in %s", path);
	fclose(file);
	return value;
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		fail("%s: %m", path);
	close(fd);
}

__u64 dev_counter(const struct dev *dev, const char *name)
{
	const char *device = dev->ctx->device->ibdev_path;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/lifespan", device);
	/* ib_core's cache lasts 10 ms. Root can shorten that, but not below a tick. */
	if (!access(path, W_OK)) {
		write_text(path, "0");
		usleep(10000);
	} else {
		usleep(50000);
	}
	return read_number("%s/ports/1/hw_counters/%s", device, name);
}

// SPDX-License-Identifier: GPL-2.0
/* Appends a line to $PAGE_LOG for each populated mapping: the numbers of its physical pages. */
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME_MASK	((1ULL << 55) - 1)

static void log_pages(uintptr_t start, size_t bytes)
{
	int map = open("/proc/self/pagemap", O_RDONLY);
	FILE *log = fopen(getenv("PAGE_LOG"), "a");
	size_t page = sysconf(_SC_PAGESIZE), i;
	unsigned long long entry;
	char line[1 << 16];

	assert(map >= 0 && log);
	/* Both ends write here, so a line must be one write. */
	setvbuf(log, line, _IOFBF, sizeof(line));
	for (i = start / page; i < (start + bytes) / page; i++)
		if (pread(map, &entry, sizeof(entry), i * sizeof(entry)) > 0)
			fprintf(log, "%llu ", entry & FRAME_MASK);
	fputc('\n', log);
	fclose(log);
	close(map);
}

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	typeof(mmap) *real = dlsym(RTLD_NEXT, __func__);
	void *memory = real(address, bytes, protection, flags, fd, offset);

	if (memory != MAP_FAILED && (flags & MAP_POPULATE))
		log_pages((uintptr_t)memory, bytes);
	return memory;
}

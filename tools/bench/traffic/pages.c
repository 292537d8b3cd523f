// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "pages.h"

/* The buffers of 32 runs of -a. */
#define KEPT_BYTES	(256 * MIB)
#define KEPT_MAPPINGS	1024

static struct iovec kept[KEPT_MAPPINGS];
static size_t oldest, count, total, most = KEPT_BYTES;

static void release_oldest(void)
{
	munmap(kept[oldest].iov_base, kept[oldest].iov_len);
	total -= kept[oldest].iov_len;
	oldest = (oldest + 1) % KEPT_MAPPINGS;
	count--;
}

void pages_retire(void *memory, size_t bytes)
{
	/* The kernel may take them when memory is short. It cannot take huge pages or a file's. */
	if (bytes > most || madvise(memory, bytes, MADV_FREE)) {
		munmap(memory, bytes);
		return;
	}
	while (count == KEPT_MAPPINGS || total + bytes > most)
		release_oldest();
	kept[(oldest + count++) % KEPT_MAPPINGS] = (struct iovec){ memory, bytes };
	total += bytes;
}

void pages_keep_at_most(size_t bytes)
{
	most = MIN(bytes, KEPT_BYTES);
}

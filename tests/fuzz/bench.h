/* SPDX-License-Identifier: GPL-2.0 */
/* What rxe-bench's targets share. */
#ifndef FUZZ_BENCH_H
#define FUZZ_BENCH_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

int LLVMFuzzerTestOneInput(const __u8 *data, size_t size);

/* No file and no peer may put a control character on the user's terminal. */
static inline void check_message(const char *text)
{
	assert(*text);
	for (; *text; text++)
		assert((unsigned char)*text >= ' ' && *text != 0x7f);
}

#endif

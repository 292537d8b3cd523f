/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which physical pages a buffer has decides how it fits the CPU's caches, and so
 * how fast it is copied. The kernel hands out first what was freed last, so a
 * buffer that is unmapped and mapped again is the same buffer. For the next one
 * to be another, the old one has to stay.
 */
#ifndef PAGES_H
#define PAGES_H

#include "util.h"

/* In place of munmap(), for a whole mapping that is no longer registered. */
void pages_retire(void *memory, size_t bytes);
/* From now on, no more than @bytes stay. */
void pages_keep_at_most(size_t bytes);

#endif

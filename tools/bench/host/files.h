/* SPDX-License-Identifier: GPL-2.0 */
/* The small files of /proc and /sys. */
#ifndef FILES_H
#define FILES_H

#include "util.h"

/* The first line, printable and to be freed; NULL if it cannot be read. */
[[gnu::format(printf, 1, 2)]]
char *first_line(const char *format, ...);
/* From lines of "key: value", likewise. */
char *value_of_key(const char *path, const char *key);

#endif

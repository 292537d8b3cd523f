/* SPDX-License-Identifier: GPL-2.0 */
/* Replacing a file atomically, and the text that goes into one. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <jansson.h>
#include <stdio.h>

/* Text that is gathered in memory. It must not move while it is open. */
struct buffer {
	FILE *file;
	char *data;
	size_t size;
};

FILE *buffer_open(struct buffer *buffer);
/* Returns the text, for the caller to free. */
char *buffer_close(struct buffer *buffer);

/* Any value on one line, printable: "KASAN, lockdep", "verb=send, latency=0". */
char *value_text(const json_t *value);

void write_file(const char *path, const void *data, size_t size);

#endif

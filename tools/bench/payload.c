// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "payload.h"

#define FLAG		"--payload_file_path"
#define MAX_FILE	(16 * MIB)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define SEPARATORS	", \t\r\n"

static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = xcalloc(MAX_FILE + 2, 1);
	size_t length = file ? fread(text, 1, MAX_FILE + 1, file) : 0;

	if (!file || ferror(file))
		die(EXIT_USAGE, FLAG ": cannot read %s: %m", printable(path));
	fclose(file);
	if (length > MAX_FILE)
		die(EXIT_USAGE, FLAG ": %s is over %d MiB: give a shorter pattern, which is repeated",
		    printable(path), MAX_FILE / MIB);
	if (strlen(text) != length)
		die(EXIT_USAGE, FLAG ": %s is binary or UTF-16: save it as ASCII or UTF-8",
		    printable(path));
	return text;
}

const __u8 *read_payload(const char *path, size_t *bytes)
{
	char *text = read_text(path), *start = text, *word;
	__u32 *words = xcalloc(strlen(text) / strlen("0x0"), sizeof(*words));
	size_t count = 0;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		start += strlen(BYTE_ORDER_MARK);
	for (word = strtok(start, SEPARATORS); word; word = strtok(NULL, SEPARATORS)) {
		/* Without it, 10 could be ten or sixteen. */
		if (strncasecmp(word, "0x", 2))
			die(EXIT_USAGE, FLAG ": word %zu, '%.20s', lacks its 0x: write 0x1234abcd,0x...",
			    count + 1, printable(word));
		words[count] = htole32(parse_integer(FLAG, word, 0, UINT32_MAX));
		count++;
	}
	if (!count)
		die(EXIT_USAGE, FLAG ": %s has no word: write 0x1234abcd,0x...", printable(path));
	free(text);
	*bytes = count * sizeof(*words);
	return (const __u8 *)words;
}

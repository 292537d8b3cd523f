/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes that differ with their offset and with a key, on any CPU alike. */
#ifndef PATTERN_H
#define PATTERN_H

#include "util.h"

void pattern_fill(__u8 *memory, size_t bytes, __u64 key);
/* With bytes that each differ from the pattern's. */
void pattern_spoil(__u8 *memory, size_t bytes, __u64 key);
__u8 pattern_byte(size_t offset, __u64 key);
/* The offset of the first byte that differs, or @bytes. */
size_t pattern_mismatch(const __u8 *memory, size_t bytes, __u64 key);

#endif

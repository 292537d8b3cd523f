// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <string.h>

#include "pattern.h"

/* SplitMix64's output function. */
static __u64 mix(__u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static __u64 word_at(size_t offset, __u64 seed)
{
	return mix(seed + (offset / 8 + 1) * 0x9e3779b97f4a7c15);
}

__u8 pattern_byte(size_t offset, __u64 key)
{
	return word_at(offset, mix(key)) >> (offset % 8 * 8);
}

static void fill(__u8 *memory, size_t bytes, __u64 key, __u64 flip)
{
	__u64 seed = mix(key);
	size_t at;

	for (at = 0; at + 8 <= bytes; at += 8) {
		__le64 word = htole64(word_at(at, seed) ^ flip);

		memcpy(memory + at, &word, sizeof(word));
	}
	for (; at < bytes; at++)
		memory[at] = pattern_byte(at, key) ^ flip;
}

void pattern_fill(__u8 *memory, size_t bytes, __u64 key)
{
	fill(memory, bytes, key, 0);
}

void pattern_spoil(__u8 *memory, size_t bytes, __u64 key)
{
	fill(memory, bytes, key, ~0ULL);
}

size_t pattern_mismatch(const __u8 *memory, size_t bytes, __u64 key)
{
	__u64 seed = mix(key);
	size_t at;

	for (at = 0; at + 8 <= bytes; at += 8) {
		__le64 word;

		memcpy(&word, memory + at, sizeof(word));
		if (le64toh(word) != word_at(at, seed))
			break;
	}
	while (at < bytes && memory[at] == pattern_byte(at, key))
		at++;
	return at;
}

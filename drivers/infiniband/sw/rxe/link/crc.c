// SPDX-License-Identifier: GPL-2.0
/*
 * On x86-64 with AVX, crc_x86.S sums a payload while it copies it. Other CPUs
 * get the kernel's own CRC, after the copy.
 */
#include "../compat/crc.h"
#include "crc.h"

u32 rxe_crc_table[4][256] __read_mostly;
static struct crypto_shash *kernel_crc __read_mostly;

#ifdef CONFIG_X86_64
#include "crc_x86.h"

static enum { NO_VECTORS, AVX, AVX2, AVX512 } vectors __read_mostly;
static struct rxe_crc_keys keys __read_mostly __aligned(16);

static void choose_vectors(void)
{
	if (!boot_cpu_has(X86_FEATURE_PCLMULQDQ) || !boot_cpu_has(X86_FEATURE_AVX) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		return;
	rxe_crc_derive_keys(&keys);
	vectors = AVX;
	if (!boot_cpu_has(X86_FEATURE_VPCLMULQDQ) || !boot_cpu_has(X86_FEATURE_AVX2))
		return;
	vectors = AVX2;
	if (boot_cpu_has(X86_FEATURE_AVX512DQ) && !rxe_cpu_prefers_ymm() &&
	    cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL))
		vectors = AVX512;
}

/* The first bytes of @length that the vector unit will take; maybe none. */
static __always_inline u32 enter_for(struct rxe_crc_unit *unit, u32 length)
{
	if (length < RXE_CRC_MIN_BYTES)
		return 0;
	if (unlikely(!unit->entered)) {
		if (!vectors || !irq_fpu_usable())
			return 0;
		kernel_fpu_begin();
		unit->entered = true;
	}
	return round_down(length, RXE_CRC_BLOCK);
}

void rxe_crc_leave(struct rxe_crc_unit *unit)
{
	if (unit->entered)
		kernel_fpu_end();
	unit->entered = false;
}

/* Direct calls, because an indirect one is dear under retpolines. */
static __always_inline u32 vector_sum(u32 crc, const u8 *data, u32 length)
{
	if (vectors == AVX512)
		return rxe_crc_sum_avx512(crc, NULL, data, length, &keys);
	if (vectors == AVX2)
		return rxe_crc_sum_avx2(crc, NULL, data, length, &keys);
	return rxe_crc_sum_avx(crc, NULL, data, length, &keys);
}

static __always_inline u32 vector_copy(u32 crc, u8 *to, const u8 *from, u32 length)
{
	if (vectors == AVX512)
		return rxe_crc_copy_avx512(crc, to, from, length, &keys);
	if (vectors == AVX2)
		return rxe_crc_copy_avx2(crc, to, from, length, &keys);
	return rxe_crc_copy_avx(crc, to, from, length, &keys);
}

/*
 * For a header or a tail. crc32_le() would enter the vector unit for it or, if
 * we are in there already, go byte by byte.
 */
u32 rxe_crc_short(u32 crc, const u8 *data, u32 length)
{
	for (; length >= sizeof(u32); length -= sizeof(u32), data += sizeof(u32))
		crc = rxe_crc_word(crc ^ get_unaligned_le32(data));
	while (length--)
		crc = crc >> 8 ^ rxe_crc_table[0][(u8)crc ^ *data++];
	return crc;
}

static u32 scalar_sum(u32 crc, const u8 *data, u32 length)
{
	return length < RXE_CRC_MIN_BYTES ? rxe_crc_short(crc, data, length) :
					    rxe_kernel_crc(kernel_crc, crc, data, length);
}

#else

#define choose_vectors()	do {} while (0)
#define enter_for(...)		0
#define vector_sum(...)		0
#define vector_copy(...)	0

void rxe_crc_leave(struct rxe_crc_unit *unit)
{
}

u32 rxe_crc_short(u32 crc, const u8 *data, u32 length)
{
	return crc32_le(crc, data, length);
}

static u32 scalar_sum(u32 crc, const u8 *data, u32 length)
{
	return rxe_kernel_crc(kernel_crc, crc, data, length);
}

#endif

u32 rxe_crc(struct rxe_crc_unit *unit, u32 crc, const u8 *data, u32 length)
{
	u32 bulk = enter_for(unit, length);

	if (bulk)
		crc = vector_sum(crc, data, bulk);
	return bulk == length ? crc : scalar_sum(crc, data + bulk, length - bulk);
}

/* The CRC is that of the bytes at @to, even if those at @from are changing. */
u32 rxe_crc_copy(struct rxe_crc_unit *unit, u32 crc, u8 *to, const u8 *from, u32 length)
{
	u32 bulk = enter_for(unit, length);

	if (bulk)
		crc = vector_copy(crc, to, from, bulk);
	if (bulk == length)
		return crc;
	memcpy(to + bulk, from + bulk, length - bulk);
	return scalar_sum(crc, to + bulk, length - bulk);
}

void rxe_crc_init(void)
{
	u8 bytes[ARRAY_SIZE(rxe_crc_table)] = {};
	u32 value, zeros;

	for (value = 0; value <= U8_MAX; value++) {
		bytes[0] = value;
		for (zeros = 0; zeros < sizeof(bytes); zeros++)
			rxe_crc_table[zeros][value] = crc32_le(0, bytes, 1 + zeros);
	}
	choose_vectors();
	kernel_crc = rxe_kernel_crc_alloc();
}

void rxe_crc_exit(void)
{
	rxe_kernel_crc_free(kernel_crc);
}

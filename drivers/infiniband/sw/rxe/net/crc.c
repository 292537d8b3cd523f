// SPDX-License-Identifier: GPL-2.0
/* With AVX, crc_x86.S sums a payload as it copies it. Other CPUs get the kernel's CRC-32. */
#include "../compat/crc.h"
#include "crc.h"

u32 rxe_crc_table[4][256] __read_mostly;
static struct crypto_shash *kernel_crc __read_mostly;

#ifdef CONFIG_X86_64
#include "crc_x86.h"

static enum { NO_VECTORS, AVX, AVX2, AVX512 } vectors __read_mostly;
static struct rxe_crc_keys keys __read_mostly __aligned(16);

static void rxe_crc_choose_vectors(void)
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

/* Returns how many of @length bytes the vector code will take, and enters the FPU if any. */
static __always_inline u32 rxe_crc_fpu_begin(struct rxe_crc_fpu *fpu, u32 length)
{
	if (length < RXE_CRC_MIN_BYTES)
		return 0;
	if (unlikely(!fpu->entered)) {
		if (!vectors || !irq_fpu_usable())
			return 0;
		kernel_fpu_begin();
		fpu->entered = true;
	}
	return round_down(length, RXE_CRC_BLOCK);
}

/**
 * rxe_crc_fpu_end() - leave the FPU, if rxe_crc() or rxe_crc_copy() has entered it
 * @fpu: what was passed to them
 */
void rxe_crc_fpu_end(struct rxe_crc_fpu *fpu)
{
	if (fpu->entered)
		kernel_fpu_end();
	fpu->entered = false;
}

/* These are direct calls, because an indirect one is expensive under retpolines. */
#define rxe_crc_vector(op, ...)							\
	(vectors == AVX512 ? rxe_crc_##op##_avx512(__VA_ARGS__, &keys) :	\
	 vectors == AVX2 ? rxe_crc_##op##_avx2(__VA_ARGS__, &keys) :		\
			   rxe_crc_##op##_avx(__VA_ARGS__, &keys))

/**
 * rxe_crc_short() - sum a header or a tail
 * @crc: the CRC's state
 * @data: the bytes
 * @length: how many
 *
 * crc32_le() would enter the FPU for these few bytes or, if we are in it, go byte by byte.
 *
 * Return: the new state.
 */
u32 rxe_crc_short(u32 crc, const u8 *data, u32 length)
{
	for (; length >= sizeof(u32); length -= sizeof(u32), data += sizeof(u32))
		crc = rxe_crc_word(crc ^ get_unaligned_le32(data));
	while (length--)
		crc = crc >> 8 ^ rxe_crc_table[0][(u8)crc ^ *data++];
	return crc;
}

static u32 rxe_crc_scalar(u32 crc, const u8 *data, u32 length)
{
	return length < RXE_CRC_MIN_BYTES ? rxe_crc_short(crc, data, length) :
					    rxe_kernel_crc(kernel_crc, crc, data, length);
}

#else

#define rxe_crc_choose_vectors()	do {} while (0)
#define rxe_crc_fpu_begin(...)		0
#define rxe_crc_vector(...)		0
#define rxe_crc_scalar(...)		rxe_kernel_crc(kernel_crc, __VA_ARGS__)

void rxe_crc_fpu_end(struct rxe_crc_fpu *fpu)
{
}

u32 rxe_crc_short(u32 crc, const u8 *data, u32 length)
{
	return crc32_le(crc, data, length);
}

#endif

/**
 * rxe_crc() - sum bytes as crc32_le() does
 * @fpu: the FPU section, which this may enter
 * @crc: the CRC's state
 * @data: the bytes
 * @length: how many
 *
 * Return: the new state.
 */
u32 rxe_crc(struct rxe_crc_fpu *fpu, u32 crc, const u8 *data, u32 length)
{
	u32 bulk = rxe_crc_fpu_begin(fpu, length);

	if (bulk)
		crc = rxe_crc_vector(sum, crc, NULL, data, bulk);
	return bulk == length ? crc : rxe_crc_scalar(crc, data + bulk, length - bulk);
}

/**
 * rxe_crc_copy() - copy bytes and sum them
 * @fpu: the FPU section, which this may enter
 * @crc: the CRC's state
 * @to: the target
 * @from: the source
 * @length: the bytes to copy
 *
 * Return: the new state, which is true of the bytes at @to even if those at @from are changing.
 */
u32 rxe_crc_copy(struct rxe_crc_fpu *fpu, u32 crc, u8 *to, const u8 *from, u32 length)
{
	u32 bulk = rxe_crc_fpu_begin(fpu, length);

	if (bulk)
		crc = rxe_crc_vector(copy, crc, to, from, bulk);
	if (bulk == length)
		return crc;
	memcpy(to + bulk, from + bulk, length - bulk);
	return rxe_crc_scalar(crc, to + bulk, length - bulk);
}

/**
 * rxe_crc_init() - fill in rxe_crc_table, and choose the fastest code for this CPU
 */
void rxe_crc_init(void)
{
	u8 bytes[ARRAY_SIZE(rxe_crc_table)] = {};
	u32 value, zeros;

	for (value = 0; value <= U8_MAX; value++) {
		bytes[0] = value;
		for (zeros = 0; zeros < sizeof(bytes); zeros++)
			rxe_crc_table[zeros][value] = crc32_le(0, bytes, 1 + zeros);
	}
	rxe_crc_choose_vectors();
	kernel_crc = rxe_kernel_crc_alloc();
}

/**
 * rxe_crc_exit() - undo rxe_crc_init()
 */
void rxe_crc_exit(void)
{
	rxe_kernel_crc_free(kernel_crc);
}

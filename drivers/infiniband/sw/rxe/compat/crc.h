/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's fastest CRC-32. Where crc32_le() is only a table, the
 * accelerated code is reached through the crypto API.
 */
#ifndef RXE_COMPAT_CRC_H
#define RXE_COMPAT_CRC_H

#include <crypto/hash.h>
#include <linux/crc32.h>

#ifdef CONFIG_X86_64
#include <linux/cpufeature.h>
#include <asm/fpu/api.h>

/* User-Mode Linux takes its flags from the host, which has checked this. */
#ifdef CONFIG_UML
#define cpu_has_xfeatures(...)	true
#endif

#ifdef X86_FEATURE_PREFER_YMM
#define rxe_cpu_prefers_ymm()	boot_cpu_has(X86_FEATURE_PREFER_YMM)
#else
#define rxe_cpu_prefers_ymm()	false
#endif
#endif

#if IS_ENABLED(CONFIG_CRC32_ARCH) || !IS_ENABLED(CONFIG_X86)

static inline struct crypto_shash *rxe_kernel_crc_alloc(void)
{
	return NULL;
}

static inline void rxe_kernel_crc_free(struct crypto_shash *tfm)
{
}

static inline u32 rxe_kernel_crc(struct crypto_shash *tfm, u32 crc, const u8 *data,
				 u32 length)
{
	return crc32_le(crc, data, length);
}

#else

/* Below this, entering the SIMD unit costs more than it saves. */
#define RXE_CRC_SIMD_BYTES	128

/* NULL if the crypto API has nothing better than crc32_le() for this CPU. */
static inline struct crypto_shash *rxe_kernel_crc_alloc(void)
{
	struct crypto_shash *tfm = crypto_alloc_shash("crc32", 0, 0);

	if (IS_ERR(tfm))
		return NULL;
	if (strcmp(crypto_shash_driver_name(tfm), "crc32-generic"))
		return tfm;
	crypto_free_shash(tfm);
	return NULL;
}

static inline void rxe_kernel_crc_free(struct crypto_shash *tfm)
{
	crypto_free_shash(tfm);
}

static noinline u32 rxe_kernel_crc_simd(struct crypto_shash *tfm, u32 crc, const u8 *data,
					u32 length)
{
	SHASH_DESC_ON_STACK(desc, tfm);
	__le32 result;

	desc->tfm = tfm;
	if (crypto_shash_import(desc, &crc) ||
	    crypto_shash_finup(desc, data, length, (u8 *)&result))
		return crc32_le(crc, data, length);
	return le32_to_cpu(result);
}

static inline u32 rxe_kernel_crc(struct crypto_shash *tfm, u32 crc, const u8 *data,
				 u32 length)
{
	if (!tfm || length < RXE_CRC_SIMD_BYTES)
		return crc32_le(crc, data, length);
	return rxe_kernel_crc_simd(tfm, crc, data, length);
}

#endif
#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver's assembly takes from the kernel. */
#define SYM_FUNC_START(name)	.globl name; name:
#define SYM_FUNC_END(name)	.size name, . - name
#define RET			ret

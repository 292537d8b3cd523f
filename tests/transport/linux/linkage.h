/* SPDX-License-Identifier: GPL-2.0 */
/* These macros are assembly, which checkpatch would read as C in a header. */
#include "linkage.S"

// SPDX-License-Identifier: GPL-2.0
/* What older releases of rdma-core's rxe provider get wrong: see Documentation/features.md. */
#include "doctor.h"
#include "host/machine.h"

#define CHECK		"rdma-core"
#define LACKS_CQ	33
#define UD_WORKS	39
#define CQ_WORKS	55
#define INLINE_WORKS	64
#define UPGRADE		"install 55 or later, as Debian 13 has"

void check_rdma_core(bool distributions_module)
{
	struct rdma_core library = find_rdma_core();
	const char *which = xasprintf("release %u.%u (%s)", library.release, library.fix,
				      library.file ?: "");

	if (!library.release) {
		finding(SKIPPED, CHECK, NULL, "the name of %s does not tell its release",
			library.file ?: "libibverbs");
		return;
	}
	if (library.release < UD_WORKS && !distributions_module)
		finding(WARNING, CHECK, NULL, "with %s, UD sends fail on this project's driver: %s",
			which, UPGRADE);
	if (library.release <= LACKS_CQ)
		finding(WARNING, CHECK, NULL, "with %s, soft-RoCE has no extended CQ: " UPGRADE, which);
	else if (library.release < CQ_WORKS)
		finding(WARNING, CHECK, NULL, "with %s, %s: " UPGRADE ", or poll with ibv_poll_cq()",
			which, "soft-RoCE's extended CQ can give stale completions");
	else if (library.release < INLINE_WORKS)
		finding(FINE, CHECK, NULL, "%s; on soft-RoCE, %s needs %d", which,
			"ibv_wr_set_inline_data_list()", INLINE_WORKS);
	else
		finding(FINE, CHECK, NULL, "%s", which);
}

// SPDX-License-Identifier: GPL-2.0
/* The release of rdma-core that this process runs on. No call tells it, but its file's name does. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

struct rdma_core find_rdma_core(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	struct rdma_core found = {};
	struct link_map *map;

	if (!library)
		return found;
	if (!dlinfo(library, RTLD_DI_LINKMAP, &map))
		found.file = realpath(map->l_name, NULL);
	/* After the 1 come the revision of the ABI, and the release: 1.14.44.0. */
	if (found.file &&
	    sscanf(basename(found.file), "libibverbs.so.1.%*u.%u.%u", &found.release, &found.fix) != 2)
		found.release = 0;
	dlclose(library);
	return found;
}

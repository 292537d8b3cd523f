// SPDX-License-Identifier: GPL-2.0
/* What this project's driver does to fail on purpose: see Documentation/faults.md. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <unistd.h>

#include "files.h"
#include "machine.h"
#include "nldev.h"

/* A link is strict for life, whatever the parameter says later. Its limits tell. */
#define STRICT_RD_ATOMIC	16

int count_fault_rules(void)
{
	char *line = first_line(RXE_PARAMETERS "/fault_rules");
	int count = line ? atoi(line) : -1;

	free(line);
	return count;
}

bool is_strict(const struct nldev *device, const struct ibv_device_attr *attr)
{
	return device->soft_roce && !access(RXE_PARAMETERS "/strict", F_OK) &&
	       attr->max_qp_rd_atom <= STRICT_RD_ATOMIC;
}

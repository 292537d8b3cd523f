// SPDX-License-Identifier: GPL-2.0
/* Makes module parameters of the transport's tunables. Documentation/parameters.md has them all. */
#include <linux/moduleparam.h>
#include "../transport/tunables.h"

struct rxe_parameter {
	unsigned int *value;
	unsigned int min;
	unsigned int max;
};

static int rxe_parameters_set(const char *text, const struct kernel_param *param)
{
	const struct rxe_parameter *range = param->arg;
	unsigned int value;

	if (kstrtouint(text, 10, &value) || value < range->min || value > range->max) {
		pr_err("%s must be a number from %u to %u\n", param->name, range->min, range->max);
		return -EINVAL;
	}
	WRITE_ONCE(*range->value, value);
	return 0;
}

static int rxe_parameters_get(char *buffer, const struct kernel_param *param)
{
	const struct rxe_parameter *range = param->arg;

	return sysfs_emit(buffer, "%u\n", *range->value);
}

#define RXE_PARAMETER(name, min, max, text)						\
	static struct rxe_parameter rxe_parameter_##name = { &rxe_tunables.name, min, max };	\
	module_param_call(name, rxe_parameters_set, rxe_parameters_get,			\
			  &rxe_parameter_##name, 0644);					\
	MODULE_PARM_DESC(name, text " (" #min " to " #max ")")

RXE_PARAMETER(initial_window, 1, 4096, "Packets in flight to a peer of which nothing is known");
RXE_PARAMETER(path_memory_ms, 100, 3600000, "How long a measurement of a path is believed");
RXE_PARAMETER(random_loss_percent, 0, 50, "The most loss that is not taken for congestion");
RXE_PARAMETER(reorder_mib, 0, 1024, "Memory of a device for packets that came early");

module_param_named(ecn, rxe_tunables.ecn, bool, 0644);
MODULE_PARM_DESC(ecn, "Use ECN towards peers that are seen to answer its mark");

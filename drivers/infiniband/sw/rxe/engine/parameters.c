// SPDX-License-Identifier: GPL-2.0
/* Makes module parameters of the data path's tunables. Documentation/parameters.md has them all. */
#include <linux/moduleparam.h>
#include "../transport/tunables.h"
#include "intercept.h"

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

#define RXE_PARAMETER_AT(name, value, min, max, text)					\
	static struct rxe_parameter rxe_parameter_##name = { &(value), min, max };	\
	module_param_call(name, rxe_parameters_set, rxe_parameters_get,			\
			  &rxe_parameter_##name, 0644);					\
	MODULE_PARM_DESC(name, text " (" #min " to " #max ")")
#define RXE_PARAMETER(name, ...)	RXE_PARAMETER_AT(name, rxe_tunables.name, __VA_ARGS__)

RXE_PARAMETER(initial_window, 1, 4096, "Packets in flight to a peer of which nothing is known");
RXE_PARAMETER(path_memory_ms, 100, 3600000, "How long a measurement of a path is believed");
RXE_PARAMETER(random_loss_percent, 0, 50, "The most loss that is not taken for congestion");
RXE_PARAMETER(reorder_mib, 0, 1024, "Memory of a device for packets that came early");
RXE_PARAMETER_AT(strict_delay_us, rxe_latency_us, 1, 1000000,
		 "The least time between a post and its start, on a strict device");

module_param_named(ecn, rxe_tunables.ecn, bool, 0644);
MODULE_PARM_DESC(ecn, "Use ECN towards peers that are seen to answer its mark");

// SPDX-License-Identifier: GPL-2.0
/* What an operator may change, and its defaults, with which every simulated scenario runs. */
#include "tunables.h"

struct rxe_tunables rxe_tunables __read_mostly = {
	.initial_window = 16,
	.path_memory_ms = 2000,
	.random_loss_percent = 10,
	.reorder_mib = 128,
	.ecn = true,
};

DEFINE_STATIC_KEY_FALSE(rxe_intercept_key);

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Prefetch of on-demand regions, which uses no link.

prefetch() {
	only_ours "has no on-demand paging"
	fixture local
	build/tests/programs/prefetch
}

check_program advice prefetch

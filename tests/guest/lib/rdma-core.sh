# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# run_rdma_core_suite [GLOB...]: on the fixture's device. Our driver is held to
# the list for the Debian whose suite this is.
run_rdma_core_suite() {
	local list=/dev/null

	[[ $DRIVER != ours ]] ||
		list=tests/programs/rdma-core-debian-$(cut -d . -f 1 /etc/debian_version).txt
	tests/programs/rdma-core-suite "$CLIENT_DEV" "$(gid_index "$CLIENT_DEV" "$CLIENT_ADDR")" \
		"$list" "$@"
}

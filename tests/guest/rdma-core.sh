# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma-core's own tests. Documentation/compatibility.md explains the skips.
# timeout: 900

# The distribution's driver passes this many.
MIN_PASSES=96

rdma_core_suite() {
	fixture "$1"
	tests/programs/rdma-core-suite "$CLIENT_DEV" "$(gid_index "$CLIENT_DEV" "$CLIENT_ADDR")" \
		"$MIN_PASSES" "${@:2}"
}

for link in local wire; do
	TEST_TIMEOUT=400 check_program "$link" rdma_core_suite "$link"
done

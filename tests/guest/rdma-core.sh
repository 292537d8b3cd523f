# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma-core's own tests. Documentation/compatibility.md explains the skips.
# timeout: 900

# shellcheck source=/dev/null
. tests/guest/lib/rdma-core.sh

rdma_core_suite() {
	fixture "$1"
	run_rdma_core_suite "${@:2}"
}

for link in local wire; do
	TEST_TIMEOUT=400 check_program "$link" rdma_core_suite "$link"
done

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Allocations that fail, on a kernel with fault injection.
# timeout: 1200

# shellcheck source=/dev/null
. tests/guest/lib/stress.sh

inject() {
	local kind

	[[ -e /proc/self/fail-nth ]] || skip "this kernel has no fault injection"
	for kind in /sys/kernel/debug/fail{slab,_page_alloc}; do
		echo N >"$kind/ignore-gfp-wait"
		echo 0 >"$kind/verbose"
	done
	echo N >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
	fixture veth
}

in_verbs() {
	inject
	verbs_stress 'allocation_*' "$@"
}

in_adding_a_link() {
	inject
	forget_fixture
	ip link add spare up type dummy
	ip address add 10.2.0.1/24 dev spare
	verbs_stress 'link_*'
}

in_loading() {
	inject
	forget_fixture
	MODULE=$(modinfo -n rdma_rxe) verbs_stress 'module_*'
}

check_program verbs in_verbs
check_program link in_adding_a_link
check_program module in_loading

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The last suite of each boot of the debug kernel.

unloading_leaves_no_leak() {
	local control=/sys/kernel/debug/kmemleak leaks

	[[ -e $control ]] || fail "this kernel has no kmemleak"
	remove_devices
	[[ ! -d /sys/module/rdma_rxe ]] || rmmod rdma_rxe
	# An object is reported once it is 5 s old and unchanged between scans.
	echo scan >"$control"
	pause 6
	echo scan >"$control"
	leaks=$(head -n 55 "$control")
	[[ -z $leaks ]] || fail "$leaks"
}

check unloading_leaves_no_leak

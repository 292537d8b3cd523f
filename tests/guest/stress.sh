# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Programs and peers that misbehave. "rxe_test.rounds" says how often.
# timeout: 7200

# shellcheck source=/dev/null
. tests/guest/lib/stress.sh

# Whatever they do, the driver must not write to the kernel's log.
quietly() {
	only_ours "makes none of these promises"
	fixture "$1"
	mark_kernel_log
	verbs_stress "${@:2}"
	expect_failure kernel_logged '*rxe*'
}

forged_packets() {
	scratch_fixture veth
	ip -batch - <<-END
		address add 10.1.0.11/24 dev veth1
		route add local 10.1.0.12 dev veth2
		neighbour add 10.1.0.12 dev veth1 lladdr $(</sys/class/net/veth2/address)
	END
	mark_kernel_log
	verbs_stress 'packet_*' "$@"
	expect_failure kernel_logged '*rxe*'
}

on_a_file_system_of_its_own() {
	modprobe ext4 || skip "this kernel has no ext4"
	modprobe loop
	mkdir "$TMP/mount"
	mke2fs -q "$TMP/image" 2M
	mount -t ext4 -o loop "$TMP/image" "$TMP/mount"
	trap 'fsfreeze --unfreeze "$TMP/mount" 2>/dev/null || true; umount -l "$TMP/mount"' EXIT
	STALLING_FILE=$TMP/mount/file quietly local 'stalled_*' "$@"
}

nothing_is_left_and_the_module_unloads() {
	scratch_fixture local
	[[ $(rdma resource show qp) != *"type RC"* && -z $(rdma resource show mr) ]] ||
		fail "$(rdma resource show)"
	rmmod rdma_rxe
}

# The checkout may lie where that user cannot reach it.
as_nobody() {
	fixture local
	install build/tests/verbs/verbs-test /run/verbs-test
	ulimit -l $((128 << 10))
	setpriv --reuid=nobody --regid=nogroup --clear-groups \
		/run/verbs-test -d "$CLIENT_DEV" -t $((10 * SLOWDOWN)) '!huge_pages_*' "$@"
}

for topic in teardown rings isolation fairness; do
	check_program "$topic" quietly veth "${topic}_*"
done
check_program packets forged_packets
check_program paging on_a_file_system_of_its_own
check_program wire quietly wire 'reconnecting_*'
check_program local quietly local 'reconnecting_*'
check_program nobody as_nobody
check nothing_is_left_and_the_module_unloads

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # start_perftest sets $server and $client
#
# Things vanish under traffic. The harness and the launcher watch the kernel
# log; the tests check that nothing blocks or stays behind.
# debian: module_unloads_under_traffic

# Returns once data flows. $1 is the link, $2 the operation.
start_traffic() {
	local name=rcvd_pkts amount=200 before

	if [[ $DRIVER == ours && $1 == local ]]; then
		name=local_bytes amount=1000000
	fi
	before=$(counter "$SERVER_DEV" "$name")
	start_perftest "ib_$2_bw" -s 65536 -q 2 -D 1000
	wait_for counter_exceeds "$SERVER_DEV" "$name" $((before + amount))
}

kill_traffic() {
	kill -KILL "$@" 2>/dev/null || true
	wait "$@" || true
}

no_rc_qp_is_left() {
	[[ $(rdma resource show qp) != *"type RC"* ]]
}

killed_programs_leave_a_working_device() {
	fixture "$1"
	start_traffic "$1" write
	kill_traffic "$server"
	kill_traffic "$client"
	start_traffic "$1" read
	kill_traffic "$client"
	kill_traffic "$server"
	start_traffic "$1" send
	kill_traffic "$server" "$client"
	wait_for no_rc_qp_is_left
	run_perftest ib_send_bw 4096 20
}

link_delete_does_not_wait_for_programs() {
	only_ours "waits for every program to close the device"
	scratch_fixture "$1"
	start_traffic "$1" send
	rdma link delete "$SERVER_DEV"
	expect_failure device_exists "$SERVER_DEV"
	kill_traffic "$server" "$client"
}

module_unloads_under_traffic() {
	only_ours "cannot be unloaded while it is in use"
	scratch_fixture "$1"
	start_traffic "$1" write
	rmmod rdma_rxe
	expect_failure device_exists "$SERVER_DEV"
	expect_failure device_exists "$CLIENT_DEV"
	# Their ring mappings have outlived the module.
	kill_traffic "$server" "$client"
}

module_works_after_a_reload() {
	scratch_fixture "$1"
	run_perftest ib_write_bw 4096 20
	rmmod rdma_rxe
	expect_failure device_exists "$SERVER_DEV"
	fixture "$1"
	run_perftest ib_write_bw 4096 20
}

for link in local veth; do
	check killed_programs_leave_a_working_device "$link"
	check link_delete_does_not_wait_for_programs "$link"
	check module_unloads_under_traffic "$link"
	check module_works_after_a_reload "$link"
done

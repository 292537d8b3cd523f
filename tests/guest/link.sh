# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Adding and deleting links, and how a device follows its netdev.

link_can_be_deleted_and_added_again() {
	scratch_fixture veth
	rdma link delete rxe1
	expect_failure device_exists rxe1
	rdma link add again type rxe netdev veth1
	wait_for port_is again ACTIVE
	wait_for has_gid again "$CLIENT_ADDR"
}

parent_names_the_netdev() {
	fixture veth
	expect "rxe1's parent" "$(<"$IB/rxe1/parent")" = veth1
	expect "rxe2's parent" "$(<"$IB/rxe2/parent")" = veth2
}

node_description_can_be_set() {
	scratch_fixture veth
	printf 'rack 7' >"$IB/rxe1/node_desc"
	expect "rxe1's description" "$(<"$IB/rxe1/node_desc")" = 'rack 7'
}

unknown_loopback_mode_is_refused_with_a_reason() {
	only_ours "has no loopback parameter"
	scratch_fixture veth
	mark_kernel_log
	expect_failure rxe-use ours loopback=fast
	expect_failure test -d /sys/module/rdma_rxe
	kernel_logged 'rdma_rxe:*"direct" or "wire"*' || fail "the kernel log names no valid mode"
}

link_is_refused_with_a_reason() {
	mark_kernel_log
	expect_failure rdma link add refused type rxe netdev "$1"
	expect_failure device_exists refused
	kernel_logged "rdma_rxe:*$1*" || fail "no rdma_rxe line in the kernel log names $1"
}

second_link_on_a_netdev_is_refused() {
	only_ours "logs under another prefix"
	fixture veth
	link_is_refused_with_a_reason veth1
	port_is rxe1 ACTIVE
}

link_on_a_non_ethernet_netdev_is_refused() {
	only_ours "accepts any netdev"
	scratch_fixture veth
	modprobe tun
	ip tuntap add tun0 mode tun
	link_is_refused_with_a_reason tun0
}

gids_follow_addresses() {
	local address

	fixture veth
	for address in 10.2.0.7 fd02::7; do
		expect_failure has_gid rxe1 "$address"
		ip address add "$address" dev veth1
		wait_for has_gid rxe1 "$address"
		expect_failure has_gid rxe2 "$address"
		ip address flush dev veth1 to "$address"
		wait_for not has_gid rxe1 "$address"
	done
}

active_mtu_follows_the_netdev() {
	local pair

	fixture veth
	for pair in 1500:1024 4175:2048 4176:4096 9000:4096; do
		ip link set veth1 mtu "${pair%:*}"
		wait_for active_mtu_is rxe1 "${pair#*:}"
	done
}

port_state_follows_the_netdev() {
	scratch_fixture veth
	ip link set veth1 down
	wait_for port_is rxe1 DOWN
	ip link set veth1 up
	wait_for port_is rxe1 ACTIVE
}

port_state_follows_the_carrier() {
	scratch_fixture veth
	ip link set veth2 down
	wait_for port_is rxe1 DOWN
	ip link set veth2 up
	wait_for port_is rxe1 ACTIVE
}

device_goes_with_its_netdev() {
	scratch_fixture veth
	ip link delete veth1
	wait_for not device_exists rxe1
	wait_for not device_exists rxe2
}

# A device holds its ipvlan, which asks the netdev below it for the speed and has
# stopped holding that.
port_can_be_queried_while_stacked_netdevs_go() {
	local round

	only_ours "leaves that to ib_core"
	modprobe ipvlan || skip "this kernel has no ipvlan"
	scratch_fixture veth
	for round in 1 2 3 4 5; do
		ip -batch - <<-END
			link add lower$round up type veth
			link add upper$round link lower$round up type ipvlan
		END
		rdma link add stacked type rxe netdev "upper$round"
		file_is "$IB/stacked/ports/1/rate" '*Gb/sec*'
		while device_exists stacked; do
			file_is "$IB/stacked/ports/1/rate" '' || true
		done &
		ip link delete "lower$round"
		wait $!
	done
}

modprobe_unloads_the_module_and_leaves_ib_uverbs() {
	only_ours "does not depend on it"
	scratch_fixture local
	test -e /sys/module/ib_uverbs/holders/rdma_rxe
	modprobe -r rdma_rxe
	test ! -e /sys/module/rdma_rxe
	test -e /sys/module/ib_uverbs
}

check parent_names_the_netdev
check node_description_can_be_set
check second_link_on_a_netdev_is_refused
check gids_follow_addresses
check active_mtu_follows_the_netdev
check link_on_a_non_ethernet_netdev_is_refused
check link_can_be_deleted_and_added_again
check port_state_follows_the_netdev
check port_state_follows_the_carrier
check device_goes_with_its_netdev
check port_can_be_queried_while_stacked_netdevs_go
check modprobe_unloads_the_module_and_leaves_ib_uverbs
check unknown_loopback_mode_is_refused_with_a_reason

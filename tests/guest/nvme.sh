# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # start_load sets $workers
#
# NVMe over Fabrics, with the kernel's host and target.

# shellcheck source=tests/guest/lib/storage.sh
. "${BASH_SOURCE[0]%/*}/lib/storage.sh"

# shellcheck disable=SC2034 # for the harness
TEST_TIMEOUT=120
NQN=nqn.2014-08.org.example:rxe
SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NQN
PORT=/sys/kernel/config/nvmet/ports/1

start_target() {
	make_store
	mkdir "$SUBSYSTEM" "$SUBSYSTEM/namespaces/1" "$PORT"
	echo 1 >"$SUBSYSTEM/attr_allow_any_host"
	echo -n "$STORE" >"$SUBSYSTEM/namespaces/1/device_path"
	echo 1 >"$SUBSYSTEM/namespaces/1/buffered_io"
	echo 1 >"$SUBSYSTEM/namespaces/1/enable"
	echo rdma >"$PORT/addr_trtype"
	if [[ $SERVER_ADDR == *:* ]]; then echo ipv6; else echo ipv4; fi >"$PORT/addr_adrfam"
	echo "$SERVER_ADDR" >"$PORT/addr_traddr"
	echo 4420 >"$PORT/addr_trsvcid"
	ln -s "$SUBSYSTEM" "$PORT/subsystems/"
}

find_disk() {
	local path

	for path in /sys/block/nvme*n1; do
		disk=/dev/${path##*/}
		[[ ! -b $disk ]] || return 0
	done
	return 1
}

# Sets $controller and $disk.
connect() {
	local options=transport=rdma,traddr=$SERVER_ADDR,trsvcid=4420,nqn=$NQN

	echo "$options,queue_size=32,reconnect_delay=1,keep_alive_tmo=120" >/dev/nvme-fabrics
	controller=$(echo /sys/class/nvme/nvme*)
	wait_for find_disk
}

disconnect() {
	local path

	for path in /sys/class/nvme/nvme*/delete_controller; do
		[[ ! -e $path ]] || echo 1 >"$path"
	done
}

# Also clears what a failed test has left.
stop_nvme() {
	disconnect
	if [[ -d $PORT ]]; then
		rm -f "$PORT/subsystems/$NQN"
		rmdir "$PORT" "$SUBSYSTEM/namespaces/1" "$SUBSYSTEM"
	fi
}

# load_with MODULE PARAMETER VALUE [ARG...]
load_with() {
	if ! file_is "/sys/module/$1/parameters/$2" "$3"; then
		[[ ! -d /sys/module/$1 ]] || rmmod "$1"
		modprobe "$1" "$2=$3" "${@:4}"
	fi
}

# start_nvme LINK [USE_SRQ [REGISTER_ALWAYS]]
start_nvme() {
	stop_nvme
	fixture "$1"
	load_with nvmet_rdma use_srq "${2:-N}" srq_size=256
	load_with nvme_rdma register_always "${3:-Y}"
	start_target
	connect
}

finish() {
	stop_nvme
	wait_for no_connection_is_left
}

reset_host() {
	echo 1 >"$controller/reset_controller"
}

restart_target() {
	rm "$PORT/subsystems/$NQN"
	ln -s "$SUBSYSTEM" "$PORT/subsystems/"
	wait_for not file_is "$controller/state" live
	wait_for file_is "$controller/state" live
}

data_survives_reconnects() {
	start_nvme "$1"
	round_trips "$1" "$disk"
	survives "$1" "$disk" reset_host
	break_connection restart_target
	read_back "$disk" 0 $((DISK_BYTES / 4)) "$MIB"
	finish
}

target_can_share_a_receive_queue() {
	start_nvme "$1" Y
	[[ $(rdma resource show srq) == *nvmet_rdma* ]] || fail "the target made no SRQ"
	round_trips "$1" "$disk"
	start_load "$disk"
	wait_for_load "$1"
	break_connection reset_host
	wait_for_load "$1"
	finish_load
	finish
}

host_can_use_the_global_key() {
	start_nvme "$1" N N
	[[ $(rdma resource show pd) == *unsafe_global_rkey* ]] || fail "no global key"
	round_trips "$1" "$disk"
	finish
}

# A resent request must not repeat the key changes that lie between.
data_survives_packet_loss() {
	local before

	start_nvme wire
	before=$(counter "$SERVER_DEV" retransmitted_pkts)
	tc qdisc add dev lo root netem loss 5%
	round_trip wire "$disk" "$MIB" 16384
	tc qdisc delete dev lo root
	expect "packets resent" "$(counter "$SERVER_DEV" retransmitted_pkts)" -gt "$before"
	finish
}

link_and_module_go_under_load() {
	start_nvme "$1"
	forget_fixture
	start_load "$disk"
	wait_for_load "$1"
	rdma link delete "$SERVER_DEV"
	expect_failure device_exists "$SERVER_DEV"
	wait_for not test -e "$controller"
	: >"$TMP/stop"
	wait "${workers[@]}" || true
	wait_for not test -b "$disk"
	expect_failure write_random "$disk" 0 4096 4096
	[[ ! -e $disk ]] || fail "a late write left a file at $disk"
	stop_nvme
	rmmod rdma_rxe
}

for link in local wire; do
	check data_survives_reconnects "$link"
	check target_can_share_a_receive_queue "$link"
	check host_can_use_the_global_key "$link"
	check link_and_module_go_under_load "$link"
done
check data_survives_packet_loss
tc qdisc delete dev lo root 2>/dev/null
stop_nvme
[[ ! -d /sys/module/nvmet_rdma ]] || rmmod nvme_rdma nvmet_rdma

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The tests of the nic_virtio and nic_e1000e suites: two guests, each with GRO,
# RPS, and fq_codel behind a rate limit on its eth0.

# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

VERBS_PEER_PORT=18600

# two_nics MODULE: that is eth0's driver.
two_nics() {
	only_ours "sends no batches"
	fixture peer
	[[ /sys/class/net/eth0/device/driver/module -ef /sys/module/$1 ]] || fail "eth0 is no $1"
	note_counters
}

# switch_over on|off: the peer gets our driver, and both NICs a qdisc.
switch_over() {
	local -A driver=([on]=ours [off]=distro)

	on peer rxe-use "${driver[$1]}"
	on peer add_device rxe0 eth0 10.0.0.2 fd00::2
	on peer shape_eth0 "$1"
	shape_eth0 "$1"
	echo "$1" >"$STATE/switched"
}

# nic_traffic rc|uc|ud OPTION...
nic_traffic() {
	local command=(build/tests/verbs/verbs-peer -d rxe0 --port "$VERBS_PEER_PORT" --qps 4
		--mtu 1024 --seconds "$(setting seconds 0)" --patience $((30 * SLOWDOWN))
		--transport "$@")

	[[ $1 == rc ]] || command+=(--lossy)
	on peer "${command[@]}" >"$TMP/peer" &
	"${command[@]}" 10.0.0.2 >"$TMP/here" || fail "$(<"$TMP/peer")"
	wait $! || fail "$(<"$TMP/peer")"
	expect_verified "$TMP/here" "${OPS[$1]}"
	expect_verified "$TMP/peer" "${OPS[$1]}"
	expect_growth rxe0 rcvd_pkts -gt 0
	expect_growth rxe0 drop_icrc -eq 0
	[[ $1 != rc ]] || expect_shared_skbs rxe0 sent
}

# shaped_traffic_is_intact MODULE rc|uc|ud [-6]
shaped_traffic_is_intact() {
	two_nics "$1"
	file_is "$STATE/switched" on || switch_over on
	nic_traffic "${@:2}"
	expect "the peer's bad ICRCs" "$(on peer counter rxe0 drop_icrc)" -eq 0
}

# That driver checks each ICRC against the ID that the packet really has.
batches_suit_the_distributions_driver() {
	two_nics "$1"
	nic_traffic rc
}

# check_two_nics MODULE: all of a suite.
check_two_nics() {
	check batches_suit_the_distributions_driver "$1"
	check shaped_traffic_is_intact "$1" rc
	check shaped_traffic_is_intact "$1" uc -6
	check shaped_traffic_is_intact "$1" ud
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# RC traffic with a guest that runs the distribution's driver. The arguments of
# a test are the IP version and the guest that is the client.
# guests: 2

declare -A ADDRESS=(
	[here.ipv4]=10.0.0.1 [here.ipv6]=fd00::1
	[peer.ipv4]=10.0.0.2 [peer.ipv6]=fd00::2
)
declare -A OTHER=([here]=peer [peer]=here)
VERBS_PEER=build/tests/verbs/verbs-peer
VERBS_PEER_PORT=18600

rping_verifies_its_data() {
	local client=$2 server=${OTHER[$2]}

	fixture peer
	on "$server" rping_server "${ADDRESS[$server.$1]}" &
	wait_for on "$server" cm_listens "$RPING_PORT"
	on "$client" rping_client "${ADDRESS[$client.$1]}" "${ADDRESS[$server.$1]}"
	wait $!
}

rc_traffic_arrives_intact() {
	local client=$2 server=${OTHER[$2]} before
	local command=("$VERBS_PEER" -d rxe0 --port "$VERBS_PEER_PORT" --seconds 2 --transport rc)

	fixture peer
	[[ $1 == ipv4 ]] || command+=(-6)
	before=$(counter rxe0 rcvd_pkts)
	on "$server" "${command[@]}" &
	wait_for on "$server" tcp_listens "$VERBS_PEER_PORT"
	on "$client" "${command[@]}" "${ADDRESS[$server.$1]}"
	wait $!
	expect "packets received" "$(counter rxe0 rcvd_pkts)" -gt "$before"
}

for version in ipv4 ipv6; do
	for side in here peer; do
		check rping_verifies_its_data "$version" "$side"
		check rc_traffic_arrives_intact "$version" "$side"
	done
done

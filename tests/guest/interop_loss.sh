# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verified traffic with the distribution's driver, which only goes back N, while
# both directions lose single packets.
# guests: 2

# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

VERBS_PEER=build/tests/verbs/verbs-peer
VERBS_PEER_PORT=18600
# As a requester under loss, the distribution's driver completes READs and
# atomics with wrong data, or warns, even against itself. It only answers them,
# and an empty READ only once: see Documentation/networks.md.
THEIR_OPS=send,send_imm,write,write_imm
OUR_OPS=$THEIR_OPS,read,fetch_add,cmp_swap

# lose here|peer: on arrival, and unmerged, as a qdisc would drop whole GSO skbs.
# One packet in 64 goes; the control connections and ARP lose nothing.
lose() {
	on "$1" ethtool -K eth0 gro off
	on "$1" nft 'add table inet loss; flush table inet loss;
		add chain inet loss arriving { type filter hook prerouting priority 0; };
		add rule inet loss arriving udp dport 4791 meta random & 63 == 0 counter drop'
}

has_lost() {
	[[ $(on "$1" nft list table inet loss) =~ packets\ [1-9][0-9] ]]
}

stop_losing() {
	on "$1" nft delete table inet loss
	on "$1" ethtool -K eth0 gro on
}

traffic_survives_loss_both_ways() {
	local command=("$VERBS_PEER" -d rxe0 --port "$VERBS_PEER_PORT" --seconds 3600 --qps 3
		--patience $((30 * SLOWDOWN)) --ops "$OUR_OPS" --server-ops "$THEIR_OPS"
		--no-empty-reads)
	local address=10.0.0.2 client server

	[[ $1 == ipv4 ]] || command+=(-6) address=fd00::2
	fixture peer
	lose here
	lose peer
	note_counters
	on peer "${command[@]}" >"$TMP/peer" &
	server=$!
	wait_for on peer tcp_listens "$VERBS_PEER_PORT"
	"${command[@]}" "$address" >"$TMP/here" &
	client=$!
	WAIT=40 wait_for grew rxe0 rcvd_bytes $((6 << 20)) || fail "$(<"$TMP/peer")"
	wait_for has_lost here
	wait_for has_lost peer
	kill -USR1 "$client"
	wait "$client" || fail "$(<"$TMP/peer")"
	wait "$server" || fail "$(<"$TMP/peer")"
	expect_verified "$TMP/here" "$OUR_OPS"
	expect_verified "$TMP/peer" "$THEIR_OPS"
	stop_losing here
	stop_losing peer
}

TEST_TIMEOUT=120 check traffic_survives_loss_both_ways ipv4
TEST_TIMEOUT=120 check traffic_survives_loss_both_ways ipv6

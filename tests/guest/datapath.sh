# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # counters.sh sets $grown
#
# Which way the data goes, as the counters of the device and the netdevs tell.

# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

SIZE=262144
MESSAGES=20
BYTES=$((SIZE * MESSAGES))
PACKETS=$((BYTES / 4096))

netdev_bytes_sent() {
	local file bytes sum=0

	for file in /sys/class/net/*/statistics/tx_bytes; do
		read -r bytes <"$file"
		sum=$((sum + bytes))
	done
	echo "$sum"
}

# Moves $BYTES, notes the counters before that, and sets $netdev_bytes.
measure() {
	netdev_bytes=$(netdev_bytes_sent)
	note_counters
	run_perftest ib_send_bw "$SIZE" "$MESSAGES"
	netdev_bytes=$(($(netdev_bytes_sent) - netdev_bytes))
}

local_link_sends_no_packet() {
	only_ours "has no local link"
	fixture local
	measure
	expect_growth "$SERVER_DEV" sent_pkts -eq 0
	expect_growth "$SERVER_DEV" rcvd_pkts -eq 0
	expect_growth "$SERVER_DEV" local_bytes -ge "$BYTES"
	# perftest's own TCP connection accounts for a few KiB.
	expect "bytes sent by netdevs" "$netdev_bytes" -lt "$SIZE"
}

wire_loopback_sends_packets() {
	fixture wire
	measure
	expect_growth "$SERVER_DEV" sent_pkts -ge "$PACKETS"
	expect_growth "$SERVER_DEV" rcvd_pkts -ge "$PACKETS"
	expect_growth "$SERVER_DEV" local_bytes -eq 0
	expect "bytes sent by netdevs" "$netdev_bytes" -ge "$BYTES"
}

# An skb may be refused after part of it has left, and is then sent again.
uc_messages_do_not_share_an_skb() {
	fixture veth
	note_counters
	run_perftest ib_send_bw 64 320 -c UC -l 32
	expect_growth "$CLIENT_DEV" sent_skbs -ge 320
}

receive_hook_gets_gso_skbs_whole() {
	only_ours "sends one packet an skb"
	fixture "$1"
	measure
	expect_growth "$SERVER_DEV" rcvd_pkts -ge "$PACKETS"
	expect_growth "$SERVER_DEV" rcvd_skbs -gt 0
	growth "$SERVER_DEV" rcvd_pkts
	expect_growth "$SERVER_DEV" rcvd_skbs -le $((grown / 4))
	expect_growth "$SERVER_DEV" drop_icrc -eq 0
}

two_devices_talk_over_the_netdev() {
	local file=/sys/class/net/veth1/statistics/tx_bytes before

	fixture "$1"
	before=$(<"$file")
	run_perftest ib_write_bw "$SIZE" "$MESSAGES"
	expect "bytes sent by veth1" $(($(<"$file") - before)) -ge "$BYTES"
}

small_unsignaled_messages_share_skbs() {
	only_ours "sends one packet an skb"
	((SLOWDOWN == 1)) || skip "on this kernel a system call outlasts the longest hold"
	[[ $(uname -r) != *-uml ]] || skip "this kernel has no system call cheaper than a message"
	fixture veth
	note_counters
	run_perftest ib_write_bw 64 2000 -Q 100
	expect_growth "$CLIENT_DEV" held_doorbells -gt 0
	growth "$CLIENT_DEV" sent_pkts
	expect_growth "$CLIENT_DEV" sent_skbs -lt "$grown"
}

signaled_messages_are_never_held() {
	only_ours "holds no message"
	fixture veth
	note_counters
	run_perftest ib_write_bw 64 300 -Q 1
	expect_growth "$CLIENT_DEV" sent_pkts -ge 300
	expect_growth "$CLIENT_DEV" held_doorbells -eq 0
}

awaited_messages_are_seldom_held() {
	only_ours "holds no message"
	fixture veth
	note_counters
	build/tests/verbs/verbs-test -d "$CLIENT_DEV" -p "$SERVER_DEV" '*_may_each_be_awaited'
	expect_growth "$CLIENT_DEV" sent_pkts -ge 400
	expect_growth "$CLIENT_DEV" held_doorbells -le 20
}

check local_link_sends_no_packet
check wire_loopback_sends_packets
for link in veth veth6; do
	check receive_hook_gets_gso_skbs_whole "$link"
	check two_devices_talk_over_the_netdev "$link"
done
check small_unsignaled_messages_share_skbs
check signaled_messages_are_never_held
check awaited_messages_are_seldom_held
check uc_messages_do_not_share_an_skb

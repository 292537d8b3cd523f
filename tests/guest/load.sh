# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verified traffic on a network that loses, garbles, queues and marks packets.
# Traffic runs until the counters show that the fault has hit, so a slow machine
# takes longer and tests no less.

# shellcheck source=/dev/null
. tests/guest/lib/containers.sh
# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

# perftest's and most programs' choice: 67 ms, and so 1.6 s for all retries.
USUAL_TIMEOUT=(--timeout 14)
HITS=10
declare -A NETEM=(
	[loss]='loss 5%'
	[duplication]='duplicate 5%'
	[reordering]='delay 2ms reorder 20%'
	[corruption]='corrupt 3%'
	[delay]='delay 10ms 5ms'
	[everything]='delay 1ms 1ms loss 2% duplicate 2% reorder 10% corrupt 1%'
)
declare -A SYMPTOMS=(
	[loss]='retransmitted_pkts reordered_pkts'
	[duplication]=duplicate_request
	[reordering]=reordered_pkts
	[corruption]='drop_icrc retransmitted_pkts'
	[delay]=reordered_pkts
	[everything]='retransmitted_pkts duplicate_request reordered_pkts drop_icrc'
)

# The switch sees single packets, where netem would treat a GSO skb as one.
build_single() {
	local n

	build_pinned
	for n in 1 2; do
		inside "c$n" ethtool -K "veth$n" tso off tx-udp-segmentation off
	done
}

# on_ports add|delete [QDISC...]: for both directions.
on_ports() {
	tc -batch - <<-END
		qdisc $1 dev port1 root ${*:2}
		qdisc $1 dev port2 root ${*:2}
	END
}

await_growth() {
	WAIT=40 wait_for grew "$@" || fail "$(<"$TMP/peers")"
}

soak_survives() {
	local name

	network single
	# shellcheck disable=SC2086 # several words
	on_ports add netem limit 10000 ${NETEM[$1]}
	start_peers --seconds 3600 --qps 4 "${@:2}"
	for name in ${SYMPTOMS[$1]}; do
		await_growth 'rxe[12]' "$name" "$HITS"
	done
	[[ $1 != everything ]] || await_growth rxe2 rcvd_bytes $((12 << 20))
	stop_traffic
	expect_verified "$TMP/peers" send,send_imm,send_inv,write,write_imm,read,fetch_add,cmp_swap
	if [[ ${NETEM[$1]} == *loss* ]]; then
		qdisc_counted dropped port1
		qdisc_counted dropped port2
	fi
	on_ports delete
}

# Responses suffer. Requests are only delayed, so a READ that is asked again finds
# newer data.
sequence_lock_is_read_in_order() {
	local -A netem=([loss]='loss 3%' [reordering]='delay 1ms reorder 30%')
	local -A symptom=([loss]=retransmitted_pkts [reordering]=reordered_pkts)

	network single
	tc -batch - <<-END
		qdisc add dev port1 root netem ${netem[$1]}
		qdisc add dev port2 root netem delay 300us
	END
	network_test rxe1 rxe2 sequence_lock_is_read_in_order
	expect_growth rxe1 "${symptom[$1]}" -ge "$HITS"
	on_ports delete
}

# The queue could hold 3 s, which is more than all retries together.
eight_qps_survive_a_deep_queue() {
	network single
	on_ports add tbf rate 40mbit burst 16k limit 16m
	start_peers --seconds 2 --qps 8 "${USUAL_TIMEOUT[@]}"
	finish_peers
	qdisc_counted overlimits port1
	qdisc_counted overlimits port2
	on_ports delete
}

# Unlike netem's "ecn", this drops nothing, so only marks can shrink the window.
# Linux 7 refuses "ip6 ecn set": the traffic class is written with the version.
ecn_marks_slow_the_sender() {
	network single
	inside c2 nft -f - <<-END
		table inet marks {
			chain arriving {
				type filter hook prerouting priority 0
				udp dport 4791 ip ecn ect0 meta random & 7 == 0 ip ecn set ce
				udp dport 4791 ip6 ecn ect0 meta random & 7 == 0 @nh,0,12 set 0x603
			}
		}
	END
	start_traffic "$@"
	await_growth rxe2 sent_cnps 3
	await_growth rxe1 rcvd_cnps 3
	await_growth rxe1 congestion_events 3
	stop_traffic
	# rxe1 answers only the mark by which rxe2 asks about ECN.
	expect_growth rxe1 sent_cnps -le 1
	expect_growth 'rxe[12]' drop_icrc -eq 0
	inside c2 nft delete table inet marks
}

# The specification lets each of the 8 timeouts last from 1 to 4 times its value.
dead_peer_is_reported_in_time() {
	local least=$((8 * (4096 << 16) / 1000)) before after now

	network single
	start_traffic --timeout 16
	before=${EPOCHREALTIME/./}
	on_ports add netem loss 100%
	after=${EPOCHREALTIME/./}
	wait_for peers_said 'retry counter exceeded' || fail "$(<"$TMP/peers")"
	now=${EPOCHREALTIME/./}
	expect "microseconds until the error" $((now - before)) -ge "$least"
	expect "microseconds until the error" $((now - after)) -le $((4 * least))
	traffic_ends_with 'retry counter exceeded'
	on_ports delete
}

# set_gro on|off. The timeout lets veth collect packets as a NIC's ring does.
set_gro() {
	local n

	for n in 1 2; do
		ethtool -K "port$n" tso "$2" tx-udp-segmentation "$2"
		inside "c$n" ethtool -K "veth$n" gro "$1"
		inside "c$n" sh -c "echo $3 >/sys/class/net/veth$n/gro_flush_timeout"
	done
}

gro_merges_verified_traffic() {
	local device

	network single
	set_gro on off 200000
	start_peers --seconds 1 --qps 2 "$@"
	finish_peers
	for device in rxe1 rxe2; do
		expect_shared_skbs "$device" rcvd
		expect_growth "$device" drop_icrc -eq 0
	done
	set_gro off on 0
}

# merged_skb_with_ids equal|consecutive|other
merged_skb_with_ids() {
	local -A step=([equal]=0 [consecutive]=1 [other]=100)
	local -A refused=([equal]=0 [consecutive]=0 [other]=7)

	network containers
	inside c1 tests/guest/lib/send-merged 10.1.0.1 10.1.0.2 8 "${step[$1]}"
	wait_for grew rxe2 rcvd_pkts 8
	wait_for grew rxe2 drop_no_qp
	expect_growth rxe2 rcvd_skbs -eq 1
	expect_growth rxe2 drop_malformed -eq 0
	expect_growth rxe2 drop_icrc -eq "${refused[$1]}"
}

# netem refuses a whole skb, and says so. tbf cuts it up, and drops a part in
# silence.
qps_survive_their_own_qdisc() {
	local -A qdisc=([netem]='rate 100mbit limit 2' [tbf]='rate 100mbit burst 16k limit 32k')

	network pinned
	# shellcheck disable=SC2086 # several words
	tc -n c1 qdisc add dev veth1 root "$1" ${qdisc[$1]}
	start_traffic --qps 4 "${USUAL_TIMEOUT[@]}"
	wait_for qdisc_counted dropped veth1 -n c1
	[[ $1 != netem ]] || await_growth rxe1 send_err "$HITS"
	stop_traffic
	tc -n c1 qdisc delete dev veth1 root
}

qps_survive_a_flap_of_300_ms() {
	network containers
	start_traffic --qps 4 "${USUAL_TIMEOUT[@]}" "$@"
	note_counters
	# One process makes both changes, so a slow machine hardly lengthens the gap.
	{
		echo link set port1 down
		until file_is /sys/class/net/port1/operstate down; do pause 0.005; done
		pause 0.3
		echo link set port1 up
	} | ip -batch -
	stop_traffic
	grew 'rxe[12]' send_err || grew 'rxe[12]' completer_retry_err ||
		fail "the flap hit no packet"
}

build_routed() {
	build_containers
	ip -batch - <<-END
		netns add router
		link add port3 mtu 9000 master switch up type veth peer name veth3 mtu 9000 netns router
	END
	inside router sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
		net.ipv6.conf.veth3.accept_dad=0
	inside c1 sysctl -q net.ipv{4,6}.conf.{all,veth1}.accept_redirects=0
	ip -n router -batch - <<-END
		link set veth3 up
		address add 10.1.0.3/24 dev veth3
		address add fd01::3/64 dev veth3 nodad
	END
}

# router_carries yes|no: a good part of the next MiB.
router_carries() {
	local file=/sys/class/net/port3/statistics/rx_bytes before

	traffic_flows
	before=$(<"$file")
	traffic_flows
	if [[ $1 == yes ]]; then
		expect "bytes from the router" $(($(<"$file") - before)) -gt $((1 << 19))
	else
		expect "bytes from the router" $(($(<"$file") - before)) -lt $((1 << 16))
	fi
}

cached_route_notices_a_change() {
	local route=(10.1.0.2 via 10.1.0.3 dev veth1)

	(($# == 0)) || route=(fd01::2 via fd01::3 dev veth1)
	network routed
	start_traffic "$@"
	router_carries no
	ip -n c1 route add "${route[@]}"
	router_carries yes
	ip -n c1 route delete "${route[@]}"
	router_carries no
	stop_traffic
}

for fault in loss duplication reordering corruption delay everything; do
	check soak_survives "$fault"
done
check soak_survives everything -6
check sequence_lock_is_read_in_order loss
check sequence_lock_is_read_in_order reordering
check eight_qps_survive_a_deep_queue
check ecn_marks_slow_the_sender
check ecn_marks_slow_the_sender -6
check dead_peer_is_reported_in_time
check gro_merges_verified_traffic
check gro_merges_verified_traffic -6
for ids in equal consecutive other; do
	check merged_skb_with_ids "$ids"
done
check qps_survive_their_own_qdisc netem
check qps_survive_their_own_qdisc tbf
check qps_survive_a_flap_of_300_ms
check qps_survive_a_flap_of_300_ms -6
check cached_route_notices_a_change
check cached_route_notices_a_change -6
leave_containers

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # steps.sh reads the options
#
# The paths between two devices, and the steps that need one. benchlib/paths.py
# describes them. Each link is built once, and keeps its netdevs LINK1 (client)
# and LINK2 (server). All are in the first namespace, as the distribution's
# driver works in no other.

for library in assert device fixture sockets; do
	# shellcheck source=/dev/null
	. "${BASH_SOURCE[0]%/*}/../../vm/guest/lib/$library.sh"
done

NO_SEGMENTATION='tso off tx-udp-segmentation off'
declare -A SUBNET=([jumbo]=10.1.0 [small]=10.2.0 [gro]=10.3.0 [plain]=10.4.0
	[bridged]=10.5.0 [macvlan]=10.6.0)
# veth uses GRO only on what comes from a peer without TSO.
declare -A OFFLOADS=(
	[gro]="$NO_SEGMENTATION gro on"
	[plain]="$NO_SEGMENTATION gso off gro off sg off tx off rx off"
	[bridged]=$NO_SEGMENTATION
)

build_link() {
	local mtu=9000 n setting words

	[[ $LINK != small && $LINK != macvlan ]] || mtu=1500
	# Each address is local, and the stack must still take it from the wire.
	for setting in {all,default}/{accept_local=1,rp_filter=0,arp_ignore=1}; do
		echo "${setting#*=}" >"/proc/sys/net/ipv4/conf/${setting%=*}"
	done
	{
		if [[ $LINK == bridged ]]; then
			echo "link add switch up type bridge mcast_snooping 0"
			for n in 1 2; do
				echo "link add port$n mtu $mtu master switch up" \
					"type veth peer name $LINK$n mtu $mtu"
			done
		elif [[ $LINK == macvlan ]]; then
			echo "link add lower mtu $mtu up type dummy"
			for n in 1 2; do
				echo "link add $LINK$n link lower type macvlan mode bridge"
			done
		else
			echo "link add ${LINK}1 mtu $mtu type veth peer name ${LINK}2 mtu $mtu"
		fi
		# A lost ARP packet would cost a second.
		for n in 1 2; do
			echo "link set $LINK$n address 02:00:00:00:00:0$n up"
			echo "address add $NET.$n/24 dev $LINK$n"
			echo "neighbour add $NET.$((3 - n)) dev $LINK$n" \
				"lladdr 02:00:00:00:00:0$((3 - n))"
		done
	} | ip -batch - || return
	read -ra words <<<"${OFFLOADS[$LINK]-}"
	((${#words[@]})) || return 0
	ethtool -K "${LINK}1" "${words[@]}" >/dev/null &&
		ethtool -K "${LINK}2" "${words[@]}" >/dev/null
}

# choose_path PATH: sets LINK and NET. The qdiscs are on the bridge's ports,
# where they see single packets and the sender learns nothing of a drop.
choose_path() {
	local forth='' back='netem loss 0% limit 10000'

	case $1 in
	jumbo | small | macvlan | gro | plain) LINK=$1 ;;
	loss[0-9]) LINK=bridged back="netem loss ${1#loss}% limit 10000" forth=$back ;;
	bottleneck) LINK=bridged forth='tbf rate 40mbit burst 16k latency 50ms' ;;
	*) echo "no path is named '$1'" >&2; return 1 ;;
	esac
	NET=${SUBNET[$LINK]}
	[[ -e /sys/class/net/${LINK}1 ]] || build_link || return
	[[ -z $forth ]] || tc -batch - <<-END
		qdisc replace dev port2 root $forth
		qdisc replace dev port1 root $back
	END
}

# over PATH COMMAND...: perftest in that command runs between the path's devices.
over() {
	local n

	choose_path "$1" || return
	for n in 1 2; do
		device_exists "rxe_$LINK$n" ||
			add_device "rxe_$LINK$n" "$LINK$n" "$NET.$n" || return
	done
	CLIENT_OPTIONS=(-d "rxe_${LINK}1" -x "$(gid_index "rxe_${LINK}1" "$NET.1")")
	SERVER_OPTIONS=(-d "rxe_${LINK}2" -x "$(gid_index "rxe_${LINK}2" "$NET.2")")
	"${@:2}"
}

# tcp PATH [OPTION...]: iperf3's report. Unbound, it would go through lo.
tcp() {
	local file before report

	choose_path "$1" || return
	file=/sys/class/net/${LINK}2/statistics/rx_bytes
	before=$(<"$file")
	iperf3 -s -1 -p "$PERFTEST_PORT" -B "$NET.2" --bind-dev "${LINK}2" >/dev/null &
	wait_for_server $! || return
	report=$(iperf3 -J -c "$NET.2" -p "$PERFTEST_PORT" -B "$NET.1" \
		--bind-dev "${LINK}1" "${@:2}")
	echo "$report"
	echo "$(($(<"$file") - before))"
}

# Prints the packets and the skbs that the server's device has received.
merging() {
	echo "$(counter "rxe_${LINK}2" rcvd_pkts) $(counter "rxe_${LINK}2" rcvd_skbs)"
}

show_qps() {
	local qps

	qps=$(rdma -j resource show qp link "rxe_${LINK}2/1") || return
	echo "$EPOCHREALTIME $qps"
}

# watch_qps SECONDS PROGRAM [OPTION...]: the time and the server's QPs, twice,
# while perftest runs. Their PSNs tell what each has taken, in order and once.
watch_qps() {
	local log start pid

	log=$(mktemp)
	start=$(counter "rxe_${LINK}2" rcvd_pkts)
	perftest "${@:2}" >"$log" 2>&1 &
	pid=$!
	if wait_for counter_exceeds "rxe_${LINK}2" rcvd_pkts $((start + 300)) &&
		show_qps && pause "$1" && show_qps && kill -0 "$pid"; then
		return
	fi
	cat "$log"
	return 1
}

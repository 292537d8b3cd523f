# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # steps.sh reads the options
#
# The paths between two devices, and the steps that need one. benchlib/paths.py
# describes them. Each link is built once, and keeps its netdevs LINK1 (client)
# and LINK2 (server). They are in the first namespace, except those of the link
# "apart": see has_namespaces. Programs can use a device from any namespace.

for library in assert device sockets; do
	# shellcheck source=/dev/null
	. "${BASH_SOURCE[0]%/*}/../../vm/guest/lib/$library.sh"
done

NETEM='netem limit 100000'
# With a rate, netem keeps packets in order when its delay shrinks.
SPIKE_CALM='delay 5ms rate 100mbit'
NO_SEGMENTATION='tso off tx-udp-segmentation off'
declare -A SUBNET=([jumbo]=10.1.0 [small]=10.2.0 [gro]=10.3.0 [plain]=10.4.0
	[bridged]=10.5.0 [macvlan]=10.6.0 [apart]=10.7.0)
# veth uses GRO only on what comes from a peer without TSO.
declare -A OFFLOADS=(
	[gro]="$NO_SEGMENTATION gro on"
	[plain]="$NO_SEGMENTATION gso off gro off sg off tx off rx off"
	[bridged]=$NO_SEGMENTATION
	[apart]=$NO_SEGMENTATION
)

# The distribution's driver works outside the first namespace in 7.3, and not in 6.12.
has_namespaces() {
	[[ $LINK == apart ]] && printf '%s\n' 7.3 "$(</proc/sys/kernel/osrelease)" | sort -CV
}

# netns_of 1|2: the file of that end's namespace.
netns_of() {
	if [[ -e /run/netns/$LINK$1 ]]; then
		echo "/run/netns/$LINK$1"
	else
		echo "/proc/$$/ns/net"
	fi
}

# at_end 1|2 COMMAND...
at_end() {
	nsenter --net="$(netns_of "$1")" "${@:2}"
}

# set_up_end 1|2
set_up_end() {
	local n=$1 words

	if has_namespaces; then
		ip netns add "$LINK$n" && ip link set "$LINK$n" netns "$LINK$n" || return
	fi
	# A lost ARP packet would cost a second.
	at_end "$n" ip -batch - <<-END || return
		link set lo up
		link set $LINK$n address 02:00:00:00:00:0$n up
		address add $NET.$n/24 dev $LINK$n
		neighbour add $NET.$((3 - n)) dev $LINK$n lladdr 02:00:00:00:00:0$((3 - n))
	END
	read -ra words <<<"${OFFLOADS[$LINK]-}"
	((${#words[@]} == 0)) || at_end "$n" ethtool -K "$LINK$n" "${words[@]}" >/dev/null
}

build_link() {
	local mtu=9000 n setting

	[[ $LINK != @(small|macvlan|apart) ]] || mtu=1500
	# Each address is local, and the stack must still take it from the wire.
	for setting in {all,default}/{accept_local=1,rp_filter=0,arp_ignore=1}; do
		echo "${setting#*=}" >"/proc/sys/net/ipv4/conf/${setting%=*}"
	done
	{
		if [[ $LINK == @(bridged|apart) ]]; then
			echo "link add $LINK up type bridge mcast_snooping 0"
			for n in 1 2; do
				echo "link add to-$LINK$n mtu $mtu master $LINK up" \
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
	} | ip -batch - && set_up_end 1 && set_up_end 2
}

# shape FORTH BACK [CHILD]: new qdiscs on the bridge's ports, where they see single
# packets and the sender learns nothing of a drop. CHILD goes under both.
shape() {
	local n qdiscs=('' "$2" "$1")

	for n in 1 2; do
		# A qdisc that is replaced by its like keeps its packets and some settings.
		echo "qdisc replace dev to-$LINK$n root handle 9: pfifo"
		echo "qdisc replace dev to-$LINK$n root handle 1: ${qdiscs[n]}"
		[[ -z ${3-} ]] || echo "qdisc add dev to-$LINK$n parent 1: $3"
	done | tc -batch -
}

# receive_on MASK PACKETS: the CPUs that take packets from the bridge on (with 0, the
# sender's does), and a CPU's queue. The usual 1,000 would drop some of netem's bursts.
receive_on() {
	echo "$2" >/proc/sys/net/core/netdev_max_backlog || return
	tee /sys/class/net/to-"$LINK"[12]/queues/rx-*/rps_cpus <<<"$1" >/dev/null
}

# choose_path PATH: sets LINK and NET.
#
# A packet in tbf alone still counts against its sender's socket, which holds the
# sender back as no switch does. A delay in netem ends that, so one comes first.
choose_path() {
	local netem='' tbf='' cpus=0 backlog=100000

	LINK=apart
	case $1 in
	jumbo | small | macvlan | gro | plain) LINK=$1 ;;
	bottleneck) LINK=bridged ;;
	loss[0-9]) netem="loss ${1#loss}%" ;;
	steered) cpus=$(($(nproc) > 1 ? 2 : 0)) backlog=1000 ;;
	incast) netem='delay 100us' tbf='rate 25mbit burst 4k limit 64k' ;;
	rtt2) netem='delay 1ms' tbf='rate 200mbit burst 32k latency 20ms' ;;
	rtt40) netem='delay 20ms' tbf='rate 200mbit burst 32k latency 20ms' ;;
	ordered) netem='delay 1ms' ;;
	reorder) netem='delay 1ms reorder 1%' ;;
	far) netem='delay 5ms loss 0.01%' ;;
	rival100) netem='delay 2ms' tbf='rate 100mbit burst 16k latency 20ms' ;;
	rival40) netem='delay 100us' tbf='rate 40mbit burst 16k latency 50ms' ;;
	spike) netem=$SPIKE_CALM ;;
	*) echo "no path is named '$1'" >&2; return 1 ;;
	esac
	NET=${SUBNET[$LINK]}
	[[ -e /sys/class/net/${LINK}1 || -e /sys/class/net/$LINK ]] || build_link || return
	case $LINK in
	bridged) shape 'tbf rate 40mbit burst 16k latency 50ms' "$NETEM" ;;
	apart)
		shape "$NETEM $netem" "$NETEM $netem" "${tbf:+tbf $tbf}" &&
			receive_on "$cpus" "$backlog"
		;;
	esac
}

# add_end 1|2: that end's device, unless it exists.
add_end() {
	local device=rxe_$LINK$1

	device_exists "$device" && return
	at_end "$1" rdma link add "$device" type rxe netdev "$LINK$1" &&
		wait_for port_is "$device" ACTIVE && wait_for has_gid "$device" "$NET.$1"
}

# over PATH COMMAND...: perftest in that command runs between the path's devices.
over() {
	choose_path "$1" && add_end 1 && add_end 2 || return
	CLIENT_OPTIONS=(-d "rxe_${LINK}1" -x "$(gid_index "rxe_${LINK}1" "$NET.1")")
	SERVER_OPTIONS=(-d "rxe_${LINK}2" -x "$(gid_index "rxe_${LINK}2" "$NET.2")")
	"${@:2}"
}

# tcp PATH [OPTION...]: iperf3's report, on a path in the first namespace.
# Unbound, it would go through lo.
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

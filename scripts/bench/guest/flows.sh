# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Steps that run the program in flows/, and that change the path under it.
# benchlib/trace.py reads what they print.

# The longest run, and the time that 1,000 QPs take to come and go.
FLOWS_STEP_SECONDS=60

# flows PATH EVENT SECONDS ARGUMENT...: runs the program with those arguments, and the
# function EVENT that long after its start.
flows() {
	STEP_SECONDS=$FLOWS_STEP_SECONDS attempt run_flows "$@"
}

run_flows() {
	local event=$2 delay=$3 verb=$4 qps=$5 log n places=() pin=() pid

	choose_path "$1" || return
	for n in 1 2; do
		((qps == 0)) || add_end "$n" || return
		places+=("rxe_$LINK$n" "$LINK$n" "$NET.$n" "$(netns_of "$n")")
	done
	log=$(mktemp)
	[[ $1 != steered ]] || pin=(taskset 1)
	"${pin[@]}" build/bench/flows "${@:4}" "${places[@]}" >"$log" &
	pid=$!
	if [[ $event != none ]]; then
		wait_for test -s "$log" && pause "$delay" && "$event" "$verb" "$qps" || return
	fi
	wait "$pid" && cat "$log"
}

# From rtt2 to rtt40, keeping what is queued.
lengthen() {
	echo "event $EPOCHREALTIME"
	tc -batch - <<-END
		qdisc change dev to-${LINK}1 root handle 1: $NETEM delay 20ms
		qdisc change dev to-${LINK}2 root handle 1: $NETEM delay 20ms
	END
}

# resent VERB QPS: the packets of data so far, or nothing if that is unknown. The
# distribution's driver does not count them, but on a path without loss each packet
# that a WRITE resends is a duplicate to its responder.
resent() {
	if (($2 == 0)); then
		at_end 1 nstat -asz TcpRetransSegs | awk '/^Tcp/ { print $2 }'
	elif [[ -e $IB/rxe_${LINK}1/ports/1/hw_counters/retransmitted_pkts ]]; then
		counter "rxe_${LINK}1" retransmitted_pkts
	elif [[ $1 == write ]]; then
		counter "rxe_${LINK}2" duplicate_request
	fi
}

# spike VERB QPS: the data takes 150 ms more for a moment, and what follows waits behind
# it. After 40 ms, less than the ACK timeout, all that is in flight is in that queue.
spike() {
	local port="dev to-${LINK}2" before after

	[[ $1 == write ]] || port="dev to-${LINK}1"
	before=$(resent "$@") || return
	{
		{
			# For tc to start.
			pause 0.2
			echo "event $EPOCHREALTIME" >&3
			echo "qdisc change $port root handle 1: $NETEM ${SPIKE_CALM/5ms/155ms}"
			pause 0.02
			echo "qdisc change $port root handle 1: $NETEM $SPIKE_CALM"
			pause 0.02
			echo "qdisc show $port"
		} | tc -s -j -batch - | sed 's/^/queue /'
	} 3>&1
	pause 1
	after=$(resent "$@") || return
	[[ -z $after ]] || echo "resent $((after - before))"
}

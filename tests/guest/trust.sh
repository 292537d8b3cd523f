# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# An ICRC goes unchecked only if this kernel made it, and nothing under it changed.
# debian: untouched_packets_*/-6 changed_*/payload

# shellcheck source=/dev/null
. tests/guest/lib/containers.sh
# shellcheck source=/dev/null
. tests/guest/lib/counters.sh

# Only skbs of many packets can be trusted. What is lost is sent again in small ones.
LARGE='udp dport 4791 meta length > 16000'
declare -A CHANGES=(
	[payload]='@th,800,32 set 0x600dcafe'
	[bth]='@th,80,16 set 0x7fff'
	[port]='udp sport set 7'
	[id]='ip id set 7'
	[hops]='ip ttl set 7 ip dscp set cs1'
)

# change_on_arrival KIND: in the server's container.
change_on_arrival() {
	forget_fixture
	inside c2 nft -f - <<-END
		table inet change {
			chain arriving {
				type filter hook prerouting priority 0
				$LARGE ${CHANGES[$1]}
			}
		}
	END
}

# verified_traffic_until COUNTER [OPTION...]
verified_traffic_until() {
	start_peers --seconds 3600 --qps 2 "${@:2}"
	WAIT=40 wait_for grew rxe2 "$1" 100 || fail "$(<"$TMP/peers")"
	stop_peers
}

untouched_packets_are_not_checked_again() {
	network containers
	verified_traffic_until trusted_pkts "$@"
	expect_growth 'rxe[12]' drop_icrc -eq 0
}

changed_packets_are_dropped() {
	network containers
	change_on_arrival "$1"
	verified_traffic_until drop_icrc "${@:2}"
}

fields_outside_the_icrc_may_change() {
	network containers
	change_on_arrival hops
	verified_traffic_until trusted_pkts
	expect_growth 'rxe[12]' drop_icrc -eq 0
}

# The filter takes skbs whose IP length has the bit of 16 KiB.
packets_edited_by_tc_are_dropped() {
	modprobe -a sch_ingress cls_u32 act_pedit || skip "this kernel has no act_pedit"
	network containers
	forget_fixture
	tc qdisc add dev port2 clsact
	tc filter add dev port2 egress protocol ip u32 match ip protocol 17 0xff \
		match u16 0x4000 0x4000 at 2 action pedit munge offset 200 u32 set 0x600dcafe
	verified_traffic_until drop_icrc
}

# netem cuts the skb into packets that still lie in the sender's buffer.
corrupted_segments_are_dropped() {
	network pinned
	forget_fixture
	tc qdisc add dev port2 root netem corrupt 30%
	verified_traffic_until drop_icrc "$@"
}

check untouched_packets_are_not_checked_again
check untouched_packets_are_not_checked_again -6
check fields_outside_the_icrc_may_change
for change in payload bth port id; do
	check changed_packets_are_dropped "$change"
done
check changed_packets_are_dropped payload -6
check changed_packets_are_dropped port -6
check packets_edited_by_tc_are_dropped
check corrupted_segments_are_dropped

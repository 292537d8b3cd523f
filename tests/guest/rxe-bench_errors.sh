# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # the libraries set $said and $server
#
# Whatever goes wrong, rxe-bench ends, and names the cause and the cure.

# shellcheck source=/dev/null
. tests/guest/lib/bench.sh

a_request_beyond_the_device_is_refused() {
	fixture local
	bench_ends_with 2 -I 9999
	expect_said "-I 9999 is over rxe0's inline limit of *: lower -I"
	bench_ends_with 2 -t 2000000
	expect_said "queue depth limit of *: lower -t"
	bench_ends_with 2 -c UD -s 4097
	expect_said "datagram MTU of 4096: lower -s"
	bench_ends_with 2 -s 1024M -q 100
	expect_said "over a third of the memory: lower -s"
	bench_ends_with 1 -d mlx5_0
	expect_said "give -d one of rxe0"
	bench_ends_with 1 -i 2
	expect_said "give -i from 1 to 1"
	bench_ends_with 1 -x 99
	expect_said "has no GID 99: drop -x"
}

a_low_memlock_limit_is_named() {
	fixture local
	# shellcheck disable=SC2034 # for bench_ends_with
	BENCH_PREFIX=(prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock)
	bench_ends_with 1 -s 1M
	expect_said "memlock limit is 64 KiB: raise it with 'ulimit -l'"
}

a_missing_address_port_or_device_is_named() {
	scratch_fixture local
	echo 1 >/proc/sys/net/ipv6/conf/net0/disable_ipv6
	ip address flush dev net0
	wait_for not has_gid rxe0 10.0.0.1
	wait_for not has_gid rxe0 fd00::1
	bench_ends_with 1
	expect_said "rxe0 has no usable GID: give its netdev an address"
	ip link set net0 down
	wait_for port_is rxe0 DOWN
	bench_ends_with 1
	expect_said "port 1 of rxe0 is down: bring up"
	rdma link delete rxe0
	bench_ends_with 1 --server
	expect_said "no RDMA device: add one with 'rdma link add"
}

other_settings_are_named_at_both_ends() {
	fixture local
	start_server -q 2
	bench_ends_with 2 -q 3 127.0.0.1
	expect_said "-q (qps) is 2 on the server and 3 on the client"
	server_ends_with 2
	expect_said "give the same on both"
}

# a_peer_that_ends VICTIM SIGNAL VERB: the other end tells what became of it.
a_peer_that_ends() {
	local client status=0

	fixture local
	shorten_kallsyms
	start_server
	"${BENCH_PREFIX[@]}" "$BENCH" "$3" -D 100 127.0.0.1 >"$TMP/client" 2>&1 &
	client=$!
	wait_for grep -q '#bytes' "$TMP/client"
	kill "-$2" "${!1}"
	if [[ $1 == client ]]; then
		server_ends_with 1
	else
		wait "$client" || status=$?
		said=$(<"$TMP/client")
		expect "the client's exit status" "$status" -eq 1
	fi
	[[ $said =~ $1\ has\ (gone|been\ silent)|peer\ has\ died|nothing\ has\ completed ]] ||
		fail "it does not say why: $said"
}

a_firewall_is_suspected() {
	scratch_fixture veth
	shorten_kallsyms
	nft 'table inet wall { chain input { type filter hook input priority 0; udp dport 4791 drop; }; }'
	start_server
	said=$("${BENCH_PREFIX[@]}" "$BENCH" -d "$CLIENT_DEV" 127.0.0.1 2>&1) || true
	nft delete table inet wall
	expect_said "retry counter exceeded*UDP port 4791"
	server_ends_with 1
}

SETTINGS='"verb":"write","latency":0,"all_sizes":0,"size":64,"iterations":0,"duration":0,
"mtu":1024,"qps":1,"tx_depth":1,"rx_depth":1,"connection":"RC","bidirectional":0,"inline_size":0,
"post_list":1,"cq_mod":0,"rdma_cm":0,"events":0,"outstanding":0,"verify":0,"one_thread":0'
HELLO='{"type":"hello","protocol":2,"gid":"::ffff:10.0.0.1","settings":{'${SETTINGS//$'\n'/}'}}'
ADDRESS='{"type":"address","gid":"::ffff:10.0.0.1","ip":"::","lid":0,"psn":0,"rkey":0,"target":0,'
ADDRESS+='"qpns":[99]}'

# server_answers STATUS COMPLAINT LINE...
server_answers() {
	local fd

	start_server
	exec {fd}<>"/dev/tcp/127.0.0.1/$PERFTEST_PORT"
	(printf '%s\n' "${@:3}" >&"$fd") || true
	server_ends_with "$1"
	exec {fd}>&-
	expect_said "$2"
}

the_server_checks_what_its_client_sends() {
	local leg='{"type":"leg","bytes":65,"count":1,"limit_ns":0,"first":0}'

	fixture local
	shorten_kallsyms
	server_answers 1 "not JSON" 'GET / HTTP/1.0'
	server_answers 1 "over 1 MiB" "$(printf '{%1100000s' '')"
	server_answers 2 "protocol 7" "${HELLO/\"protocol\":2/\"protocol\":7}"
	server_answers 2 "bad 'qps'" "${HELLO/\"qps\":1/\"qps\":-1}"
	server_answers 1 "bad message (qpns)" "$HELLO" "${ADDRESS/99/99,100}"
	server_answers 1 "bad message (bytes)" "$HELLO" "$ADDRESS" "$leg"
	server_answers 1 "client: ??2J" '{"type":"error","status":0,"message":"\u001b[2J"}'
}

check a_request_beyond_the_device_is_refused
check a_low_memlock_limit_is_named
check other_settings_are_named_at_both_ends
check a_peer_that_ends server KILL write
check a_peer_that_ends client KILL send
check a_peer_that_ends server STOP send
check the_server_checks_what_its_client_sends
check a_missing_address_port_or_device_is_named
check a_firewall_is_suspected

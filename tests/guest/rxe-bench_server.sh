# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # the libraries set $said and $server
#
# Where "rxe-bench --server" listens, and how much a client can make it allocate.

# shellcheck source=/dev/null
. tests/guest/lib/bench.sh

BRIEFLY=(-n 5 --runs 1)

# The addresses of all TCP listeners, sorted, on one line.
listeners() {
	ss -Hltn | awk '{ sub(/:[0-9]+$/, "", $4); gsub(/[][]|%.*/, "", $4); print $4 }' |
		sort | xargs
}

# addresses_of NETDEV...: in the same form.
addresses_of() {
	local netdev

	for netdev; do
		ip -o address show dev "$netdev"
	done | awk '{ sub(/\/.*/, "", $4); print $4 }' | sort | xargs
}

link_local_of() {
	ip -o address show dev "$1" scope link -tentative | grep -Eo 'fe80:[^/]*'
}

stop_server() {
	kill "$server"
	server_ends_with 143
}

it_listens_only_on_its_devices_addresses() {
	local address

	fixture veth
	shorten_kallsyms
	wait_for link_local_of veth2
	start_plain_server -d rxe2
	expect "the listeners" "$(listeners)" = "$(addresses_of veth2)"
	for address in 127.0.0.1 ::1 10.1.0.1 fd01::1; do
		bench_ends_with 1 -d rxe1 "$address"
		expect_said "Connection refused*give an address that it prints"
	done
	stop_server
	expect_said "port 18515 of*10.1.0.2"
	expect_said "fd01::2"
	expect_said "$(link_local_of veth2)%veth2"
}

# a_client_is_served_at KIND
a_client_is_served_at() {
	local -A addresses=([ipv4]=10.0.0.1 [ipv6]=fd00::1)

	fixture local
	shorten_kallsyms
	wait_for link_local_of net0
	addresses[link_local]=$(link_local_of net0)%net0
	start_plain_server
	bench "${BRIEFLY[@]}" "${addresses[$1]}"
	server_ends_with 0
}

without_a_name_the_address_chooses_the_device() {
	local n

	fixture veth
	shorten_kallsyms
	ip link add other up type dummy
	ip address add 10.9.0.1/24 dev other
	wait_for link_local_of veth1
	wait_for link_local_of veth2
	for n in 1 2; do
		start_plain_server
		expect "the listeners" "$(listeners)" = "$(addresses_of veth1 veth2)"
		bench -d "rxe$((3 - n))" "${BRIEFLY[@]}" --json "$TMP/a.json" "10.1.0.$n"
		server_ends_with 0
		expect_record "$TMP/a.json" "r['peer_machine']['device']['name'] == 'rxe$n'"
	done
	ip link delete other
}

an_address_that_is_still_tentative_is_no_obstacle() {
	scratch_fixture veth
	echo 1000 >/proc/sys/net/ipv6/conf/veth2/dad_transmits
	ip address add fd01::7/64 dev veth2
	wait_for has_gid rxe2 fd01::7
	start_plain_server -d rxe2
	[[ $(listeners) == *fd01::7* ]] || fail "it listens on $(listeners)"
	stop_server
}

without_an_address_it_listens_nowhere() {
	scratch_fixture local
	ip address flush dev net0
	wait_for not has_gid rxe0 10.0.0.1
	bench_ends_with 1 --server
	expect_said "give its netdev an address"
}

in_another_namespace_it_asks_for_an_address() {
	fixture local
	# shellcheck disable=SC2034 # for bench_ends_with
	BENCH_PREFIX=(unshare -n)
	bench_ends_with 1 --server
	expect_said "no IP address in this network namespace: name one to listen on with --bind"
}

bind_names_another_address() {
	fixture local
	shorten_kallsyms
	start_plain_server --bind 127.0.0.1
	expect "the listeners" "$(listeners)" = 127.0.0.1
	bench_ends_with 1 --server --bind 127.0.0.1
	expect_said "cannot listen on port 18515 of 127.0.0.1 (Address already in use)"
	bench "${BRIEFLY[@]}" 127.0.0.1
	server_ends_with 0
	bench_ends_with 1 --server --bind 10.0.0.77
	expect_said "of 10.0.0.77 (Cannot assign requested address)"
}

# greet_server RDMA_CM: a client that stops halfway. Sets $fd.
greet_server() {
	local settings='"verb":"write","latency":0,"all_sizes":0,"size":64,"iterations":0,
"duration":0,"mtu":1024,"qps":1,"tx_depth":1,"rx_depth":1,"connection":"RC","bidirectional":0,
"inline_size":0,"post_list":1,"cq_mod":0,"events":0,"outstanding":0,"verify":0,"one_thread":0'

	start_plain_server
	exec {fd}<>"/dev/tcp/10.0.0.1/$PERFTEST_PORT"
	printf '{"type":"hello","protocol":2,"gid":"::ffff:10.0.0.1","settings":{%s,"rdma_cm":%d}}\n' \
		"${settings//$'\n'/}" "$1" >&"$fd"
}

its_other_listeners_are_on_the_device_too() {
	local fd

	fixture local
	shorten_kallsyms
	greet_server 0
	printf '%s%s\n{"type":"stream"}\n' '{"type":"address","gid":"::ffff:10.0.0.1",' \
		'"ip":"::ffff:10.0.0.1","lid":0,"psn":0,"rkey":0,"target":0,"qpns":[99]}' >&"$fd"
	grep -q '"listening"' <&"$fd"
	expect "the TCP baseline's listener" "$(listeners)" = 10.0.0.1
	stop_server

	greet_server 1
	grep -q '"cm_port"' <&"$fd"
	said=$(rdma resource show cm_id)
	expect_said "state LISTEN*src-addr 10.0.0.1:"
	stop_server
}

# refused LIMIT OPTION...: both ends say so.
refused() {
	bench_ends_with 2 "${@:2}" 10.0.0.1
	expect_said "server: * over the server's limit of $1 MiB: *--max-memory"
	server_ends_with 2
	expect_said "over the server's limit"
}

by_default_a_client_gets_half_the_memory_at_most() {
	local kib

	fixture local
	shorten_kallsyms
	kib=$(awk '/^MemTotal/ { print $2 }' /proc/meminfo)
	start_plain_server
	refused $((kib / 2048 < 4096 ? kib / 2048 : 4096)) -q 16384 -r 4096
}

available_kib() {
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^MemFree/ { free = $2 } $1 == "count:" { free += 4 * $2 } END { print free }' \
		/proc/meminfo /proc/zoneinfo
}

# the_limit_covers OPTION...: the figure that the refusal names is enough, and is true.
the_limit_covers() {
	local client needed before after

	fixture local
	shorten_kallsyms
	start_plain_server --max-memory 4M
	refused 4 "$@"
	needed=${said##*--max-memory }
	start_plain_server --max-memory "$((${needed%M} - 1))M"
	refused $((${needed%M} - 1)) "$@"

	start_plain_server --max-memory "$needed"
	"${BENCH_PREFIX[@]}" "$BENCH" "$@" -D 100 10.0.0.1 >"$TMP/client" &
	client=$!
	wait_for grep -qs '#bytes' "$TMP/client"
	kill -STOP "$client" "$server"
	before=$(available_kib)
	kill -KILL "$server"
	server_ends_with 137
	after=$(available_kib)
	expect "the server's MiB" $(((after - before) / 1024)) -ge 4
	# The program itself takes some.
	expect "the server's MiB" $(((after - before) / 1024)) -le $((${needed%M} + 4))
}

the_limit_covers_the_tcp_baseline() {
	fixture local
	shorten_kallsyms
	start_plain_server --max-memory 12M
	refused 12 -s 8M "${BRIEFLY[@]}" --baseline tcp
	expect_said "drop --baseline tcp"
}

the_buffers_of_past_runs_stay_within_the_limit() {
	local now peak

	fixture local
	shorten_kallsyms
	start_plain_server --max-memory 16M
	"${BENCH_PREFIX[@]}" "$BENCH" -s 4M -n 1 --runs 12 10.0.0.1 >/dev/null &
	while now=$(awk '/^VmHWM/ { print $2 }' "/proc/$server/status") && [[ $now ]]; do
		peak=$now
	done
	server_ends_with 0
	expect "the server's peak in KiB" "$peak" -ge $((12 << 10))
	expect "the server's peak in KiB" "$peak" -le $(((16 + 8) << 10))
}

check a_client_is_served_at ipv4
check a_client_is_served_at ipv6
check a_client_is_served_at link_local
check bind_names_another_address
check in_another_namespace_it_asks_for_an_address
check its_other_listeners_are_on_the_device_too
check by_default_a_client_gets_half_the_memory_at_most
check the_limit_covers -s 32M
check the_limit_covers -q 30 -r 1024 -s 64
check the_limit_covers write -q 1000 -s 64 -t 1
check the_limit_covers write -q 3 -b -t 8192 -I 400 -s 64
check the_limit_covers_the_tcp_baseline
check the_buffers_of_past_runs_stay_within_the_limit
check without_an_address_it_listens_nowhere
check it_listens_only_on_its_devices_addresses
check without_a_name_the_address_chooses_the_device
check an_address_that_is_still_tentative_is_no_obstacle

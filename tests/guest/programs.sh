# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Unmodified rdma-core, perftest and qperf programs. Most of them spin, so a
# round trip can take a time slice of a busy host: keep the counts low.
# timeout: 1200

# shellcheck source=/dev/null
. tests/guest/lib/carried.sh

PINGPONG_PORT=18515
CM_EXAMPLE_PORT=7471
UDADDY_PORT=7174
QPERF_PORT=19765

rping_verifies_its_data() {
	counted_fixture "$1"
	rping_server "$SERVER_ADDR" &
	wait_for cm_listens "$RPING_PORT"
	rping_client "$CLIENT_ADDR" "$SERVER_ADDR"
	wait $!
	expect_carried $((2 * RPING_COUNT * 9001))
}

# pingpong_completes LINK rc|uc|ud|srq [OPTION...]. RoCE always needs -g.
pingpong_completes() {
	local command=("ibv_$2_pingpong" -c "${@:3}") size=4096 count=20

	counted_fixture "$1"
	[[ $2 != ud ]] || size=1024
	command+=(-n "$count" -g "$(gid_index "$SERVER_DEV" "$SERVER_ADDR")")
	"${command[@]}" >"$TMP/server" &
	wait_for tcp_listens "$PINGPONG_PORT"
	"${command[@]}" 127.0.0.1
	wait $!
	[[ $(<"$TMP/server") == *"$count iters in"* && $(<"$TMP/server") != *invalid* ]] ||
		fail "$(<"$TMP/server")"
	expect_carried $((2 * count * size))
}

# cm_example PORT PROGRAM [OPTION...]
cm_example() {
	"${@:2}" &
	wait_for cm_listens "$1"
	"${@:2}" -s "$SERVER_ADDR"
	wait $!
}

# In these three, the messages are large enough to stand out from the CM's own.
ucmatose_completes() {
	counted_fixture "$1"
	cm_example "$CM_EXAMPLE_PORT" ucmatose -S 1000
	expect_carried $((2 * 10 * 1000))
}

udaddy_completes() {
	counted_fixture "$1"
	cm_example "$UDADDY_PORT" udaddy -S 1000
	expect_carried $((2 * 10 * 1000))
}

mckey_receives_multicast() {
	local command=(mckey -m 239.1.2.3 -S 1000)

	# Members on the sender's device get their copies directly, on either link.
	counted_fixture "$1" local_bytes local_bytes
	stdbuf -oL "${command[@]}" -b "$SERVER_ADDR" >"$TMP/receiver" &
	wait_for grep -q 'joined dgid' "$TMP/receiver"
	"${command[@]}" -b "$CLIENT_ADDR" -s
	wait $!
	grep 'data transfers complete' "$TMP/receiver"
	expect_carried $((10 * 1000))
}

rstream_verifies_its_data() {
	counted_fixture "$1"
	cm_example "$CM_EXAMPLE_PORT" rstream -T verify -S 65536 -C 5 -I 2 2>&1 | tee "$TMP/output"
	expect "results" "$(grep -c '^custom  *64k' "$TMP/output")" -eq 2
	expect_failure grep -i 'fail\|error' "$TMP/output"
	expect_carried $((2 * 5 * 2 * 65536))
}

# qperf names no GID, so on RoCE it must connect through the RDMA CM. It posts
# 1,024 READs before it polls, so they must be small to leave it time to.
qperf_measures() {
	local tests=(rc_bw rc_lat rc_rdma_read_bw rc_rdma_write_bw rc_fetch_add_mr)

	counted_fixture "$1"
	# A client that overtakes the server's next listen is rejected.
	taskset -c 0 chrt --fifo 1 qperf &
	wait_for tcp_listens "$QPERF_PORT"
	# It posts all its READs before it polls, and that must fit in the time.
	taskset -c 0 qperf "$SERVER_ADDR" --use_cm 1 --time $((2 * SLOWDOWN - 1)) \
		--timeout 60 --msg_size 1024 "${tests[@]}" | tee "$TMP/output"
	expect "results" "$(grep -Ec '= +[0-9.]*[1-9]' "$TMP/output")" -eq ${#tests[@]}
	expect_carried $((3 * 1024))
}

# shellcheck disable=SC2034 # finish_perftest reads $server and $client
# On a busy host, a connection of the client's can come while the server is not
# listening. Only that rejection, reason 8, earns another try.
send_bw_connects_through_rdma_cm() {
	local try command=(ib_send_bw -F -R -s 4096 -n 100)

	counted_fixture "$1"
	for try in 1 2 3; do
		"${command[@]}" -d "$SERVER_DEV" &
		server=$!
		wait_for cm_listens "$PERFTEST_PORT"
		"${command[@]}" -d "$CLIENT_DEV" "$SERVER_ADDR" >"$TMP/client" 2>&1 &
		client=$!
		wait_for not test -e "/proc/$client"
		if ((try == 3)) || ! grep -q 'REJECTED; error: 8\.' "$TMP/client"; then
			break
		fi
		kill -KILL "$server" || true
		wait "$server" || true
	done
	finish_perftest 4096 100
	expect_carried $((4096 * 100))
}

# perftest_completes LINK OPERATION_bw|OPERATION_lat [OPTION...]
perftest_completes() {
	local size=65536 count=100

	counted_fixture "$1"
	[[ $* != *UD* ]] || size=2048
	[[ $2 != *_lat ]] || size=64 count=20
	run_perftest "ib_$2" "$size" "$count" "${@:3}"
	expect_carried $((size * count))
}

# An atomic has no payload, and perftest takes no size for it.
atomic_perftest_completes() {
	local count=20

	counted_fixture "$1" local_bursts rcvd_pkts
	start_perftest "ib_atomic_$2" -n "$count" "${@:3}"
	finish_perftest 8 "$count"
	expect_carried "$count"
}

for link in local wire veth; do
	check rping_verifies_its_data "$link"
	check rping_verifies_its_data "${link}6"
	for operation in send write read; do
		check perftest_completes "$link" "${operation}_bw"
		check perftest_completes "$link" "${operation}_lat"
	done
	[[ $link != veth ]] || continue

	# With -R, perftest binds no source, so in one namespace it never crosses veth.
	check send_bw_connects_through_rdma_cm "$link"
	check atomic_perftest_completes "$link" bw
	check atomic_perftest_completes "$link" lat --atomic_type=CMP_AND_SWAP
	check perftest_completes "$link" send_bw --connection=UC
	check perftest_completes "$link" write_bw --connection=UC
	check perftest_completes "$link" send_bw --connection=UD
	check perftest_completes "$link" send_lat --connection=UD
	check perftest_completes "$link" send_bw --use-srq
	check perftest_completes "$link" send_lat --events
	check perftest_completes "$link" write_bw --bidirectional
	check perftest_completes "$link" write_bw --odp
	check perftest_completes "$link" read_bw --odp

	for transport in rc uc ud srq; do
		check pingpong_completes "$link" "$transport"
	done
	check pingpong_completes "$link" rc --events --odp
	check ucmatose_completes "$link"
	check udaddy_completes "$link"
	check mckey_receives_multicast "$link"
	check rstream_verifies_its_data "$link"
	check qperf_measures "$link"
done

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Unmodified rdma-core and perftest programs.

rping_verifies_its_data() {
	fixture "$1"
	rping_server "$SERVER_ADDR" &
	wait_for cm_listens "$RPING_PORT"
	rping_client "$CLIENT_ADDR" "$SERVER_ADDR"
	wait $!
}

# shellcheck disable=SC2034 # finish_perftest reads $server and $client
send_bw_connects_through_rdma_cm() {
	local command=(ib_send_bw -F -R -s 4096 -n 100)

	fixture "$1"
	"${command[@]}" -d "$SERVER_DEV" &
	server=$!
	wait_for cm_listens "$PERFTEST_PORT"
	"${command[@]}" -d "$CLIENT_DEV" --source_ip "$CLIENT_ADDR" "$SERVER_ADDR" >"$TMP/client" &
	client=$!
	finish_perftest 4096 100
}

bandwidth_test_completes() {
	fixture "$1"
	run_perftest "ib_$2_bw" 65536 100
}

latency_test_completes() {
	fixture "$1"
	run_perftest "ib_$2_lat" 64 50
}

for link in local veth; do
	check rping_verifies_its_data "$link"
	check rping_verifies_its_data "${link}6"
	check send_bw_connects_through_rdma_cm "$link"
	for operation in send write read; do
		check bandwidth_test_completes "$link" "$operation"
		check latency_test_completes "$link" "$operation"
	done
done
check rping_verifies_its_data wire

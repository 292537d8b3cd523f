# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Injected faults, strict mode and rxe-fault. The cases are in tests/verbs/faults/.
# timeout: 1200
# debian: local/*SEND_REM_ACCESS_ERR local/*port* strict/*locked* only_root*

# shellcheck source=tests/guest/lib/containers.sh
. tests/guest/lib/containers.sh

PATH=$PWD/scripts/run:$PATH
RULES=/sys/kernel/debug/rdma_rxe

build_strict() {
	load_driver strict=1
	rxe-up
}

# faulty FIXTURE: with no rule that an earlier test has left.
faulty() {
	only_ours "has no injected faults"
	fixture "$1"
	[[ ! $(<"$RULES/rules") ]] || rxe-fault clear
}

# run_cases PROGRAM [GLOB...]
run_cases() {
	build/tests/verbs/"$1" -d "$CLIENT_DEV" -p "$SERVER_DEV" -t $((10 * SLOWDOWN)) "${@:2}"
}

fault_cases() {
	faulty "$1"
	case $1 in
	local) run_cases verbs-fault '!strict_*' "${@:2}" ;;
	strict) run_cases verbs-fault '![!s]*' '!s[!t]*' "${@:2}" ;;
	*) run_cases verbs-fault '!strict_*' '!usual_*' "${@:2}" ;;
	esac
}

# A rule for each occasion takes the driver off its usual paths, and must change nothing.
cases_beside_idle_rules() {
	faulty "$1"
	rxe-fault add complete status=LOC_PROT_ERR nth=1000000000
	rxe-fault add rnr nth=1000000000
	rxe-fault add drop opcode=send,write,read,atomic,response nth=1000000000
	rxe-fault add fail verb=post_send,reg_mr,modify_qp errno=EIO nth=1000000000
	run_cases verbs-test '!*gib*' "${@:2}"
	rxe-fault clear
}

for link in local wire veth strict; do
	TEST_TIMEOUT=300 check_program "$link" fault_cases "$link"
done
for link in local wire; do
	TEST_TIMEOUT=300 check_program "idle_rules_$link" cases_beside_idle_rules "$link"
done

every_byte_survives_all_mishaps_at_once() {
	local rule command=(build/tests/verbs/verbs-peer --seconds 2 --qps 3 --patience $((30 * SLOWDOWN)))

	faulty "$1"
	for rule in drop corrupt duplicate "delay for=1ms"; do
		rxe-fault add "$rule" probability=1% opcode=send,write,read,atomic,response
	done
	rxe-fault add rnr probability=10%
	"${command[@]}" -d "$SERVER_DEV" >"$TMP/server" &
	"${command[@]}" -d "$CLIENT_DEV" 127.0.0.1 >"$TMP/client"
	wait $!
	expect_verified "$TMP/client" "${OPS[rc]}"
	expect_verified "$TMP/server" "${OPS[rc]}"
	rxe-fault list | tee "$TMP/list"
	expect "rules that fired" "$(awk 'NR > 1 && $3' "$TMP/list" | wc -l)" -eq 5
	rxe-fault clear
}

# The queue refuses most packets at first, and each is still counted once.
rule_fires_as_often_behind_a_full_queue() {
	local id command=(ib_write_bw -F -s 65536 -n 20 -m 1024)

	faulty veth
	forget_fixture
	fix_veth_neighbours
	tc qdisc add dev veth1 root tbf rate 20mbit burst 4000 limit 4000
	id=$(rxe-fault add duplicate every=10)
	"${command[@]}" -d rxe2 -x "$(gid_index rxe2 10.1.0.2)" &
	wait_for tcp_listens 18515
	"${command[@]}" -d rxe1 -x "$(gid_index rxe1 10.1.0.1)" 127.0.0.1
	wait $!
	expect "refused skbs" "$(counter rxe1 send_err_refused)" -gt 0
	expect "seen and fired" "$(cut -d ' ' -f 1-3 "$RULES/rules")" = "$id 1280 128"
	rxe-fault clear
}

# A second owner of the peer's address hides it, as if it were on another machine.
peer_that_cannot_be_told_is_sent_a_bad_request() {
	local command=("$VERBS_PEER" --seconds 3600 --qps 1 --ops "$2") refusals

	only_ours "has no injected faults"
	scratch_fixture containers
	ip netns add twin
	ip -n twin link add twin up type dummy
	ip -n twin address add 10.1.0.2/24 dev twin
	inside twin rdma link add rxe3 type rxe netdev twin
	wait_for has_gid rxe3 10.1.0.2
	rxe-fault clear
	rxe-fault add complete device=rxe1 opcode="$2" nth=3 status="$1"
	inside c2 "${command[@]}" -d rxe2 &
	expect_failure inside c1 "${command[@]}" -d rxe1 "$CONTROL_ADDR" 2>"$TMP/client"
	grep "$3" "$TMP/client"
	refusals=$(($(counter rxe2 refused_access) + $(counter rxe2 refused_request)))
	expect "refusals" "$refusals" -eq 1
	kill $! 2>/dev/null || true
	rxe-fault clear
	leave_containers
}

rules_are_listed_and_deleted() {
	local first second

	faulty local
	first=$(rxe-fault add 'fail  verb=alloc_pd errno=EIO nth=2')
	second=$(rxe-fault add drop 'process="quoted",\odd')
	build/tests/verbs/verbs-test -d rxe0 '*rc_send*' >/dev/null || true
	[[ $(rxe-fault list) =~ $first\ +[0-9]+\ +1\ +'fail verb=alloc_pd errno=EIO nth=2' ]]
	rxe-fault delete "$first"
	expect_failure rxe-fault delete "$first"
	rxe-fault list --json | python3 -c 'import json, sys
assert json.load(sys.stdin) == [dict(id=int(sys.argv[1]), seen=0, fired=0, rule=sys.argv[2])]
' "$second" 'drop process="quoted",\odd'
	rxe-fault clear
	expect "lines" "$(rxe-fault list | wc -l)" -eq 1
}

only_root_sets_rules() {
	faulty local
	chmod 755 /sys/kernel/debug
	expect_failure setpriv --reuid=nobody --regid=nogroup --clear-groups \
		sh -c "echo 'add do=drop on=packet -- drop' >$RULES/control"
	expect_failure setpriv --reuid=nobody --regid=nogroup --clear-groups \
		rxe-fault add drop 2>"$TMP/error"
	chmod 700 /sys/kernel/debug
	grep 'only root' "$TMP/error"
	expect "rules" "$(<"$RULES/rules")" = ""
}

driver_refuses_what_rxe_fault_would_not_write() {
	local line count

	faulty local
	for line in '' add 'add  -- x' 'add do=drop -- x' 'add do=drop on=packet' \
		'add do=drop on=packet kinds=bogus -- x' 'add do=drop on=packet nth=-1 -- x' \
		'add do=fail on=verb -- x' 'add do=fail on=verb value=200 -- x' \
		'add do=complete on=packet value=1 -- x' 'add do=complete on=send value=99 -- x' \
		'add do=drop on=packet at_once=1 -- x' 'add do=cut on=send pid=4000000 -- x' \
		"add do=cut on=send device=$(printf '%070d' 0) -- x" 'delete 0' 'delete 99999'; do
		! echo "$line" 2>/dev/null >"$RULES/control" || fail "accepted: $line"
	done
	for ((count = 0; count < 300; count++)); do
		echo 'add do=drop on=packet -- drop' 2>/dev/null >"$RULES/control" || break
	done
	expect "rules" "$count" -eq 256
	rxe-fault clear
}

connection_requests_are_struck_only_by_their_qp_number() {
	local all first

	faulty local
	all=$(rxe-fault add drop process=kernel)
	first=$(rxe-fault add duplicate qp=1)
	rping_server 10.0.0.1 &
	wait_for cm_listens "$RPING_PORT"
	rping_client 10.0.0.1 10.0.0.1
	wait $!
	grep "^$all 0 0 " "$RULES/rules"
	grep "^$first [1-9][0-9]* [1-9]" "$RULES/rules"
	rxe-fault clear
}

device_and_module_can_go_amid_faults() {
	faulty wire
	forget_fixture
	rxe-fault add delay for=1h probability=50%
	rxe-fault add event type=port_down every=20 for=1ms
	build/tests/verbs/verbs-peer -d rxe0 --seconds 3600 &
	build/tests/verbs/verbs-peer -d rxe0 --seconds 3600 127.0.0.1 &
	wait_for grep -q ' [1-9][0-9]* delay' "$RULES/rules"
	rxe-fault add event type=port_down for=1h
	rdma link delete rxe0
	wait
	rmmod rdma_rxe
	expect_failure test -e "$RULES"
}

for link in local wire veth; do
	check every_byte_survives_all_mishaps_at_once "$link"
done
check rule_fires_as_often_behind_a_full_queue
check peer_that_cannot_be_told_is_sent_a_bad_request REM_ACCESS_ERR send "remote access error"
check peer_that_cannot_be_told_is_sent_a_bad_request REM_OP_ERR read "remote operation error"
check rules_are_listed_and_deleted
check only_root_sets_rules
check driver_refuses_what_rxe_fault_would_not_write
check connection_requests_are_struck_only_by_their_qp_number
check device_and_module_can_go_amid_faults

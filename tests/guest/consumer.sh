# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verbs as a kernel module calls them. The cases are in tests/consumer/cases.c.

# shellcheck source=tests/guest/lib/carried.sh
. "${BASH_SOURCE[0]%/*}/lib/carried.sh"

# passes CASE LINK
passes() {
	local said

	only_ours "is not known to let an event handler sleep"
	[[ -e $MODULES/consumer.ko ]] || fail "run scripts/build-module --consumer for this KERNEL"
	counted_fixture "$2" local_bursts rcvd_pkts
	if ! said=$(insmod "$MODULES/consumer.ko" test="$1" device="$CLIENT_DEV" \
		gid_index="$(gid_index "$CLIENT_DEV" "$CLIENT_ADDR")" \
		other_gid_index="$(gid_index "$CLIENT_DEV" fd00::1)" 2>&1); then
		[[ $1 != two_threads_* || $said != *"not supported"* ]] ||
			skip "this kernel has no kprobes"
		fail "$said"
	fi
	rmmod consumer
	expect_carried 1
}

mapfile -t CASES < <(sed -n 's/^\tCASE(\(.*\)),$/\1/p' tests/consumer/cases.c)
for link in local wire; do
	for name in "${CASES[@]}"; do
		check passes "$name" "$link"
	done
done

# a_rule_fails_one_post VERB: the case stops at the refusal, and passes once the rule is spent.
a_rule_fails_one_post() {
	local load

	only_ours "has no injected faults"
	scratch_fixture local
	load=(insmod "$MODULES/consumer.ko" test=inline_bytes_are_taken_when_posted
		device="$CLIENT_DEV" gid_index="$(gid_index "$CLIENT_DEV" "$CLIENT_ADDR")"
		other_gid_index="$(gid_index "$CLIENT_DEV" fd00::1)")
	scripts/run/rxe-fault add fail verb="$1" process=kernel nth=1 errno=EIO
	expect_failure "${load[@]}"
	"${load[@]}"
	rmmod consumer
	grep " 1 fail verb=$1" /sys/kernel/debug/rdma_rxe/rules
	scripts/run/rxe-fault clear
}

check a_rule_fails_one_post post_send
check a_rule_fails_one_post post_recv

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A machine booted without IPv6.
# append: ipv6.disable=1

# shellcheck source=/dev/null
. tests/guest/lib/containers.sh

device_works_without_an_ipv6_stack() {
	only_ours "listens only in the first namespace"
	[[ ! -e /proc/sys/net/ipv6 ]] || fail "this boot has IPv6"
	IPV4_ONLY=1 scratch_fixture containers
	IPV4_ONLY=1 ipv4_works_and_gid_0_is_refused
}

check device_works_without_an_ipv6_stack
leave_containers

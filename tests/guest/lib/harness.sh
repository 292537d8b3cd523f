# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the tests of a guest suite. A suite is tests/guest/NAME.sh: it defines
# functions named for a behaviour, and runs each with
#
#	check FUNCTION [ARG...]		reported as FUNCTION/ARG/...
#	check_program NAME COMMAND...	for a command that prints "ok" lines itself
#
# A test runs under "set -e" in a process group of its own, with an empty
# directory $TMP. What it leaves running is killed; its output is shown only if
# it fails. "TEST_TIMEOUT=300 check ..." allows it more time. These comment
# lines in a suite are read by tests/run:
#
#	# guests: 2	a second guest runs the distribution's driver (peer.sh)
#	# nic: MODEL	what joins the two, if not virtio_net; see scripts/vm/run
#	# timeout: N	seconds for the whole suite, if 600 are too few
#	# named: 1	the suite runs only when named
#	# root: 13	that Debian is the root; the suite runs only when named
#	# nvdimm: MB	the guest has persistent memory
#	# append: ARGS	more for the kernel's command line, in a boot of its own
#	# debian: GLOBS	"--kernel native" runs these tests on Debian's kernel too
#	# debian: only	it runs the whole suite there, and not in User-Mode Linux
#
# It also runs a test there that skips with "this kernel has no ...".

# shellcheck source=tests/tap/tap.sh
. "${BASH_SOURCE[0]%/*}/../../tap/tap.sh"

TEST_TIMEOUT=60
SKIP_STATUS=77
cases=0
# Bad page, oops, warning and soft lockup.
SPLAT_TAINTS=$((1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))

# run_case COMMAND...: sets $status to an exit status, "timeout" or "splat".
# The command's output goes to $STATE/log, and descriptor 3 to the report.
run_case() {
	local pid before after

	read -r before </proc/sys/kernel/tainted
	TMP=$STATE/tmp.$BASHPID.$((++cases))
	mkdir "$TMP"
	set -m
	(
		set +m -eE -o pipefail
		shopt -s inherit_errexit
		trap 'echo "${BASH_SOURCE[0]}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR
		trap 'echo $? >&"$DONE_FD"' EXIT
		"$@"
	) 3>&1 </dev/null >"$STATE/log" 2>&1 &
	pid=$!
	disown
	set +m
	read -r -t $((TEST_TIMEOUT * SLOWDOWN)) -u "$DONE_FD" status || status=timeout
	kill -KILL -- -"$pid" 2>/dev/null
	wait_for group_is_gone "$pid" 2>>"$STATE/log" || status=timeout
	while read -r -t 0 -u "$DONE_FD"; do read -r -u "$DONE_FD"; done
	read -r after </proc/sys/kernel/tainted
	if (((before ^ after) & SPLAT_TAINTS)); then
		status=splat
	fi
}

group_is_gone() {
	! kill -0 -- -"$1" 2>/dev/null
}

report_case() {
	case $status in
	0) tap_pass "$1"; return ;;
	"$SKIP_STATUS") tap_skip "$1" "$(<"$TMP/skip")"; return ;;
	timeout) echo "timed out after $((TEST_TIMEOUT * SLOWDOWN)) s" >>"$STATE/log" ;;
	splat) echo "the kernel reported a fault" >>"$STATE/log" ;;
	esac
	tap_fail "$1" "$(tail -n 60 "$STATE/log"; echo; dmesg | tail -n 8)"
	forget_fixture
}

check() {
	local name status

	printf -v name '%s/' "$@"
	name=${name%/}
	tap_chosen "$name" || return 0
	run_case "$@"
	report_case "$name"
}

# The selected globs are appended to COMMAND. "NAME" selects all of its tests,
# "NAME/GLOB" some of them.
check_program() {
	local name=$1 glob status globs=()

	shift
	for glob in "${GLOBS[@]}"; do
		# shellcheck disable=SC2053 # the right side is a pattern
		if [[ $name == ${glob%%/*} ]]; then
			[[ $glob == */* ]] || glob='/*'
			globs+=("${glob#*/}")
		fi
	done
	((${#GLOBS[@]} == 0 || ${#globs[@]})) || return 0
	run_case forward_results "$name" "$@" "${globs[@]}"
	if [[ $status != 0 ]]; then
		report_case "$name"
	elif [[ -e $TMP/failed ]]; then
		forget_fixture
	fi
}

forward_results() {
	local name=$1 line status results=0

	shift
	while IFS= read -r line; do
		case $line in
		"ok "*) tap_pass "$name/${line#ok }" >&3 ;;
		"not ok "*) tap_fail "$name/${line#not ok }" >&3; : >"$TMP/failed" ;;
		"#"*) echo "$line" >&3; continue ;;
		*) echo "$line"; continue ;;
		esac
		((++results))
	done < <(trap 'echo $? >"$TMP/status"' EXIT; ("$@"))
	# "wait" can lose the status of a process substitution that has ended quickly. The
	# inner subshell lets the command set a trap of its own.
	read -r status <"$TMP/status"
	((status != SKIP_STATUS)) || exit "$status"
	((results)) || fail "reported no test"
	if [[ -e $TMP/failed ]] && ((status < 124)); then
		return 0
	fi
	return "$status"
}

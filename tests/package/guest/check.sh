# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# check FUNCTION...: each fails with its first command that does. A failure shows
# its trace, and a success only what it wrote to descriptor 3.
check() {
	local name log status

	log=$(mktemp)
	for name; do
		(set -exo pipefail; "$name") 3>"$log.shown" >"$log" 2>&1 </dev/null
		status=$?
		if ((status)); then
			tail -n 60 "$log" | sed 's/^/# /'
			echo "not ok $name"
		else
			echo "ok $name"
		fi
		sed 's/^/#   /' "$log.shown"
	done
	rm "$log" "$log.shown"
}

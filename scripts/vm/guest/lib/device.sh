# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Reading an RDMA device's state from sysfs.

IB=/sys/class/infiniband

# Even with a lifespan of 0, ib_core keeps what it has read until the next tick.
outwait_counter_cache() {
	pause 0.01
}

# counter DEVICE NAME
counter() {
	local dir=$IB/$1/ports/1/hw_counters value

	echo 0 >"$dir/lifespan"
	outwait_counter_cache
	read -r value <"$dir/$2"
	echo "$value"
}

# counter_exceeds DEVICE NAME VALUE
counter_exceeds() {
	(($(counter "$1" "$2") > $3))
}

# gid_of ADDRESS: as sysfs prints it.
gid_of() {
	local a b c d head tail group text=

	if [[ $1 == *.* ]]; then
		IFS=. read -r a b c d <<<"$1"
		printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x\n' "$a" "$b" "$c" "$d"
		return
	fi
	IFS=: read -ra head <<<"${1%%::*}"
	IFS=: read -ra tail <<<"${1##*::}"
	while ((${#head[@]} + ${#tail[@]} < 8)); do head+=(0); done
	for group in "${head[@]}" "${tail[@]}"; do
		printf -v text '%s:%04x' "$text" "0x$group"
	done
	echo "${text#:}"
}

# gid_index DEVICE ADDRESS: fails if the device has no such GID.
gid_index() {
	local gid index

	gid=$(gid_of "$2")
	for index in {0..15}; do
		if file_is "$IB/$1/ports/1/gids/$index" "$gid"; then
			echo "$index"
			return
		fi
	done
	return 1
}

has_gid() {
	gid_index "$@" >/dev/null
}

# port_is DEVICE ACTIVE|DOWN
port_is() {
	file_is "$IB/$1/ports/1/state" "*: $2"
}

device_exists() {
	[[ -d $IB/$1 ]]
}

# active_mtu_is DEVICE BYTES
active_mtu_is() {
	[[ $(ibv_devinfo -d "$1") =~ active_mtu:[[:space:]]+([0-9]+) ]] &&
		((BASH_REMATCH[1] == $2))
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# expand_tilde VARIABLE...: of the shells, only bash does this in "make PREFIX=~/.local".
# The caller defines die().
expand_tilde()
{
	local name user home

	for name; do
		[[ ${!name-} == '~'* ]] || continue
		user=${!name%%/*}
		home=${HOME-}
		[[ $user == '~' ]] || home=$(getent passwd -- "${user:1}" | cut -d : -f 6) || true
		[[ $home ]] || die "$name=${!name}: $user is nobody's home: give the whole path"
		printf -v "$name" %s "$home${!name:${#user}}"
	done
}

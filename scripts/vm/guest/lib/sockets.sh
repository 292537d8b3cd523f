# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Whether a server is ready.

# tcp_listens PORT
tcp_listens() {
	local port

	printf -v port %04X "$1"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :$port\ 0+:0000\ 0A ]]
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# "make install" from a checkout, on a machine without our packages.

CHECKOUT=/var/tmp/checkout

make_as_a_plain_user() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups --reset-env \
		make -C "$CHECKOUT" "$@"
}

a_plain_user_builds_for_the_running_kernel() {
	mkdir "$CHECKOUT"
	tar -C "$CHECKOUT" -xf /mnt/checkout.tar
	chown -R nobody: "$CHECKOUT"
	make_as_a_plain_user module
	[[ $(modinfo -F vermagic "$CHECKOUT/build/$(uname -r)/rdma_rxe.ko") == "$(uname -r) "* ]]
}

installing_without_root_asks_for_sudo() {
	[[ $(make_as_a_plain_user install 2>&1) == *"run 'sudo make install'"* ]]
	[[ $(modinfo -F intree rdma_rxe) == Y ]]
}

make_install_puts_ours_first() {
	make -C "$CHECKOUT" install
	[[ $(modinfo -n rdma_rxe) == /lib/modules/$(uname -r)/updates/rdma_rxe.ko ]]
}

a_link_can_be_added() {
	rdma link add rxe0 type rxe netdev eth0
	give_eth0_an_address
}

make_uninstall_leaves_nothing() {
	rdma link delete rxe0
	make -C "$CHECKOUT" uninstall
	[[ -z $(find /lib/modules -path '*/updates/*' -type f) ]]
}

# What root's make left must not stop the checkout's owner.
the_owner_can_still_clean() {
	make_as_a_plain_user clean
	[[ ! -e $CHECKOUT/build ]]
}

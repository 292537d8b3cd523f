// SPDX-License-Identifier: GPL-2.0
/* Sets up and takes down what all ports share. */
#include "internal.h"

/**
 * rxe_net_init() - prepare the network layer, before the first port
 *
 * Return: 0, or an errno with nothing left to undo.
 */
int rxe_net_init(void)
{
	int err = rxe_rx_init();

	if (err)
		return err;
	err = register_pernet_subsys(&rxe_listener_pernet);
	if (err) {
		rxe_rx_exit();
		return err;
	}
	rxe_crc_init();
	rxe_icrc_init();
	rxe_tx_probe_stack();
	dev_add_pack(&rxe_sibling_arp);
	return 0;
}

/**
 * rxe_net_exit() - undo rxe_net_init(), after the last port
 */
void rxe_net_exit(void)
{
	dev_remove_pack(&rxe_sibling_arp);
	unregister_pernet_subsys(&rxe_listener_pernet);
	/* A hook that is still running uses the receivers and the buffers. */
	synchronize_net();
	rxe_rx_exit();
	rxe_buffer_exit();
	rxe_crc_exit();
}

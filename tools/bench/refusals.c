// SPDX-License-Identifier: GPL-2.0
/* What perftest can be asked for and soft-RoCE cannot do, or rxe-bench has no use for. */
#include <string.h>

#include "flags.h"

#define NO_DC		"DC is a transport of mlx5 NICs, which soft-RoCE lacks"
#define NO_CRYPTO	"it is for the encryption engine of mlx5 NICs, which soft-RoCE lacks"
#define ONE_PORT	"a soft-RoCE device has one port; measure each device with -d"
#define OWN_CHANNEL	"the ends talk over TCP, which lets one tell the other that RDMA has " \
			"failed; -R connects the measured QPs with rdma_cm"
#define NO_PACER	"soft-RoCE has no hardware that paces a QP; --rate_limit alone does so " \
			"in software"

const struct refusal refusals[] = {
	{ 'O', "dualport", ONE_PORT },
	{ 0, "report-per-port", ONE_PORT },
	{ 0, "dlid", "RoCE has no LIDs; it addresses a port by its GID" },
	{ 0, "log_dci_streams", NO_DC },
	{ 0, "log_active_dci_streams", NO_DC },
	{ 0, "aes_xts", NO_CRYPTO },
	{ 0, "aes_block_size", NO_CRYPTO },
	{ 0, "encrypt_on_tx", NO_CRYPTO },
	{ 0, "sig_before", NO_CRYPTO },
	{ 0, "data_enc_keys_number", NO_CRYPTO },
	{ 0, "data_enc_key_app_path", NO_CRYPTO },
	{ 0, "kek_path", NO_CRYPTO },
	{ 0, "credentials_path", NO_CRYPTO },
	{ 0, "congest_type", "it chooses among the algorithms of hns NICs; soft-RoCE has its own" },
	{ 0, "unsolicited_write",
	  "it is a feature of EFA NICs; on RoCE an immediate always takes a receive" },
	{ 0, "inline_recv", "soft-RoCE puts no received data into a completion" },
	{ 0, "use-null-mr", "soft-RoCE's provider has no null region" },
	{ 0, "no_lock", "soft-RoCE's provider has no thread domains, so it always takes its locks" },
	{ 0, "typical_pkt_size", NO_PACER },
	{ 'z', "comm_rdma_cm", OWN_CHANNEL },
	{ 0, "com_rdma_cm", OWN_CHANNEL },
	{ 0, "dont_xchg_versions",
	  "it is for old releases of perftest; both ends are rxe-bench, and must agree on the MTU" },
	{ 0, "connectionless",
	  "only messages that arrive are counted, so the server must report to its client; use -g" },
};

const size_t refusal_count = ARRAY_SIZE(refusals);

void refuse_value(const char *name, const char *value)
{
	static const struct {
		const char *name;
		const char *value;
		const char *reason;
	} values[] = {
		{ "connection", "XRC", "soft-RoCE has no XRC" },
		{ "connection", "DC", NO_DC },
		{ "connection", "SRD", "SRD is a transport of EFA NICs, which soft-RoCE lacks" },
		{ "connection", "RawEth", "soft-RoCE has no raw packet QPs" },
		{ "rate_limit_type", "HW", NO_PACER },
		{ "rate_limit_type", "PP", NO_PACER },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(values); i++)
		if (!strcmp(name, values[i].name) && !strcasecmp(value, values[i].value))
			die(EXIT_USAGE, "--%s %s is refused: %s", name, values[i].value,
			    values[i].reason);
}

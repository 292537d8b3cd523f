// SPDX-License-Identifier: GPL-2.0
/* Passes a record from standard input to one of rxe-bench's writers. */
#include <signal.h>
#include <string.h>

#include "results/results.h"
#include "util.h"

int main(int argc, char **argv)
{
	json_t *record = json_loadf(stdin, 0, NULL);

	if (argc != 3 || !record)
		die(EXIT_FAILURE, "usage: write-record json|csv|plot|stream FILE <RECORD");
	/* A test fills the disk by means of RLIMIT_FSIZE. */
	signal(SIGXFSZ, SIG_IGN);

	if (!strcmp(argv[1], "stream")) {
		fputs(output_is_stream(argv[2]) ? "yes" : "no", stdout);
	} else if (!strcmp(argv[1], "plot")) {
		check_plot_path(argv[2]);
		write_plot(argv[2], record);
	} else {
		check_output_path(argv[1], argv[2]);
		(strcmp(argv[1], "csv") ? write_json : write_csv)(argv[2], record);
	}
	json_decref(record);
	return 0;
}

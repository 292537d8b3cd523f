// SPDX-License-Identifier: GPL-2.0
/* rxe-bench: measures each size in turn, and keeps the record. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "extras.h"
#include "host/cycles.h"
#include "host/machine.h"
#include "host/port_counters.h"
#include "host/profile.h"
#include "report/progress.h"
#include "report/report.h"
#include "results/results.h"
#include "tick.h"

static struct options options;
static struct session session;
static json_t *record;
static int real_stdout;	/* while the report goes to standard error */
static bool (*tell_peer)(int status, const char *message);

static json_t *new_record(void)
{
	json_t *settings = settings_to_json(&session.settings);
	const struct stopping_rule *rule = &options.rule;
	time_t now = time(NULL);
	char date[32];

	/* Each result has its own size, and the default of -Q goes by that. */
	json_object_del(settings, "size");
	json_object_del(settings, "all_sizes");
	if (!session.settings.cq_mod)
		json_object_del(settings, "cq_mod");
	if (uses_receives(&session.settings))
		json_object_set_new(settings, "rx_depth",
				    json_integer(receive_depth(&session.settings)));
	json_object_set_new(settings, "remote", json_integer(session.remote));
	strftime(date, sizeof(date), "%FT%TZ", gmtime(&now));
	return json_pack("{ss si ss sb so s{sf sf si si} so so* so s[] s[]}",
			 "format", RECORD_FORMAT, "version", RECORD_VERSION, "date", date,
			 "complete", false, "settings", settings,
			 "rule", "confidence", 100 * rule->confidence, "width", 100 * rule->width,
			 "min_runs", rule->min_runs, "max_runs", rule->max_runs,
			 "machine", machine_describe(&session.device),
			 "peer_machine", session.peer_machine,
			 "overheads", meter_overheads(session.meter), "results", "baselines");
}

/* After each row, so that not even a crash loses one; a pipe gets only the last. */
static void save(bool last)
{
	if (last && options.file_on_stdout) {
		fflush(stdout);
		dup2(real_stdout, STDOUT_FILENO);
	}
	if (options.json && (last || !output_is_stream(options.json)))
		write_json(options.json, record);
	if (options.csv && (last || !output_is_stream(options.csv)))
		write_csv(options.csv, record);
	if (options.out_json && (last || !output_is_stream(options.out_json)))
		write_out_json(record, &session, &options);
	if (options.plot && last)
		write_plot(options.plot, record);
}

static bool keep_finished_rows(int status, const char *message)
{
	progress_clear();
	if (tell_peer)
		tell_peer(status, message);
	if (record && json_array_size(json_object_get(record, "results"))) {
		/* The claim that all was checked would be false. */
		if (status != EXIT_WRONG_DATA)
			print_details(record, &options);
		/* Saving may fail too, with a message of its own. */
		fprintf(stderr, "rxe-bench: %s\n", message);
		save(true);
		return false;
	}
	return true;
}

/* Traffic for -f, which counts for nothing. */
static void run_margin(__u32 bytes)
{
	struct run run = {
		.bytes = bytes,
		.count = INT64_MAX,
		.limit_ns = session.settings.margin * NSEC_PER_SEC,
	};

	if (!run.limit_ns)
		return;
	progress_set("%u bytes, in the margin", bytes);
	client_run(&session, &run);
}

static void measure_size(__u32 bytes, struct profiled *profiled)
{
	static const struct subject baselines[BASELINES] = {
		[BASELINE_MEMCPY] = { "memcpy", memcpy_run, true, NULL },
		[BASELINE_TCP] = { "tcp", tcp_run, true, NULL },
	};
	struct subject rdma = extras_begin(&session, &options);
	json_t *results = json_object_get(record, "results"), *entry;
	int i;

	run_margin(bytes);
	entry = measure(&session, &options, &rdma, bytes);
	if (options.forever)
		json_array_clear(results);
	json_array_append_new(results, entry);
	progress_clear();
	print_table_row(entry, extras_end(entry), &options);
	if (options.figure != FIGURES &&
	    dprintf(real_stdout, "%f\n", figure_of(entry, options.figure, &options)) < 0)
		die(EXIT_FAILURE, "cannot write the output: check where it goes");
	save(false);
	run_margin(bytes);
	if (profiled)
		measure_profiled(&session, &rdma, entry, profiled);
	for (i = 0; i < BASELINES; i++) {
		if (!options.baselines[i])
			continue;
		entry = measure(&session, &options, &baselines[i], bytes);
		json_object_set_new(entry, "name", json_string(baselines[i].name));
		json_array_append_new(json_object_get(record, "baselines"), entry);
		save(false);
	}
}

static void add_profile(const struct profiled *runs)
{
	struct interval speed = stats_ratio(runs->plain, runs->count, runs->sampled, runs->count,
					    options.rule.confidence);
	json_t *profile;

	progress_set("reading the profile");
	profile = profile_close();
	json_object_set_new(profile, "slowdown_percent",
			    json_pack("{sf sf sf}", "value", 100 * (1 - speed.value),
				      "low", 100 * (1 - speed.high), "high", 100 * (1 - speed.low)));
	if (session.remote)
		json_array_append_new(json_object_get(profile, "not_sampled"),
				      json_string("the server, if it is on another machine"));
	json_object_set_new(record, "profile", profile);
}

/* Of -w and -y. */
static void check_limits(void)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(record, "results"), i, entry) {
		double rate = figure_of(entry, FIGURE_BANDWIDTH, &options);
		double mpps = figure_of(entry, FIGURE_MESSAGE_RATE, &options);

		if (rate < options.least_bandwidth)
			die(EXIT_FAILURE, "%.0f bytes went at %g %s, which is below -w %g",
			    number_at(entry, "bytes"), rate, options.gbits ? "Gb/s" : "MiB/s",
			    options.least_bandwidth);
		if (mpps < options.least_mpps)
			die(EXIT_FAILURE, "%.0f bytes went at %g Mpps, which is below -y %g",
			    number_at(entry, "bytes"), mpps, options.least_mpps);
	}
}

static void run_client(void)
{
	const struct settings *settings = &session.settings;
	struct profiled profiled = {};
	__u64 bytes;

	client_open(&session, &options.wish, options.host, options.port);
	tell_peer = before_dying;
	before_dying = keep_finished_rows;
	record = new_record();
	/* Better to fail now than after the first size. */
	if (options.counters)
		json_decref(port_counters_read(&session.device, options.counters));
	if (options.cycles)
		cycles_per_usec();
	if (options.profile)
		profile_open(session.server_pid);

	if (options.file_on_stdout) {
		real_stdout = dup(STDOUT_FILENO);
		dup2(STDERR_FILENO, STDOUT_FILENO);
	}
	print_heading(record, &options);
	print_table_head(&options);
	for (bytes = settings_first_size(settings); bytes <= settings_last_size(settings); bytes *= 2)
		measure_size(bytes, options.profile ? &profiled : NULL);
	while (options.forever && !ferror(stdout)) {
		check_limits();
		measure_size(settings_last_size(settings), NULL);
	}
	progress_clear();
	tick_sleep(options.wait_destroy * NSEC_PER_SEC);
	tell_peer = NULL;
	client_close(&session);
	json_object_set_new(record, "complete", json_true());
	if (options.profile)
		add_profile(&profiled);

	before_dying = NULL;
	progress_clear();
	print_details(record, &options);
	if (options.profile)
		print_profile(json_object_get(record, "profile"));
	save(true);
	check_limits();
}

static void run_server(void)
{
	serve_one_client(&session, &options.wish, options.bind, options.port, options.max_memory);
	puts("The client has finished; it has the results.");
	tick_sleep(options.wait_destroy * NSEC_PER_SEC);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "compare"))
		return compare_main(argc - 1, argv + 1);
	if (argc > 1 && !strcmp(argv[1], "doctor"))
		return doctor_main(argc - 1, argv + 1);

	setvbuf(stdout, NULL, _IOLBF, 0);
	options_parse(&options, argc, argv);
	session.settings = options.settings;
	tick_start();
	tick_catch_interrupts();
	if (options.server)
		run_server();
	else
		run_client();
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "cannot write the output: check where it goes");
	return EXIT_SUCCESS;
}

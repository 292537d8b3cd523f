// SPDX-License-Identifier: GPL-2.0
/* perftest's table, a row at a time, with what its flags add to a row. */
#include <math.h>

#include "host/cycles.h"
#include "report.h"

double bandwidth(double mib_per_sec, const struct options *options)
{
	return options->gbits ? mib_per_sec * MIB * 8 / 1e9 : mib_per_sec;
}

double peak_bandwidth(const json_t *entry, const struct options *options)
{
	return options->no_peak ? 0 : bandwidth(number_at(entry, "peak_mib_per_sec"), options);
}

static double time_of(double usec, const struct options *options)
{
	return options->cycles ? usec * cycles_per_usec() : usec;
}

static const char *time_unit(const struct options *options)
{
	return options->cycles ? "cycles" : "usec";
}

double figure_of(const json_t *entry, enum figure figure, const struct options *options)
{
	if (figure == FIGURE_BANDWIDTH)
		return bandwidth(number_at(entry, "mib_per_sec"), options);
	if (figure == FIGURE_MESSAGE_RATE)
		return number_at(entry, "messages_per_sec") / 1e6;
	return time_of(number_at(entry, "latency_usec.mean"), options);
}

static void print_columns(const struct options *options)
{
	const char *unit = options->gbits ? "Gb" : "MB", *t = time_unit(options);

	if (options->settings.latency) {
		printf(" #bytes #iterations    t_min[%s]    t_max[%s]  t_typical[%s]", t, t, t);
		printf("    t_avg[%s]    t_stdev[%s]   99%% percentile[%s]", t, t, t);
		printf("   99.9%% percentile[%s]", t);
	} else {
		printf(" #bytes     #iterations    BW peak[%s/sec]    BW average[%s/sec]%s",
		       unit, unit, "   MsgRate[Mpps]");
	}
}

void print_table_head(const struct options *options)
{
	print_columns(options);
	puts(options->cpu_util ? "    CPU_Util[%]" : "");
}

/* These return the width of the last cell. */
static int print_latency(const json_t *entry, const struct options *options)
{
	static const struct {
		const char *key;
		int width;
	} cells[] = {
		{ "min", 14 }, { "max", 12 }, { "typical", 18 }, { "mean", 14 }, { "stdev", 15 },
		{ "p99", 22 }, { "p99.9", 0 },
	};
	const json_t *usec = member(entry, "latency_usec");
	int width = 0;
	size_t i;

	printf(" %-7.0f %-13.0f", number_at(entry, "bytes"), number_at(entry, "iterations"));
	for (i = 0; i < ARRAY_SIZE(cells); i++)
		width = printf(" %-*.2f", cells[i].width,
			       time_of(fmax(number_at(usec, cells[i].key), 0), options));
	return width;
}

static int print_bandwidth(const json_t *entry, const json_t *rates, const struct options *options)
{
	printf(" %-10.0f %-14.0f %-18.2f %-20.2f", number_at(entry, "bytes"),
	       number_at(entry, "iterations"), peak_bandwidth(rates, options),
	       figure_of(rates, FIGURE_BANDWIDTH, options));
	return printf(" %.6f", figure_of(rates, FIGURE_MESSAGE_RATE, options));
}

static void print_direction(const json_t *entry, const char *title, const char *path,
			    const struct options *options)
{
	printf("\n %s results:\n", title);
	print_columns(options);
	putchar('\n');
	print_bandwidth(entry, member(entry, path), options);
	putchar('\n');
}

static void print_histogram(const struct latencies *latencies, const struct options *options)
{
	size_t i;

	printf("#, %s\n", time_unit(options));
	for (i = 0; i < latencies->count; i++)
		printf("%zu, %g\n", i + 1, time_of(latencies->usec[i], options));
	print_rule();
	print_table_head(options);
}

void print_table_row(const json_t *entry, const struct latencies *latencies,
		     const struct options *options)
{
	double busy = number_at(entry, "cpu_percent");
	static bool interrupted;
	const json_t *growth;
	const char *name;
	int pad;

	if (interrupted) {
		print_rule();
		print_table_head(options);
	}
	if (options->histogram)
		print_histogram(latencies, options);
	pad = options->settings.latency ? 27 - print_latency(entry, options) :
					  17 - print_bandwidth(entry, entry, options);
	if (options->cpu_util)
		printf("%*s %.2f", pad, "", fmax(busy, 0));
	putchar('\n');
	json_object_foreach(json_object_get(entry, "counters"), name, growth)
		printf("\t%s=%lld\n", name, json_integer_value(growth));
	if (options->both_directions) {
		print_direction(entry, "Local", "directions.local", options);
		print_direction(entry, "Remote", "directions.remote", options);
	}
	interrupted = options->both_directions || options->counters;
}

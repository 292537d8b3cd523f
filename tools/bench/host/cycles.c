// SPDX-License-Identifier: GPL-2.0
#include "cycles.h"
#include "tick.h"

#if defined(__x86_64__) || defined(__i386__)

#define CALIBRATION_NS	(50 * NSEC_PER_MSEC)
#define TRIES		8

struct instant {
	__u64 ns;
	__u64 cycles;
};

/* Both clocks at once: the try that was interrupted least. */
static struct instant read_both(void)
{
	struct instant best = {};
	__u64 shortest = ~0ULL;
	int i;

	for (i = 0; i < TRIES; i++) {
		__u64 before = __builtin_ia32_rdtsc(), ns = now_ns();
		__u64 took = __builtin_ia32_rdtsc() - before;

		if (took < shortest) {
			shortest = took;
			best = (struct instant){ ns, before + took / 2 };
		}
	}
	return best;
}

double cycles_per_usec(void)
{
	struct instant start, end;
	static double rate;

	if (!rate) {
		start = read_both();
		tick_sleep(CALIBRATION_NS);
		end = read_both();
		rate = 1000.0 * (end.cycles - start.cycles) / (end.ns - start.ns);
	}
	return rate;
}

#else

double cycles_per_usec(void)
{
	die(EXIT_USAGE, "-C counts the cycles of x86's time stamp counter, which this CPU lacks: %s",
	    "drop it");
}

#endif

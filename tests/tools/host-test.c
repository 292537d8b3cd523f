// SPDX-License-Identifier: GPL-2.0
/* The parts of rxe-bench's host/ that need no device, and no PMU. */
#include <stdio.h>
#include <string.h>

#include "../tap/tap.h"
#include "host/counter.h"
#include "host/profile.h"

static struct perf_event_mmap_page page;
static const char *skipped;
static int reads;

/* 48 bits wide, and 5 short of overflowing. The first read is interrupted. */
static __u64 fake_rdpmc(__u32 index)
{
	if (!reads++) {
		page.lock += 2;
		page.offset += 1000;
	}
	return index == 2 ? (1ULL << 48) - 5 : 0;
}

static bool rdpmc_is_sign_extended_and_repeated_after_an_interruption(void)
{
	__u64 value;

	page = (struct perf_event_mmap_page){ .index = 3, .offset = 100, .pmc_width = 48 };
	page.cap_user_rdpmc = 1;
	return counter_read_page(&page, fake_rdpmc, &value) && value == 1095 && reads == 2;
}

static bool rdpmc_is_not_used_unless_the_kernel_allows_it(void)
{
	struct perf_event_mmap_page forbidden = { .index = 3 }, off_the_pmu = {};
	__u64 value;

	off_the_pmu.cap_user_rdpmc = 1;
	return !counter_read_page(&forbidden, NULL, &value) &&
	       !counter_read_page(&off_the_pmu, NULL, &value);
}

static bool an_event_outside_the_pmu_is_read_by_system_call(void)
{
	static char pages[64][4096];
	struct counter counter;
	__u64 before, after;
	size_t i;

	if (counter_open(&counter, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, -1)) {
		skipped = "perf events are not allowed here";
		return true;
	}
	if (counter_uses_rdpmc(&counter) || !counter_read(&counter, &before))
		return false;
	for (i = 0; i < ARRAY_SIZE(pages); i++)
		*(volatile char *)pages[i] = 1;
	return counter_read(&counter, &after) && after > before;
}

static bool a_profile_sums_unnamed_code_and_sets_idling_aside(void)
{
	const char *text = "# Total Lost Samples: 7\n#\n"
			   " 900\t[kernel.kallsyms] \t[k] pv_native_safe_halt\n"
			   "  40\t[rdma_rxe]        \t[k] rxe_copy\n"
			   "  35\tlibrxe.so         \t[.] 0x0000000000002a10\n"
			   "  25\tlibrxe.so         \t[.] 0x0000000000002a14\n\n";
	json_t *expected = json_pack("{s:s s:s s:b s:i s:f}", "function", "(no symbol)",
				     "object", "librxe.so", "kernel", false, "samples", 60,
				     "percent", 60.0);
	json_t *profile = profile_flatten(fmemopen(strdup(text), strlen(text), "r"), json_array());
	json_t *functions = json_object_get(profile, "functions");

	return json_array_size(functions) == 2 &&
	       json_equal(json_array_get(functions, 0), expected) &&
	       json_integer_value(json_object_get(profile, "idle_samples")) == 900 &&
	       json_array_size(json_object_get(profile, "not_sampled")) == 2;
}

#define TEST(function) { #function, function }

int main(int argc __attribute__((unused)), char **argv)
{
	static const struct {
		const char *name;
		bool (*run)(void);
	} tests[] = {
		TEST(rdpmc_is_sign_extended_and_repeated_after_an_interruption),
		TEST(rdpmc_is_not_used_unless_the_kernel_allows_it),
		TEST(an_event_outside_the_pmu_is_read_by_system_call),
		TEST(a_profile_sums_unnamed_code_and_sets_idling_aside),
	};
	bool passed;

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (!tap_chosen(tests[i].name, argv + 1))
			continue;
		skipped = NULL;
		passed = tests[i].run();
		if (skipped)
			tap_skip(tests[i].name, skipped);
		else
			tap_result(tests[i].name, passed, "");
	}
	return tap_exit_status();
}

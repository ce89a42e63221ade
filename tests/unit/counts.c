/* Scaling, balancing, and what a failed read becomes. */
#include "core/count/direct.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct kp_arena arena;
static struct kp_plan plan;
static struct kp_counters counters;
static const struct kp_target self = { .cpu = -1 };

static void plan_page_faults(void)
{
	struct kp_plan_options options = { .target = self, .source = KP_SOURCE_PERF };
	struct kp_strings warnings = { 0 };
	struct kp_events events;

	kp_events_parse("page-faults:u", &(struct kp_event_sources){ 0 }, &arena, &events,
			&warnings);
	cr_assert(!kp_plan_make(&plan, &events, &options, &arena, &counters, &warnings));
	if (!plan.nr_groups)
		cr_skip_test("perf_event_open is refused here");
}

Test(counts, scaling_does_not_overflow)
{
	cr_expect_eq(kp_count_scaled(3000000000000, 1000000000000, 250000000000).value,
		     12000000000000);
	cr_expect_eq(kp_count_scaled(INT64_MAX, 2, 1).value, INT64_MAX);
	cr_expect(!kp_count_scaled(0, 5, 0).known, "never got a counter");
	cr_expect(kp_count_scaled(0, 0, 0).known, "never ran");
}

Test(counts, scaling_keeps_fractions)
{
	cr_expect_eq(kp_count_scaled(1000, 3, 2).value, 1500, "of the ratio of the times");
	cr_expect_eq(kp_count_scaled(7, 3000, 1000).value, 21, "of the count per nanosecond");
	cr_expect_eq(kp_count_scaled(1000000, 1000, 999).value, 1001001);
}

Test(counts, totals_are_rows_plus_unattributed)
{
	srand(2);
	for (int round = 0; round < 10000; round++) {
		struct kp_count rows = KP_EMPTY_SUM, total, rest;
		const struct kp_count whole =
			rand() % 3 ? kp_count_exact(rand() % 400) : (struct kp_count){ 0 };
		uint64_t sum = 0;
		bool has_null = false;

		for (int i = 1 + rand() % 4; i; i--) {
			const struct kp_count row = kp_count_scaled(rand() % 50, 3, rand() % 4);

			sum += row.value;
			has_null |= !row.known;
			kp_count_add(&rows, &row);
		}
		kp_count_balance(&rows, &whole, &total, &rest);
		cr_assert(total.value == sum + rest.value && rest.value <= total.value);
		cr_assert(whole.known || !total.known || total.partial == has_null);
	}
}

Test(counts, an_empty_read_is_no_value)
{
	uint64_t reading[KP_MAX_WORDS] = { 0 };

	plan_page_faults();
	dup2(open("/dev/null", O_RDONLY), counters.fds->number);
	cr_expect(!kp_counters_read(&counters, reading));
	cr_expect(!kp_plan_count(&plan, 0, reading).known);
}

Test(counts, a_falling_count_is_no_value)
{
	uint64_t earlier[KP_MAX_WORDS] = { 0, 10, 10, 7 }, later[KP_MAX_WORDS] = { 0, 20, 20, 6 },
		 change[KP_MAX_WORDS] = { 0 };

	plan_page_faults();
	kp_reading_advance(&plan, change, later, earlier);
	cr_expect(!kp_plan_count(&plan, 0, change).known);
	expect_in(kp_plan_count(&plan, 0, change).reason, "backwards");
}

static void touch_on(int cpu, size_t nr_pages)
{
	const size_t page = getpagesize();
	char *memory = mmap(NULL, nr_pages * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		cr_skip_test("needs CPUs 0 and 1");
	madvise(memory, nr_pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < nr_pages; i++)
		memory[i * page] = 1;
}

/* An event bound to one CPU behaves as one bound to one core type does. */
Test(counts, core_types_add_up_without_false_scaling)
{
	uint64_t reading[KP_MAX_WORDS] = { 0 };

	plan_page_faults();
	kp_counters_close(&counters);
	plan.nr_fds = plan.groups->nr_legs = 2;
	plan.legs[0] = (struct kp_leg){ .cpu = 0 };
	plan.legs[1] = (struct kp_leg){ .cpu = 1 };
	touch_on(0, 1);
	cr_assert(!kp_counters_open(&counters, &self));
	kp_counters_switch(&counters, true);
	touch_on(0, 300);
	touch_on(1, 9000);
	kp_counters_switch(&counters, false);
	cr_assert(kp_counters_read(&counters, reading));

	const struct kp_count count = kp_plan_count(&plan, 0, reading);

	cr_expect(count.raw >= 9300 && count.value < 9400, "%lu, scaled to %lu", count.raw,
		  count.value);
}

Test(counts, generic_events_are_aimed_at_a_core_type)
{
	const struct kp_event event = { .attr = { .type = PERF_TYPE_HARDWARE,
						  .config = PERF_COUNT_HW_INSTRUCTIONS } };
	struct perf_event_attr attr;

	kp_event_prepare(&event, &self, &(struct kp_leg){ 10, -1 }, true, &attr);
	cr_expect_eq(attr.config, 10ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
}

Test(counts, the_mapped_page)
{
	struct perf_event_mmap_page page = { .pmc_width = 48,
					     .offset = 1000,
					     .time_mult = 3 << 10,
					     .time_shift = 11,
					     .time_offset = -150ULL,
					     .cap_user_time = 1,
					     .cap_user_rdpmc = 1 };
	uint64_t block[4];

	cr_expect_eq(kp_page_count(&page, (1ULL << 48) - 10), 990, "the register is signed");
	cr_expect_eq(kp_page_elapsed_ns(&page, 300), 300);
	page.cap_user_time_short = 1;
	page.time_mask = 0xff;
	page.time_cycles = 0xf0;
	cr_expect_eq(kp_page_elapsed_ns(&page, 0x10), 0x110 * 3 / 2 - 150, "a short clock wraps");
	cr_expect(!kp_direct_read(&(kp_page){ &page }, 1, block), "index 0 means read()");
}

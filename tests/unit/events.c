/* Event lists, against a made-up sysfs tree. */
#include "core/events/names.h"
#include "tests/support/support.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <unistd.h>

static struct kp_arena arena;
static struct kp_strings warnings;

static void enter_sysfs(void)
{
	const char *root = getenv("KPSHIM_TEST_ROOT");

	cr_assert(root && !chdir(root) && !chdir("tests/unit/sysfs"),
		  "run the tests through scripts/test");
}

TestSuite(events, .init = enter_sysfs);

static struct kp_events parse(const char *list)
{
	struct kp_events events;

	warnings = (struct kp_strings){ 0 };
	kp_events_parse(list,
			&(struct kp_event_sources){ .pmus = "pmus", .tracing = "tracing/events" },
			&arena, &events, &warnings);
	return events;
}

static struct kp_event good(const char *name)
{
	const struct kp_events events = parse(name);

	cr_assert_eq(events.length, 1, "%s", name);
	cr_assert_null(events.items->problem, "%s: %s", name, events.items->problem);
	return *events.items;
}

Test(events, encodings)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config, config1, config2;
	} cases[] = {
		{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0, 0 },
		{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0,
		  0 },
		{ "CS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 0, 0 },
		{ "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000, 0, 0 },
		{ "llc-stores", PERF_TYPE_HW_CACHE, 0x102, 0, 0 },
		{ "r01C2", PERF_TYPE_RAW, 0x1c2, 0, 0 },
		{ "cpu_core/event=0x3c4, umask=2,inv/", 4, 0x3008002c4, 0, 0 },
		{ "CPU_CORE/Mem-Loads/", 4, 0x1cd, 3, 0 },
		{ "cpu_core/mem-loads,ldlat=30,far=1/", 4, 0x1cd, 30, 16 },
		{ "cpu_atom/config=5,config1=6,config2=7/", 10, 5, 6, 7 },
		{ "cpu_atom/cycles/", PERF_TYPE_HARDWARE, 10ULL << 32, 0, 0 },
		{ "sched:sched_switch", PERF_TYPE_TRACEPOINT, 316, 0, 0 },
		{ "mem:0x1000/8:w", PERF_TYPE_BREAKPOINT, 0, 0x1000, 8 },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct perf_event_attr attr = good(cases[i].name).attr;

		cr_expect(attr.type == cases[i].type && attr.config == cases[i].config &&
				  attr.config1 == cases[i].config1 &&
				  attr.config2 == cases[i].config2,
			  "%s: %u %llx %llx %llx", cases[i].name, attr.type, attr.config,
			  attr.config1, attr.config2);
	}
	cr_expect_eq(good("mem:0x1000:w").attr.bp_type, HW_BREAKPOINT_W);
	cr_expect_str_eq(good("power/energy-pkg/").unit, "Joules");
	cr_expect(good("power/energy-pkg/").machine_wide);
}

Test(events, modifiers)
{
	cr_expect(good("cycles:u").attr.exclude_kernel && !good("cycles:u").attr.exclude_user);
	cr_expect(good("r8:k").attr.exclude_user && !good("r8:k").attr.exclude_kernel);
	cr_expect(!good("cycles:uk").attr.exclude_kernel && good("cycles:uk").attr.exclude_hv);
	cr_expect(good("cycles:h").attr.exclude_user && !good("cycles:h").attr.exclude_hv);
	cr_expect(good("cpu_core/event=1/u").attr.exclude_kernel &&
		  good("{cycles}:u").attr.exclude_kernel);
}

Test(events, problems_name_their_cause)
{
	static const char *const cases[][2] = {
		{ "instrutcions", "'instructions'" },
		{ "cpu_core/evnt=1/", "evnt" },
		{ "cpu_core/umask=256/", "umask" },
		{ "gpu/x/", "no PMU 'gpu'" },
		{ "mem:zero", "ADDRESS" },
		{ "sched:sched_swich", "sched:sched_switch" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		const struct kp_events events = parse(cases[i][0]);

		cr_assert(events.length == 1 && events.items->problem, "%s", cases[i][0]);
		expect_in(events.items->problem, cases[i][1]);
	}
}

Test(events, groups_and_presets)
{
	const struct kp_events events = parse(" cs , { cycles,instructions } ,, {r1,r2}");

	cr_assert_eq(events.length, 5);
	for (size_t i = 0; i < 5; i++)
		cr_expect_eq(events.items[i].braces, (i + 1) / 2);
	kp_each_in(preset, kp_presets, kp_nr_presets) {
		const struct kp_events members = parse(
			kp_arena_format(&arena, "@%s", preset->name + (*preset->name == '@')));

		cr_expect_geq(members.length, 2);
		kp_each(event, &members)
			cr_expect(!event->problem || kp_equal(preset->name, "@topdown"), "%s",
				  event->name);
	}
}

Test(events, hybrid_cores_are_found)
{
	struct kp_cores cores;

	kp_cores_find("pmus", &cores);
	cr_expect(cores.nr_types == 2 && cores.types[0] + cores.types[1] == 14);
}

Test(events, letter_case_and_blanks_never_matter)
{
	struct kp_generic generic;

	srand(1);
	for (size_t i = 0; kp_generic_at(i, &generic); i++) {
		for (char *c = generic.name; *c; c++)
			*c = (char)(rand() % 2 ? toupper(*c) : tolower(*c));

		const struct kp_event event =
			good(kp_arena_format(&arena, "\t%s \r\n,", generic.name));

		cr_expect(event.attr.type == generic.type && event.attr.config == generic.config,
			  "%s", generic.name);
		cr_expect_str_eq(event.name, generic.name);
	}
}

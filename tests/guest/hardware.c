/* The shim on hardware counters. */
#include "tests/guest/pmu.h"

E2E_SUITE(hardware);

#define LOOPS "work loops 100000000 200000000 400000000"
/* Keys are names as typed, so letter case makes several events of one. */
#define SIX                                                                                        \
	"instructions:u,Instructions:u,INstructions:u,INStructions:u,INSTructions:u,INSTRuctions:" \
	"u"
#define EIGHT SIX ",INSTRUctions:u,INSTRUCtions:u"

static void expect_loops(const char *file, double error)
{
	expect(file,
	       "range(3) as $i | .threads[$i + 1].counters[].value / [1e8, 2e8, 4e8][$i] | near(1; "
	       "%f)",
	       error);
}

PMU_TEST(hardware, loops_are_exact)
{
	setenv("KPSHIM_GUEST_SHIFT", "1", 1);
	on_pmu(emulated, emulated ? "KPSHIM_EVENTS=" SIX " shim " LOOPS
				    "; KPSHIM_OUTPUT=default.json shim work loops 50000000"
				  : "KPSHIM_EVENTS=instructions:u shim " LOOPS);
	expect_loops("out.json", emulated ? 0.0005 : 0.02);
	expect_valid_reports();
	if (!emulated)
		return;
	expect("out.json", ".threads[].counters[] | .running_ns == .enabled_ns");
	expect("default.json",
	       "(.threads[1] | count(\"cycles\") / count(\"instructions\") | near(2; 0.01)), "
	       "event(\"cycles\").group == event(\"instructions\").group, event(\"cycles\").group "
	       "!= event(\"page-faults\").group, "
	       "count(\"branches\") == null, .warnings == []");
}

PMU_TEST(hardware, multiplexed_loops_are_scaled)
{
	on_pmu(emulated, emulated ? "KPSHIM_EVENTS=" EIGHT " shim " LOOPS
				  : "KPSHIM_EVENTS=" EIGHT " shim work loops 4000000000");
	if (emulated) {
		expect_loops("out.json", 0.02);
		expect("out.json", "any(.threads[1].counters[]; .running_ns < .enabled_ns * 0.9)");
	} else {
		expect("out.json", ".threads[1].counters[].value / 4e9 | near(1; 0.4)");
	}
	expect_valid_reports();
}

PMU_TEST(hardware, totals_agree_with_perf_stat)
{
	on_pmu(emulated, "perf stat -x, -o perf -e instructions:u env KPSHIM_EVENTS=instructions:u "
			 "KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM " LOOPS);
	need("[ $(grep -c instructions perf) = 1 ]",
	     "perf scales each core type of a hybrid CPU by itself");
	expect("out.json", "count(\"instructions:u\") / %s | near(1; %f)",
	       must("perf_count perf instructions"), emulated ? 0.002 : 0.03);
}

Test(hardware, a_large_group_is_split)
{
	on_pmu(true, "KPSHIM_EVENTS='{" EIGHT "}' shim " LOOPS " 2>said");
	expect("out.json", "[.events[].group] == [0, 0, 0, 0, 0, 0, 1, 1], warns(\"split\")");
	expect_loops("out.json", 0.02);
	expect_in(must("cat said"), "split");
}

Test(hardware, pinned_users_starve_a_group)
{
	on_pmu(true,
	       "pinned() { perf stat -o /dev/null -a -e $1 env LD_PRELOAD=$SHIM KPSHIM_OUTPUT=$2 "
	       "KPSHIM_EVENTS=$3 work loops 50000000; }\n"
	       "pinned r8:D,r8:D,r8:D,r8:D,r8:D starved.json '{r8,R8},cycles'\n"
	       "pinned r8:D,r8:D,r8:D,r8:D,r8:D,r8:D evicted.json instructions:D,page-faults\n"
	       "pinned cycles:D watchdog.json @default");
	expect("starved.json", "count(\"r8\") == null, count(\"cycles\") > 5e7, "
			       "(.threads[1].counters.r8.reason | contains(\"never got\"))");
	expect("evicted.json", "faults > 0, (.threads[1].counters[\"instructions:D\"] | .value == "
			       "null and (.reason | contains(\"pinned\")))");
	expect("watchdog.json", "count(\"cycles\", \"instructions\") > 5e7");
	expect_valid_reports();
}

Test(hardware, every_spelling_counts)
{
	on_pmu(true, "KPSHIM_EVENTS=INST_RETIRED:u,arm_n1::inst_retired:u,r8:u,armv8_pmuv3/"
		     "inst_retired/u,armv8_pmuv3/event=0x8/u shim " LOOPS);
	expect("out.json", ".warnings == []");
	expect_loops("out.json", 0.0005);
}

Test(hardware, paranoid_levels)
{
	on_pmu(true,
	       "for level in 3 2 1; do echo $level >/proc/sys/kernel/perf_event_paranoid\n"
	       "su nobody -c \"KPSHIM_OUTPUT=$level.json LD_PRELOAD=$SHIM work pages 1000\"; done");
	expect_all("*.json", ".[] | thread(\"touch-1000\") | (faults | near(1000; 15)), "
			     "count(\"context-switches\") != null");
	expect("3.json", "(.events[:4][].source == \"accounting\"), count(\"cycles\") == null, "
			 "(event(\"cycles\").reason | contains(\"paranoid is 3\"))");
	expect("2.json",
	       "event(\"cycles\", \"page-faults\").scope == \"user\", "
	       "event(\"context-switches\").source == \"accounting\", count(\"cycles\") > 0");
	expect("1.json", ".events[:6][] | .scope == \"user+kernel\" and .source == \"perf\"");
	expect_valid_reports();
}

PMU_TEST(hardware, a_region_around_a_loop)
{
	on_pmu(emulated, "KPSHIM_EVENTS=instructions:u shim regions loop 1000000 10");
	expect("out.json",
	       ".threads[0] | region(\"loop\") | count(\"instructions:u\") / 10 | near(1e6; %d)",
	       emulated ? 500 : 20000);
}

Test(hardware, regions_read_in_user_space)
{
	/* At random addresses, the loader makes a varying number of calls to align libraries. */
	on_pmu(true,
	       "echo 0 >/proc/sys/kernel/randomize_va_space\n"
	       "echo 1 >/proc/sys/kernel/perf_user_access\n"
	       "export KPSHIM_EVENTS=instructions:u,cycles:u\n"
	       "shim regions loop 1000000 10; KPSHIM_OUTPUT=empty.json shim regions empty 10000\n"
	       "KPSHIM_OUTPUT=wrap.json shim regions loop 1500000000 3\n"
	       "for n in 10 10000; do perf stat -x, -o calls-$n -e raw_syscalls:sys_enter env "
	       "KPSHIM_OUTPUT=/dev/null LD_PRELOAD=$SHIM regions empty $n; done\n"
	       "KPSHIM_EVENTS=" EIGHT " KPSHIM_OUTPUT=shared.json shim regions loop 20000000 10");
	expect("out.json",
	       ".threads[0] | region(\"loop\") | count(\"instructions:u\") / 10 | near(1e6; 500)");
	expect("wrap.json",
	       ".threads[0] | region(\"loop\") | count(\"instructions:u\") / 3 | near(15e8; 500)");
	expect("empty.json",
	       ".threads[0] | region(\"all\") | count(\"instructions:u\") / 10000 <= 300");
	expect("shared.json",
	       ".threads[0] | region(\"loop\") | .counters[].value / 2e8 | near(1; 0.02)");
	cr_expect_str_eq(must("perf_count calls-10 raw"), must("perf_count calls-10000 raw"));
	expect_valid_reports();
}

/* Rows and totals against known work. */
#include "tests/support/support.h"

E2E_SUITE(counting);

static void expect_known_faults(void)
{
	expect("out.json", "(1000, 2000, 4000) as $n | thread(\"touch-\\($n)\") | "
			   "(faults | within($n; $n + 15)) and .start_routine == \"toucher\" and "
			   ".start_ns < .end_ns");
	expect("out.json",
	       ".threads[0].start_routine == \"main\" and (faults | within(7000; 7300))");
	expect_valid_reports();
}

Test(counting, threads_get_their_faults)
{
	cr_expect_str_empty(must("shim work pages 1000 2000 4000 2>&1"));
	expect_known_faults();
	expect("out.json", ".final and .trigger == \"exit\" and .process.exit_code == 0 and "
			   "(.events | length) == 8");
}

Test(counting, unprivileged)
{
	must("share_build; unprivileged env KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM work pages "
	     "1000 2000 4000");
	expect_known_faults();
	expect("out.json",
	       ".host.perf_event_paranoid != 2 or (event(\"page-faults\").scope == \"user\" and "
	       "event(\"context-switches\").source == \"accounting\")");
}

Test(counting, no_false_zero_for_switches)
{
	must("share_build; unprivileged env KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM work sleeps "
	     "100 300");
	expect("out.json", "(100, 300) as $n | thread(\"sleep-\\($n)\") | "
			   "count(\"context-switches\") | within($n * 0.9; $n * 2)");
}

Test(counting, perf_refused)
{
	must("sandbox refusing env KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM work pages 1000 2000 "
	     "4000");
	expect_known_faults();
	expect("out.json",
	       "(.events[:4][] | .source == \"accounting\"), count(\"cycles\") == null, "
	       "(event(\"cycles\").reason | contains(\"seccomp\"))");
}

Test(counting, accounting_never_calls_perf)
{
	need("strace true", "strace cannot trace here");
	must("KPSHIM_SOURCE=' Accounting ' strace -f -o trace -E LD_PRELOAD=$SHIM -E "
	     "KPSHIM_OUTPUT=out.json work pages 1000 2000 4000");
	expect_not_in(must("cat trace"), "perf_event_open");
	expect_known_faults();
}

Test(counting, perf_only_gives_null)
{
	must("sandbox refusing env KPSHIM_SOURCE=perf KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM work "
	     "pages 10");
	expect("out.json", "(.totals[], .threads[].counters[]) | .value == null");
	expect_valid_reports();
}

Test(counting, every_ending_has_a_row)
{
	must("shim work endings; KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim work "
	     "endings");
	expect_all("*.json", ".[] | range(100; 700; 100) as $n | thread(\"touch-\\($n)\") | faults "
			     "| within($n; $n + 60)");
	expect_all("*.json", ".[] | [.threads[] | .start_routine + \" \" + .state] == [\"main "
			     "running\", \"toucher exited\", "
			     "\"exiter exited\", \"stayer exited\", \"c11_thread exited\", \"keyed "
			     "exited\", \"stayer running\"]");
	expect_valid_reports();
}

Test(counting, stripped_routines_are_stable)
{
	must("strip -o bare $(which work); shim ./bare pages 1; KPSHIM_OUTPUT=again.json shim "
	     "./bare pages 1");
	expect_all("*.json",
		   "map(.threads[1].start_routine) | .[0] == .[1] and .[0] == \"bare+0x%s\"",
		   must("nm $(which work) | awk '$3 == \"toucher\" { sub(/^0+/, \"\", $1); printf "
			"\"%%s\", $1 }'"));
}

Test(counting, constructors_and_destructors)
{
	must("shim early run");
	expect("out.json",
	       "(.threads[0] | faults | within(7000; 7500)), "
	       "(.threads[1] | .start_routine == \"early_thread\" and (faults | near(500; 15)))");
}

Test(counting, four_breakpoints_are_exact)
{
	need_perf();
	must("KPSHIM_EVENTS=$(work breakpoints 4) shim work writes 100 250 700");
	need("jq -e '.events[3].status == \"counted\"' out.json",
	     "no four hardware breakpoints here");
	expect("out.json", "[.threads[] | [.counters[].value]] == [[2,2,2,2], [100,200,300,400], "
			   "[250,500,750,1000], [700,1400,2100,2800]]");
	expect("out.json", "[.totals[] | .value, .partial] == [1052, null, 2102, null, 3152, null, "
			   "4202, null]");
}

Test(counting, unseen_threads_are_unattributed)
{
	must("KPSHIM_OUTPUT=alone.json shim work stranger; KPSHIM_OUTPUT=pool.json shim work "
	     "stranger 10");
	expect_all("*.json", ".[] | (.threads[0] | faults < 200), "
			     "(.unattributed[\"page-faults\"].value | within(2900; 3200))");
	expect_valid_reports();
	need_perf();
	must("KPSHIM_EVENTS=$(work breakpoints 1) shim work stranger 10");
	expect("out.json", ".totals[] | .partial or .value == null");
}

Test(counting, snapshots_are_cumulative)
{
	must("shim work snapshots");
	expect_all("out.snapshot-1.json out.snapshot-2.json out.json",
		   "map([.trigger, .final, .sequence]) == [[\"signal\", false, 1], [\"signal\", "
		   "false, 2], [\"exit\", true, null]], "
		   "(map(.threads[0] | faults) | .[1] - .[0] | near(500; 30)), "
		   "(.[] | thread(\"touch-700\") | .state == \"running\" and (faults | near(700; "
		   "15)))");
	expect_valid_reports();
}

Test(counting, any_text_is_valid_json)
{
	must("LC_ALL=de_DE.UTF-8 KPSHIM_TAGS=$' a = b=c ,,\\xff=\"' shim work names $'\\xff\\xfe' "
	     "$'\"\\\\\\n\\x01' 'grüße' 2>/dev/null");
	expect("out.json",
	       "[.threads[1:][].name] == [\"\\ufffd\\ufffd\", \"\\\"\\\\\\n\\u0001\", \"grüße\"], "
	       ".process.command[4] == \"grüße\", .tags == {a: \"b=c\", \"\\ufffd\": \"\\\"\"}");
	expect_valid_reports();
}

Test(counting, own_work_stays_out)
{
	must("shim /bin/true");
	expect("out.json", "faults <= 15");
}

Test(counting, creation_stacks)
{
	cr_expect_str_eq(must("KPSHIM_STACKS=1 shim work creators"), "3\n3\n");
	expect("out.json",
	       "[.threads[].created_at] == [null, 0, 0, 0, 1], (.stacks | length) == 2, "
	       "(.stacks[0] | index(\"main\") < index(\"make_pool\")), (.stacks[1] | "
	       "index(\"make_logger\") > 0)");
	expect_valid_reports();
}

Test(counting, real_programs_agree_with_perf_stat)
{
	static const char *const programs[][2] = {
		{ "pigz", "pigz -c -n -p4 input" },
		{ "xz", "xz -c -T2 -1 input" },
		{ "python3", "/usr/bin/python3 $ROOT/tests/hosts/threads.py" },
		{ "node", "node $ROOT/tests/hosts/threads.js" },
		{ "java", "java $ROOT/tests/hosts/Threads.java" },
	};

	need_perf();
	need("which pigz xz python3 node java", "needs pigz, xz, python3, node and java");
	must("seq 4000000 >input");
	for (size_t i = 0; i < LENGTH(programs); i++) {
		const char *name = programs[i][0], *command = programs[i][1];

		must("%s >bare; perf stat -x, -o perf -e task-clock,page-faults env "
		     "LD_PRELOAD=$SHIM KPSHIM_OUTPUT=%s/ %s >shimmed; cmp bare shimmed",
		     command, name, command);
		setenv("NAME", name, 1);
		expect_all(
			"$NAME/*",
			"map(count(\"task-clock\")) | add / 1e6 | within(%1$s * 0.93 - 60; %1$s)",
			must("perf_count perf task-clock"));
		expect_all("$NAME/*", "map(faults) | add | within(%1$s * 0.97 - 3000; %1$s)",
			   must("perf_count perf page-faults"));
		expect_all("$NAME/*",
			   "max_by(count(\"task-clock\")) | (.threads | length) > 2 and "
			   ".unattributed[\"task-clock\"].value < count(\"task-clock\") * 0.03");
	}
	expect_valid_reports();
}

/* kpshim.h. */
#include "tests/support/support.h"

E2E_SUITE(regions);

static void expect_nested(const char *file)
{
	expect(file, "[.threads[] | [.regions[] | .name, .calls]] == [range(2) | [\"outer\", 1, "
		     "\"outer/inner\", 5]], "
		     "(.threads[] | region(\"outer/inner\") | faults | near(100; 3)), "
		     "(.threads[0] | region(\"outer\") | faults | near(200; 3)), (.threads[1] | "
		     "region(\"outer\") | faults | near(400; 3))");
}

Test(regions, nested_and_exact)
{
	must("shim regions nested; KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim "
	     "regions nested");
	expect_nested("out.json");
	expect_nested("accounts.json");
	expect_valid_reports();
}

Test(regions, nothing_without_the_shim)
{
	cr_expect_str_empty(
		must("for name in nested unbalanced paused read; do regions $name; done; ls"));
}

Test(regions, bookkeeping_stays_out)
{
	must("shim regions many 3000");
	expect("out.json",
	       ".threads[0] | (.regions | length) == 3001 and (region(\"all\") | faults <= 3)");
	expect("out.snapshot-1.json", ".trigger == \"api\" and (.final | not) and .warnings == []");
}

Test(regions, unbalanced_calls_warn)
{
	must("shim regions unbalanced");
	expect("out.json", "warns(\"never begun\", \"forgotten\", \"nested 64 deep\", \"cut to "
			   "127\", \"left open\"), "
			   "(.threads[0] | region(\"left open\") | faults >= 100)");
	expect_valid_reports();
}

Test(regions, pause_and_resume)
{
	must("shim regions paused; KPSHIM_SOURCE=accounting KPSHIM_OUTPUT=accounts.json shim "
	     "regions paused");
	expect_all("*.json", ".[] | (faults | within(300; 360)), (.threads[1] | faults == 0), "
			     "(.threads[0] | region(\"around\") | faults | near(200; 5))");
	expect_valid_reports();
}

Test(regions, reading_own_counters)
{
	must("KPSHIM_EVENTS=page-faults,nosuch shim regions read >counts");
	expect_all("counts", "(.[0] | .name == \"page-faults\" and .known == 1 and .before >= 700 "
			     "and (.change | near(250; 3))), .[1].known == 0");
}

Test(regions, a_forked_child_starts_afresh)
{
	must("shim regions forked; KPSHIM_OUTPUT=/dev/null shim regions forked unseen");
	expect_all("*.json", "(map([.threads[0].regions[].name]) | sort == [[\"outer\", "
			     "\"outer/inner\"], [\"parent\"]]), all(.warnings == [])");
}

Test(regions, any_linkage)
{
	must("for how in '-fno-pie -no-pie' '-fPIE -pie'; do "
	     "cc -O2 -D_GNU_SOURCE -I$ROOT $how $ROOT/tests/hosts/regions.c; "
	     "KPSHIM_OUTPUT=${how##*-f}.json shim ./a.out nested; done");
	expect_nested("no-pie*");
	expect_nested("PIE*");
	must("c++ -std=c++11 -Wall -Wextra -Wold-style-cast -pedantic -Werror -I$ROOT "
	     "$ROOT/tests/hosts/scope.cpp; shim ./a.out");
	expect("out.json", "[.threads[0].regions[].name] == [\"guarded\"] and .warnings == []");
	must("echo '#include \"preload/kpshim.h\"' | cc -std=c89 -Wall -Wextra -pedantic -Werror "
	     "-I$ROOT -xc -c -");
}

Test(regions, one_read_per_group)
{
	need_perf();
	need("strace true", "strace cannot trace here");
	/* The loader's calls, which vary with its addresses, come before the first counter. */
	must("calls() { KPSHIM_EVENTS=task-clock,page-faults strace -E LD_PRELOAD=$SHIM -o trace "
	     "regions empty $1; sed -n '/^perf_event_open/,$p' trace | wc -l; }; "
	     "[ $(($(calls 1100) - $(calls 100))) = 2000 ]");
}

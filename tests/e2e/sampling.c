/* kpshim run --sample. */
#include "tests/support/support.h"

E2E_SUITE(sampling);

Test(sampling, whole_stacks_without_frame_pointers_or_privileges)
{
	need_perf();
	must("share_build; unprivileged kpshim run -q --sample -o d -- sh -c 'work callers 600 "
	     "600; true'; kpshim export --to folded d >folded");
	expect("d/*", "(share_under(\"heavy_caller\") | near(0.75; 0.05)), share_under(\"uneven\") "
		      "> 0.97, "
		      "(one(.events[] | select(.status == \"sampled\")).name as $event | "
		      ".totals[$event] | .samples > 500), "
		      "(.events[-1].name as $event | .threads[] | count($event) == "
		      "([.profile[]?.value] | add // 0))");
	must("grep -E ';uneven;heavy_caller;spin [0-9]+$' folded; kpshim report d | grep -E "
	     "'uneven-600 .*%% +spin$'");
	expect_valid_reports();
	must_fail(2, "no samples",
		  "kpshim export --to folded $ROOT/tests/samples/version-1/shim.json");
}

Test(sampling, a_chosen_event_and_period)
{
	need_perf();
	must("kpshim run -q --sample page-faults --period 10 -o d -- work pages 1000");
	expect("d/*", ".lost_records > 0 or (thread(\"touch-1000\").counters[\"page-faults\"] | "
		      "(.samples | near(100; 3)) and .value == .samples * 10)");
	must_fail(2, "cannot sample 'cylces'", "kpshim run --sample cylces -- true");
}

Test(sampling, static_and_stripped_programs)
{
	need_perf();
	must("build_static; objcopy --only-keep-debug $(which work) split.debug; objcopy "
	     "--strip-all --add-gnu-debuglink=split.debug $(which work) split; strip -o bare "
	     "$(which work); "
	     "for program in static split bare; do kpshim run -q --sample cpu-clock:u -o "
	     "$program.d -- ./$program callers 400; done");
	expect_all("static.d/* split.d/*",
		   ".[] | share_under(\"heavy_caller\") | near(0.75; 0.05)");
	expect("bare.d/*", "share_under(\"[bare]\") > 0.95");
}

Test(sampling, mangled_names_jits_and_deep_stacks)
{
	need_perf();
	must("for name in mangled jit deep; do kpshim run -q --sample cpu-clock:u -o $name -- "
	     "profiled $name; done; rm -f /tmp/perf-$(jq .process.pid jit/*).map");
	expect("mangled/*", "share_under(\"shapes::Circle::area\") > 0.3, "
			    "share_under(\"crunch::numbers\") > 0.3");
	expect("jit/*", "share_under(\"compiled: hot loop\") > 0.8");
	expect("deep/*", "share_under(\"[truncated]\") > 0.8");
}

Test(sampling, lost_samples_are_shown)
{
	need_perf();
	expect_in(must("kpshim run --sample cpu-clock -o d -- sh -c 'kill -STOP $PPID; work burn "
		       "1000; kill -CONT $PPID; work burn 200' 2>&1"),
		  "records lost");
	expect("d/*", ".totals[\"cpu-clock\"].partial and .lost_records > 100");
}

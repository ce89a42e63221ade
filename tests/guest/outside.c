/* The command on hardware counters, and on cgroups. */
#include "tests/guest/pmu.h"

E2E_SUITE(command);

PMU_TEST(command, threads_from_outside)
{
	on_pmu(emulated, "kpshim run -q --outside -I 50ms -e instructions:u,cycles:u,page-faults "
			 "-o d work loops 100000000 200000000");
	expect("d/*",
	       "(1, 2) as $i | .threads[$i] | count(\"instructions:u\") / ($i * 1e8) | near(1; %f)",
	       emulated ? 0.01 : 0.05);
	expect_valid_reports();
}

#define SIX "r8:u,R8:u,r08:u,r008:u,r0008:u,instructions:u"

/* The guest's kernel does not report a thread's counts at its death. */
Test(command, threads_that_are_attached_to_late)
{
	on_pmu(true,
	       "kpshim run -q --outside -e " SIX
	       " -o six work loops 100000000 200000000; kpshim run -q --outside -I 50ms -e " SIX
	       ",R08:u,R008:u -o eight work loops 200000000 400000000\n"
	       "kpshim run -q --outside -e page-faults -o short work pages 1 30000");
	expect("six/*", "(1, 2) as $i | .threads[$i].counters[] | .running_ns > .enabled_ns * "
			"0.999 and (.value / ($i * 1e8) | near(1; 0.01))");
	expect("eight/*",
	       "(1, 2) as $i | .threads[$i].counters[] | .value / ($i * 2e8) | near(1; 0.03)");
	expect("short/*", "(faults | within(30001; 30200)), (thread(\"touch-30000\") | faults | "
			  "near(30000; 1000)), "
			  "((warns(\"does not report\") | not) or (thread(\"touch-1\").counters[] "
			  "| .partial or .value == null))");
	expect_valid_reports();
}

Test(command, run_takes_each_counter_once)
{
	on_pmu(true, "kpshim run -e task-clock," SIX
		     " -o d work loops 100000000 2>said; kpshim report --json d >merged.json; "
		     "printf '#!/bin/sh\\nwork touch 1; LD_PRELOAD= work loops 200000000' >script; "
		     "chmod +x script; kpshim run -q -o unseen ./script; kpshim report --json "
		     "unseen >unseen.json; kpshim list >list; kpshim doctor >doctor");
	expect("merged.json", ".totals[] | .running_ns == .enabled_ns and (.partial | not)");
	expect("merged.json", "count(\"r8:u\") / 1e8 | near(1; 0.001)");
	expect("unseen.json",
	       ".totals.instructions.partial and (.totals[\"task-clock\"].partial | not)");
	must("grep -E '^instructions +yes' list; grep -E '^branches +no' list; grep "
	     "'perf_user_access=1' doctor");
}

PMU_TEST(command, sampling_cycles)
{
	on_pmu(emulated, "kpshim run -q --sample -o d -- work callers 600");
	expect("d/*", "share_under(\"heavy_caller\") | near(0.75; %f)", emulated ? 0.05 : 0.1);
	if (emulated)
		expect("d/*", ".totals.cycles.samples > 400 and share_under(\"uneven\") > 0.97");
}

Test(command, a_process_and_the_machine)
{
	on_pmu(true, "(sleep 1; exec work loops 100000000) & sleep 0.1; kpshim watch -p $! -e "
		     "instructions:u -o process.json\nkpshim watch -a -e instructions:u -I 100ms "
		     "--duration 3s -o all.json >/dev/null & sleep 1; perf stat -x, -o perf -a -e "
		     "instructions:u work loops 300000000; wait");
	expect("process.json", "(.threads[-1] | count(\"instructions:u\") / 1e8 | near(1; 0.01)), "
			       "(.threads[0] | count(\"instructions:u\") | within(1; 1e6))");
	expect("all.json", "count(\"instructions:u\") / %s | within(1; 1.1)",
	       must("perf_count perf instructions"));
}

Test(command, cgroups_of_both_versions)
{
	on_pmu(true,
	       "check() { mkdir $1/job; kpshim watch -G job -e instructions:u,page-faults "
	       "--duration 3s -o $2.json & sleep 1; work loops 300000000\nperf stat -x, -o $2.perf "
	       "-a -e instructions:u -G job sh -c \"echo \\$\\$ >$1/job/cgroup.procs; work loops "
	       "100000000\"; wait; rmdir $1/job; }\necho +cpu "
	       ">/sys/fs/cgroup/cgroup.subtree_control; check /sys/fs/cgroup v2; sleep 2; mkdir "
	       "/tmp/v1; mount -t cgroup -o perf_event none /tmp/v1; check /tmp/v1 v1");
	expect("v2.json",
	       "count(\"instructions:u\") | (. / 1e8 | near(1; 0.01)), (. / %s | near(1; 0.001))",
	       must("perf_count v2.perf instructions"));
	expect("v1.json",
	       "count(\"instructions:u\") | (. / 1e8 | near(1; 0.01)), (. / %s | near(1; 0.001))",
	       must("perf_count v1.perf instructions"));
	expect_valid_reports();
}

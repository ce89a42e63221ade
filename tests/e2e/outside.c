/* kpshim run --outside, and kpshim watch. */
#include "tests/support/support.h"

E2E_SUITE(outside);

#define INTERVALS_ADD_UP                                                                    \
	"(. as $report | .totals | to_entries[] | select(.value.value) | .key as $event | " \
	".value.value == ([$report.intervals[] | count($event)] | add))"
#define SERVE "mkfifo in; exec 9<>in; work serve <in 9>&- & server=$!; await ls ready; "

static void need_exact_threads(void)
{
	need_perf();
	need("kpshim run -q --outside -e cs -o ../trial work pages 1 && ! grep 'does not report' "
	     "../trial/*",
	     "this kernel does not report a thread's counts at its end");
}

static void need_whole_cpus(void)
{
	need("perf stat -a -e cpu-clock true 2>&1 | grep -E '[0-9] +msec'",
	     "counting whole CPUs is refused here, or perf is not installed");
}

Test(outside, each_thread_has_exactly_its_own_counts)
{
	need_exact_threads();
	expect_in(must("build_static; kpshim run -r 30 -o d -e task-clock,page-faults,$(./static "
		       "breakpoints 1) ./static writes 100 250 700 2>&1"),
		  "a static program");
	expect_all("d/*",
		   "length == 30, (.[] | .unattributed[].value // 0 | . == 0), (.[] | (100, 250, "
		   "700) as $n | thread(\"touch-\\($n)\") | faults | within($n; $n + 15))");
	need("jq -e '.events[2].status == \"counted\"' d/*", "no hardware breakpoints here");
	expect_all("d/*", ".[] | .events[2].name as $event | [.threads[] | count($event)] == [2, "
			  "100, 250, 700]");
	expect_valid_reports();
}

Test(outside, a_whole_tree_and_sigkill)
{
	need_exact_threads();
	must_fail(137, "",
		  "share_build; unprivileged kpshim run -q --outside -o d sh -c 'work pages 1000; "
		  "exec work killed 2000'");
	expect("d/*", ".nr_processes == 2, [.threads[].name] == [\"work\", \"work\", "
		      "\"touch-1000\", \"touch-2000\"], (thread(\"touch-2000\") | .program == "
		      "\"work\" and (faults | near(2000; 15))), count(\"context-switches\") > 0, "
		      "all(.threads[]; .start_ns < .end_ns)");
	expect_valid_reports();
}

Test(outside, go_and_32_bit_programs)
{
	need_exact_threads();
	need("GOCACHE=$PWD/cache go build -buildmode=pie -o hello $ROOT/tests/hosts/hello.go",
	     "needs Go");
	expect_in(must("kpshim run -o go ./hello 2>&1"), "a Go program");
	expect("go/*", "(.threads | length) > 1 and all(.threads[]; faults != null)");
	need("GOCACHE=$PWD/cache GOARCH=386 go build -o narrow $ROOT/tests/hosts/hello.go && "
	     "./narrow",
	     "32-bit programs do not run here");
	expect_in(must("kpshim run -o 32 ./narrow 2>&1"), "a 32-bit program");
	expect("32/*", "(.threads | length) > 1");
}

Test(outside, dropped_records_leave_the_totals_right)
{
	need_exact_threads();
	must("kpshim run -q --outside -e page-faults,task-clock -o d sh -c 'kill -STOP $PPID; "
	     "stress threads 20000 >/dev/null; kill -CONT $PPID'");
	expect("d/*", ".lost_records > 0, warns(\"dropped\"), (faults | within(20000; 45000)), "
		      ".unattributed[\"page-faults\"].value > 5000");
	expect_valid_reports();
	must("kpshim run -q --outside -e page-faults -o whole stress threads 5000");
	expect("whole/*", ".lost_records > 0 or ((.threads | length) == 5001 and all(.threads[]; "
			  "faults >= 1))");
}

Test(outside, without_perf_there_are_totals)
{
	must("sandbox refusing kpshim run -q --outside -o d work pages 1000");
	expect("d/*", "(faults | within(1000; 1400)), warns(\"only totals\")");
	expect_valid_reports();
}

Test(outside, intervals_add_up_and_do_not_drift)
{
	need_perf();
	must("kpshim run -q -e task-clock,page-faults -I 20ms -o d work burn 1000");
	expect("d/*",
	       INTERVALS_ADD_UP ", (.intervals[-21:-1] | map(.end_ns %% 2e7) | min < 2e6), "
				"([.intervals[1:][].start_ns] == [.intervals[:-1][].end_ns])");
	expect_in(must("kpshim report d | grep -A1 intervals"), "█");
}

Test(outside, a_process_until_it_ends)
{
	need_exact_threads();
	must(SERVE "kpshim watch -p $server -e task-clock,page-faults,$(work breakpoints 1) -I "
		   "10ms -o out.json >lines 9>&- & await test -s lines; printf '1000\\n2000\\n' "
		   ">&9; exec 9>&-; wait $!");
	expect("out.json", ".final, [.threads[].name] == [\"work\", \"touch-50\", \"touch-1000\", "
			   "\"touch-2000\"], (thread(\"touch-2000\") | faults | near(2000; 15)), "
			   "(thread(\"touch-50\") | faults < 5), (.threads[0] | faults < 100), "
			   ".unattributed[\"page-faults\"].value < 5, (" INTERVALS_ADD_UP ")");
	must("cmp lines out.jsonl");
	expect_valid_reports();
}

Test(outside, a_process_beside_perf_stat)
{
	need_perf();
	must(SERVE "kpshim watch -p $server -e page-faults -o out.json 9>&- & watcher=$!; await ls "
		   "out.json; perf stat -x, -o perf -e page-faults -p $server -- sh -c 'echo 5000 "
		   ">in; sleep 1'; kill -INT $watcher; wait $watcher; exec 9>&-; wait");
	expect("out.json", ".final, .threads[0].state == \"running\", (faults | near(%s; 20))",
	       must("perf_count perf page-faults"));
}

Test(outside, threads_that_still_run_have_rows)
{
	need_exact_threads();
	must("for source in auto accounting; do work later $source.json & KPSHIM_SOURCE=$source "
	     "kpshim watch -p $! --duration 1500ms -o $source.json; kill $!; done");
	expect_all("*.json",
		   ".[] | (.process.elapsed_ns | within(15e8; 25e8)), (thread(\"touch-900\") | "
		   ".state == \"running\" and (faults | near(900; 15)))");
	expect_valid_reports();
}

Test(outside, cpus_beside_perf_stat)
{
	need_whole_cpus();
	must("perf stat -a -x, -o perf -e page-faults bash -c 'kpshim watch -a -e "
	     "cpu-clock,page-faults -I 50ms -o out.json --prometheus out.prom >/dev/null & until [ "
	     "-s out.jsonl ]; do sleep 0.01; done; work touch 50000; kill $!; wait'");
	expect("out.json",
	       "(faults | within(50000; %s)), (.cpus | length) == .host.nr_cpus, faults == (.cpus "
	       "| map(faults) | add), (" INTERVALS_ADD_UP
	       "), (.process.elapsed_ns as $ns | .cpus[] | count(\"cpu-clock\") / $ns | near(1; "
	       "0.2))",
	       must("perf_count perf page-faults"));
	must("kpshim report --by cpu out.json | grep '^cpu '; kpshim export --to csv out.json | "
	     "grep '^cpu,'; kpshim compare out.json out.jsonl --strict --limit page-faults=0; grep "
	     "'kpshim_cpu_events_total.*cpu=\"0\"' out.prom; kpshim watch -C ' 0, 0 - 0' "
	     "--duration 10ms >one.json");
	expect("one.json", "[.cpus[].cpu] == [0]");
	expect_valid_reports();
	must_fail(2, "CPU 9999 is not online", "kpshim watch -C 9999");
	must_fail(2, "no list of CPUs", "kpshim watch -C 1-0");
}

Test(outside, a_killed_watch_keeps_its_intervals)
{
	need_whole_cpus();
	must("kpshim watch -a -I 10ms -o d/out.json >lines & await awk 'END { exit NR < 20 }' "
	     "lines; kill -KILL $!; wait; printf '{\"start_ns\": 5' >>d/out.jsonl; for path in d "
	     "d/out.json d/out.jsonl; do kpshim report --json $path; done >merged");
	expect_all("merged", "(map(.totals) | unique | length == 1), (.[] | (.intervals | length "
			     ">= 20), warns(\"cut short\"), (" INTERVALS_ADD_UP "))");
}

Test(outside, a_long_watch_keeps_the_latest_intervals)
{
	need_whole_cpus();
	must("kpshim watch -C 0 -e cs -I 1ms -o d/out.json | head -n 10100 >/dev/null; kpshim "
	     "report --json d/out.jsonl >all; kpshim report --json d >once");
	expect_all("d/out.json all once",
		   "(.[0] | (.intervals | length == 10000 and . == sort_by(.start_ns)), "
		   "warns(\"latest 10000\")), (.[:2] | map(.intervals[-10000:] | map(del(.cpus))) "
		   "| .[0] == .[1]), (map(count(\"cs\")) | unique | length == 1)");
}

Test(outside, a_live_table)
{
	need_perf();
	expect_in(must("work callers 200 2000 & on_terminal 100 kpshim watch -p $! -I 100ms "
		       "--duration 500ms | tr '\\n' ' '; kill $!"),
		  "The last interval");
}

Test(outside, refusals_name_the_privilege)
{
	must_fail(2, "say what to watch", "kpshim watch");
	must_fail(2, "no process", "kpshim watch -p 2147483647");
	must_fail(2, "no cgroup", "kpshim watch -G nosuch");
	must_fail(2, "at least 1ms", "kpshim watch -a -I fast");
	need_perf();
	need("[ $(cat /proc/sys/kernel/perf_event_paranoid) -gt 0 ]",
	     "this machine lets users count whole CPUs");
	must_fail(2, "needs 0 or less", "share_build; unprivileged kpshim watch -a");
}

/* The software PMU stands in for an energy meter, in a made-up sysfs. */
Test(outside, cpumask_scale_unit_and_offline_cpus)
{
	need_whole_cpus();
	need("[ $(nproc) -gt 1 ] && unshare -m mount --bind . /sys/bus/event_source/devices",
	     "needs two CPUs and a private mount namespace");
	must("mkdir -p pmus/meter/events; (cd pmus/meter; echo 1 >type; echo 1 >cpumask; echo "
	     "config=0 >events/energy; echo 1e-9 >events/energy.scale; echo Joules "
	     ">events/energy.unit); echo 1 >online; unshare -m sh -ec 'mount --bind pmus "
	     "/sys/bus/event_source/devices; kpshim watch -a -e cs,meter/energy/ --duration 200ms "
	     "-o all.json; kpshim watch -C 0 -e cs,meter/energy/ --duration 10ms -o none.json; "
	     "mount --bind online /sys/devices/system/cpu/online; kpshim watch -a --duration 10ms "
	     "-o online.json'");
	expect("all.json", "[.cpus[] | select(.counters[\"meter/energy/\"]).cpu] == [1], "
			   "(count(\"meter/energy/\") / .process.elapsed_ns | near(1; 0.2))");
	expect("none.json",
	       "count(\"meter/energy/\") == null and (.events[1].reason | contains(\"cpumask\"))");
	expect("online.json", "[.cpus[].cpu] == [1]");
	must("kpshim report all.json | grep -E 'meter/energy/ +0\\.[0-9]+ Joules'");
	expect_valid_reports();
}

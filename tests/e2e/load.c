/* Many threads, many signals, many processes, and real servers. */
#include "tests/support/support.h"

E2E_SUITE(load);

Test(load, snapshots_at_the_worst_moments)
{
	cr_expect_str_eq(must("shim stress storm 400"), "done\n");
	must("[ $(ls out.snapshot-* | wc -l) -ge 100 ]");
	expect_valid_reports();
}

Test(load, a_flood_of_signals_does_not_starve_the_host)
{
	must("KPSHIM_OUTPUT=/dev/null timeout 120 env LD_PRELOAD=$SHIM stress flood");
}

Test(load, twenty_thousand_threads)
{
	must("[ $(shim stress threads 20000) -le $((20000 * 512 / 1024)) ]");
	expect("out.json", ".threads | length == 20001 and all(faults >= 1)");
	expect_valid_reports();
}

Test(load, memory_is_bounded)
{
	must("[ $(KPSHIM_SOURCE=accounting KPSHIM_EVENTS=page-faults shim stress threads 100100 "
	     "20000 | tail -n1) -le 300 ]");
	expect("out.json", "(.threads | length) == 100002, warns(\"folded\"), "
			   "(.threads[-1] | .nr_threads == 20100 and .start_routine == "
			   "\"one_page\" and faults >= 20100)");
	expect_valid_reports();
}

Test(load, make_adds_up)
{
	need_perf();
	must("perf stat -x, -o perf -e task-clock env LD_PRELOAD=$SHIM KPSHIM_OUTPUT=reports/ make "
	     "-s -j4 -C $ROOT BUILD=$PWD/build shim");
	expect_all("reports/*",
		   "(map(.run_id) | unique | length == 1) and (finals | map(count(\"task-clock\")) "
		   "| add / 1e6 / %s | within(0.85; 1))",
		   must("perf_count perf task-clock"));
}

Test(load, dd_still_prints_its_progress)
{
	must("mkfifo in; shim_in_background dd if=in of=/dev/null 2>said; exec 9>in; kill -USR1 "
	     "$!; await grep records said; exec 9>&-; wait $!");
	must("ls out.snapshot-1.json out.json; [ $(grep -c 'records in' said) = 2 ]");
}

Test(load, java_is_snapshotted)
{
	need("which java", "needs java");
	must("mkfifo in; exec 9<>in; shim_in_background java $ROOT/tests/hosts/Threads.java wait "
	     "<in >said; await grep . said; "
	     "kill -USR1 $!; await ls out.snapshot-1.json; echo >&9; wait $!");
	expect("out.snapshot-1.json", "any(.threads[]; .name == \"VM Thread\")");
}

Test(load, servers_serve_through_snapshots)
{
	need("which redis-server redis-benchmark nginx wrk", "needs redis, nginx and wrk");
	expect_in(must("$ROOT/scripts/soak --seconds 2 --shim $SHIM --keep reports"),
		  "no request failed");
	expect_all("reports/nginx/*", "finals | length == 3 and all(.process.exit_code == 0)");
	expect_valid_reports();
}

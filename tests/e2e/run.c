/* kpshim run and snap. */
#include "tests/support/support.h"

E2E_SUITE(run);

Test(run, passes_stdio_and_status_through)
{
	const struct result result =
		run("echo in | kpshim run -o d -- sh -c 'cat; echo said >&2; exit 7'");

	cr_expect_eq(result.status, 7);
	cr_expect_str_eq(result.out, "in\n");
	expect_in(result.err, "said");
	expect_in(result.err, "task-clock");
	expect_in(result.err, "1 run, 2 processes");
	must_fail(127, "cannot run 'nosuch'", "kpshim run nosuch");
	must_fail(127, "Permission denied", "touch plain; kpshim run --outside ./plain");
	must_fail(2, "name the command", "kpshim run -r 3");
	must_fail(2, "cannot write reports", "kpshim run -o plain true");
	expect_valid_reports();
}

Test(run, the_command_starts_as_it_would_have)
{
	must("look() { trap '' CHLD HUP; ulimit -Sn 500; \"$@\" grep -hE 'Sig(Blk|Ign)|open files' "
	     "/proc/self/status /proc/self/limits; \"$@\" ls /proc/self/fd; }; "
	     "(look env) >bare; (look kpshim run -q --outside) | cmp bare");
	expect_in(must("LD_PRELOAD=libm.so.6 kpshim run -q printenv LD_PRELOAD"), "libm.so.6:/");
}

Test(run, passes_signals_on)
{
	must("mkfifo in; exec 9<>in; kpshim run -q -o d work serve <in & await ls ready; kill "
	     "-USR1 $!; await exists 'd/*snapshot*'; kill -TERM $!; "
	     "wait $! || [ $? = 143 ]");
	expect_all("d/*", "map([.trigger, .process.signal]) | sort == [[\"fatal-signal\", 15], "
			  "[\"run\", 15], [\"signal\", null]]");
}

Test(run, nothing_is_counted_twice_or_lost)
{
	must("build_static; for source in auto accounting; do KPSHIM_SOURCE=$source kpshim run -q "
	     "-o $source sh -c 'work touch 2000; ./static touch 3000; work killed 4000; true'; "
	     "kpshim report --json $source >$source.json; done");
	expect_all("auto.json accounting.json",
		   ".[] | (faults | within(9000; 10200)), (.unattributed[\"page-faults\"].value | "
		   "within(7000; 8000))");
	expect_all("auto/*", "map(faults) | add == %s",
		   must("jq '.totals[\"page-faults\"].value' auto.json"));
	expect_valid_reports();
}

Test(run, a_killed_command_has_a_result)
{
	must_fail(137, "killed by signal 9", "kpshim run -o d work killed 1500");
	expect("d/*", "faults | within(1500; 1800)");
}

Test(run, a_survivor_is_counted_once)
{
	must("mkfifo in; exec 9<>in; kpshim run -q -o d sh -c '/bin/true; (echo 3000; cat in) | "
	     "work serve & until [ -e ready ]; do sleep 0.1; done' 9>&-; "
	     "exec 9>&-; await exists 'd/kpshim.work.*'; kpshim report --json d >merged.json");
	expect("merged.json", "(faults | within(3000; 5000)), warns(\"outlived\")");
}

Test(run, works_without_perf)
{
	must("for filter in refusing killing; do sandbox $filter kpshim run -q -o $filter work "
	     "pages 1000; kpshim report --json $filter >$filter.json; done");
	expect_all("*.json", ".[] | (faults | within(1000; 1500)), event(\"page-faults\").source "
			     "== \"accounting\"");
}

Test(run, repeats_never_mix_with_older_runs)
{
	must("mkdir d; echo mine >d/notes; kpshim run -q -o d -r 2 work touch 5000; ls d >before");
	expect_in(must("kpshim run -o d -r 3 --warmup 2 sh -c 'echo >>count' 2>&1"),
		  "3 runs, 3 processes");
	must("[ $(wc -l <count) = 5 ]; cd d; ls $(cat ../before)");
	expect_in(must("kpshim report --json d 2>&1 >merged.json"), "left out 2 older runs");
	expect("merged.json", ".nr_runs == 3 and faults < 1000");
	expect_in(must("kpshim run -q -o d --append sh -c 'echo >>count'; kpshim report d 2>&1"),
		  "read 4 runs");
	must_fail(1, "stopped after 1 of 3", "kpshim run -r 3 false");
	expect_in(must("on_terminal 80 kpshim run -r 2 true"), "run 2 of 2");
}

Test(run, any_directory_name)
{
	must("mkdir 'a b'; cp $SHIM $BUILD/kpshim 'a b'; './a b/kpshim' run -q -o '100%%p x' work "
	     "pages 7");
	expect_all("100*/*", "map(.threads | length) | sort == [0, 2]");
}

Test(run, secrets_stay_out)
{
	must("KPSHIM_ARGS=0 KPSHIM_TAGS=a=b kpshim run -q -o d echo hunter2");
	expect_all("d/*", ".[] | .process.command == [\"echo\"] and .tags.a == \"b\"");
}

Test(run, snap_prints_the_path)
{
	must("mkfifo in; exec 9<>in; KPSHIM_SIGNAL=RTMIN+2 KPSHIM_OUTPUT=d/ shim_in_background "
	     "work serve <in 9>&-; await ls ready; "
	     "cp \"$(kpshim snap $!)\" one.json; cp \"$(kpshim snap $!)\" two.json; exec 9>&-; "
	     "wait $!");
	expect_all("one.json two.json", "map(.sequence) == [1, 2]");
}

Test(run, snap_spares_a_process_that_would_die)
{
	static const char *const cases[][2] = {
		{ "", "not counting" },
		{ "LD_PRELOAD=$SHIM KPSHIM_ONLY=other", "not counting" },
		{ "LD_PRELOAD=$SHIM KPSHIM_SIGNAL=none", "=none" },
		{ "--ignore-signal=USR1 LD_PRELOAD=$SHIM", "ignores" },
		{ "--block-signal=USR1 LD_PRELOAD=$SHIM", "no file came" }
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		must_fail(2, cases[i][1],
			  "rm -f in ready; mkfifo in; exec 9<>in; env %s work serve <in 9>&- & "
			  "await ls ready; kpshim snap --timeout 200ms $!; status=$?; "
			  "exec 9>&-; wait $! && exit $status",
			  cases[i][0]);
	must_fail(2, "no process", "kpshim snap 2147483647");
}

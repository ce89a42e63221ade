/* Settings as people type them, and the files that they lead to. */
#include "tests/support/support.h"

E2E_SUITE(settings);

Test(settings, a_bad_event_costs_only_itself)
{
	const char *said = must("KPSHIM_EVENTS=' Page-Faults , ,cylces,nosuch/x/, CS' shim sh -c "
				"'work touch 100; true' 2>&1");

	expect_in(said, "did you mean 'cycles'");
	expect_in(said, "no PMU 'nosuch'");
	cr_expect_eq(strstr(said, "'cylces'"), strchr(said, '\''));
	cr_expect_null(strstr(strchr(said, '\n'), "'cylces'"), "said more than once: %s", said);
	expect_all(
		"*.json",
		".[] | [.events[].name] == [\"Page-Faults\", \"cylces\", \"nosuch/x/\", \"CS\"] "
		"and "
		"count(\"cylces\") == null and count(\"Page-Faults\") > 0 and warns(\"cylces\")");
	expect_valid_reports();
}

Test(settings, a_machine_without_pmu_says_so)
{
	need_perf();
	need("! has_pmu", "this machine has a PMU");
	expect_in(must("KPSHIM_EVENTS=cycles shim /bin/true 2>&1"), "no hardware counters");
}

Test(settings, paranoid_level_is_named)
{
	need("[ $(cat /proc/sys/kernel/perf_event_paranoid) -ge 2 ]",
	     "this machine lets users count the kernel");
	need_perf();
	expect_in(must("share_build; unprivileged env KPSHIM_EVENTS=page-faults:k LD_PRELOAD=$SHIM "
		       "true 2>&1"),
		  "needs 1 or less");
}

Test(settings, libpfm_names)
{
	need_perf();
	must("KPSHIM_EVENTS=PERF_COUNT_SW_PAGE_FAULTS,perf::faults:u shim sh -c '! grep libpfm "
	     "/proc/$$/maps && exec work touch 900'");
	expect("out.json", ".totals[].value | within(900; 930)");
}

Test(settings, tracepoints)
{
	need_root();
	need("unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing && ls "
	     "/sys/kernel/tracing/events/syscalls'",
	     "no system call tracepoints here");
	must("unshare -m sh -c \"mount -t tracefs none /sys/kernel/tracing; "
	     "KPSHIM_EVENTS=syscalls:sys_enter_clock_nanosleep "
	     "KPSHIM_OUTPUT=out.json LD_PRELOAD=$SHIM work sleeps 30 70\"");
	expect("out.json", "[.threads[].counters[].value] == [0, 30, 70]");
}

Test(settings, many_events)
{
	need_perf();
	must("KPSHIM_EVENTS=$(seq -s, -f software/config=2,name=e%%g/ 130) shim work pages 500 "
	     "2>/dev/null");
	expect("out.json", "(.events | length) == 128, warns(\"at most 128\"), "
			   "(.threads[1].counters[].value | near(500; 15))");
}

Test(settings, bad_values_warn_and_carry_on)
{
	static const char *const settings[] = { "KPSHIM_SIGNAL=KILL",  "KPSHIM_SIGNAL=RTMIN+99",
						"KPSHIM_SOURCE=magic", "KPSHIM_ARGS=maybe",
						"KPSHIM_TAGS=lonely",  "KPSHIM_EVENTS=@nope",
						"KPSHIM_EVENTS={cs",   "KPSHIM_STACKS=2" };

	for (size_t i = 0; i < LENGTH(settings); i++) {
		cr_expect_str_eq(must("%s shim work touch 1 2>&1 | wc -l", settings[i]), "1\n",
				 "%s", settings[i]);
		expect("out.json", ".warnings | length == 1");
	}
	cr_expect_str_empty(must("KPSHIM_RUN=junk KPSHIM_EVENTS= KPSHIM_SIGNAL=' ' KPSHIM_ONLY=, "
				 "shim work touch 1 2>&1"));
}

Test(settings, another_signal_or_none)
{
	must("KPSHIM_SIGNAL=sigusr2 shim signals raise 12; KPSHIM_SIGNAL=RTMIN+3 "
	     "KPSHIM_OUTPUT=rt.json shim signals raise 37");
	must("ls out.snapshot-1.json rt.snapshot-1.json");
	cr_expect_eq(run("KPSHIM_SIGNAL=none shim signals raise 10").status, 138);
	expect("out.json", ".process.signal == 10");
}

Test(settings, only_and_args)
{
	must("KPSHIM_OUTPUT=d/ KPSHIM_ONLY='nothing, wo*' KPSHIM_ARGS=0 shim sh -c 'cd /; work "
	     "touch 5; /bin/true; work touch 6; true'");
	expect_all(
		"d/*",
		"map(.process.command) == [[\"work\"], [\"work\"]] and .[0].run_id == .[1].run_id");
}

Test(settings, environment_gains_one_variable)
{
	cr_expect_str_eq(must("env -i A=1 LD_PRELOAD=$SHIM env | cut -d= -f1 | sort"),
			 "A\nKPSHIM_RUN\nLD_PRELOAD\n");
}

Test(settings, file_names)
{
	must("mkdir 100%%p && cd 100%%p && KPSHIM_OUTPUT= shim sh -c 'cd /; exec work touch 1' && "
	     "ls kpshim.sh.[0-9]*.exec-1.json kpshim.work.[0-9]*.json");
	must("mkdir existing; KPSHIM_OUTPUT=existing shim work touch 1; ls "
	     "existing/kpshim.work.*.json");
	must("SLURM_PROCID=4 KPSHIM_OUTPUT=a/%%h/%%e-%%r.json shim work touch 1; ls a/$(uname "
	     "-n)/work-4.json");
	must("KPSHIM_OUTPUT=by/%%p/r.json shim trees fork; [ $(ls by/*/r.json | wc -l) = 2 ]");
	must("shim sh -c 'exec env env work touch 1'; ls out.exec-{1,2,3}.json out.json");
	expect_valid_reports();
}

Test(settings, a_later_run_replaces_the_first_file_only)
{
	must("shim trees fork; shim trees fork");
	expect_all(
		"out.json out.*.json",
		"length == 3 and (.[0].run_id as $id | map(select(.run_id == $id)) | length == 2)");
}

Test(settings, ranks_never_collide)
{
	must("for rank in 0 1 2; do OMPI_COMM_WORLD_RANK=$rank shim work touch 1 & done; wait");
	expect_all("*.json", "map(.process.rank) | sort == [0, 1, 2]");
}

Test(settings, streams_get_one_line_each)
{
	must("KPSHIM_OUTPUT=/dev/stderr shim sh -c 'for i in 1 2 3 4; do stress threads 300 & "
	     "done; wait; ls' 2>&1 >/dev/null | cat >lines");
	expect_all("lines", "map(select(.threads | length == 301)) | length == 4");
	must("[ $(wc -l <lines) = $(jq -s length lines) ]");
	must("mkfifo pipe; cat pipe >got & KPSHIM_OUTPUT=pipe shim work snapshots; wait; [ -p pipe "
	     "] && [ $(wc -l <got) = 3 ]");
	must("KPSHIM_OUTPUT=pipe shim work snapshots; KPSHIM_OUTPUT=/dev/null shim work touch 1; [ "
	     "-c /dev/null ]");
}

Test(settings, a_stream_that_fails_harms_nobody)
{
	must("KPSHIM_OUTPUT=/dev/stdout shim sleep 0.2 | true");
	must("KPSHIM_OUTPUT=/dev/full shim work touch 1");
	must("mkfifo pipe; exec 9<>pipe; KPSHIM_OUTPUT=pipe shim stress threads 1000");
}

Test(settings, an_unusable_path_is_said_at_start)
{
	cr_expect_str_eq(must("touch file; KPSHIM_OUTPUT=file/x.json shim sh -c '/bin/true; echo "
			      "ran' 2>&1 | cut -c1-31"),
			 "kpshim: cannot write reports to\nran\n");
	expect_in(must("share_build; mkdir -m 555 closed; unprivileged env KPSHIM_OUTPUT=closed "
		       "LD_PRELOAD=$SHIM true 2>&1"),
		  "Permission denied");
}

Test(settings, no_half_report)
{
	cr_expect_str_empty(must("(ulimit -f 1; shim work pages 1 2 3); ls -A"));
	need("unshare -Urm mount -t tmpfs none .", "cannot mount in a private namespace");
	cr_expect_str_empty(
		must("mkdir d; unshare -Urm sh -ec \"mount -t tmpfs -o size=4k none d; "
		     "KPSHIM_OUTPUT=d/ LD_PRELOAD=$SHIM stress threads 100 >/dev/null; ls -A d\""));
}

Test(settings, planted_links_are_not_followed)
{
	need_root();
	must("chmod 1777 .; mkdir secret; echo kept >secret/file; unprivileged ln -s secret/file "
	     "out.json; unprivileged ln -s secret dir");
	must("shim work touch 1; KPSHIM_OUTPUT=dir/ shim work touch 1; KPSHIM_OUTPUT=dir/x.json "
	     "shim work touch 1; KPSHIM_OUTPUT=dir shim work touch 1");
	cr_expect_str_eq(must("cat secret/*"), "kept\n");
	must("ln -s secret own; KPSHIM_OUTPUT=own shim work touch 1; ls secret/kpshim.*");
}

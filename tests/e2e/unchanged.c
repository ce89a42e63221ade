/* Each host runs with and without the shim: same stdout, stderr and status, and the right reports.
 */
#include "tests/support/support.h"

#include <criterion/parameterized.h>

E2E_SUITE(unchanged);

struct host {
	const char *command; /* "@" marks where the shim is loaded */
	const char *reports; /* a jq filter for the array of all reports */
	const char *needs;
};

#define WORKED "(faults | within(1000; 1600))"
#define EXITS(code)                                                                                \
	"length == 1 and (.[0] | .final and .trigger == \"exit\" and .process.exit_code == " #code \
	" and " WORKED ")"
#define DIES(number)                                                                           \
	"length == 1 and (.[0] | .trigger == \"fatal-signal\" and .process.signal == " #number \
	" and .process.exit_code == null and " WORKED ")"
#define EXECS                                                                           \
	"length == 2 and (one(.[] | select(.trigger == \"exec\")) | .final and " WORKED \
	") and one(.[] | select(.trigger == \"exit\")).process.exit_code == 9"
#define FAMILY                                                                           \
	"(map(faults) | sort | length == 2 and (.[0] | within(1000; 1200)) and (.[1] | " \
	"within(2000; 2200))) and .[0].run_id == .[1].run_id"
#define SNAPSHOTS(count) "map(select(.trigger == \"signal\")) | length == " #count
#define SANDBOXED                                                         \
	"length == 1 and (.[0] | .trigger == \"sandbox\" and .final and " \
	".totals[\"page-faults\"].partial and " WORKED ")"
#define ENDS "any(.final)"
#define ROOT "[ $EUID = 0 ]"
#define NAMESPACES "unshare -Urpf true"
#define ROOMY "[ $(ulimit -Hn) -ge 8192 ]"

static const struct host hosts[] = {
	{ "@ exits return", EXITS(0), NULL },
	{ "@ exits exit", EXITS(3), NULL },
	{ "@ exits _exit", EXITS(4), NULL },
	{ "@ exits _Exit", EXITS(5), NULL },
	{ "@ exits quick_exit", EXITS(6), NULL },
	{ "@ exits exit_group", EXITS(7), NULL },
	{ "@ exits pthread_exit", EXITS(0) " and .[0].threads[0].state == \"exited\"", NULL },
	{ "@ exits lone_pthread_exit", EXITS(0), NULL },
	{ "@ exits from_malloc", EXITS(8), NULL },
	{ "for i in $(seq 30); do @ exits two_at_once; echo $?; done",
	  "length == 30 and all(.process.exit_code == 3)", NULL },
	{ "@ exits daemon | cat", FAMILY, NULL },
	{ "@ exits execve", EXECS, NULL },
	{ "@ exits execv", EXECS, NULL },
	{ "@ exits execvp", EXECS, NULL },
	{ "@ exits execvpe", EXECS, NULL },
	{ "@ exits execl", EXECS, NULL },
	{ "@ exits execlp", EXECS, NULL },
	{ "@ exits execle", EXECS, NULL },
	{ "@ exits fexecve", EXECS, NULL },
	{ "@ exits execveat", EXECS, NULL },
	{ "@ exits failed_exec", EXITS(0), NULL },
	{ "@ exits signal 1", DIES(1), NULL },
	{ "@ exits signal 2", DIES(2), NULL },
	{ "@ exits signal 13", DIES(13), NULL },
	{ "@ exits signal 15", DIES(15), NULL },
	{ "@ exits signal 40", DIES(40), NULL },
	{ "@ exits abort", DIES(6), NULL },
	{ "@ exits segv", DIES(11), NULL },
	{ "@ exits overflow", DIES(11), NULL },
	{ "ulimit -s 1024; @ exits thread_overflow", DIES(11), NULL },
	{ "@ exits pipe_at_flush", DIES(13), NULL },
	{ "ulimit -Sc unlimited; @ exits segv; gdb -batch -ex bt $(which exits) core* 2>&1 | grep "
	  "-o -m1 '^#0.*scenario_segv' | tail -c9; rm core*",
	  DIES(11),
	  "which gdb && grep -x core /proc/sys/kernel/core_pattern && ulimit -Sc unlimited" },

	{ "@ trees fork", FAMILY, NULL },
	{ "@ trees _Fork", FAMILY, NULL },
	{ "@ trees raw_fork", FAMILY, NULL },
	{ "@ trees clone", FAMILY, NULL },
	{ "@ trees fork_exec", FAMILY, NULL },
	{ "@ trees vfork", FAMILY, NULL },
	{ "@ trees posix_spawn", FAMILY, NULL },
	{ "@ trees from_thread", FAMILY " and (map(.threads | length) | sort == [1, 3])", NULL },
	{ "@ trees system", "map(select(.process.command[0] == \"trees\")) | " FAMILY, NULL },
	{ "@ trees work_then_exec", "map(.trigger) | sort == [\"exec\", \"exit\", \"exit\"]",
	  NULL },
	{ "@ trees namespaces",
	  "map(select(.process.pid == 1 and (faults | within(2000; 2200)))) | length == 3",
	  NAMESPACES },
	{ "@ unshare -U true", ENDS, NAMESPACES },

	{ "@ signals untouched", SNAPSHOTS(1), NULL },
	{ "@ signals signal", SNAPSHOTS(2), NULL },
	{ "@ signals siginfo", SNAPSHOTS(3), NULL },
	{ "@ signals one_shot", "map(.process.signal) == [15]", NULL },
	{ "@ signals small_stack", SNAPSHOTS(1), NULL },
	{ "@ signals waits", SNAPSHOTS(0), NULL },
	{ "@ signals ignore_and_exec", SNAPSHOTS(0), NULL },
	{ "unshare -Urpf @ signals as_init", "map(.trigger) == [\"exit\"]", NAMESPACES },
	{ "unshare -Urpf @ exits segv", DIES(11), NAMESPACES },
	{ "@ bash -c 'trap \"echo trapped\" USR1; kill -USR1 $$; trap -p; echo on'", SNAPSHOTS(1),
	  NULL },

	{ "@ descriptors first", ENDS, NULL },
	{ "ulimit -Sn 1024; @ descriptors first", ENDS, ROOMY },
	{ "KPSHIM_SOURCE=accounting @ descriptors first", ENDS, ROOMY },
	{ "KPSHIM_SOURCE=accounting @ descriptors migrate",
	  ".[0].threads[1:] | map(count(\"cpu-migrations\") | within(49; 60)) == [true, true]",
	  "[ $(nproc) -ge 2 ]" },
	{ "@ descriptors vanishing_ids", "(.[0].threads | length) == 3001", NULL },
	{ "KPSHIM_SOURCE=accounting @ descriptors vanishing_ids", "(.[0].threads | length) == 3001",
	  NULL },
	{ "ulimit -Sn 1024; @ descriptors fill 50",
	  ".[0].threads | length == 51 and all(.counters[\"page-faults\"] | .value != null and "
	  ".source == null)",
	  ROOMY },
	{ "ulimit -n 1024; [ $(@ descriptors fill 1000) -ge 900 ] && echo enough",
	  ".[0].threads | length == 1001 and all(count(\"task-clock\", \"page-faults\", "
	  "\"context-switches\") != null)",
	  NULL },
	{ "ulimit -n 256; KPSHIM_SOURCE=accounting @ descriptors fill 0 >/dev/null", EXITS(0),
	  NULL },
	{ "ulimit -Sn 1024; @ descriptors limit_in_children", ENDS, ROOMY },
	{ "@ descriptors close_all", EXITS(0) " and .[0].totals[\"page-faults\"].source == null",
	  NULL },
	{ "ulimit -n 1024; @ descriptors take_over",
	  EXITS(0) " and .[0].totals[\"page-faults\"].source == null", NULL },
	{ "ulimit -n 1024; @ descriptors take_over raw", EXITS(0), NULL },
	{ "@ descriptors raw_close", EXITS(0), NULL },
	{ "ulimit -n 220; @ bash -c 'for n in {195..205}; do eval \"exec $n>>file; echo $n >&$n\"; "
	  "done; cat file; rm file'",
	  ENDS, NULL },
	{ "@ descriptors chdir", EXITS(0), NULL },
	{ "@ descriptors no_more_files", EXITS(0), NULL },
	{ "@ descriptors chroot", EXITS(0) " and .[0].threads[1].start_routine == \"toucher\"",
	  ROOT },
	{ "@ descriptors drop_root", EXITS(0), ROOT },
	{ "@ descriptors drop_root and-die", "map(.final) == [false]", ROOT },

	{ "@ sandbox prctl", SANDBOXED, NULL },
	{ "@ sandbox syscall", SANDBOXED, NULL },
	{ "@ sandbox rejected", EXITS(0), NULL },
	{ "sandbox killing @ work pages 1000",
	  EXITS(0) " and .[0].events[0].source == \"accounting\"", NULL },
	{ "@ sandbox killing work pages 1000", "map(.trigger) | sort == [\"exit\", \"sandbox\"]",
	  NULL },

	{ "@ early run", ENDS, NULL },
	{ "KPSHIM_STACKS=1 @ early run", ".[0].stacks | length > 1", NULL },
	{ "@ ./address pages 1000", ".[0].threads | length == 2",
	  "gcc -D_GNU_SOURCE -I$ROOT -fsanitize=address -o address $ROOT/tests/hosts/work.c && "
	  "./address pages 1" },
	{ "@ ./thread pages 1000", ENDS,
	  "gcc -D_GNU_SOURCE -I$ROOT -fsanitize=thread -o thread $ROOT/tests/hosts/work.c && "
	  "./thread pages 1" },
	{ "@ json_user run", SNAPSHOTS(1), NULL },
	{ "@ env LD_PRELOAD=$SHIM:libjemalloc.so.2 stress storm 20", ENDS,
	  "ldconfig -p | grep libjemalloc.so.2" },
	{ "@ env LD_PRELOAD=libtcmalloc_minimal.so.4:$SHIM work endings", ENDS,
	  "ldconfig -p | grep libtcmalloc_minimal.so.4" },
};

/* Criterion copies parameters to another process, so they are indexes and not pointers. */
ParameterizedTestParameters(unchanged, host)
{
	static size_t indexes[LENGTH(hosts)];

	for (size_t i = 0; i < LENGTH(hosts); i++)
		indexes[i] = i;
	return cr_make_param_array(size_t, indexes, LENGTH(indexes));
}

static struct result run_with(const char *command, const char *preload)
{
	const char *mark = strchr(command, '@');

	/* The shell's own words on a death, which hold the command line, are dropped. */
	return run("exec 9>&2 2>/dev/null; %.*s env KPSHIM_OUTPUT=reports/ LD_PRELOAD=%s 2>&9 9>&- "
		   "%s; exit",
		   (int)(mark - command), command, preload, mark + 1);
}

ParameterizedTest(const size_t *index, unchanged, host)
{
	const struct host *host = &hosts[*index];

	if (host->needs)
		need(host->needs, host->needs);

	const struct result bare = run_with(host->command, ""),
			    shimmed = run_with(host->command, "$SHIM");

	cr_assert(bare.status != 98 && bare.status != 99 && bare.status != 127, "%s is broken: %s",
		  host->command, bare.err);
	cr_expect_eq(shimmed.status, bare.status, "%s: status %d, not %d", host->command,
		     shimmed.status, bare.status);
	cr_expect_str_eq(shimmed.out, bare.out, "%s printed:\n%s\nand not:\n%s", host->command,
			 shimmed.out, bare.out);
	cr_expect_str_eq(shimmed.err, bare.err, "%s said:\n%s", host->command, shimmed.err);
	expect_all("reports/*", "%s # %s\n", host->reports, host->command);
	expect_valid_reports();
}

Test(unchanged, a_filter_that_forbids_reports)
{
	expect_in(must("sandbox killing_rename env LD_PRELOAD=$SHIM work touch 1 2>&1"), "seccomp");
}

Test(unchanged, two_copies_report_once)
{
	must("cp $SHIM copy.so; SHIM=$PWD/copy.so:$SHIM shim work pages 1000");
	expect_all("*.json", EXITS(0));
}

Test(unchanged, go_is_told_of_run)
{
	need("GOCACHE=$PWD/cache go build -buildmode=pie -o hello $ROOT/tests/hosts/hello.go",
	     "needs Go");
	need("ldd hello | grep libc", "this Go links no libc");
	cr_expect_str_eq(must("shim ./hello 2>&1 | sed 's/.*kpshim run.*/advice/'"),
			 "advice\nhello\n");
}

#include "cli/availability.h"
#include "cli/run/simulator.h"
#include "cli/verify/verify.h"
#include "core/base/file.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define AMPLE_DESCRIPTORS 4096

/* `fix` NULL means that it works. */
static void show(const char *what, const char *fix)
{
	const struct kp_terminal terminal = kp_terminal_of(stdout);

	kp_put_styled(&terminal, fix ? KP_UNSURE : KP_GOOD, fix ? "no   " : "yes  ");
	kp_put_line(&terminal, KP_NORMAL, "%s", what);
	if (fix)
		kp_put_line(&terminal, KP_DIM, "     %s", fix);
}

static bool try_event(const char *what, const char *event, struct kp_target target)
{
	const char *reason = kp_availability(&kp_scratch, event, target, KP_SOURCE_PERF).reason;

	show(what, reason);
	return !reason;
}

static bool setting_is(const char *path, const char *value)
{
	char text[32];

	return kp_read_text(text, sizeof(text), "%s", path) > 0 && kp_equal(text, value);
}

static void check_hardware(void)
{
	if (!try_event("hardware counters (cycles, instructions)", "instructions:u",
		       KP_THIS_THREAD))
		return;
	show("all hardware counters are free of the watchdog",
	     setting_is("/proc/sys/kernel/nmi_watchdog", "1")
		     ? "it holds one: 'sysctl kernel.nmi_watchdog=0'"
		     : NULL);

	const struct kp_ruling reads = kp_try_user_reads();

	show("regions read them without a system call",
	     reads.finding == KP_FOUND_RIGHT ? NULL : reads.summary);
}

static void check_tracepoints(void)
{
	if (kp_tracing_root(&(struct kp_event_sources){ 0 }))
		try_event("tracepoints", "sched:sched_switch", KP_THIS_THREAD);
	else
		show("tracepoints", geteuid() ? "their names are in /sys/kernel/tracing, which you "
						"cannot read: run as root, or 'mount -t tracefs -o "
						"gid=GROUP,mode=750 none /sys/kernel/tracing'"
					      : "'mount -t tracefs none /sys/kernel/tracing'");
}

static void show_host(void)
{
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	struct kp_host host;

	kp_host_read(&kp_scratch, &host);
	kp_put_line(&terminal, KP_BOLD, "Linux %s on %s, %s, perf_event_paranoid %s, user %u%s",
		    host.kernel, host.arch, host.cpu ? host.cpu : "an unknown CPU",
		    host.perf_event_paranoid == INT64_MIN
			    ? "unknown"
			    : kp_print(&kp_scratch, "%ld", host.perf_event_paranoid),
		    geteuid(), kp_under_seccomp() ? ", under seccomp" : "");
}

static void check_permissions(void)
{
	static volatile int64_t watched;
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	show("the shim is beside this command",
	     kp_find_part("libkpshim.so")
		     ? NULL
		     : "'make install' installs both; until then, use 'kpshim run --outside'");
	show("CPU time, faults and switches from the kernel's accounting",
	     access("/proc/self/task", R_OK) ? "'mount -t proc proc /proc'"
					     : kp_account_problem(KP_ACCOUNT_FAULTS));
	try_event("perf events of your own programs, 'run --outside' and '--sample'",
		  "page-faults:u", KP_THIS_THREAD);
	try_event("their work in the kernel too", "page-faults:k", KP_THIS_THREAD);
	try_event("where threads are blocked ('run --off-cpu')", "context-switches:k",
		  KP_THIS_THREAD);
	check_hardware();
	show("exact instruction counts with no PMU ('run --simulate')", kp_why_no_simulator());
	try_event("breakpoints (mem:ADDRESS:w)",
		  kp_print(&kp_scratch, "mem:%p/8:w:u", (void *)&watched), KP_THIS_THREAD);
	check_tracepoints();
	try_event("whole CPUs and cgroups ('watch -a', -C, -G)", "cpu-clock", KP_THIS_CPU);
	show("descriptors for many threads",
	     descriptors.rlim_max >= AMPLE_DESCRIPTORS
		     ? NULL
		     : kp_print(&kp_scratch,
				"the hard limit is %lu, so many threads fall back to accounting: "
				"'ulimit -Hn 65536' as root, or LimitNOFILE= in a service",
				descriptors.rlim_max));
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "verify", no_argument, NULL, 'v' },
						 KP_END_OF_OPTIONS };
	bool verifies = false;

	while (kp_next_option(argc, argv, "", options) != -1)
		verifies = true;
	if (optind < argc)
		kp_misuse("doctor takes no '%s'", argv[optind]);
	show_host();
	if (verifies)
		return kp_verify();
	putchar('\n');
	check_permissions();
	return 0;
}

const struct kp_command kp_doctor_command = {
	"doctor", "try what this machine permits, and say how to get more",
	" [--verify]\n\nTries each kind of counting as the present user, and gives the fix for "
	"each "
	"refusal.\n\n"
	"  --verify   count known work by each path instead, and exit with 1 if a count is wrong\n",
	run
};

#include "preload/boot/trial.h"

#include "preload/fds/aside.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#define TIME_LIMIT_S 20

/* `memory` is copied to the child and back. The child has no exit signal, and dumps no core. */
static void run_in_child(kp_job *work, void *memory, size_t size)
{
	void *shared = kp_map(size, MAP_SHARED);

	if (!shared)
		return;
	memcpy(shared, memory, size);

	const int pid = kp_sys(SYS_clone, 0);

	if (!pid) {
		kp_sys_long(SYS_prctl, PR_SET_DUMPABLE, 0);
		work(shared);
		kp_sys_long(SYS_exit_group, 0);
	}
	if (pid > 0)
		kp_sys_long(SYS_wait4, pid, NULL, __WCLONE, NULL);
	memcpy(memory, shared, size);
	kp_unmap(shared, size);
}

struct trial {
	volatile enum kp_leeway leeway;
	bool wants_events;
};

static void do_nothing(KP_UNUSED void *unused)
{
}

/* Only living through these counts, so the arguments are ones that fail. */
static void try_calls(void *context)
{
	static const uint16_t needed[] = {
		SYS_openat,
		SYS_close,
		SYS_read,
		SYS_pread64,
		SYS_write,
		SYS_pwrite64,
		SYS_ppoll,
		SYS_ioctl,
		SYS_fcntl,
		SYS_newfstatat,
		SYS_faccessat,
		SYS_readlinkat,
		SYS_getdents64,
		SYS_mkdirat,
		SYS_renameat,
		SYS_renameat2,
		SYS_linkat,
		SYS_mknodat,
		SYS_fchmod,
		SYS_fchmodat,
		SYS_lseek,
		SYS_tgkill,
		SYS_unlinkat,
		SYS_ftruncate,
		SYS_fallocate,
		SYS_getcwd,
		SYS_uname,
		SYS_getrandom,
		SYS_getrusage,
		SYS_prlimit64,
		SYS_getppid,
		SYS_gettid,
		SYS_geteuid,
		SYS_clock_gettime,
		SYS_clock_nanosleep,
		SYS_futex,
		SYS_get_robust_list,
		SYS_madvise,
		SYS_sigaltstack,
		SYS_rt_sigaction,
		SYS_rt_sigpending,
		SYS_rt_sigtimedwait,
		SYS_rt_tgsigqueueinfo,
	};
	struct trial *trial = context;
	struct rlimit limit = { 0 };

	kp_each_in(number, needed, KP_LENGTH(needed))
		kp_sys_long(*number, -1, -1, -1, -1, -1, -1);
	trial->leeway = KP_MAY_REPORT;
	if (trial->wants_events)
		kp_sys_long(SYS_perf_event_open, NULL, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	trial->leeway = KP_MAY_OPEN_EVENTS;
	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
	trial->leeway = KP_MAY_RAISE_LIMIT;
	kp_sys_long(SYS_memfd_create, NULL, -1);
	trial->leeway = KP_MAY_MARK;
	kp_name_helper();
	kp_call_in_clone(NULL, do_nothing, KP_CLONE_ASIDE);
	kp_call_in_clone(NULL, do_nothing, KP_CLONE_ASIDE | CLONE_FILES);
	kp_sys_long(SYS_wait4, kp_call_in_clone(NULL, do_nothing, KP_CLONE_WITH_OWN_LIMITS), NULL,
		    __WCLONE, NULL);
	trial->leeway = KP_MAY_CLONE;
	kp_sys_long(SYS_close_range, 1, 0, 0);
	kp_sys_long(SYS_openat2, -1, NULL, NULL, 0);
	trial->leeway = KP_MAY_USE_NEW_CALLS;
}

enum kp_leeway kp_try_leeway(bool wants_events)
{
	struct trial trial = { KP_NO_LEEWAY, wants_events };

	if (!kp_under_seccomp())
		return KP_MAY_USE_NEW_CALLS;
	run_in_child(try_calls, &trial, sizeof(trial));
	return trial.leeway;
}

static struct {
	char **envp;
	size_t nr_queries;
} asked;

static void ask_pfm(void *queries)
{
	const uint64_t alarm_only = UINT64_C(1) << (SIGALRM - 1);

	/* The host's allocator is not set up yet, so a hang is possible, and so is chatter. */
	kp_sys_long(SYS_rt_sigaction, SIGALRM, (uint64_t[4]){ 0 }, NULL, sizeof(alarm_only));
	kp_sys_long(SYS_rt_sigprocmask, SIG_UNBLOCK, &alarm_only, NULL, sizeof(alarm_only));
	kp_sys_long(SYS_setitimer, ITIMER_REAL,
		    &(struct itimerval){ .it_value.tv_sec = TIME_LIMIT_S }, NULL);
	kp_close(1);
	kp_close(2);
	/* libc takes its environment from there again when dlopen runs its constructors. */
	environ = asked.envp;

	void *library = kp_libc()->dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);

	environ = asked.envp;
	if (library)
		kp_pfm_answer(library, kp_libc()->dlsym, queries, asked.nr_queries);
}

void kp_try_pfm(char **envp, struct kp_pfm_query *queries, size_t nr_queries)
{
	asked.envp = envp;
	asked.nr_queries = nr_queries;
	kp_each_in(query, queries, nr_queries)
		kp_format(query->problem, sizeof(query->problem),
			  "names of one CPU model need libpfm.so.4, from the package libpfm4");
	run_in_child(ask_pfm, queries, nr_queries * sizeof(*queries));
}

#include "simulator/calls.h"

#include "simulator/repeat.h"
#include "simulator/snapshots.h"

#define ELF_CLASS_AT 4
#define ELF_CLASS_32 1
#define FIRST_CPU_CLOCK 2
#define LAST_CPU_CLOCK 3

/* Outside the engine, the vDSO answers these. */
static bool stays_in_user_space(UInt call, const UWord *arguments)
{
	const int32_t clock = (int32_t)arguments[0];

	switch (call) {
	case __NR_clock_gettime:
	case __NR_clock_getres:
		return clock >= 0 && (clock < FIRST_CPU_CLOCK || clock > LAST_CPU_CLOCK);
#ifdef __x86_64__
	case __NR_time:
	case __NR_getcpu:
#endif
	case __NR_gettimeofday:
		return true;
	default:
		return false;
	}
}

/* Gives why the engine cannot run a program, or NULL. */
static const char *find_obstacle(const char *path)
{
	const int fd = VG_(fd_open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
	char head[ELF_CLASS_AT + 1] = { 0 };
	struct vg_stat status;

	if (fd >= 0) {
		VG_(read)(fd, head, sizeof(head));
		VG_(close)(fd);
	}
	if (!sr_isError(VG_(stat)(path, &status)) && status.mode & (VKI_S_ISUID | VKI_S_ISGID) &&
	    VKI_S_ISREG(status.mode))
		return "setuid or setgid; run a copy without that bit";
	if (!VG_(memcmp)(head, "\177ELF", ELF_CLASS_AT) && head[ELF_CLASS_AT] == ELF_CLASS_32)
		return "32-bit; build it for 64 bits";
	return NULL;
}

/* The engine would break what it cannot follow. That runs outside it, and leaves a gap. */
static void before_exec(int directory, Addr given)
{
	char name[VKI_PATH_MAX], path[VKI_PATH_MAX + 32];

	kp_copy_text(name, sizeof(name), given);
	if (*name == '/' || directory == VKI_AT_FDCWD)
		VG_(strcpy)(path, name);
	else
		VG_(sprintf)(path, "/proc/self/fd/%d%s%s", directory, *name ? "/" : "", name);

	const char *obstacle = find_obstacle(path);

	VG_(clo_trace_children) = !obstacle;
	if (obstacle)
		kp_remark(KP_RECORD_GAP, "%s ran uncounted, because it is %s", path, obstacle);
	kp_image->nr_children += !obstacle;
	kp_threads_read_names();
	kp_image->ended_ns = kp_now_ns();
	kp_image->state = KP_IMAGE_EXECS;
}

static void after_failed_exec(void)
{
	kp_image->state = KP_IMAGE_RUNS;
	kp_image->ended_ns = 0;
	kp_image->nr_children -= VG_(clo_trace_children);
	VG_(clo_trace_children) = True;
}

void kp_before_call(ThreadId id, UInt call, UWord *arguments, KP_UNUSED UInt nr_arguments)
{
	const struct kp_simulated_thread *thread = kp_thread(id);

	if (!kp_is_paused && !stays_in_user_space(call, arguments) && call != __NR_rt_sigreturn) {
		thread->record->nr_system_calls++;
		thread->counts->running[KP_SYSTEM_CALLS]++;
	}
	switch (call) {
	case __NR_execve:
		before_exec(VKI_AT_FDCWD, arguments[0]);
		break;
	case __NR_execveat:
		before_exec((int)arguments[0], arguments[1]);
		break;
	case __NR_exit:
	case __NR_exit_group:
		if (call == __NR_exit && kp_nr_live_threads() > 1)
			break;
		kp_threads_read_names();
		kp_image->exit_code = (int32_t)(arguments[0] & 0xff);
		break;
	case __NR_clone:
		if (arguments[0] & VKI_CLONE_THREAD && kp_nr_live_threads() >= VG_N_THREADS - 1)
			kp_remark(KP_RECORD_GAP,
				  "the program had more than %u threads at once, which ends the "
				  "engine; give it a smaller pool",
				  VG_N_THREADS - 1);
		break;
	default:
		break;
	}
}

static bool is_fork(UInt call, const UWord *arguments)
{
#ifdef __x86_64__
	if (call == __NR_fork || call == __NR_vfork)
		return true;
#endif
	return call == __NR_clone &&
	       (!(arguments[0] & VKI_CLONE_VM) || arguments[0] & VKI_CLONE_VFORK);
}

void kp_after_call(ThreadId id, UInt call, UWord *arguments, KP_UNUSED UInt nr_arguments,
		   SysRes result)
{
	if (call == __NR_execve || call == __NR_execveat)
		after_failed_exec();
	if (sr_isError(result))
		return;
	kp_fix_result(call, arguments, sr_Res(result));
	if (call == __NR_rt_sigaction)
		kp_after_sigaction(arguments);
	else if (call == __NR_prctl && arguments[0] == VKI_PR_SET_NAME)
		kp_thread_start(id);
	else if (is_fork(call, arguments) && sr_Res(result))
		kp_image->nr_children++;
}

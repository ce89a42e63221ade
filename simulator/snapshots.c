#include "simulator/snapshots.h"

#include "core/report/run.h"

#define MAX_OWN_SNAPSHOTS 8
#define MAX_MARK_NAME 249
#define FROM_SIGQUEUE (-1)

static void *idle_handler;
static bool has_own_handler;
static ThreadId signalled;
static uint32_t nr_own_signals;

/* A return, and no more. */
static void make_idle_handler(void)
{
#ifdef __x86_64__
	static const uint8_t code[] = { 0xc3 };
#else
	static const uint32_t code[] = { 0xd65f03c0 };
#endif
	const SysRes page = VG_(am_mmap_anon_float_client)(
		VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC);

	idle_handler = VG_(memcpy)((void *)sr_Res(page), code, sizeof(code));
	kp_uncounted_page = (Addr)idle_handler;
}

static void format_handler_note(char *path, size_t size, int32_t pid)
{
	VG_(snprintf)(path, (Int)size, "%s/%d.handles", kp_options.folder, pid);
}

void kp_snapshots_restart(void)
{
	char path[VKI_PATH_MAX];

	format_handler_note(path, sizeof(path), kp_image->pid);
	if (has_own_handler)
		VG_(mknod)(path, VKI_S_IFREG, 0);
}

static void follow_disposition(void)
{
	vki_sigaction_toK_t action = { 0 };

	VG_(do_sys_sigaction)(kp_options.signal, NULL, &action);
	if (action.ksa_handler == VKI_SIG_DFL) {
		action = (vki_sigaction_toK_t){ .ksa_handler = idle_handler,
						.sa_flags = VKI_SA_RESTART | VKI_SA_SIGINFO };
		VG_(do_sys_sigaction)(kp_options.signal, &action, NULL);
	}
	has_own_handler = action.ksa_handler != idle_handler && action.ksa_handler != VKI_SIG_IGN;
	kp_snapshots_restart();
}

/* As the shim's. */
static void make_mark(void)
{
	char name[MAX_MARK_NAME + 1];
	const bool fits = VG_(strlen)(kp_options.mark) < sizeof(name) - sizeof(KP_MARK "00");

	VG_(sprintf)(name, KP_MARK "%d%s", kp_options.signal, fits ? kp_options.mark : "");

	const int fd = (int)kp_system_call(__NR_memfd_create, (UWord)name, 0, 0, 0);

	if (fd >= 0 && !fits)
		VG_(write)(fd, kp_options.mark, (Int)VG_(strlen)(kp_options.mark));
	if (fd >= 0)
		VG_(safe_fd)(fd);
}

void kp_snapshots_start(void)
{
	make_mark();
	if (!kp_options.signal)
		return;
	make_idle_handler();
	follow_disposition();
}

void kp_snapshot(bool is_asked)
{
	kp_threads_read_names();
	kp_books_snapshot(is_asked);
}

void kp_after_sigaction(const UWord *arguments)
{
	vki_sigaction_fromK_t *old = (vki_sigaction_fromK_t *)arguments[2];

	if ((int32_t)arguments[0] != kp_options.signal)
		return;
	if (old && old->ksa_handler == idle_handler)
		*old = (vki_sigaction_fromK_t){ 0 };
	if (arguments[1])
		follow_disposition();
}

void kp_before_handler(ThreadId id, Int number, KP_UNUSED Bool on_alternate_stack)
{
	if (number == kp_options.signal)
		signalled = id;
}

/* A program with its own handler may send the signal among its processes all the time. */
static bool floods(const vki_siginfo_t *info)
{
	char path[VKI_PATH_MAX];
	struct vg_stat status;

	if (!has_own_handler ||
	    !VG_(am_is_valid_for_client)((Addr)info, sizeof(*info), VKI_PROT_READ) ||
	    (info->si_code == FROM_SIGQUEUE &&
	     info->_sifields._rt._sigval.sival_int == KP_SNAP_VALUE))
		return false;
	format_handler_note(path, sizeof(path), info->_sifields._kill._pid);
	if (sr_isError(VG_(stat)(path, &status)) || nr_own_signals++ < MAX_OWN_SNAPSHOTS)
		return false;
	kp_remark(KP_RECORD_NOTE,
		  "the program sends itself signal %d, so past %d of those no snapshot is taken; "
		  "set KPSHIM_SIGNAL=RTMIN+3 to keep the two apart",
		  kp_options.signal, MAX_OWN_SNAPSHOTS);
	return true;
}

/* Only now does the handler's frame say who sent it. */
void kp_snapshot_if_signalled(ThreadId id)
{
	const vki_siginfo_t *info;

	if (signalled != id)
		return;
	signalled = VG_INVALID_THREADID;
	VG_(get_shadow_regs_area)(id, (UChar *)&info, 0, KP_SECOND_ARGUMENT, sizeof(info));
	if (!floods(info))
		kp_snapshot(false);
	/* A one-shot handler has just been reset. */
	follow_disposition();
}

#include "preload/hooks/kin.h"

#include "core/base/file.h"
#include "preload/fds/aside.h"
#include "preload/process/lock.h"

#include <sys/stat.h>

#define MAX_OWN_SNAPSHOTS 8
#define NR_SLOTS 8191
#define REMEMBERED_S 2
#define STAT_GROUP 5
#define STAT_STACK 28
#define STAT_CAUGHT 34

/* Shared by all that were forked from the process that found it. */
static struct {
	atomic_uint nr_signals;
	/* A pid, and below it the second from which it is forgotten. */
	atomic_uint_fast64_t members[NR_SLOTS];
} * family;

static uint32_t now_s(void)
{
	return (uint32_t)(kp_clock_ns(CLOCK_MONOTONIC_COARSE) / KP_SECOND);
}

static void remember(pid_t pid, uint32_t until_s)
{
	if (family)
		family->members[(uint32_t)pid % NR_SLOTS] = (uint64_t)pid << 32 | until_s;
}

void kp_kin_join(void)
{
	remember(kp_life.pid, UINT32_MAX);
}

void kp_kin_leave(bool at_exec)
{
	if (family && kp_is_owner())
		remember(kp_life.pid, at_exec ? 0 : now_s() + REMEMBERED_S);
}

void kp_kin_found(void)
{
	if (!family && (family = kp_map(sizeof(*family), MAP_SHARED)))
		kp_kin_join();
}

struct looks {
	uint64_t group, stack, caught;
	struct stat program;
};

static uint64_t number_at(const char *text, uint32_t position)
{
	const char *field = kp_find_position(text, position);
	uint64_t number = 0;

	return field && kp_scan_number(field, 10, &number) ? number : 0;
}

static struct looks looks_of(pid_t pid)
{
	char path[32], text[1024];

	kp_format(path, sizeof(path), "/proc/%d/stat", pid);
	kp_read_text_unseen(path, text, sizeof(text));

	struct looks looks = { .group = number_at(text, STAT_GROUP),
			       .stack = number_at(text, STAT_STACK),
			       .caught = number_at(text, STAT_CAUGHT) };

	kp_format(path, sizeof(path), "/proc/%d/exe", pid);
	kp_sys_long(SYS_newfstatat, AT_FDCWD, path, &looks.program, 0);
	return looks;
}

/* Forked before the handler was set, or started anew for the same job. */
static void remember_if_related(KP_UNUSED const struct kp_locked *locked, void *context)
{
	const siginfo_t *info = context;
	const struct looks sender = looks_of(info->si_pid), self = looks_of(kp_life.pid);
	/* That file has no bits for the real-time signals. */
	const bool catches =
		info->si_signo > SIGSYS || sender.caught & kp_signal_bit(info->si_signo);

	if (self.program.st_ino && sender.program.st_ino == self.program.st_ino &&
	    sender.program.st_dev == self.program.st_dev &&
	    ((self.stack && sender.stack == self.stack) || (catches && sender.group == self.group)))
		remember(info->si_pid, now_s() + REMEMBERED_S);
}

static bool is_member(pid_t pid)
{
	const uint64_t slot = family->members[(uint32_t)pid % NR_SLOTS];

	return slot >> 32 == (uint64_t)pid && (uint32_t)slot > now_s();
}

static bool is_own(const siginfo_t *info)
{
	if (info->si_code == SI_QUEUE && info->si_value.sival_int == KP_SNAP_VALUE)
		return false;
	/* The rest come from its timers and its I/O. */
	if (info->si_code != SI_USER && info->si_code != SI_QUEUE && info->si_code != SI_TKILL)
		return true;
	if (info->si_pid == kp_life.pid || is_member(info->si_pid))
		return true;
	return info->si_pid && kp_with_table(remember_if_related, (void *)info) &&
	       is_member(info->si_pid);
}

static void note_flood(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_note(locked,
		"the program sends itself signal %d, so past %d of those no snapshot is taken; "
		"set KPSHIM_SIGNAL=RTMIN+3 to keep the two apart",
		kp_config.settings.signal, MAX_OWN_SNAPSHOTS);
}

bool kp_kin_floods(const siginfo_t *info)
{
	if (!family || !is_own(info))
		return false;
	if (family->nr_signals > MAX_OWN_SNAPSHOTS)
		return true;

	const uint32_t nr_before = family->nr_signals++;

	if (nr_before == MAX_OWN_SNAPSHOTS)
		kp_with_table(note_flood, NULL);
	return nr_before >= MAX_OWN_SNAPSHOTS;
}

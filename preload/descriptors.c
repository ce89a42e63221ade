#include "preload/descriptors.h"

#include "preload/shim.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define MAX_NUMBER 65536
#define MIN_HEADROOM 64
/* select() users never meet us, and the kernel's table stays small. */
#define USUAL_BASE 1024
#define GROWTH 3072
#define IS_FILE (UINT64_C(1) << 63)

static struct {
	atomic_int lowest, highest; /* of all numbers ever ours */
	atomic_int nr_holds;
	int nr_open;
	bool may_raise;
	bool surveyed;
	bool raised;
	struct rlimit limit; /* the host's */
	rlim_t raised_from, raised_to;
	int base, end, budget;
	struct kp_fd spare;
} fds;
static struct kp_fd *owners[MAX_NUMBER] KP_LARGE;

static int set_soft_limit(rlim_t soft, rlim_t hard)
{
	return kp_sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){ soft, hard }), NULL);
}

static bool has_headroom(void)
{
	return fds.may_raise && !fds.nr_holds && fds.limit.rlim_cur <= MAX_NUMBER / 2 &&
	       fds.limit.rlim_max >= fds.limit.rlim_cur + MIN_HEADROOM;
}

/* Decides where new descriptors go, until the lock is released. */
static void survey(void)
{
	if (fds.surveyed)
		return;
	fds.surveyed = true;
	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &fds.limit);
	if (has_headroom()) {
		/* No program asks for this value, so a child that sees it knows that it leaked. */
		fds.raised_from = fds.limit.rlim_cur;
		fds.raised_to = KP_MIN(fds.limit.rlim_max, MAX_NUMBER) - 7;
		fds.raised = !set_soft_limit(fds.raised_to, fds.limit.rlim_max);
	}
	if (fds.raised) {
		fds.base = (int)fds.raised_from;
		fds.end = (int)fds.raised_to;
		fds.budget = fds.end - fds.base - 8;
		return;
	}
	fds.end = (int)KP_MIN(fds.limit.rlim_cur, MAX_NUMBER);
	fds.budget = KP_MAX(fds.end / (fds.end > 2 * USUAL_BASE ? 4 : 10), 2);
	fds.base = KP_MAX(KP_MIN(fds.end - fds.budget, USUAL_BASE), 3);
}

void kp_fds_settle(void)
{
	if (fds.raised)
		set_soft_limit(fds.raised_from, fds.limit.rlim_max);
	fds.raised = fds.surveyed = false;
}

void kp_limit_repair(void)
{
	struct rlimit limit = { 0 };

	if (!kp.active || !fds.raised_to)
		return;
	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	if (limit.rlim_cur == fds.raised_to)
		set_soft_limit(fds.raised_from, limit.rlim_max);
}

static void hold(KP_UNUSED void *unused)
{
	fds.nr_holds++;
}

bool kp_limit_hold(void)
{
	if (kp_exclusively(hold, NULL))
		return true;
	kp_limit_repair();
	return false;
}

void kp_limit_let_go(const bool *held)
{
	if (*held)
		fds.nr_holds--;
}

/* 0 if the number is closed, or not of that kind. */
static uint64_t identify(int number, bool is_file)
{
	struct stat status = { 0 };
	uint64_t id = 0;

	if (!is_file)
		kp_sys_long(SYS_ioctl, number, PERF_EVENT_IOC_ID, &id);
	else if (!kp_sys(SYS_newfstatat, number, "", &status, AT_EMPTY_PATH))
		id = kp_hash(status.st_dev, &status.st_ino, sizeof(status.st_ino)) | IS_FILE;
	return id;
}

static void forget(struct kp_fd *fd)
{
	if (owners[fd->number] == fd) {
		owners[fd->number] = NULL;
		fds.nr_open--;
	}
	fd->number = -1;
}

/* Gives `fd` a copy of `number` in our range. */
static int place(struct kp_fd *fd, int number)
{
	survey();

	const int copy = fds.nr_open < fds.budget
				 ? kp_sys(SYS_fcntl, number, F_DUPFD_CLOEXEC, fds.base)
				 : -1;

	fd->number = -1;
	if (copy < 0 || copy >= fds.end) {
		kp_close(copy);
		return -EMFILE;
	}
	/* The number was free, so whoever had it lost it to a raw close. */
	if (copy <= fds.highest && owners[copy])
		forget(owners[copy]);
	fds.lowest = KP_MIN(fds.lowest, copy);
	fds.highest = KP_MAX(fds.highest, copy);
	fds.nr_open++;
	fd->number = copy;
	owners[copy] = fd;
	return 0;
}

static int adopt_as(struct kp_fd *fd, int number, bool is_file)
{
	KP_AUTO_CLOSE const int low = number;

	fd->id = identify(low, is_file);
	return place(fd, low);
}

static int adopt_counter(struct kp_fd *fd, int number)
{
	return adopt_as(fd, number, false);
}

int kp_fd_adopt_file(struct kp_fd *fd, int number)
{
	return number < 0 ? number : adopt_as(fd, number, true);
}

int kp_fd_checked(struct kp_fd *fd)
{
	if (fd->number >= 0 && identify(fd->number, fd->id & IS_FILE) != fd->id)
		forget(fd);
	return fd->number;
}

static bool still_holds(struct kp_fd *fd)
{
	return kp_fd_checked(fd) >= 0;
}

void kp_fd_release(struct kp_fd *fd)
{
	const int number = kp_fd_checked(fd);

	if (number < 0)
		return;
	forget(fd);
	kp_close(number);
}

const struct kp_keeper kp_fds_keeper = { adopt_counter, still_holds, kp_fd_release };

void kp_fds_init(bool may_raise_limit)
{
	fds.may_raise = may_raise_limit;
	fds.lowest = MAX_NUMBER;
	fds.spare.number = -1;
}

void kp_fds_keep_spare(int any)
{
	if (fds.spare.number < 0 && any >= 0) {
		fds.spare.id = owners[any]->id;
		place(&fds.spare, any);
	}
}

void kp_fds_keep_mark(int signal)
{
	char name[32];

	kp_format(name, sizeof(name), KP_MARK "%d", signal);
	kp_fd_adopt_file(&fds.spare, kp_sys(SYS_memfd_create, name, MFD_CLOEXEC));
}

void kp_fds_drop_spare(void)
{
	kp_fd_release(&fds.spare);
}

void kp_fds_make_room(void)
{
	survey();
	if (!fds.raised)
		kp_fds_drop_spare();
}

void kp_fds_grow_table(void)
{
	if (!fds.nr_open || !owners[fds.highest])
		return;
	survey();
	kp_close(kp_sys(SYS_fcntl, fds.highest, F_DUPFD_CLOEXEC,
			KP_MIN(fds.base + GROWTH, fds.end) - 1));
}

void kp_fds_restart(struct kp_fd *const *kept, size_t nr_kept)
{
	kp_limit_repair();
	fds.raised = fds.surveyed = false;
	fds.nr_holds = 0;
	fds.nr_open = 0;
	for (int number = fds.lowest; number <= fds.highest; number++) {
		struct kp_fd *fd = owners[number];
		bool keep = fd == &fds.spare && nr_kept;

		if (!fd)
			continue;
		kp_each_in(candidate, kept, nr_kept)
			keep |= *candidate == fd;
		fds.nr_open++;
		/* Another thread may have been half-way through a change. */
		fd->number = number;
		if (!keep)
			kp_fd_release(fd);
	}
}

static bool may_be_ours(int number)
{
	return number >= fds.lowest && number <= fds.highest && kp.active && owners[number];
}

static void confirm(void *context)
{
	int *number = context;

	*number = owners[*number] ? kp_fd_checked(owners[*number]) : -1;
}

bool kp_fd_is_ours(int number)
{
	return may_be_ours(number) && kp_exclusively(confirm, &number) && number >= 0;
}

static void vacate(void *context)
{
	struct kp_fd *fd = owners[*(const int *)context];
	KP_AUTO_CLOSE const int number = fd ? kp_fd_checked(fd) : -1;

	if (number < 0)
		return;
	forget(fd);
	/* On a full budget, the range has no other number left. */
	if (place(fd, number) && fds.base > 3) {
		fds.base--;
		place(fd, number);
	}
}

void kp_fd_vacate(int number)
{
	if (may_be_ours(number))
		kp_exclusively(vacate, &number);
}

int64_t kp_fds_first_in(uint32_t first, uint32_t last)
{
	for (int64_t number = KP_MAX((int64_t)first, fds.lowest);
	     number <= KP_MIN((int64_t)last, fds.highest); number++)
		if (kp_fd_is_ours((int)number))
			return number;
	return -1;
}

#include "preload/fds/keep.h"

#include "preload/fds/gate.h"
#include "preload/fds/zone.h"

#include <sys/stat.h>

#define GROWTH 3072
#define IS_FILE (UINT64_C(1) << 63)
#define BATCH_SIZE 16
/* A reader that has not finished by then is one that a longjmp cut off. */
#define READER_WAIT_NS (100 * KP_MS)

/* A forked child inherits the descriptors, and so this too. */
static struct {
	atomic_int lowest, highest; /* of all numbers ever ours; 0 before the first */
	atomic_int exposed_below;   /* the highest soft limit seen: no number above is the host's */
	int nr_open;
	int lent; /* the host's own, while it is being copied */
	struct kp_zone zone;
	/* These wait at the numbers that they had, for their copies in the zone. */
	size_t nr_moving;
	struct kp_fd *moving[BATCH_SIZE];
} fds = { .lent = -1 };

uint64_t kp_file_id(int number)
{
	struct stat status = { 0 };

	if (kp_sys(SYS_newfstatat, number, "", &status, AT_EMPTY_PATH))
		return 0;
	return kp_hash(status.st_dev, &status.st_ino, sizeof(status.st_ino)) | IS_FILE;
}

static uint64_t counter_id(int number)
{
	uint64_t id = 0;

	kp_sys_long(SYS_ioctl, number, PERF_EVENT_IOC_ID, &id);
	return id;
}

static bool is_at(const struct kp_fd *fd, int number)
{
	return number >= 0 &&
	       (fd->id & IS_FILE ? kp_file_id(number) : counter_id(number)) == fd->id;
}

bool kp_fd_is_intact(const struct kp_fd *fd)
{
	return is_at(fd, fd->number);
}

static struct kp_fd *owner_of(int number)
{
	return number >= fds.lowest && number <= fds.highest && number ? kp_memory->owners[number]
								       : NULL;
}

static void renumber(struct kp_fd *fd, int number)
{
	if (owner_of(fd->number) == fd)
		kp_memory->owners[fd->number] = NULL;
	fds.nr_open += (number >= 0) - (fd->number >= 0);
	__atomic_store_n(&fd->number, number, __ATOMIC_SEQ_CST);
}

static void settle_at(struct kp_fd *fd, int number)
{
	/* The number was free, so whoever had it lost it to a raw close. */
	if (owner_of(number))
		renumber(owner_of(number), -1);
	renumber(fd, number);
	if (number < 0)
		return;
	fds.lowest = fds.lowest ? KP_MIN(fds.lowest, number) : number;
	fds.highest = KP_MAX(fds.highest, number);
	kp_memory->owners[number] = fd;
}

/* A region reads its counter with no lock, and may still have the old number in hand. */
static void await_reader(const struct kp_fd *fd)
{
	for (int64_t waited_ns = 0;
	     __atomic_load_n(&fd->in_use, __ATOMIC_SEQ_CST) && waited_ns < READER_WAIT_NS;
	     waited_ns += 100 * KP_US)
		kp_sleep_ns(50 * KP_US);
}

static void close_for(const struct kp_fd *fd, int number)
{
	if (number == fds.lent)
		return;
	if (fd->id & IS_FILE && fds.lowest && number >= fds.lowest)
		kp_close_sparing_locks(number);
	else
		kp_close(number);
}

static void move_batch(void)
{
	int copies[BATCH_SIZE];

	for (size_t i = 0; i < fds.nr_moving; i++)
		copies[i] = fds.moving[i]->number;
	kp_zone_copy(&fds.zone, copies, fds.nr_moving);
	for (size_t i = 0; i < fds.nr_moving; i++) {
		const int old = fds.moving[i]->number;

		settle_at(fds.moving[i], copies[i]);
		await_reader(fds.moving[i]);
		close_for(fds.moving[i], old);
	}
	fds.nr_moving = 0;
}

static void move(struct kp_fd *fd)
{
	fds.moving[fds.nr_moving++] = fd;
	/* Only a child that raises its own limit is worth gathering a batch for. */
	if (fds.nr_moving == BATCH_SIZE || !fds.zone.is_above_limit || fds.zone.is_raised)
		move_batch();
}

static void note_limit(rlim_t soft)
{
	fds.exposed_below = KP_MAX(fds.exposed_below, (int)KP_MIN(soft, INT32_MAX));
}

void kp_fds_borrow(KP_UNUSED const struct kp_locked *locked, int64_t nr_tasks)
{
	kp_gate_shut();
	fds.zone = kp_zone_open(nr_tasks);
	note_limit(fds.zone.limit.rlim_cur);
}

void kp_fds_settle(KP_UNUSED const struct kp_locked *locked)
{
	move_batch();
	kp_zone_close(&fds.zone);
	kp_gate_open();
}

static int adopt(struct kp_fd *fd, int number, uint64_t id)
{
	*fd = (struct kp_fd){ .number = -1, .id = id };
	if (fds.nr_open >= fds.zone.budget) {
		close_for(fd, number);
		return -EMFILE;
	}
	if (owner_of(number))
		renumber(owner_of(number), -1);
	renumber(fd, number);
	move(fd);
	return fd->number < 0 ? -EMFILE : 0;
}

static int adopt_counter(struct kp_fd *fd, int number)
{
	return adopt(fd, number, counter_id(number));
}

int kp_fd_adopt_file(KP_UNUSED const struct kp_locked *locked, struct kp_fd *fd, int number)
{
	return number < 0 ? number : adopt(fd, number, kp_file_id(number));
}

int kp_fd_copy_file(const struct kp_locked *locked, struct kp_fd *fd, int number)
{
	if (!kp_file_id(number))
		return -EBADF;
	fds.lent = number;

	const int ret = kp_fd_adopt_file(locked, fd, number);

	move_batch();
	fds.lent = -1;
	return ret;
}

static void release(struct kp_fd *fd)
{
	const int number = kp_fd_is_intact(fd) ? fd->number : -1;

	for (size_t i = 0; i < fds.nr_moving; i++)
		if (fds.moving[i] == fd)
			fds.moving[i] = fds.moving[--fds.nr_moving];
	renumber(fd, -1);
	close_for(fd, number);
}

void kp_fd_release(KP_UNUSED const struct kp_locked *locked, struct kp_fd *fd)
{
	release(fd);
}

static long call(struct kp_fd *fd, long call_number, long first, long second)
{
	const uint32_t was_in_use = __atomic_exchange_n(&fd->in_use, 1, __ATOMIC_SEQ_CST);
	const int number = __atomic_load_n(&fd->number, __ATOMIC_SEQ_CST);
	const long ret = number >= fds.exposed_below || is_at(fd, number)
				 ? kp_sys_long(call_number, number, first, second)
				 : -EBADF;

	if (!was_in_use)
		__atomic_store_n(&fd->in_use, 0, __ATOMIC_RELEASE);
	return ret;
}

const struct kp_keeper *kp_fds_keeper(KP_UNUSED const struct kp_locked *locked)
{
	static const struct kp_keeper keeper = { adopt_counter, call, release,
						 kp_read_text_unseen };

	return &keeper;
}

struct kp_span kp_fds_span(KP_UNUSED const struct kp_locked *locked)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	kp_sys_long(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	note_limit(limit.rlim_cur);
	return fds.nr_open ? (struct kp_span){ fds.lowest, fds.highest } : KP_NO_SPAN;
}

void kp_fds_grow_table(KP_UNUSED const struct kp_locked *locked)
{
	if (owner_of(fds.highest))
		kp_close(kp_sys(SYS_fcntl, fds.highest, F_DUPFD_CLOEXEC,
				KP_MIN(fds.zone.base + GROWTH, fds.zone.end) - 1));
}

void kp_fds_drop(KP_UNUSED const struct kp_locked *locked, struct kp_fd *const *kept,
		 size_t nr_kept)
{
	fds.nr_moving = 0;
	fds.nr_open = 0;
	for (int number = fds.lowest; number <= fds.highest; number++) {
		struct kp_fd *fd = owner_of(number);
		bool is_kept = false;

		if (!fd)
			continue;
		kp_each_in(candidate, kept, nr_kept)
			is_kept |= *candidate == fd;
		fds.nr_open++;
		/* Another thread may have been half-way through a change. */
		fd->number = number;
		if (!is_kept)
			release(fd);
	}
}

bool kp_fd_may_be_ours(int number)
{
	return owner_of(number);
}

/* NULL if there is none, or the host has taken the number by a raw call. */
static struct kp_fd *confirmed_owner(int number)
{
	struct kp_fd *fd = owner_of(number);

	if (fd && !kp_fd_is_intact(fd))
		renumber(fd, -1);
	return owner_of(number);
}

static void confirm(KP_UNUSED const struct kp_locked *locked, void *context)
{
	int *number = context;

	if (!confirmed_owner(*number))
		*number = -1;
}

/* In a sandbox, no call may be made to confirm it. */
bool kp_fd_is_ours(int number)
{
	return owner_of(number) &&
	       (!kp_life.active || (kp_with_table(confirm, &number) && number >= 0));
}

static void vacate(const struct kp_locked *locked, void *context)
{
	const int number = *(const int *)context;
	struct kp_fd *fd = confirmed_owner(number);

	if (!fd)
		return;
	kp_fds_borrow(locked, 1);
	/* On a full budget, the zone has no other number left. */
	if (!fds.zone.is_above_limit && fds.zone.base > 3 &&
	    (fds.nr_open >= fds.zone.budget || number >= fds.zone.end - 1))
		fds.zone.base = KP_MAX(KP_MIN(fds.zone.base, fds.lowest) - 1, 3);
	move(fd);
	kp_fds_settle(locked);
}

void kp_fd_vacate(int number)
{
	if (owner_of(number) && !kp_life.active)
		kp_memory->owners[number] = NULL;
	else if (owner_of(number))
		kp_with_table(vacate, &number);
}

int64_t kp_fds_first_in(uint32_t first, uint32_t last)
{
	for (int64_t number = KP_MAX((int64_t)first, fds.lowest);
	     number <= KP_MIN((int64_t)last, fds.highest); number++)
		if (kp_fd_may_be_ours((int)number))
			return number;
	return -1;
}

static void follow_limit(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	kp_fds_borrow(locked, 1);

	const int end = fds.zone.is_above_limit && fds.nr_open <= fds.zone.budget
				? KP_MIN(fds.zone.base, fds.highest + 1)
				: 0;

	for (int number = fds.lowest; number < end && fds.zone.is_above_limit; number++)
		if (confirmed_owner(number))
			move(owner_of(number));
	kp_fds_settle(locked);
}

void kp_fds_follow_limit(void)
{
	kp_with_table(follow_limit, NULL);
}

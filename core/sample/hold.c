#include "core/sample/hold.h"

#include "core/base/sys.h"
#include "core/base/text.h"

#include <elf.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_DESCRIPTORS 512
#define MOST_CHEAP_FILE ((size_t)32 << 20)
#define MOST_CHEAP_MEMORY ((size_t)256 << 20)

static size_t nr_descriptors, memory_used;

int64_t kp_time_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * KP_SECOND + (uint64_t)time.tv_nsec);
}

int64_t kp_wall_time(uint64_t monotonic_ns)
{
	/* In this order, a pause between the two makes the result late, which refuses no file. */
	const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC);

	return kp_clock_ns(CLOCK_REALTIME) - now_ns + (int64_t)KP_MIN(monotonic_ns, INT64_MAX / 4);
}

int kp_open_regular(int dir, const char *path, int flags, struct stat *status)
{
	/* Opening a device may have effects. */
	if (fstatat(dir, path, status, 0) || !S_ISREG(status->st_mode))
		return -1;

	const int fd = kp_open_at(dir, path, O_RDONLY | O_NONBLOCK | flags);

	if (fd >= 0 && !fstat(fd, status) && S_ISREG(status->st_mode))
		return fd;
	kp_close(fd);
	return -1;
}

/* Counters and the report need descriptors more than names do. */
bool kp_descriptor_borrow(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (nr_descriptors >= KP_MIN(limit.rlim_cur / 4, MOST_DESCRIPTORS))
		return false;
	nr_descriptors++;
	return true;
}

void kp_descriptor_return(void)
{
	nr_descriptors--;
}

bool kp_memory_borrow(size_t size)
{
	const size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)getpagesize();

	if (size > most - KP_MIN(memory_used, most))
		return false;
	memory_used += size;
	return true;
}

void kp_memory_return(size_t size)
{
	memory_used -= size;
}

/* 0 unless the file is ELF. */
static uint64_t hash_of_start(int fd)
{
	char start[KP_START_SIZE];
	const ssize_t size = pread(fd, start, sizeof(start), 0);

	return size >= SELFMAG && !memcmp(start, ELFMAG, SELFMAG)
		       ? kp_hash(0, start, (size_t)size) | 1
		       : 0;
}

bool kp_hold_take(struct kp_hold *hold, int fd, const struct stat *status)
{
	const uint64_t start_hash = hash_of_start(fd);
	const bool is_elf = start_hash;

	*hold = (struct kp_hold){ .has_fd = is_elf && kp_descriptor_borrow(),
				  .fd = fd,
				  .inode = status->st_ino,
				  .modified_ns = (uint64_t)kp_time_ns(status->st_mtim),
				  .start_hash = start_hash,
				  .size = is_elf ? (size_t)status->st_size : 0 };
	if (!hold->has_fd)
		kp_close(fd);
	return is_elf;
}

bool kp_hold_is_cheap(const struct kp_hold *hold)
{
	return hold->size <= MOST_CHEAP_FILE && memory_used + hold->size <= MOST_CHEAP_MEMORY;
}

static void drop_descriptor(struct kp_hold *hold)
{
	if (!hold->has_fd)
		return;
	kp_close(hold->fd);
	kp_descriptor_return();
	hold->has_fd = false;
}

static bool read_extent(const struct kp_hold *hold, int fd, const struct kp_extent *extent)
{
	ssize_t size;

	for (size_t at = extent->start; at < extent->end; at += (size_t)size)
		if ((size = pread(fd, hold->copy + at, extent->end - at, (off_t)at)) <= 0)
			return false;
	return true;
}

/* A write sets the time before it changes a byte, so one look afterwards is enough. */
static bool read_unchanged(const struct kp_hold *hold, int fd, const struct kp_extents *extents,
			   enum kp_need first, enum kp_need last)
{
	struct stat status;

	kp_each(extent, extents)
		if (extent->need >= first && extent->need <= last && !read_extent(hold, fd, extent))
			return false;
	return hash_of_start(fd) == hold->start_hash && !fstat(fd, &status) &&
	       (size_t)status.st_size == hold->size &&
	       (uint64_t)kp_time_ns(status.st_mtim) == hold->modified_ns;
}

bool kp_hold_make_room(struct kp_hold *hold, size_t size, size_t borrowed)
{
	if (!kp_memory_borrow(borrowed))
		return false;
	hold->size = size;
	hold->borrowed = borrowed;
	if ((hold->copy = kp_map(size, MAP_PRIVATE)))
		madvise(hold->copy, size, MADV_HUGEPAGE);
	else
		kp_memory_return(borrowed);
	return hold->copy;
}

const char *kp_hold_copy(struct kp_hold *hold, const char *path)
{
	struct stat status;

	if (hold->copy)
		return NULL;

	KP_AUTO_CLOSE const int again =
		hold->has_fd ? -1 : kp_open_regular(AT_FDCWD, path, 0, &status);

	if (!hold->has_fd && (again < 0 || status.st_ino != hold->inode))
		return KP_FILE_IS_GONE;

	const int fd = hold->has_fd ? hold->fd : again;
	const struct kp_extents extents = kp_extents_of(fd, hold->size);
	const enum kp_need last = hold->has_fd ? KP_NEEDED_NOW : KP_NEEDED_FOR_INLINES;
	const char *problem = NULL;

	if (!kp_hold_make_room(hold, hold->size, kp_extents_size(&extents, last)))
		problem = KP_FILE_NO_ROOM;
	else if (!read_unchanged(hold, fd, &extents, KP_NEEDED_NOW, last))
		problem = KP_FILE_CHANGED;
	hold->lacks_debug_parts = hold->borrowed < kp_extents_size(&extents, KP_NEEDED_FOR_INLINES);
	if (problem)
		kp_hold_release(hold);
	else if (!hold->lacks_debug_parts)
		drop_descriptor(hold);
	return problem;
}

bool kp_hold_copy_debug_parts(struct kp_hold *hold)
{
	if (!hold->lacks_debug_parts || !hold->has_fd)
		return !hold->lacks_debug_parts;

	const struct kp_extents extents = kp_extents_of(hold->fd, hold->size);
	const size_t size = kp_extents_size(&extents, KP_NEEDED_FOR_INLINES) -
			    kp_extents_size(&extents, KP_NEEDED_NOW);

	if (kp_memory_borrow(size)) {
		hold->borrowed += size;
		hold->lacks_debug_parts = !read_unchanged(
			hold, hold->fd, &extents, KP_NEEDED_FOR_INLINES, KP_NEEDED_FOR_INLINES);
	}
	drop_descriptor(hold);
	return !hold->lacks_debug_parts;
}

void kp_hold_release(struct kp_hold *hold)
{
	drop_descriptor(hold);
	if (!hold->copy)
		return;
	kp_unmap(hold->copy, hold->size);
	kp_memory_return(hold->borrowed);
	hold->copy = NULL;
}

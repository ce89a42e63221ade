#include "core/sample/identity.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/maps.h"
#include "core/sample/salvage.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define MOST_DESCRIPTORS_SEARCHED 1024
/* Identities of the modules that stand for files which cannot be had. */
enum {
	GONE = 1,
	SUPERSEDED
};

struct search {
	const struct kp_mapped_file *file;
	int64_t mapped_ns; /* on the clock of files */
	char path[KP_PATH_SIZE + 32];
	struct stat status;
};

/*
 * An inode outlasts a rewrite, and its number is used again. `cp -p` sets the time of modification
 * back, so that one counts only for a file that no such path leads to, or that is being executed.
 */
static bool is_unchanged(const struct search *search, bool is_shielded)
{
	const int64_t changed_ns = kp_time_ns(search->status.st_ctim),
		      modified_ns = kp_time_ns(search->status.st_mtim);

	if (search->file->modified_ns)
		return (uint64_t)modified_ns == search->file->modified_ns;
	/* A time in the future is from another machine's clock, and says nothing. */
	return changed_ns <= search->mapped_ns || changed_ns > kp_clock_ns(CLOCK_REALTIME) ||
	       ((is_shielded || !search->status.st_nlink) && modified_ns <= search->mapped_ns);
}

static bool is_regular(struct search *search)
{
	return !stat(search->path, &search->status) && S_ISREG(search->status.st_mode);
}

KP_PRINTF(3, 4) static bool is_at(struct search *search, bool is_shielded, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	kp_vformat(search->path, sizeof(search->path), format, args);
	va_end(args);
	return is_regular(search) && search->status.st_ino == search->file->inode &&
	       is_unchanged(search, is_shielded);
}

/* Inode numbers repeat from one file system to the next, so the name must agree too. */
static bool links_to_file(const struct search *search)
{
	char target[KP_PATH_SIZE] = "";

	return kp_sys(SYS_readlinkat, AT_FDCWD, search->path, target, sizeof(target) - 1) > 0 &&
	       kp_after(target, search->file->path);
}

/* Without privileges, only this leads to a memfd or a deleted library. */
static bool is_among_descriptors(struct search *search)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	const uint32_t pid = search->file->pid;
	const char *name;

	kp_dir_open(&dir, "/proc/%u/fd", pid);
	for (int i = 0; i < MOST_DESCRIPTORS_SEARCHED && (name = kp_dir_next(&dir)); i++) {
		kp_format(search->path, sizeof(search->path), "/proc/%u/fd/%s", pid, name);
		if (links_to_file(search) && is_at(search, false, "/proc/%u/fd/%s", pid, name))
			return true;
	}
	return false;
}

/* An overlay may show other numbers than the file beneath it has. */
static bool is_on_overlay(struct search *search)
{
	struct statfs system;

	kp_format(search->path, sizeof(search->path), "/proc/%u/root%s", search->file->pid,
		  search->file->path);
	return is_regular(search) && !statfs(search->path, &system) &&
	       system.f_type == OVERLAYFS_SUPER_MAGIC && is_unchanged(search, false);
}

static bool find(struct search *search, bool is_deleted)
{
	const struct kp_mapped_file *file = search->file;

	return is_at(search, false, "/proc/%u/root%s", file->pid, file->path) ||
	       is_at(search, false, "%s", file->path) ||
	       (is_at(search, true, "/proc/%u/exe", file->pid) && links_to_file(search)) ||
	       is_at(search, false, "/proc/%u/map_files/%lx-%lx", file->pid, file->start,
		     file->end) ||
	       is_among_descriptors(search) || (!is_deleted && is_on_overlay(search));
}

static uint64_t identity_of(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)kp_time_ns(status->st_mtim),
				   (uint64_t)kp_time_ns(status->st_ctim) };

	return kp_hash(0, facts, sizeof(facts));
}

/* Packages are upgraded by renaming, against which a descriptor is enough. */
static bool may_be_rewritten(const char *path)
{
	return !kp_after(path, "/usr/") && !kp_after(path, "/lib");
}

static bool take_hold(struct kp_module *module, const struct search *search)
{
	struct stat status;
	const int fd = kp_open_regular(AT_FDCWD, search->path, 0, &status);

	if (fd < 0 || status.st_ino != search->status.st_ino ||
	    kp_time_ns(status.st_mtim) != kp_time_ns(search->status.st_mtim)) {
		kp_close(fd);
		return false;
	}
	module->is_generated = !kp_hold_take(&module->hold, fd, &status);
	if (!module->is_generated && kp_hold_is_cheap(&module->hold) &&
	    may_be_rewritten(module->path) &&
	    !(module->problem = kp_hold_copy(&module->hold, search->path)))
		kp_hold_copy_debug_parts(&module->hold);
	return true;
}

static struct kp_module *hold_found(struct kp_spaces *spaces, const struct search *search)
{
	struct kp_module *module =
		kp_spaces_module(spaces, search->file->path, identity_of(&search->status));

	return module->hold.inode || take_hold(module, search) ? module : NULL;
}

struct kp_module *kp_identify_live(struct kp_spaces *spaces, const struct kp_mapped_file *file)
{
	const bool is_deleted = kp_ends_with(file->path, KP_DELETED);
	char path[KP_PATH_SIZE];
	struct kp_mapped_file plain = *file;
	struct search search = { .file = &plain, .mapped_ns = INT64_MAX };

	if (!file->inode || *file->path != '/')
		return kp_spaces_module(spaces, file->path, 0);
	kp_format(path, sizeof(path), "%.*s",
		  (int)(strlen(file->path) - (is_deleted ? strlen(KP_DELETED) : 0)), file->path);
	plain.path = path;
	if (file->time)
		search.mapped_ns = kp_wall_time(file->time);

	/* A file may go between finding and opening it, and still be had in another way. */
	for (int attempt = 0; attempt < 2 && find(&search, is_deleted); attempt++) {
		struct kp_module *module = hold_found(spaces, &search);

		if (module)
			return module;
	}

	struct kp_module *module = kp_salvage(spaces, &plain);

	if (module)
		return module;
	module = kp_spaces_module(spaces, path, GONE);
	module->problem = KP_FILE_IS_GONE;
	return module;
}

static struct kp_module *superseded(struct kp_spaces *spaces, const char *path)
{
	struct kp_module *module = kp_spaces_module(spaces, path, SUPERSEDED);

	module->problem = "the file was replaced during the recording; "
			  "use perf record --buildid-mmap";
	return module;
}

static void disown(struct kp_spaces *spaces, const struct kp_module *module)
{
	struct kp_module *earlier = superseded(spaces, module->path);

	kp_each(space, &spaces->spaces)
		kp_each(mapping, &(*space)->mappings)
			if (mapping->module == module)
				mapping->module = earlier;
}

static bool has_generation(const char *path, uint64_t generation)
{
	KP_AUTO_CLOSE const int fd =
		generation ? kp_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK) : -1;
	long own = 0;

	return ioctl(fd, FS_IOC_GETVERSION, &own) || (uint32_t)own == generation;
}

/* perf keeps no build id for a library that only has callers in it, as libc often does. */
static struct kp_module *find_system_file(struct kp_spaces *spaces,
					  const struct kp_mapped_file *file)
{
	struct search search = { .file = file, .mapped_ns = kp_wall_time(file->time) };

	if (!spaces->is_from_here || may_be_rewritten(file->path) ||
	    !is_at(&search, false, "%s", file->path) ||
	    file->device !=
		    (major(search.status.st_dev) | (uint64_t)minor(search.status.st_dev) << 32) ||
	    !has_generation(file->path, file->generation))
		return NULL;

	struct kp_module *module = hold_found(spaces, &search);

	if (module)
		module->is_live = true;
	return module;
}

struct kp_module *kp_identify_recorded(struct kp_spaces *spaces, const struct kp_mapped_file *file)
{
	struct kp_module *module = kp_spaces_module(spaces, file->path, 0);
	struct kp_version *latest = &module->latest;
	struct kp_module *by_inode = module->has_build_id ? NULL : find_system_file(spaces, file);

	if (by_inode)
		return by_inode;
	if (!file->inode || module->is_generated ||
	    (latest->inode && latest->device != file->device))
		return module;

	/* perf knows no generation for what was mapped before it began. */
	const bool differs = latest->inode && (latest->inode != file->inode ||
					       (latest->generation && file->generation &&
						latest->generation != file->generation));

	if (differs && file->time < latest->time)
		return superseded(spaces, file->path);
	if (differs)
		disown(spaces, module);
	if (file->time >= latest->time)
		*latest = (struct kp_version){ file->device, file->inode, file->generation,
					       file->time };
	return module;
}

#include "preload/report/place.h"

#include "preload/report/sink.h"

#include <string.h>

#define NAME_SUFFIX_ROOM 48
#define MAX_MARK_NAME 249
#define HELD_FLAGS (O_WRONLY | O_NONBLOCK)

struct kp_place kp_place = { .name_pattern = "", .stream.number = -1, .mark.number = -1 };

static uint64_t id_of(const struct stat *status)
{
	return kp_hash(status->st_dev, &status->st_ino, sizeof(status->st_ino));
}

static uint64_t path_id(const char *path)
{
	struct stat status = { 0 };

	kp_sys_long(SYS_newfstatat, AT_FDCWD, path, &status, 0);
	return id_of(&status);
}

static bool expand_directory(const char *pattern, const char *pid, char path[KP_PATH_SIZE])
{
	if (!kp_path_expand(pattern, pid, path))
		return false;
	if (*kp_place.name_pattern)
		path[kp_basename(path) - path] = '\0';
	return !*path || kp_ends_with(path, "/") || kp_append(path, KP_PATH_SIZE, "/");
}

bool kp_place_directory(const char *pid, char path[KP_PATH_SIZE])
{
	return expand_directory(kp_place.pattern, pid, path);
}

int kp_place_open_directory(void)
{
	char path[KP_PATH_SIZE];

	if (kp_place.is_relative && path_id(".") != kp_place.cwd_id)
		return -EACCES;
	if (!kp_place_directory(NULL, path))
		return -ENAMETOOLONG;

	const int fd = kp_directory_open(path, false);

	/* Under another root, the path is not ours to create. */
	if (fd != -ENOENT || path_id("/") != kp_place.root_id)
		return fd;
	kp_place_directory(NULL, path);
	return kp_directory_open(path, true);
}

static int inspect(const struct kp_locked *locked)
{
	KP_AUTO_CLOSE const int directory = kp_place_open_directory();
	char name[KP_PATH_SIZE];
	struct stat status = { 0 };

	if (directory < 0)
		return directory;
	kp_path_expand(kp_place.name_pattern, NULL, name);
	if (strlen(name) > KP_NAME_SIZE - NAME_SUFFIX_ROOM)
		return -ENAMETOOLONG;

	int ret = *name ? kp_stat_trusted(directory, name, &status) : -ENOENT;

	if (ret == -ENOENT || (!ret && S_ISREG(status.st_mode)))
		return kp_sys(SYS_faccessat, directory, ".", W_OK | X_OK);
	if (ret)
		return ret;
	if (S_ISDIR(status.st_mode)) {
		kp_place.name_pattern = "";
		return kp_sys(SYS_faccessat, directory, name, W_OK | X_OK);
	}
	kp_place.is_stream = true;
	ret = kp_fd_adopt_file(locked, &kp_place.stream,
			       kp_open_at(directory, name, HELD_FLAGS | O_APPEND));
	/* A FIFO may get its reader later. */
	return ret == -ENXIO && S_ISFIFO(status.st_mode) ? 0 : ret;
}

static int find(const struct kp_locked *locked)
{
	const char *typed = kp_config.settings.output;
	const int descriptor = kp_path_descriptor(kp_config.settings.run.output);

	kp_place.pattern = kp_config.settings.run.output;
	if (descriptor >= 0) {
		kp_place.is_stream = kp_place.is_descriptor = true;
		return kp_fd_copy_file(locked, &kp_place.stream, descriptor);
	}
	kp_place.root_id = path_id("/");
	kp_place.name_pattern = kp_basename(kp_place.pattern);

	const int ret = inspect(locked);

	if ((ret != -EACCES && ret != -ENAMETOOLONG) || !typed || *typed == '/')
		return ret;
	kp_place.pattern = typed;
	kp_place.is_relative = true;
	kp_place.cwd_id = path_id(".");
	return inspect(locked);
}

int kp_place_find(const struct kp_locked *locked, struct kp_error *err)
{
	const int ret = find(locked);

	if (!ret)
		return 0;
	return kp_fail(
		err, ret, "cannot write reports to '%.*s': %s; set KPSHIM_OUTPUT to another place",
		300, kp_config.settings.run.output,
		ret == -EPERM ? "another user's link or pipe is in the way" : kp_strerror(ret));
}

void kp_place_mark(const struct kp_locked *locked)
{
	char directory[KP_PATH_SIZE], name[MAX_MARK_NAME + 1];

	if (kp_place.is_stream ||
	    !expand_directory(kp_config.settings.run.output, KP_MARK_PID, directory))
		*directory = '\0';
	kp_format(name, sizeof(name), KP_MARK "%d", kp_config.settings.signal);

	const bool fits = strlen(name) + strlen(directory) < sizeof(name) &&
			  kp_append(name, sizeof(name), "%s", directory);
	const int fd = kp_sys(SYS_memfd_create, name, MFD_CLOEXEC);

	if (fd >= 0 && !fits)
		kp_write_fully(fd, directory, strlen(directory));
	kp_fd_adopt_file(locked, &kp_place.mark, fd);
}

struct hold {
	const char *name;
	struct kp_fd *fd;
	struct stat status;
	int result;
};

static void identify(void *context)
{
	struct hold *hold = context;
	KP_AUTO_CLOSE const int directory = kp_place_open_directory();

	hold->result =
		directory < 0 ? directory : kp_stat_trusted(directory, hold->name, &hold->status);
}

/* By its whole path, so that no directory passes through the host's table. */
static void open_and_keep(const struct kp_locked *locked, void *context)
{
	struct hold *hold = context;
	struct stat status = { 0 };
	char path[KP_PATH_SIZE];

	if (!kp_place_directory(NULL, path) || !kp_append(path, sizeof(path), "%s", hold->name))
		return;
	kp_fd_release(locked, hold->fd);
	kp_fds_borrow(locked, 1);

	const int fd = kp_open_at(AT_FDCWD, path, HELD_FLAGS);

	kp_sys_long(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH);
	if (fd < 0 || id_of(&status) == id_of(&hold->status))
		hold->result = kp_fd_adopt_file(locked, hold->fd, fd);
	else
		kp_close(fd);
	kp_fds_settle(locked);
}

int kp_place_hold(const char *name, struct kp_fd *fd)
{
	struct hold hold = { .name = name, .fd = fd, .result = -EIO };

	kp_out_of_sight(identify, &hold, KP_NO_SPAN);
	if (hold.result)
		return hold.result;
	hold.result = -EPERM;
	kp_with_table_as_owner(open_and_keep, &hold);
	return hold.result;
}

static bool grants(const char *path, uid_t user, mode_t owner_rights)
{
	struct stat status = { 0 };

	kp_sys_long(SYS_newfstatat, AT_FDCWD, path, &status, 0);

	const mode_t needed =
		status.st_uid == user ? owner_rights : owner_rights >> 3 | owner_rights >> 6;

	return (status.st_mode & needed) == needed;
}

bool kp_place_is_open_to(uid_t user)
{
	char path[KP_PATH_SIZE];

	if (!kp_place_directory(NULL, path) || !grants(path, user, S_IWUSR | S_IXUSR))
		return false;
	for (char *slash; (slash = strrchr(path, '/')) && slash != path;) {
		*slash = '\0';
		if (!grants(path, user, S_IXUSR))
			return false;
	}
	return true;
}

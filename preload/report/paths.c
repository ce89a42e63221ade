#include "preload/report/paths.h"

#include "preload/process/process.h"

#include <string.h>

#define EXTENSION ".json"

bool kp_path_expand(const char *pattern, const char *pid, char path[KP_PATH_SIZE])
{
	size_t length = 0;

	for (; *pattern && length < KP_PATH_SIZE - 1; pattern++) {
		const char next = pattern[1];
		const size_t room = KP_PATH_SIZE - length;

		if (*pattern != '%' || !next || !strchr("pehr%", next)) {
			path[length++] = *pattern;
			continue;
		}
		pattern++;
		if (next == 'r' || (next == 'p' && !pid))
			length += kp_format(path + length, room, "%ld",
					    next == 'p' ? kp_life.pid
							: KP_MAX(kp_config.settings.rank, 0));
		else
			length += kp_format(path + length, room, "%s",
					    next == 'e'	  ? kp_config.settings.program
					    : next == 'h' ? kp_config.host.name
					    : next == 'p' ? pid
							  : "%");
	}
	path[KP_MIN(length, KP_PATH_SIZE - 1)] = '\0';
	return length < KP_PATH_SIZE - 1;
}

const char *kp_path_find_mistake(const char *pattern)
{
	for (const char *c = pattern; (c = strchr(c, '%')); c += 2)
		if (!c[1] || !strchr("pehr%", c[1]))
			return c;
	return NULL;
}

bool kp_path_has(const char *pattern, char placeholder)
{
	for (const char *c = pattern; (c = strchr(c, '%')) && c[1]; c += 2)
		if (c[1] == placeholder)
			return true;
	return false;
}

/* The kernel's protected_symlinks rule, whatever that sysctl says. */
static bool is_planted(int directory, const struct stat *entry)
{
	struct stat parent = { 0 };

	if (!entry->st_uid || entry->st_uid == (uid_t)kp_sys(SYS_geteuid))
		return false;
	kp_sys_long(SYS_newfstatat, directory, "", &parent, AT_EMPTY_PATH);
	return parent.st_uid != entry->st_uid && parent.st_mode & (S_IWGRP | S_IWOTH);
}

int kp_stat_trusted(int directory, const char *name, struct stat *status)
{
	const int ret = kp_sys(SYS_newfstatat, directory, name, status, AT_SYMLINK_NOFOLLOW);

	if (ret || S_ISDIR(status->st_mode) || S_ISREG(status->st_mode))
		return ret;
	if (is_planted(directory, status))
		return -EPERM;
	return kp_sys(SYS_newfstatat, directory, name, status, 0);
}

void kp_ensure_rights(int directory, const char *name, mode_t rights)
{
	struct stat status = { 0 };

	if (kp_sys(SYS_newfstatat, directory, name, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) ||
	    (status.st_mode & rights) == rights)
		return;
	if (*name)
		kp_sys_long(SYS_fchmodat, directory, name,
			    (status.st_mode | rights) & ~(mode_t)S_IFMT);
	else
		kp_sys_long(SYS_fchmod, directory, (status.st_mode | rights) & ~(mode_t)S_IFMT);
}

static int descend(int parent, const char *name, bool creates)
{
	const int flags = O_PATH | O_DIRECTORY;
	int fd = kp_open_at(parent, name, flags | O_NOFOLLOW);
	struct stat status = { 0 };

	if (fd == -ENOENT && creates) {
		fd = kp_sys(SYS_mkdirat, parent, name, 0777);
		/* Root needs no rights, and must not be led to change those of a link's target. */
		if (!fd && kp_sys(SYS_geteuid))
			kp_ensure_rights(parent, name, S_IRWXU);
		if (!fd || fd == -EEXIST)
			fd = kp_open_at(parent, name, flags | O_NOFOLLOW);
	}
	if (fd != -ENOTDIR && fd != -ELOOP)
		return fd;
	fd = kp_stat_trusted(parent, name, &status);
	return fd ? fd : kp_open_at(parent, name, flags);
}

int kp_directory_open(char *path, bool creates)
{
	/* Flags, mode and rules, as in struct open_how. */
	const uint64_t how[] = { O_PATH | O_DIRECTORY | O_CLOEXEC, 0, KP_RESOLVE_NO_SYMLINKS };
	int fd = kp_config.leeway < KP_MAY_USE_NEW_CALLS
			 ? -ENOSYS
			 : kp_sys(SYS_openat2, AT_FDCWD, path, how, sizeof(how));

	if (fd >= 0)
		return fd;
	fd = kp_open_at(AT_FDCWD, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY);

	while (fd >= 0 && *path) {
		const char *name = path;

		path = strchrnul(path, '/');
		if (*path)
			*path++ = '\0';
		if (*name && !kp_equal(name, ".")) {
			KP_AUTO_CLOSE const int parent = fd;

			fd = descend(parent, name, creates);
		}
	}
	return fd;
}

int kp_path_descriptor(const char *path)
{
	const char *digits = kp_after(path, "/dev/fd/") ? path + strlen("/dev/fd/")
							: kp_after(path, "/proc/self/fd/");
	uint64_t number;

	if (kp_equal(path, "/dev/stdout"))
		return 1;
	if (kp_equal(path, "/dev/stderr"))
		return 2;
	return digits && kp_parse_number(digits, 10, &number) && number <= INT32_MAX ? (int)number
										     : -1;
}

/* Adds the pid where the pattern alone would not tell processes apart. Gives whether it did. */
static bool format_stem(const struct kp_name *name, char text[KP_NAME_SIZE], uint32_t *attempt)
{
	const bool json = kp_ends_with(name->pattern, EXTENSION);
	char expanded[KP_PATH_SIZE];

	kp_path_expand(name->pattern, NULL, expanded);
	kp_format(text, KP_NAME_SIZE, "%.*s",
		  (int)(strlen(expanded) - (json ? strlen(EXTENSION) : 0)), expanded);
	if (kp_config.settings.rank > 0 && !kp_path_has(kp_config.settings.run.output, 'r') &&
	    !kp_path_has(kp_config.settings.run.output, 'p'))
		kp_append(text, KP_NAME_SIZE, ".rank-%ld", kp_config.settings.rank);
	if (kp_path_has(kp_config.settings.run.output, 'p') ||
	    (kp_config.settings.is_root && !*attempt))
		return false;
	*attempt -= kp_config.settings.is_root;
	kp_append(text, KP_NAME_SIZE, ".%d", kp_life.pid);
	return true;
}

bool kp_name_format(const struct kp_name *name, char text[KP_NAME_SIZE])
{
	const bool is_exec = kp_equal(name->kind, "exec");
	uint32_t attempt = is_exec ? 0 : name->attempt;
	bool is_unique = true;

	if (*name->pattern)
		is_unique = format_stem(name, text, &attempt) ||
			    kp_path_has(kp_config.settings.run.output, 'p');
	else
		kp_format(text, KP_NAME_SIZE, "kpshim.%s.%d", kp_config.settings.program,
			  kp_life.pid);
	if (attempt)
		kp_append(text, KP_NAME_SIZE, ".%u", attempt + 1);
	/* Each image of a chain takes the next free number. */
	if (name->kind)
		kp_append(text, KP_NAME_SIZE, ".%s-%ld", name->kind,
			  is_exec ? name->attempt + 1 : name->number);
	if (!*name->pattern || kp_ends_with(name->pattern, EXTENSION))
		kp_append(text, KP_NAME_SIZE, EXTENSION);
	return !is_unique && !attempt;
}

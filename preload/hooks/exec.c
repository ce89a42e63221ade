/* Replacing this image, and starting programs. */
#include "core/base/file.h"
#include "preload/descriptors.h"
#include "preload/real.h"
#include "preload/shim.h"

#include <alloca.h>
#include <string.h>

/* Shells try each place in PATH. Looking first saves a report for each, which a pipe would keep. */
static bool may_run(int directory, const char *path)
{
	const int ret = kp_sys(SYS_faccessat, directory, path, F_OK);

	return ret != -ENOENT && ret != -ENOTDIR;
}

static bool is_in_path(const char *file)
{
	const char *list = environ ? environ[kp_environment_find(environ, "PATH")] : NULL;
	char path[512];

	if (!list || strchr(file, '/'))
		return !strchr(file, '/') || may_run(AT_FDCWD, file);
	for (list += strlen("PATH"); *list++; list = strchrnul(list, ':')) {
		const int length = (int)(strchrnul(list, ':') - list);

		if (kp_format(path, sizeof(path), "%.*s%s%s", length, list, length ? "/" : "",
			      file) >= sizeof(path) ||
		    may_run(AT_FDCWD, path))
			return true;
	}
	return false;
}

struct attempt {
	bool holds_limit;
	bool reported;
};

static struct attempt before_exec(bool is_likely)
{
	kp_publish_run();
	return (struct attempt){ .holds_limit = kp_limit_hold(),
				 .reported = is_likely && kp_finish_ahead("exec") };
}

static void after_failure(const struct attempt *attempt)
{
	if (attempt->reported)
		kp_carry_on();
	kp_limit_let_go(&attempt->holds_limit);
}

#define ATTEMPT_EXEC(is_likely)   \
	KP_CLEANUP(after_failure) \
	KP_UNUSED const struct attempt attempt = before_exec(kp_is_owner() && (is_likely))

KP_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(may_run(AT_FDCWD, path));
	return kp_real()->execve(path, argv, envp);
}

KP_EXPORT int execv(const char *path, char *const argv[])
{
	ATTEMPT_EXEC(may_run(AT_FDCWD, path));
	return kp_real()->execv(path, argv);
}

KP_EXPORT int execvp(const char *file, char *const argv[])
{
	ATTEMPT_EXEC(is_in_path(file));
	return kp_real()->execvp(file, argv);
}

KP_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(is_in_path(file));
	return kp_real()->execvpe(file, argv, envp);
}

KP_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(true);
	return kp_real()->fexecve(fd, argv, envp);
}

KP_EXPORT int execveat(int directory, const char *path, char *const argv[], char *const envp[],
		       int flags)
{
	ATTEMPT_EXEC(flags & AT_EMPTY_PATH || may_run(directory, path));
	return kp_real()->execveat(directory, path, argv, envp, flags);
}

/* libc's own execl family goes past our hooks. With `with_environment`, one follows the list. */
static int exec_list(__typeof__(&execve) exec, const char *path, const char *first, va_list *args,
		     bool with_environment)
{
	size_t length = 1;
	va_list counting;

	va_copy(counting, *args);
	for (const char *argument = first; argument; argument = va_arg(counting, const char *))
		length++;
	va_end(counting);

	char **argv = alloca(length * sizeof(*argv));

	argv[0] = (char *)first;
	for (size_t i = 1; i < length; i++)
		argv[i] = va_arg(*args, char *);
	kp_publish_run();
	return exec(path, argv, with_environment ? va_arg(*args, char **) : environ);
}

#define EXEC_LIST_HOOK(name, exec, with_environment)                                   \
	KP_EXPORT int name(const char *path, const char *first, ...)                   \
	{                                                                              \
		va_list args;                                                          \
                                                                                       \
		va_start(args, first);                                                 \
		const int ret = exec_list(exec, path, first, &args, with_environment); \
                                                                                       \
		va_end(args);                                                          \
		return ret;                                                            \
	}

EXEC_LIST_HOOK(execl, execve, false)
EXEC_LIST_HOOK(execle, execve, true)
EXEC_LIST_HOOK(execlp, execvpe, false)

/* These start a child with no fork handlers, so it must not get a raised limit. */
KP_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attr, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(false);
	return kp_real()->posix_spawn(pid, path, actions, attr, argv, envp);
}

KP_EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			   const posix_spawnattr_t *attr, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(false);
	return kp_real()->posix_spawnp(pid, file, actions, attr, argv, envp);
}

KP_EXPORT int system(const char *command)
{
	ATTEMPT_EXEC(false);
	return kp_real()->system(command);
}

KP_EXPORT FILE *popen(const char *command, const char *mode)
{
	ATTEMPT_EXEC(false);
	return kp_real()->popen(command, mode);
}

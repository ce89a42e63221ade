/* Replacing this image, and starting programs. */
#include "core/base/file.h"
#include "preload/hooks/death.h"
#include "preload/hooks/dispositions.h"
#include "preload/hooks/kin.h"
#include "preload/report/finish.h"
#include "preload/report/place.h"

#include <alloca.h>
#include <string.h>

/* Shells try each place in PATH. Looking first saves a report for each, which a pipe would keep. */
static bool may_run(int directory, const char *path)
{
	struct stat status = { 0 };

	return !kp_sys(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH) &&
	       S_ISREG(status.st_mode) && status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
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
	bool is_likely;
	bool reported;
	bool disarmed;
	int spared; /* a descriptor, or -1 */
};

/* If the exec closed our copy of the stream, the host would lose its locks on that file. */
static int spare_locks(void)
{
	const struct kp_fd stream = kp_place.stream;

	return kp_fd_is_intact(&stream) && kp_host_may_have_locked(stream.number) &&
			       !kp_sys(SYS_fcntl, stream.number, F_SETFD, 0)
		       ? stream.number
		       : -1;
}

static struct attempt before_exec(bool is_likely)
{
	struct attempt attempt = { .is_likely = is_likely, .spared = -1 };

	kp_publish_run();
	if (!is_likely)
		return attempt;
	kp_kin_leave(true);
	attempt.reported = kp_finish_ahead("exec");
	attempt.spared = spare_locks();
	/* The exec would end a thread that has just caught a signal, and the signal with it. */
	attempt.disarmed = kp_may_have_threads();
	if (attempt.disarmed) {
		kp_dispositions_arm(KP_ARMED_TO_LIVE);
		kp_let_signals_strike();
	}
	return attempt;
}

static void after_failure(const struct attempt *attempt)
{
	if (attempt->disarmed)
		kp_dispositions_arm(KP_ARMED);
	if (attempt->spared >= 0)
		kp_sys_long(SYS_fcntl, attempt->spared, F_SETFD, FD_CLOEXEC);
	if (attempt->reported)
		kp_finish_revoke();
	if (attempt->is_likely)
		kp_kin_join();
}

#define ATTEMPT_EXEC(is_likely)   \
	KP_CLEANUP(after_failure) \
	KP_UNUSED const struct attempt attempt = before_exec(kp_is_owner() && (is_likely))

KP_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(may_run(AT_FDCWD, path));
	return kp_next()->execve(path, argv, envp);
}

KP_EXPORT int execv(const char *path, char *const argv[])
{
	ATTEMPT_EXEC(may_run(AT_FDCWD, path));
	return kp_next()->execv(path, argv);
}

KP_EXPORT int execvp(const char *file, char *const argv[])
{
	ATTEMPT_EXEC(is_in_path(file));
	return kp_next()->execvp(file, argv);
}

KP_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(is_in_path(file));
	return kp_next()->execvpe(file, argv, envp);
}

KP_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	ATTEMPT_EXEC(may_run(fd, ""));
	return kp_next()->fexecve(fd, argv, envp);
}

KP_HOOK(int, execveat,
	(int directory, const char *path, char *const argv[], char *const envp[], int flags))
{
	ATTEMPT_EXEC(may_run(directory, path));
	return kp_next()->execveat(directory, path, argv, envp, flags);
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

KP_EXPORT int system(const char *command)
{
	kp_publish_run();
	return kp_next()->system(command);
}

KP_EXPORT FILE *popen(const char *command, const char *mode)
{
	kp_publish_run();
	return kp_next()->popen(command, mode);
}

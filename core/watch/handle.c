#include "core/watch/handle.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

/* Older headers lack these, which are the same on every CPU. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_send_signal 424
#define SYS_pidfd_open 434
#endif

#define STAT_STATE 3
#define STAT_NR_THREADS 20

int kp_handle_open(struct kp_handle *handle, pid_t pid, struct kp_error *err)
{
	char text[1024];
	uint64_t leader;

	kp_format(text, sizeof(text), "/proc/%d", pid);
	handle->pid = pid;
	handle->directory = kp_open_at(AT_FDCWD, text, O_RDONLY | O_DIRECTORY);
	handle->pidfd = kp_sys(SYS_pidfd_open, pid, 0);
	if (handle->directory == -ENOENT && handle->pidfd >= 0)
		return kp_fail(err, -ENOENT,
			       "/proc does not show process %d: mount it, or run as that user",
			       pid);

	const int ret = handle->directory < 0
				? handle->directory
				: kp_read_text_at(handle->directory, "status", text, sizeof(text));

	if (ret == -ENOENT || ret == -ESRCH)
		return kp_fail(err, -ESRCH, "there is no process %d", pid);
	if (ret < 0)
		return kp_fail(err, ret, "cannot look into process %d: %s", pid, kp_strerror(ret));

	const char *field = kp_find_field(text, "Tgid");

	if (field && kp_scan_number(field, 10, &leader) && leader != (uint64_t)pid)
		return kp_fail(err, -EINVAL, "%d is a thread: name its process, %lu", pid, leader);
	return 0;
}

bool kp_handle_has_ended(const struct kp_handle *handle)
{
	char path[32], text[1024];

	/* The process's own file would add up all its threads. */
	kp_format(path, sizeof(path), "task/%d/stat", handle->pid);

	const int ret = kp_read_text_at(handle->directory, path, text, sizeof(text));

	/* While another thread calls exec, the first one's folder is gone for a moment. */
	if (ret < 0 && kp_read_text_at(handle->directory, "stat", text, sizeof(text)) < 0)
		return ret == -ENOENT || ret == -ESRCH;

	const char *state = kp_find_position(text, STAT_STATE),
		   *nr_threads = kp_find_position(text, STAT_NR_THREADS);

	/* The first thread is a zombie also while others run on. */
	return state && nr_threads && *state == 'Z' && kp_after(nr_threads, "1 ");
}

int kp_handle_signal(const struct kp_handle *handle, const siginfo_t *info)
{
	/* This call is older than pidfd_open, and takes the folder too. */
	const int ret =
		kp_sys(SYS_pidfd_send_signal, handle->pidfd < 0 ? handle->directory : handle->pidfd,
		       info->si_signo, info, 0);

	if (!ret || ret == -ESRCH)
		return ret;
	/* To go astray now, the pid must be freed and given out again between two calls. */
	if (kp_handle_has_ended(handle))
		return -ESRCH;
	return kp_sys(SYS_rt_sigqueueinfo, handle->pid, info->si_signo, info);
}

void kp_handle_close(struct kp_handle *handle)
{
	kp_close(handle->pidfd);
	kp_close(handle->directory);
	handle->pidfd = handle->directory = -1;
}

#include "preload/output.h"

#include "preload/meter.h"
#include "preload/shim.h"
#include "preload/signals.h"

#include <linux/falloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_ATTEMPTS 100000
#define READER_WAIT_MS 200

atomic_int_fast64_t kp_output_nr_published;
static struct {
	struct kp_fd directory;
	struct kp_fd file;	  /* a stream, or a reserved report */
	const char *name_pattern; /* empty for a directory */
	bool is_stream;
	bool is_descriptor;
	bool saw_signal;
	char last_name[KP_NAME_SIZE];
} out = { .directory.number = -1, .file.number = -1, .name_pattern = "" };

static int open_directory(const char *pattern, bool whole)
{
	char path[KP_PATH_SIZE];

	if (!kp_path_expand(pattern, path))
		return -ENAMETOOLONG;
	if (!whole)
		path[kp_basename(path) - path] = '\0';
	kp_fd_release(&out.directory);
	return kp_fd_adopt_file(&out.directory, kp_directory_open(path));
}

static int open_stream(void)
{
	char name[KP_PATH_SIZE];

	kp_path_expand(out.name_pattern, name);
	return kp_fd_adopt_file(&out.file, kp_open_at(out.directory.number, name,
						      O_WRONLY | O_NONBLOCK | O_APPEND));
}

static int open_place(const char *pattern)
{
	char name[KP_PATH_SIZE];
	struct stat status = { 0 };
	const int descriptor = kp_path_descriptor(pattern);

	if (descriptor >= 0) {
		out.is_stream = out.is_descriptor = true;
		return kp_fd_adopt_file(&out.file,
					kp_sys(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, 3));
	}
	out.name_pattern = kp_basename(pattern);

	int ret = open_directory(pattern, false);

	kp_path_expand(out.name_pattern, name);
	if (!ret && *name)
		ret = strlen(name) > KP_NAME_SIZE - 48
			      ? -ENAMETOOLONG
			      : kp_stat_trusted(out.directory.number, name, &status);
	if (ret == -ENOENT && out.directory.number >= 0)
		ret = 0;
	if (!ret && S_ISDIR(status.st_mode)) {
		out.name_pattern = "";
		ret = open_directory(pattern, true);
	} else if (!ret && status.st_mode && !S_ISREG(status.st_mode)) {
		out.is_stream = true;
		ret = open_stream();
		return ret == -ENXIO && S_ISFIFO(status.st_mode) ? 0 : ret;
	}
	return ret ? ret : kp_sys(SYS_faccessat, out.directory.number, ".", W_OK | X_OK);
}

int kp_output_open(struct kp_error *err)
{
	const char *pattern = kp.settings.output ? kp.settings.output : kp.settings.run.output;
	const int ret = open_place(pattern);

	kp_fds_keep_spare(out.directory.number);
	if (!ret)
		return 0;
	return kp_fail(
		err, ret, "cannot write reports to '%.*s': %s; set KPSHIM_OUTPUT to another place",
		300, kp.settings.run.output,
		ret == -EPERM ? "another user's link or pipe is in the way" : kp_strerror(ret));
}

void kp_output_restart(void)
{
	const char *pattern = kp.settings.run.output;
	char directory[KP_PATH_SIZE];

	kp_format(directory, sizeof(directory), "%.*s",
		  (int)(strlen(pattern) - strlen(out.name_pattern)), pattern);

	struct kp_fd *const kept[] = { &kp_proc, out.is_stream ? &out.file : NULL,
				       kp_path_has(directory, 'p') ? NULL : &out.directory };

	kp_fds_restart(kept, KP_LENGTH(kept));
	*out.last_name = '\0';
}

void kp_output_close(void)
{
	kp_fd_release(&out.directory);
	kp_fd_release(&kp_proc);
	kp_fds_drop_spare();
}

static int reopen_directory(void)
{
	return open_directory(kp.settings.run.output, !*out.name_pattern);
}

static int write_stream(kp_document *document)
{
	int ret = kp_fd_checked(&out.file) >= 0 ? 0 : out.is_descriptor ? -EBADF : -ENXIO;

	/* A FIFO has no reader yet, or the host took our descriptor. */
	for (int i = 0; ret == -ENXIO && i < READER_WAIT_MS; i++) {
		ret = kp_fd_checked(&out.directory) < 0 ? reopen_directory() : 0;
		ret = ret ? ret : open_stream();
		if (ret == -ENXIO)
			kp_sleep_ns(KP_MS);
	}
	return ret ? ret
		   : kp_sink_send(&(struct kp_sink){ .fd = out.file.number, .is_stream = true },
				  document);
}

/* The old report stays whole unless there is room for the new one. */
static int rewrite_reserved(kp_document *document)
{
	struct kp_sink measured = { .fd = -1 }, sink = { .fd = out.file.number };
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	int ret = kp_sink_send(&measured, document);

	kp_sys_long(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (ret || measured.size > limit.rlim_cur)
		return ret ? ret : -EFBIG;
	ret = kp_sys(SYS_fallocate, sink.fd, FALLOC_FL_KEEP_SIZE, 0, measured.size);
	if (ret == -ENOSPC || ret == -EDQUOT)
		return ret;
	ret = kp_sink_send(&sink, document);
	return ret ? ret : kp_sys(SYS_ftruncate, sink.fd, sink.size);
}

static bool is_of_this_run(const char *name)
{
	KP_AUTO_CLOSE const int fd =
		kp_open_at(out.directory.number, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
	char head[128] = { 0 }, id[KP_RUN_ID_SIZE];

	kp_sys_long(SYS_pread64, fd, head, sizeof(head) - 1, 0);
	kp_run_format_id(kp.settings.run.id, id);
	return strstr(head, id);
}

static int rename_to(const char *temporary, const char *name, bool may_replace)
{
	const int at = out.directory.number;
	int ret = kp_sys(SYS_renameat2, at, temporary, at, name, RENAME_NOREPLACE);

	/* NFS has no such flag. */
	if (ret && ret != -EEXIST && !(ret = kp_sys(SYS_linkat, at, temporary, at, name, 0)))
		kp_sys_long(SYS_unlinkat, at, temporary, 0);
	if (!ret || (ret == -EEXIST && (!may_replace || is_of_this_run(name))))
		return ret;
	return kp_sys(SYS_renameat, at, temporary, at, name) ? ret : 0;
}

static int publish(const char *temporary, enum kp_delivery delivery, int64_t sequence)
{
	struct kp_name name = { .pattern = out.name_pattern, .number = sequence };
	int ret = -EEXIST;

	if (delivery == KP_AS_SNAPSHOT || delivery == KP_AS_EXEC)
		name.kind = delivery == KP_AS_EXEC ? "exec" : "snapshot";
	if (delivery == KP_AS_SNAPSHOT && kp.settings.signal) {
		kp_output_nr_published++;
		out.saw_signal = kp_signals_pending() & kp_signal_bit(kp.settings.signal);
	}
	for (; ret == -EEXIST && name.attempt < MAX_ATTEMPTS; name.attempt++) {
		const bool may_replace = kp_name_format(&name, out.last_name);

		ret = rename_to(temporary, out.last_name, may_replace);
	}
	return ret;
}

static int create(const char *temporary)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL;
	int fd = kp_fd_checked(&out.directory) < 0
			 ? -ENOENT
			 : kp_open_at(out.directory.number, temporary, flags);

	/* The host closed the directory, or removed it. */
	if (fd == -ENOENT && !(fd = reopen_directory()))
		fd = kp_open_at(out.directory.number, temporary, flags);
	return fd;
}

static int write_file(kp_document *document, enum kp_delivery delivery, int64_t sequence)
{
	char temporary[40];

	kp_format(temporary, sizeof(temporary), ".kpshim-%016lx.tmp", kp_random());

	struct kp_sink sink = { .fd = create(temporary) };

	if (sink.fd < 0)
		return sink.fd;

	int ret = kp_sink_send(&sink, document);

	/* On NFS, only close() tells of a full disk. */
	if (!ret)
		ret = delivery == KP_AS_RESERVATION ? kp_fd_adopt_file(&out.file, sink.fd)
						    : kp_sys(SYS_close, sink.fd);
	else
		kp_close(sink.fd);
	ret = ret ? ret : publish(temporary, delivery, sequence);
	if (ret)
		kp_sys_long(SYS_unlinkat, out.directory.number, temporary, 0);
	return ret;
}

int kp_output_write(kp_document *document, enum kp_delivery delivery, int64_t sequence)
{
	const bool reserved = kp_output_is_reserved();
	int ret = -EACCES;

	out.saw_signal = false;
	if (out.is_stream)
		return write_stream(document);
	if (!reserved || delivery == KP_AS_SNAPSHOT)
		ret = write_file(document, delivery, sequence);
	if (ret)
		*out.last_name = '\0';
	return ret && reserved ? rewrite_reserved(document) : ret;
}

bool kp_output_is_reserved(void)
{
	return !out.is_stream && kp_fd_checked(&out.file) >= 0;
}

bool kp_output_needs_reservation(uid_t user)
{
	struct stat status = { 0 };

	if (out.is_stream || kp_output_is_reserved())
		return false;
	if (user == (uid_t)-1 ||
	    kp_sys(SYS_newfstatat, kp_fd_checked(&out.directory), "", &status, AT_EMPTY_PATH))
		return true;

	const mode_t needed =
		status.st_uid == user ? S_IWUSR | S_IXUSR : S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH;

	return (status.st_mode & needed) != needed;
}

void kp_output_retract(void)
{
	if (*out.last_name && (kp_fd_checked(&out.directory) >= 0 || !reopen_directory()))
		kp_sys_long(SYS_unlinkat, out.directory.number, out.last_name, 0);
	*out.last_name = '\0';
}

bool kp_output_saw_signal(void)
{
	return out.saw_signal;
}

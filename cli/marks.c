#include "cli/marks.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/report/run.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

const char *kp_link_target(const char *path)
{
	char text[KP_PATH_SIZE] = "";

	return readlink(path, text, sizeof(text) - 1) > 0 ? kp_arena_copy(&kp_scratch, text) : "";
}

/* The shim holds its mark. An older one holds its output directory too, as a path alone. */
static int inspect_descriptors(struct kp_mark *mark)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	const int ret = kp_dir_open(&dir, "/proc/%d/fd", mark->pid);
	char text[256], path[64], link[64];
	uint64_t number;

	if (ret < 0)
		return ret;
	for (const char *name; (name = kp_dir_next(&dir));) {
		kp_format(path, sizeof(path), "/proc/%d/fd/%s", mark->pid, name);
		link[KP_MAX(readlink(path, link, sizeof(link) - 1), 0)] = '\0';

		const char *signal = kp_after(link, "/memfd:" KP_MARK), *flags = NULL;

		if (signal && kp_scan_number(signal, 10, &number) && number < NSIG) {
			mark->signal = (int)number;
			mark->path = kp_arena_copy(&kp_scratch, path);
		} else if (*link == '/' && !kp_equal(link, "/proc") &&
			   kp_read_text(text, sizeof(text), "/proc/%d/fdinfo/%s", mark->pid, name) >
				   0) {
			flags = kp_find_field(text, "flags");
		}
		if (flags && kp_scan_number(flags, 8, &number) && number & O_PATH)
			kp_strings_add(&kp_scratch, &mark->directories,
				       kp_arena_copy(&kp_scratch, path));
	}
	return 0;
}

static void read_directory(struct kp_mark *mark)
{
	char text[KP_PATH_SIZE], *rest = text;
	const char *directory = "";
	const char *named = strchr(kp_link_target(mark->path) + 1, '/');

	if (named)
		kp_format(text, sizeof(text), "%.*s", (int)(strrchr(named, '/') + 1 - named),
			  named);
	else if (kp_read_text_at(AT_FDCWD, mark->path, text, sizeof(text)) <= 0)
		return;
	for (const char *part; (part = strsep(&rest, KP_MARK_PID));)
		directory = rest ? kp_print(&kp_scratch, "%s%s%ld", directory, part, mark->own_pid)
				 : kp_print(&kp_scratch, "%s%s", directory, part);
	mark->named_directory = directory;
	mark->directories.length = 0;
	kp_strings_addf(&kp_scratch, &mark->directories, "/proc/%d/root%s", mark->pid, directory);
}

const char *kp_read_status(pid_t pid)
{
	static char status[1 << 16];

	kp_read_text(status, sizeof(status), "/proc/%d/status", pid);
	return status;
}

int kp_mark_read(struct kp_mark *mark, pid_t pid)
{
	uint64_t own_pid = (uint64_t)pid;

	*mark = (struct kp_mark){ .pid = pid, .signal = -1 };

	const int ret = inspect_descriptors(mark);

	if (ret || mark->signal < 0)
		return ret;
	for (const char *pids = kp_find_field(kp_read_status(pid), "NSpid");
	     pids && (pids = kp_scan_number(pids, 10, &own_pid)) && *pids == '\t';)
		pids++;
	mark->own_pid = (int64_t)own_pid;
	read_directory(mark);
	return 0;
}

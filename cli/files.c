/* The files that the command writes, and the shim beside it. */
#include "cli/cli.h"
#include "cli/temporary.h"
#include "formats/json/json.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t original_umask;

static void let_write_fail(KP_UNUSED int number)
{
}

void kp_files_init(void)
{
	/* Unlike SIG_IGN, a handler does not pass to a command that we start. */
	if (signal(SIGXFSZ, let_write_fail) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	original_umask = umask(0);
	umask(original_umask & ~(mode_t)S_IRWXU);
}

void kp_files_undo(void)
{
	umask(original_umask);
}

void kp_make_directories(const char *path)
{
	char copy[PATH_MAX];

	kp_format(copy, sizeof(copy), "%s", path);
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(copy, 0777);
		*slash = '/';
	}
}

struct kp_file kp_file_create(const char *path)
{
	struct kp_file file = { stdout, "the output", false };
	struct stat status;

	if (!path || kp_equal(path, "-"))
		return file;
	file.path = path;
	kp_make_directories(path);
	/* A device or a pipe is written to. A link to a file is replaced, not followed. */
	file.is_temporary = !kp_after(path, "/dev/std") && !kp_after(path, "/dev/fd/") &&
			    (stat(path, &status) || S_ISREG(status.st_mode));
	file.stream = file.is_temporary ? kp_temporary_create(path) : fopen(path, "ae");
	if (!file.stream)
		kp_die("cannot write %s: %s", path, strerror(errno));
	return file;
}

void kp_file_finish(struct kp_file *file)
{
	if (fflush(file->stream) || ferror(file->stream) ||
	    (file->stream != stdout && fclose(file->stream)) ||
	    (file->is_temporary && !kp_temporary_keep(file->path)))
		kp_die("cannot write %s: %s", file->path, strerror(errno));
}

void kp_save_report_with(const char *path, const struct kp_report *report, json_t *lists)
{
	struct kp_file file = kp_file_create(path);
	const struct kp_json_output output = { .sink = kp_json_file_sink,
					       .context = file.stream,
					       .lists = lists };

	if (kp_json_write(report, &output) == -ENOMEM)
		kp_out_of_memory();
	kp_file_finish(&file);
	json_decref(lists);
}

void kp_save_report(const char *path, const struct kp_report *report)
{
	kp_save_report_with(path, report, NULL);
}

void kp_refuse_overwrite(const char *output, const char *input)
{
	struct stat written, read;

	if (output && !stat(output, &written) && S_ISREG(written.st_mode) && !stat(input, &read) &&
	    written.st_dev == read.st_dev && written.st_ino == read.st_ino)
		kp_die("%s is also an input; name another output", output);
}

const char *kp_find_part(const char *name)
{
	static const char *const places[] = { "", "../share/kpshim/", "../lib/" };
	char self[PATH_MAX], found[PATH_MAX];

	kp_each_in(place, places, realpath("/proc/self/exe", self) ? KP_LENGTH(places) : 0)
		if (realpath(kp_print(&kp_scratch, "%.*s%s%s", (int)(kp_basename(self) - self),
				      self, *place, name),
			     found))
			return kp_arena_copy(&kp_scratch, found);
	return NULL;
}

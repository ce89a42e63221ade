/* The files that the command writes, and the shim beside it. */
#include "cli/cli.h"
#include "core/report/run.h"
#include "formats/json/json.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
	struct kp_file file = { stdout, "the output", NULL };
	struct stat status;

	if (!path || kp_equal(path, "-"))
		return file;
	file.path = path;
	kp_make_directories(path);
	/* A device or a pipe is written to. A link to a file is replaced, not followed. */
	if (kp_after(path, "/dev/std") || kp_after(path, "/dev/fd/") ||
	    (!stat(path, &status) && !S_ISREG(status.st_mode)))
		file.stream = fopen(path, "ae");
	else if (asprintf(&file.temporary, "%.*s.kpshim-%016lx.tmp",
			  (int)(kp_basename(path) - path), path, kp_random()) > 0)
		file.stream = fopen(file.temporary, "wxe");
	else
		kp_out_of_memory();
	if (!file.stream)
		kp_die("cannot write %s: %s", path, strerror(errno));
	return file;
}

void kp_file_finish(struct kp_file *file)
{
	bool failed = fflush(file->stream) || ferror(file->stream);

	failed |= file->stream != stdout && fclose(file->stream);
	if (!failed && (!file->temporary || !rename(file->temporary, file->path))) {
		free(file->temporary);
		return;
	}

	const int cause = errno;

	if (file->temporary)
		unlink(file->temporary);
	kp_die("cannot write %s: %s", file->path, strerror(cause));
}

void kp_save_report(const char *path, const struct kp_report *report)
{
	struct kp_file file = kp_file_create(path);

	if (kp_json_write(report, &(struct kp_json_output){ .sink = kp_json_file_sink,
							    .context = file.stream }) == -ENOMEM)
		kp_out_of_memory();
	kp_file_finish(&file);
}

void kp_refuse_overwrite(const char *output, const char *input)
{
	struct stat written, read;

	if (output && !stat(output, &written) && S_ISREG(written.st_mode) && !stat(input, &read) &&
	    written.st_dev == read.st_dev && written.st_ino == read.st_ino)
		kp_die("%s is also an input; name another output", output);
}

const char *kp_find_shim(void)
{
	static const char *const places[] = { "", "../share/kpshim/", "../lib/" };
	char self[PATH_MAX], found[PATH_MAX];

	kp_each_in(place, places, realpath("/proc/self/exe", self) ? KP_LENGTH(places) : 0)
		if (realpath(kp_print(&kp_scratch, "%.*s%slibkpshim.so",
				      (int)(kp_basename(self) - self), self, *place),
			     found))
			return kp_arena_copy(&kp_scratch, found);
	return NULL;
}

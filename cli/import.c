#include "formats/import.h"
#include "cli/cli.h"
#include "core/base/sys.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* perf has a thread for each CPU at most. */
#define MAX_PARTS 8192

/* Opening a pipe would wait for a writer. */
static int open_part(const char *path, const char *output)
{
	const int fd = kp_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
	struct stat status;

	kp_refuse_overwrite(output, path);
	if (fd >= 0 && (fstat(fd, &status) || !S_ISREG(status.st_mode)))
		kp_die("%s is not a regular file", path);
	if (fd < 0 && fd != -ENOENT)
		kp_die("%s: %s", path, kp_strerror(fd));
	return fd;
}

static size_t count_parts(DIR *directory)
{
	size_t nr_parts = 0;
	uint64_t number;

	for (const struct dirent *entry; (entry = readdir(directory));)
		if (!strncmp(entry->d_name, "data.", strlen("data.")) &&
		    kp_parse_number(entry->d_name + strlen("data."), 10, &number) &&
		    number < MAX_PARTS)
			nr_parts = KP_MAX(nr_parts, number + 1);
	return nr_parts;
}

/* perf record's --threads and --kcore write a directory. Gives its main file. */
static int open_directory(struct kp_import *import, DIR *directory, const char *path,
			  const char *output)
{
	const size_t nr_parts = count_parts(directory);
	struct rlimit limit;

	closedir(directory);
	import->name = kp_print(&kp_scratch, "%s%sdata", path, kp_ends_with(path, "/") ? "" : "/");

	const int fd = open_part(import->name, output);

	if (fd < 0)
		kp_die("%s: Is a directory, and not one from perf record: it has no file 'data'",
		       path);
	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	for (size_t i = 0; i < nr_parts; i++) {
		const char *name = kp_print(&kp_scratch, "%s.%zu", import->name, i);

		*kp_push(&kp_scratch, &import->parts) =
			(struct kp_import_part){ name, open_part(name, output) };
	}
	import->has_kernel_copy = !access(kp_print(&kp_scratch, "%s/kcore_dir", path), F_OK);
	return fd;
}

static int open_recording(struct kp_import *import, const char *path, const char *output)
{
	import->name = kp_equal(path, "-") ? "stdin" : path;
	if (kp_equal(path, "-"))
		return STDIN_FILENO;

	DIR *directory = opendir(path);

	return directory ? open_directory(import, directory, path, output)
			 : kp_open_at(AT_FDCWD, path, O_RDONLY);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "metrics", required_argument, NULL, 'm' },
						 { "output", required_argument, NULL, 'o' },
						 KP_END_OF_OPTIONS };
	static struct kp_import import;
	const struct kp_report *report = &import.report;
	const char *output = NULL, *metrics = NULL;

	for (int option; (option = kp_next_option(argc, argv, "o:", options)) != -1;)
		*(option == 'o' ? &output : &metrics) = optarg;
	if (argc - optind != 1)
		kp_misuse("name one recording, or - for stdin");

	const char *path = argv[optind];
	const int fd = open_recording(&import, path, output);

	if (fd < 0)
		kp_die("%s: %s", path, kp_strerror(fd));
	if (metrics && !(import.metrics = fopen(metrics, "re")))
		kp_die("%s: %s", metrics, strerror(errno));
	kp_refuse_overwrite(output, path);
	kp_refuse_overwrite(output, metrics ? metrics : path);
	import.symbol_cache =
		kp_setting("HOME") ? kp_print(&kp_scratch, "%s/.debug", kp_setting("HOME")) : NULL;
	if (kp_import(&import, fd))
		kp_die("%s%s%s: %s", import.name, metrics ? " with " : "", metrics ? metrics : "",
		       import.err.text);
	kp_each(warning, &report->warnings)
		kp_tell("warning: %s", *warning);
	kp_save_report(output, report);
	kp_tell("imported 1 run, %s%s",
		kp_show_number_of(&kp_scratch, (size_t)report->nr_processes, "process"),
		report->contexts.length
			? kp_print(&kp_scratch, ", %s",
				   kp_show_number_of(&kp_scratch, report->contexts.length,
						     "GPU timeline item"))
			: "");
	return 0;
}

const struct kp_command kp_import_command = {
	"import", "turn a perf.data or i915-perf recording into a report",
	" FILE [OPTION...]\n\n"
	"Tells the kind of recording by its content; - is stdin. FILE may be from\n"
	"'perf record' or 'perf stat record', or the directory from 'perf record --threads'.\n\n"
	"  -o, --output FILE   (stdout)\n"
	"  --metrics XML       evaluate the metric set of a GPU recording, from Intel's oa-*.xml\n",
	run
};

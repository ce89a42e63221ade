#include "formats/import.h"
#include "cli/cli.h"
#include "core/base/sys.h"

#include <unistd.h>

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
	const int fd = kp_equal(path, "-") ? STDIN_FILENO : kp_open_at(AT_FDCWD, path, O_RDONLY);

	if (fd < 0)
		kp_die("%s: %s", path, kp_strerror(fd));
	if (metrics && !(import.metrics = fopen(metrics, "re")))
		kp_die("%s: %s", metrics, strerror(errno));
	kp_refuse_overwrite(output, path);
	kp_refuse_overwrite(output, metrics ? metrics : path);
	import.name = kp_equal(path, "-") ? "stdin" : path;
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
	"Tells the kind of recording by its content; - is stdin.\n\n"
	"  -o, --output FILE   (stdout)\n"
	"  --metrics XML       evaluate the metric set of a GPU recording, from Intel's oa-*.xml\n",
	run
};

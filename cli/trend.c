#include "formats/trend.h"
#include "cli/inputs.h"
#include "formats/html/page.h"

#include <string.h>

#define USUAL_TAG "commit"
#define USUAL_TOP 40

static bool has_any_tag(struct kp_catalog *catalog)
{
	bool has_any = false;

	kp_each(launch, &catalog->launches) {
		/* As from commit=$UNSET. */
		if (launch->tag && !*launch->tag)
			launch->tag = NULL;
		has_any |= launch->tag != NULL;
	}
	return has_any;
}

static bool has_several_directories(const struct kp_inputs *inputs)
{
	kp_each(file, &inputs->files)
		if (file->directory != inputs->files.items->directory)
			return true;
	return false;
}

/* A merge, or a file that was named, is a point. So is a directory of runs among others. */
static void tag_by_path(struct kp_inputs *inputs)
{
	struct kp_catalog *catalog = &inputs->catalog;
	const bool has_several = has_several_directories(inputs);

	for (size_t i = 0; i < catalog->entries.length; i++) {
		struct kp_launch *launch =
			&catalog->launches.items[catalog->entries.items[i].launch];
		const char *path = inputs->files.items[inputs->locations.items[i].file].path;

		if (launch->tag)
			continue;
		if (has_several && launch->directory && !launch->repeats)
			path = kp_print(&kp_scratch, "%.*s", (int)(strrchr(path, '/') - path),
					path);
		launch->tag = kp_intern(&catalog->arena, &catalog->texts, path);
	}
}

/* Gives what a point is called. */
static const char *read_history(struct kp_inputs *inputs, const char *tag)
{
	inputs->catalog.tag = tag ? tag : USUAL_TAG;
	inputs->catalog.splits_commands = true;
	inputs->skims = true;
	kp_inputs_scan(inputs);

	const bool is_tagged = has_any_tag(&inputs->catalog);

	if (!is_tagged && tag)
		kp_die("no report has the tag '%s'; measure with KPSHIM_TAGS=%s=VALUE", tag, tag);
	if (!inputs->catalog.has_final)
		kp_die("there is no final report, and snapshots make no trend");
	if (!is_tagged) {
		kp_tell("no report has the tag '" USUAL_TAG
			"', so each file or directory is a point; "
			"measure with KPSHIM_TAGS=" USUAL_TAG "=VALUE, or name another with --tag");
		tag_by_path(inputs);
	}
	kp_inputs_choose(inputs);
	return is_tagged ? inputs->catalog.tag : "path";
}

static void show(const struct kp_trend *trend, int format, size_t top)
{
	const struct kp_terminal terminal = kp_terminal_of(stdout);

	if (format == 'J') {
		json_dumpf(kp_trend_json(trend), stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
		putchar('\n');
	} else if (format == 'w') {
		kp_write_trend_page(stdout, kp_trend_json(trend));
	} else {
		kp_trend_print(trend, &terminal, top);
	}
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "tag", required_argument, NULL, 'g' },
						 { "top", required_argument, NULL, 't' },
						 { "json", no_argument, NULL, 'J' },
						 { "html", no_argument, NULL, 'w' },
						 KP_END_OF_OPTIONS };
	static struct kp_inputs inputs;
	const char *tag = NULL;
	size_t top = USUAL_TOP;
	int format = 0;

	for (int option; (option = kp_next_option(argc, argv, "", options)) != -1;) {
		if (option == 'g')
			tag = kp_trim(optarg);
		else if (option == 't')
			top = kp_option_top(optarg);
		else if (format && format != option)
			kp_misuse("choose one of --json and --html");
		else
			format = option;
	}
	if (tag && !*tag)
		kp_misuse("--tag is empty");
	if (optind == argc)
		kp_misuse("name the reports, directories or baselines of some commits");
	for (int i = optind; i < argc; i++)
		kp_inputs_add(&inputs, argv[i]);

	const struct kp_trend trend = kp_trend_of(&inputs.catalog, read_history(&inputs, tag));

	kp_inputs_tell_left_out(&inputs, "");
	kp_each(warning, &trend.warnings)
		kp_tell("warning: %s", *warning);
	if (!trend.tracks.length)
		kp_die("no run is left to show");
	show(&trend, format, top);
	return 0;
}

const struct kp_command kp_trend_command = {
	"trend", "show the course of benchmarks over many commits",
	" [OPTION...] PATH...\n\n"
	"Reads the reports or baselines of many commits, in the order in which they were "
	"measured.\n"
	"Shows each benchmark's course, its steps with the commit that brought each, and slow "
	"drift.\n\n"
	"  --tag KEY        the tag that tells the points apart (commit), from KPSHIM_TAGS\n"
	"  --top N|all      how many steps the table lists (40)\n"
	"  --json, --html\n",
	run
};

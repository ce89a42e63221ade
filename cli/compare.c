#include "cli/inputs.h"
#include "formats/comparison.h"
#include "formats/html/page.h"

#include <string.h>

static struct kp_limit parse_limit(char *text)
{
	char *equals = strrchr(text, '=');
	struct kp_limit limit = { 0 };

	if (!equals || equals == text)
		kp_misuse("a limit is EVENT=5%%, EVENT=1000 or EVENT=20ms, not '%s'", text);
	*equals = '\0';
	limit.event = kp_trim(text);
	limit.text = kp_trim(equals + 1);

	const enum kp_quantity kind = kp_parse_quantity(limit.text, &limit.amount);

	if (!kind)
		kp_misuse("the limit on '%s' is a rise such as 5%%, 2.5%%, 1000, 10k or 20ms, not "
			  "'%s'",
			  limit.event, limit.text);
	limit.is_relative = kind == KP_PERCENT;
	limit.is_time = kind == KP_DURATION;
	return limit;
}

static void read_side(struct kp_side *side, struct kp_inputs *inputs, const char *path,
		      const char *label, enum kp_grouping by)
{
	kp_inputs_add(inputs, path);
	*side = (struct kp_side){ path, &inputs->catalog, kp_inputs_merge(inputs, by) };
	if (!inputs->catalog.has_final)
		kp_die("%s has no final report, and snapshots cannot be compared", path);
	kp_inputs_describe(inputs, label);
}

static void choose_kind(struct kp_comparison *comparison, const char *text)
{
	comparison->by = (enum kp_mover_kind)kp_option_choice("--by", text, kp_mover_kind_names,
							      KP_NR_MOVER_KINDS);
	comparison->has_by = true;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "limit", required_argument, NULL, 'l' }, { "strict", no_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },	   { "markdown", no_argument, NULL, 'm' },
		{ "html", no_argument, NULL, 'w' },	   { "by", required_argument, NULL, 'b' },
		{ "top", required_argument, NULL, 't' },   KP_END_OF_OPTIONS
	};
	static struct kp_inputs inputs[2];
	static struct kp_comparison comparison;
	const struct kp_terminal terminal = kp_terminal_of(stdout);
	KP_LIST(struct kp_limit) limits = { 0 };
	struct kp_error err;
	bool is_strict = false;
	int format = 0;

	for (int option; (option = kp_next_option(argc, argv, "", options)) != -1;) {
		if (option == 'l')
			*kp_push(&kp_scratch, &limits) = parse_limit(optarg);
		else if (option == 'b')
			choose_kind(&comparison, optarg);
		else if (option == 't')
			comparison.top = kp_option_top(optarg);
		else if (option == 's')
			is_strict = true;
		else if (format && format != option)
			kp_misuse("choose one of --json, --markdown and --html");
		else
			format = option;
	}
	if (argc - optind != 2)
		kp_misuse("name two reports or directories: the baseline, and the new one");
	read_side(&comparison.sides[0], &inputs[0], argv[optind], "base: ", KP_BY_THREAD);
	read_side(&comparison.sides[1], &inputs[1], argv[optind + 1], "new: ", KP_BY_THREAD);
	if (kp_compare(&comparison, limits.items, limits.length, &err))
		kp_die("%s", err.text);
	kp_each(warning, &comparison.warnings)
		kp_tell("warning: %s", *warning);
	if (format == 'j') {
		json_dumpf(kp_comparison_json(&comparison), stdout,
			   JSON_INDENT(2) | JSON_REAL_PRECISION(15));
		putchar('\n');
	} else if (format == 'w') {
		kp_write_page(stdout,
			      (const struct kp_report *[]){ comparison.sides[0].report,
							    comparison.sides[1].report },
			      2, kp_comparison_json(&comparison));
	} else {
		kp_comparison_print(&comparison, &terminal, format == 'm');
	}
	return comparison.verdict >= (is_strict ? KP_INCONCLUSIVE : KP_EXCEEDED) ? KP_EXIT_EXCEEDED
										 : 0;
}

const struct kp_command kp_compare_command = {
	"compare", "hold new runs against a baseline, as a CI gate",
	" BASE NEW [OPTION...]\n\n"
	"Compares two reports or directories. With repeated runs, a limit is exceeded only if the "
	"whole\n"
	"99% interval of the change lies above it. Of simulated runs, one a side is enough.\n\n"
	"  --limit EVENT=RISE   the rise allowed: 5%, 1000, 10k or 20ms; may be repeated.\n"
	"                       The event 'elapsed' is the wall time\n"
	"  --strict             fail also if a limit is inconclusive\n"
	"  --by WHAT            list only what moved of one kind: thread, region or function\n"
	"  --top N|all          how many to list of each kind (5; 10 functions; 25 with --by)\n"
	"  --json, --markdown, --html\n\n"
	"Exit status: 0 within the limits or inconclusive, 1 exceeded, 2 cannot be compared.\n",
	run
};

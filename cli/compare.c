#include "cli/verdict.h"

#include <string.h>

static struct kp_limit parse_limit(char *text)
{
	char *equals = strrchr(text, '=');
	struct kp_limit limit;
	struct kp_error err;

	if (!equals || equals == text)
		kp_misuse("a limit is EVENT=5%%, EVENT=1000 or EVENT=20ms, not '%s'", text);
	*equals = '\0';
	if (kp_parse_limit(text, equals + 1, &limit, &err))
		kp_misuse("%s", err.text);
	return limit;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "limit", required_argument, NULL, 'l' },
						 KP_VERDICT_OPTIONS,
						 KP_END_OF_OPTIONS };
	static struct kp_inputs inputs[2];
	static struct kp_gate gate = { .terms.tail = KP_USUAL_TAIL };
	struct kp_showing showing = { 0 };
	struct kp_limits limits = { 0 };
	struct kp_reports sides[2];

	for (int option; (option = kp_next_option(argc, argv, "", options)) != -1;) {
		if (option == 'l')
			*kp_push(&kp_scratch, &limits) = parse_limit(optarg);
		else
			kp_verdict_option(option, &showing, &gate.terms);
	}
	if (argc - optind != 2)
		kp_misuse("name two reports or directories: the baseline, and the new one");
	for (int side = 0; side < 2; side++) {
		gate.terms.paths[side] = argv[optind + side];
		sides[side] =
			kp_read_side(&inputs[side], argv[optind + side], side ? "new: " : "base: ");
	}
	kp_gate_match(&gate, sides, limits);
	kp_gate_judge(&gate, true);
	return kp_show_verdict(&gate, &showing);
}

const struct kp_command kp_compare_command = {
	"compare", "hold new runs against a baseline, as a CI gate",
	" BASE NEW [OPTION...]\n\n"
	"Compares two reports, directories or baselines, each named benchmark by itself. With "
	"repeated\n"
	"runs, a limit is exceeded only if the whole 99% interval of the change lies above it.\n"
	"Of simulated runs, one a side is enough.\n\n"
	"  --limit EVENT=RISE   the rise allowed: 5%, 1000, 10k, 4MiB or 20ms; may be repeated.\n"
	"                       EVENT may also be elapsed, max-rss or REGION:EVENT\n"
	"  --strict             fail also if a limit is inconclusive, or a benchmark is removed\n"
	"  --by WHAT            list only benchmarks, or what moved of one kind:\n"
	"                       benchmark, program, command, thread, region or function\n"
	"  --top N|all          how many to list of each kind (5; 10 functions; 25 with --by)\n"
	"  --json, --markdown, --html\n\n"
	"Exit status: 0 within the limits or inconclusive, 1 exceeded, 2 cannot be compared.\n",
	run
};

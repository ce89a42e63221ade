#include "cli/run/job.h"

#include "cli/run/regions.h"

#include <string.h>

#define MAX_RUNS 100000

/* "--sample EVENT" is told from "--sample COMMAND" by what follows. */
static const char *sampled_event(int argc, char **argv)
{
	if (optarg || optind + 1 >= argc || *argv[optind] == '-')
		return optarg;
	for (int i = optind + 1; i < argc; i++)
		if (kp_equal(argv[i], "--"))
			return argv[optind++];
	return NULL;
}

static void take_option(struct kp_job *job, int option, int argc, char **argv)
{
	struct kp_sampling *sampling = &job->spec.sampling;

	switch (option) {
	case 'e':
		job->spec.events = kp_option_events(job->spec.events, optarg);
		return;
	case 'o':
		job->output = optarg;
		return;
	case 'n':
		job->name = kp_option_name(optarg);
		return;
	case 'g':
		job->regions = kp_option_regions(job->regions, optarg);
		return;
	case 'r':
		job->nr_runs = kp_option_number("-r", optarg, 1, MAX_RUNS);
		return;
	case 'w':
		job->nr_warmups = kp_option_number("--warmup", optarg, 0, MAX_RUNS);
		return;
	case 'a':
		job->appends = true;
		return;
	case 'q':
		job->is_quiet = true;
		return;
	case 'm':
		job->simulates = true;
		return;
	case 'R':
		job->simulator.keeps_randomness = true;
		return;
	case 'I':
		job->interval_ns = kp_option_duration("-I", optarg, KP_MS);
		break;
	case 's':
		sampling->event = sampled_event(argc, argv);
		break;
	case 'B':
		sampling->off_cpu = true;
		break;
	case 'F':
		sampling->frequency = kp_option_number("-F", optarg, 1, 100000);
		break;
	case 'c':
		sampling->period = kp_option_number("--period", optarg, 1, INT64_MAX);
		break;
	case 'S':
		sampling->stack_size = (uint32_t)kp_option_number("--stack-size", optarg, 1, 60)
				       << 10;
		job->sizes_stacks = true;
		break;
	default:
		job->stays_outside = true;
		break;
	}
	sampling->wanted |= !strchr("IOBS", option);
	job->spec.subject = KP_WATCH_TREE;
}

void kp_job_parse(struct kp_job *job, int argc, char **argv)
{
	static const struct option options[] = { { "events", required_argument, NULL, 'e' },
						 { "output", required_argument, NULL, 'o' },
						 { "name", required_argument, NULL, 'n' },
						 { "regions", required_argument, NULL, 'g' },
						 { "repeat", required_argument, NULL, 'r' },
						 { "warmup", required_argument, NULL, 'w' },
						 { "append", no_argument, NULL, 'a' },
						 { "quiet", no_argument, NULL, 'q' },
						 { "simulate", no_argument, NULL, 'm' },
						 { "real-random", no_argument, NULL, 'R' },
						 { "outside", no_argument, NULL, 'O' },
						 { "interval", required_argument, NULL, 'I' },
						 { "sample", optional_argument, NULL, 's' },
						 { "off-cpu", no_argument, NULL, 'B' },
						 { "frequency", required_argument, NULL, 'F' },
						 { "period", required_argument, NULL, 'c' },
						 { "stack-size", required_argument, NULL, 'S' },
						 KP_END_OF_OPTIONS };

	job->spec =
		(struct kp_watch_spec){ .subject = KP_WATCH_TOTALS,
					.source = kp_setting_source(),
					.sampling = { .frequency = 999, .stack_size = 16 << 10 } };
	job->nr_runs = 1;
	job->name = kp_setting("KPSHIM_NAME");
	job->output = "kpshim-reports";
	for (int option; (option = kp_next_option(argc, argv, "+e:o:r:qI:F:", options)) != -1;)
		take_option(job, option, argc, argv);
	if (optind == argc)
		kp_misuse("name the command to run");
	/* --stack-size implies --sample, unless it is there for --off-cpu. */
	job->spec.sampling.wanted |= job->sizes_stacks && !job->spec.sampling.off_cpu;
	if (job->simulates && job->spec.subject != KP_WATCH_TOTALS)
		kp_misuse("--simulate counts each function by itself, and goes with none of "
			  "--outside, -I, --sample and --off-cpu");
	if (job->simulator.keeps_randomness && !job->simulates)
		kp_misuse("--real-random applies to --simulate");
	job->command = job->simulator.command = argv + optind;
	job->spec.events = job->spec.events ? job->spec.events : kp_setting("KPSHIM_EVENTS");
	kp_setting_args();
}

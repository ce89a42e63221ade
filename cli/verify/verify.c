/* The checks, and what is said of each. */
#include "cli/verify/verify.h"

#include "cli/availability.h"
#include "cli/run/simulator.h"
#include "core/base/sys.h"

#include <string.h>

#define INSTRUCTIONS "instructions:u"
/* A fault of the machine or of kpshim repeats. A disturbance does not. */
#define NR_TRIES 3
#define LOOP_NS (5 * KP_MS)
#define SIMULATED_TURNS 1000000
#define PAUSE_MS 20
/* Groups take turns at every tick of 1 to 10 ms, and each needs several turns. */
#define NS_FOR_EACH_EVENT (25 * KP_MS)

/* On x86, each interrupt adds an instruction and a branch. */
static const struct kp_work instructions = { .name = "loop",
					     .yield = KP_INSTRUCTIONS_PER_TURN,
					     .tolerance = 0.01,
					     .thread_extra = 50000,
					     .process_extra = 5000000 };
static const struct kp_work branches = { .name = "loop",
					 .yield = 1,
					 .tolerance = 0.01,
					 .thread_extra = 15000,
					 .process_extra = 1500000 };
static const struct kp_work faults = {
	.name = "pages", .yield = 1, .tolerance = 0.01, .thread_extra = 40, .process_extra = 600
};
static const struct kp_work writes = { .name = "writes", .yield = 1 };

struct tally {
	struct kp_terminal terminal;
	size_t findings[KP_FOUND_WRONG + 1];
	const char *last_reason;
	uint64_t turns_per_ms;
};

static void show(struct tally *tally, const char *what, const struct kp_ruling *ruling)
{
	static const char *const words[] = { "right    ", "skipped  ", "WRONG    " };
	static const enum kp_style styles[] = { KP_GOOD, KP_UNSURE, KP_BAD };
	const struct kp_terminal *terminal = &tally->terminal;
	const bool is_right = ruling->finding == KP_FOUND_RIGHT;

	tally->findings[ruling->finding]++;
	kp_put_styled(terminal, styles[ruling->finding], words[ruling->finding]);
	if (is_right || kp_equal(ruling->summary, tally->last_reason)) {
		kp_put_line(terminal, KP_NORMAL, "%s: %s", what,
			    is_right ? ruling->summary : "likewise");
	} else {
		kp_put_line(terminal, KP_NORMAL, "%s", what);
		kp_put_line(terminal, KP_DIM, "         %s", ruling->summary);
	}
	tally->last_reason = ruling->finding == KP_FOUND_NOTHING ? ruling->summary : NULL;
	kp_each_in(line, ruling->evidence.items,
		   ruling->finding == KP_FOUND_WRONG ? ruling->evidence.length : 0)
		kp_put_line(terminal, KP_DIM, "           %s", *line);
	fflush(terminal->file);
}

static struct kp_ruling skipped(const char *reason)
{
	return (struct kp_ruling){ .finding = KP_FOUND_NOTHING, .summary = reason };
}

static const char *what_it_lacks(const struct kp_experiment *experiment)
{
	if (experiment->path == KP_PATH_SIMULATOR)
		return kp_why_no_simulator();
	if (experiment->path != KP_PATH_OUTSIDE && !kp_find_part("libkpshim.so"))
		return "the shim is not beside this command: 'make install' installs both";
	return kp_availability(&kp_scratch, experiment->events, KP_THIS_THREAD,
			       experiment->path == KP_PATH_ACCOUNTING ? KP_SOURCE_ACCOUNTING
								      : KP_SOURCE_PERF)
		.reason;
}

static struct kp_ruling try_once(const struct kp_experiment *experiment)
{
	struct kp_ruling ruling = { 0 };
	struct kp_report report;

	if (kp_experiment_run(experiment, &report, &ruling))
		kp_experiment_judge(experiment, &report, &ruling);
	kp_report_deinit(&report);
	return ruling;
}

/* Each try gives a busy machine more time, and an estimate more to go by. */
static struct kp_ruling conduct(struct kp_experiment experiment)
{
	const char *lack = what_it_lacks(&experiment);
	const uint64_t first_amount = experiment.amount;
	struct kp_ruling ruling = skipped(lack);

	experiment.pause_ms = experiment.path == KP_PATH_OUTSIDE ? PAUSE_MS : 0;
	for (int tries = 1; !lack && tries <= NR_TRIES && ruling.finding != KP_FOUND_RIGHT;
	     tries++) {
		ruling = try_once(&experiment);
		if (ruling.finding == KP_FOUND_RIGHT && tries > 1)
			ruling.summary =
				kp_print(&kp_scratch, "%s, at try %d", ruling.summary, tries);
		experiment.pause_ms *= 4;
		if (ruling.has_estimates || ruling.finding == KP_FOUND_NOTHING)
			experiment.amount += first_amount;
	}
	return ruling;
}

static void check(struct tally *tally, const char *what, enum kp_path path,
		  const struct kp_work *work, const char *events, uint64_t amount)
{
	const struct kp_ruling ruling =
		conduct((struct kp_experiment){ .path = path,
						.work = work,
						.events = events,
						.amount = amount,
						.nr_workers = KP_MAX_WORKERS });

	show(tally, what, &ruling);
}

/* A server and an emulator differ a hundredfold, so loops are sized by time. */
static uint64_t measure_turns_per_ms(void)
{
	const uint64_t turns = 4000000;
	const int64_t start_ns = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	kp_known_loop(turns);

	const int64_t spent_ns = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

	return turns * KP_MS / (uint64_t)KP_MAX(spent_ns, KP_MS / 2);
}

static uint64_t turns_for(const struct tally *tally, int64_t duration_ns)
{
	return KP_MAX(tally->turns_per_ms * (uint64_t)(duration_ns / KP_MS), 2500000);
}

/* A report's keys are the names as typed, so letter case makes several events of one. */
static const char *copies_of_instructions(uint32_t nr_copies)
{
	char *list = kp_arena_alloc(&kp_scratch, nr_copies * sizeof(INSTRUCTIONS)), *at = list;

	for (uint32_t copy = 0; copy < nr_copies; copy++) {
		char *name = copy ? stpcpy(at, ",") : at;

		at = stpcpy(name, INSTRUCTIONS);
		for (uint32_t letter = 0; copy >> letter; letter++)
			if (copy >> letter & 1)
				name[letter] = (char)(name[letter] - 'a' + 'A');
	}
	return list;
}

static void check_scaling(struct tally *tally)
{
	/* Twice the counters of most CPUs, and then more than Arm's architecture allows. */
	static const uint32_t sizes[] = { 16, 48 };
	struct kp_ruling ruling = { 0 };

	kp_stay_on_one_of(NULL);
	for (size_t i = 0; i < KP_LENGTH(sizes) && !ruling.finding && !ruling.has_estimates; i++)
		ruling = conduct((struct kp_experiment){
			.work = &instructions,
			.events = copies_of_instructions(sizes[i]),
			.amount = turns_for(tally, sizes[i] * NS_FOR_EACH_EVENT),
			.nr_workers = 1 });
	kp_move_freely();
	if (!ruling.has_estimates)
		kp_ruling_note(&ruling, KP_FOUND_NOTHING, "the events never had to take turns");
	show(tally, "scaling under multiplexing", &ruling);
}

static void check_user_reads(struct tally *tally)
{
	struct kp_ruling ruling = kp_try_user_reads();

	for (int tries = 1; tries < NR_TRIES && ruling.finding == KP_FOUND_WRONG; tries++)
		ruling = kp_try_user_reads();
	show(tally, "user-space reads against read()", &ruling);
}

static void check_core_type(struct tally *tally, const struct kp_core_type *type)
{
	const char *what = kp_print(&kp_scratch, "core type %s", type->pmu);
#ifdef __x86_64__
	const char *own = "instructions";
#else
	const char *own = "inst_retired";
#endif

	if (kp_stay_on_one_of(type->cpus)) {
		check(tally, what, KP_PATH_SHIM, &instructions,
		      kp_print(&kp_scratch, "%s/%s/u," INSTRUCTIONS, type->pmu, own),
		      turns_for(tally, LOOP_NS));
	} else {
		const struct kp_ruling ruling = skipped("this process may use none of its CPUs");

		show(tally, what, &ruling);
	}
	kp_move_freely();
}

static void check_core_types(struct tally *tally)
{
	const struct kp_core_types types = kp_list_core_types();
	const char *lack = what_it_lacks(&(struct kp_experiment){ .events = INSTRUCTIONS });
	const struct kp_ruling none = skipped(lack ? lack : "this CPU has only one");

	kp_each(type, &types)
		check_core_type(tally, type);
	if (!types.length)
		show(tally, "each core type", &none);
}

static void check_hardware(struct tally *tally)
{
	const uint64_t turns = turns_for(tally, LOOP_NS);

	check(tally, "instructions for each thread", KP_PATH_SHIM, &instructions, INSTRUCTIONS,
	      turns);
	check(tally, "branches for each thread", KP_PATH_SHIM, &branches, "branches:u", turns);
	check_scaling(tally);
	check_user_reads(tally);
	check_core_types(tally);
	check(tally, "instructions from outside", KP_PATH_OUTSIDE, &instructions, INSTRUCTIONS,
	      turns);
}

static void check_software(struct tally *tally)
{
	const char *breakpoint = kp_print(&kp_scratch, "mem:0x%lx/8:w:u", KP_WRITTEN_ADDRESS);

	check(tally, "page faults for each thread", KP_PATH_SHIM, &faults, "page-faults:u", 500);
	check(tally, "page faults from accounting", KP_PATH_ACCOUNTING, &faults, "page-faults",
	      500);
	check(tally, "page faults from outside", KP_PATH_OUTSIDE, &faults, "page-faults:u", 500);
	check(tally, "breakpoints for each thread", KP_PATH_SHIM, &writes, breakpoint, 200);
	check(tally, "breakpoints from outside", KP_PATH_OUTSIDE, &writes, breakpoint, 200);
	check(tally, "simulated instructions", KP_PATH_SIMULATOR, &instructions, "instructions",
	      SIMULATED_TURNS);
	check(tally, "simulated branches", KP_PATH_SIMULATOR, &branches, "branches",
	      SIMULATED_TURNS);
}

int kp_verify(void)
{
	struct tally tally = { .terminal = kp_terminal_of(stdout),
			       .turns_per_ms = measure_turns_per_ms() };
	const size_t *findings = tally.findings;

	kp_describe_machine(&tally.terminal);
	putchar('\n');
	kp_experiments_prepare();
	check_hardware(&tally);
	check_software(&tally);
	putchar('\n');
	kp_put_line(&tally.terminal, KP_BOLD, "%zu right, %zu wrong, %zu skipped%s",
		    findings[KP_FOUND_RIGHT], findings[KP_FOUND_WRONG], findings[KP_FOUND_NOTHING],
		    findings[KP_FOUND_WRONG] ? ": please put all of this output in a bug report"
					     : "");
	return findings[KP_FOUND_WRONG] ? KP_EXIT_EXCEEDED : 0;
}

/* One turn of one benchmark: its setup, its rounds and its cleanup, a process at a time. */
#include "cli/bench/bench.h"
#include "cli/bench/process.h"
#include "core/base/sys.h"
#include "core/report/run.h"

#include <string.h>
#include <sys/wait.h>

/* After its command is killed, `kpshim run` has this long to remove its own files. */
#define TIDYING_NS (5 * KP_SECOND)

static const char *const step_names[] = { "setup", "prepare", "a warm-up", "a run", "cleanup" };

static const struct kp_strings *command_of(const struct kp_recipe *recipe, enum kp_step_kind kind)
{
	return kind == KP_SETUP		 ? &recipe->setup
	       : kind == KP_PREPARE	 ? &recipe->prepare
	       : kind == KP_CLEANUP_STEP ? &recipe->cleanup
					 : &recipe->run;
}

static bool is_measured(enum kp_step_kind kind)
{
	return kind == KP_WARMUP || kind == KP_RUN;
}

static void add_step(struct kp_entrant *entrant, enum kp_step_kind kind, size_t side)
{
	if (side >= entrant->first_side || kind == KP_CLEANUP_STEP)
		if (command_of(entrant->recipe, kind)->length)
			entrant->steps[entrant->nr_steps++] = (struct kp_step){ kind, side };
}

static void plan_round(struct kp_entrant *entrant)
{
	const size_t first = kp_random() % 2;

	for (size_t i = 0; i < 2; i++) {
		add_step(entrant, KP_PREPARE, first ^ i);
		add_step(entrant, entrant->nr_warmups_left ? KP_WARMUP : KP_RUN, first ^ i);
	}
}

static void finish_round(struct kp_bench *bench, struct kp_entrant *entrant)
{
	struct kp_course *course = entrant->course;

	entrant->course = NULL;
	kp_store_keep(bench, entrant, entrant->nr_warmups_left ? NULL : course);
	if (entrant->nr_warmups_left) {
		entrant->nr_warmups_left--;
		return;
	}
	course->nr_rounds++;
	kp_course_look(bench, entrant, course);
}

static void plan(struct kp_bench *bench, struct kp_entrant *entrant)
{
	entrant->nr_steps = entrant->nr_started = 0;
	if (entrant->course)
		finish_round(bench, entrant);
	/* The new side first: if the base then fails as the benchmark is new, the rest can go on.
	 */
	for (size_t side = 2;
	     side-- > entrant->first_side && !entrant->failure && !bench->stopped_by;) {
		if (!entrant->is_set_up[side]) {
			entrant->is_set_up[side] = true;
			add_step(entrant, KP_SETUP, side);
			return;
		}
	}
	entrant->course = bench->stopped_by ? NULL : kp_entrant_next_course(entrant);
	if (entrant->course) {
		plan_round(entrant);
		return;
	}
	entrant->is_ending = true;
	for (size_t side = 0; side < 2; side++) {
		if (entrant->is_set_up[side])
			add_step(entrant, KP_CLEANUP_STEP, side);
		entrant->is_set_up[side] = false;
	}
}

static struct kp_strings counted_command(const struct kp_bench *bench,
					 const struct kp_entrant *entrant, size_t side)
{
	const struct kp_course *course = entrant->course;
	/* The first run supersedes what an earlier suite left in the output. */
	const char *const own[] = { bench->self,
				    "run",
				    "--quiet",
				    "--name",
				    entrant->recipe->name,
				    "-e",
				    course->events,
				    "-o",
				    kp_store_stage(bench, entrant, side, ""),
				    course->nr_rounds ? "--append" : NULL,
				    course->simulates ? "--simulate" : NULL,
				    "--" };
	struct kp_strings words = { 0 };

	kp_each_in(word, own, KP_LENGTH(own))
		if (*word)
			kp_strings_add(&kp_scratch, &words, *word);
	kp_each(word, &entrant->recipe->run)
		kp_strings_add(&kp_scratch, &words, *word);
	return words;
}

bool kp_entrant_advance(struct kp_bench *bench, struct kp_entrant *entrant)
{
	const struct kp_recipe *recipe = entrant->recipe;

	while (entrant->nr_started == entrant->nr_steps) {
		if (entrant->is_ending)
			return false;
		plan(bench, entrant);
	}

	const struct kp_step step = entrant->steps[entrant->nr_started++];
	const struct kp_strings words = is_measured(step.kind)
						? counted_command(bench, entrant, step.side)
						: *command_of(recipe, step.kind);

	entrant->was_killed = false;
	entrant->kill_at_ns = recipe->timeout_ns && step.kind != KP_SETUP
				      ? kp_clock_ns(CLOCK_MONOTONIC) + recipe->timeout_ns
				      : INT64_MAX;
	entrant->pid = kp_process_start(
		&(struct kp_launch_order){ .words = &words,
					   .variables = &recipe->variables,
					   .directory = bench->directories[step.side],
					   .input = is_measured(step.kind) ? recipe->input : NULL,
					   .log = kp_store_stage(bench, entrant, step.side, ".log"),
					   .logs_output = !is_measured(step.kind) });
	return true;
}

void kp_entrant_stop(struct kp_bench *bench, struct kp_entrant *entrant)
{
	kp_process_end_tree(entrant->pid,
			    is_measured(entrant->steps[entrant->nr_started - 1].kind) &&
				    !entrant->was_killed);
	entrant->was_killed = bench->has_killed = true;
	entrant->kill_at_ns = kp_clock_ns(CLOCK_MONOTONIC) + TIDYING_NS;
}

/* What went wrong with a step, or NULL. */
static const char *trouble_of(const struct kp_bench *bench, const struct kp_entrant *entrant,
			      struct kp_step step, int status)
{
	const int64_t expected = is_measured(step.kind) ? entrant->recipe->exit_status : 0;
	const int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);

	if (entrant->was_killed)
		return kp_print(
			&kp_scratch, "was killed at its timeout of %s",
			kp_show_amount(&kp_scratch, (double)entrant->recipe->timeout_ns, "ns"));
	if (code != expected && kp_signal_is_crash(code - 128))
		return kp_print(&kp_scratch, "crashed with signal %d (%s)", code - 128,
				strsignal(code - 128));
	if (code != expected)
		return kp_print(&kp_scratch, "failed with exit status %d%s", code,
				expected ? kp_print(&kp_scratch, ", not %ld", expected) : "");
	if (is_measured(step.kind) &&
	    !kp_store_has_report(kp_store_stage(bench, entrant, step.side, "")))
		return "left no report";
	return NULL;
}

static void abandon_round(const struct kp_bench *bench, struct kp_entrant *entrant,
			  bool keeps_reports)
{
	kp_store_keep(bench, entrant, keeps_reports ? entrant->course : NULL);
	entrant->course = NULL;
	entrant->nr_started = entrant->nr_steps;
}

void kp_entrant_step_ended(struct kp_bench *bench, struct kp_entrant *entrant, int status)
{
	const struct kp_step step = entrant->steps[entrant->nr_started - 1];
	const char *name = entrant->recipe->name,
		   *trouble = trouble_of(bench, entrant, step, status);

	entrant->pid = 0;
	if (bench->stopped_by && step.kind != KP_CLEANUP_STEP)
		abandon_round(bench, entrant, false);
	if (!trouble || bench->stopped_by)
		return;
	trouble = kp_print(&kp_scratch, "%s %s%s", step_names[step.kind], trouble,
			   !bench->directories[0] ? ""
			   : step.side		  ? " on the new side"
						  : " in the base");
	if (!step.side && entrant->may_be_new && !entrant->courses->nr_rounds) {
		abandon_round(bench, entrant, false);
		entrant->first_side = 1;
		return;
	}
	if (step.kind == KP_CLEANUP_STEP && step.side < entrant->first_side)
		return;

	const struct kp_strings lines =
		kp_log_tail(kp_store_stage(bench, entrant, step.side, ".log"));

	kp_tell("%s%s: %s%s", step.kind == KP_CLEANUP_STEP ? "warning: " : "", name, trouble,
		lines.length ? ", and said:" : "");
	kp_each(line, &lines)
		kp_tell("  %s", *line);
	if (step.kind == KP_CLEANUP_STEP)
		return;
	entrant->failure = lines.length ? kp_print(&kp_scratch, "%s: %.300s", trouble,
						   lines.items[lines.length - 1])
					: trouble;
	/* With the failed run among the kept ones, `compare` refuses them too. */
	abandon_round(bench, entrant, step.kind == KP_RUN);
}

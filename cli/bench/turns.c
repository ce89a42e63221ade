/* Shares the time among the benchmarks that are not settled, and shows how far they are. */
#include "cli/bench/bench.h"
#include "cli/bench/process.h"
#include "core/base/sys.h"
#include "formats/comparison/comparison.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRESS_NS (500 * KP_MS)
#define LONGEST_WAIT_NS (3600 * KP_SECOND)

struct pass {
	struct kp_bench *bench;
	KP_LIST(struct kp_entrant *) entrants;
	size_t nr_begun, nr_running;
	size_t nr_later; /* benchmarks that share the time, but wait for another pass */
	size_t nr_jobs;
};

static bool shows_progress(void)
{
	return isatty(STDERR_FILENO) && !kp_equal(getenv("TERM"), "dumb");
}

static void show_progress(const struct pass *pass)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_bench *bench = pass->bench;
	const char *text = "";
	size_t nr_settled = 0;

	if (!shows_progress())
		return;
	kp_each(entrant, &bench->entrants) {
		nr_settled += kp_entrant_is_settled(entrant);
		if (entrant->pid)
			text = kp_print(&arena, "%s; %s: %s", text, entrant->recipe->name,
					entrant->is_ending ? "cleanup"
					: !entrant->course ? "setup"
					: entrant->nr_warmups_left
						? "warm-up"
						: kp_print(&arena, "run %zu",
							   entrant->course->nr_rounds + 1));
	}
	text = kp_print(&arena, "%zu of %zu done, at most %ld s left%s", nr_settled,
			bench->entrants.length,
			KP_MAX(bench->ends_ns - kp_clock_ns(CLOCK_MONOTONIC), 0) / KP_SECOND, text);
	fprintf(stderr, "\033[K%s\r",
		kp_text_cut(&arena, kp_printable(&arena, text), kp_terminal_of(stderr).width - 1));
}

static void clear_progress(void)
{
	if (shows_progress())
		fputs("\033[K", stderr);
}

static void log_turn(const struct kp_bench *bench, const struct kp_entrant *entrant)
{
	KP_CLEANUP(kp_measured_deinit) struct kp_measured measured = { 0 };
	struct kp_comparison comparison = { .terms = &bench->gate.terms,
					    .limits = entrant->recipe->limits };

	if (shows_progress() || entrant->failure)
		return;
	kp_entrant_read(bench, entrant, &measured, &comparison);
	kp_compare(&comparison);
	kp_tell("[%td/%zu] %s: %s%s", entrant - bench->entrants.items + 1, bench->entrants.length,
		entrant->recipe->name, kp_comparison_line(&comparison.arena, &comparison),
		kp_entrant_is_settled(entrant) ? "" : " so far");
	kp_arena_deinit(&comparison.arena);
}

static void advance(struct pass *pass, struct kp_entrant *entrant)
{
	if (kp_entrant_advance(pass->bench, entrant))
		return;
	pass->nr_running--;
	log_turn(pass->bench, entrant);
}

static void begin_turn(struct pass *pass)
{
	const int64_t now_ns = kp_clock_ns(CLOCK_MONOTONIC);
	const size_t nr_waiting = pass->entrants.length - pass->nr_begun + pass->nr_later;
	struct kp_entrant *entrant = pass->entrants.items[pass->nr_begun++];

	entrant->turn_ends_ns = now_ns + (pass->bench->ends_ns - now_ns) / (int64_t)nr_waiting;
	entrant->nr_warmups_left = entrant->recipe->nr_warmups;
	entrant->is_ending = false;
	pass->nr_running++;
	advance(pass, entrant);
}

static void reap(struct pass *pass)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		kp_each_in(entrant, pass->entrants.items, pass->nr_begun) {
			if ((*entrant)->pid != pid)
				continue;
			clear_progress();
			kp_entrant_step_ended(pass->bench, *entrant, status);
			advance(pass, *entrant);
			break;
		}
	}
}

/* Cleanups outlast the first signal, and not a second. */
static void wait_for_news(struct pass *pass)
{
	struct kp_bench *bench = pass->bench;
	int64_t deadline_ns =
		kp_clock_ns(CLOCK_MONOTONIC) + (shows_progress() ? PROGRESS_NS : LONGEST_WAIT_NS);

	kp_each(entrant, &bench->entrants)
		if (entrant->pid)
			deadline_ns = KP_MIN(deadline_ns, entrant->kill_at_ns);

	const int number = kp_process_wait(deadline_ns);

	kp_each(entrant, &bench->entrants)
		if (entrant->pid && ((number && (bench->stopped_by || !entrant->is_ending)) ||
				     kp_clock_ns(CLOCK_MONOTONIC) >= entrant->kill_at_ns))
			kp_entrant_stop(bench, entrant);
	bench->stopped_by = bench->stopped_by ? bench->stopped_by : number;
}

static void run_pass(struct pass *pass)
{
	for (;;) {
		while (pass->nr_running < pass->nr_jobs && pass->nr_begun < pass->entrants.length &&
		       !pass->bench->stopped_by)
			begin_turn(pass);
		if (!pass->nr_running)
			break;
		show_progress(pass);
		wait_for_news(pass);
		reap(pass);
	}
	clear_progress();
}

/* Timed runs must have the machine to themselves. False if nothing is left to do. */
static bool run_unsettled(struct kp_bench *bench)
{
	struct pass together = { .bench = bench, .nr_jobs = bench->nr_jobs },
		    alone = { .bench = bench, .nr_jobs = 1 };

	kp_each(entrant, &bench->entrants) {
		struct pass *pass =
			bench->nr_jobs > 1 && entrant->courses[entrant->nr_courses - 1].simulates
				? &together
				: &alone;

		if (!kp_entrant_is_settled(entrant))
			*kp_push(&kp_scratch, &pass->entrants) = entrant;
	}
	together.nr_later = alone.entrants.length;
	run_pass(&together);
	run_pass(&alone);
	return together.entrants.length + alone.entrants.length;
}

static size_t nr_rounds_in(const struct kp_bench *bench)
{
	size_t nr_rounds = 0;

	kp_each(entrant, &bench->entrants)
		nr_rounds += entrant->courses[0].nr_rounds + entrant->courses[1].nr_rounds;
	return nr_rounds;
}

void kp_bench_measure(struct kp_bench *bench)
{
	kp_process_prepare();
	/* Setups can use up every share, and then another pass would gain nothing. */
	for (size_t before = 0; run_unsettled(bench) && !bench->stopped_by &&
				kp_clock_ns(CLOCK_MONOTONIC) < bench->ends_ns &&
				nr_rounds_in(bench) > before;)
		before = nr_rounds_in(bench);
	if (bench->has_killed || bench->stopped_by)
		kp_process_end_orphans();
}

/* The constructor, and the fresh start of a forked child. */
#include "preload/boot/company.h"
#include "preload/boot/settings.h"
#include "preload/boot/trial.h"
#include "preload/hooks/handler.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/kin.h"
#include "preload/hooks/unwind.h"
#include "preload/report/finish.h"
#include "preload/report/gather.h"
#include "preload/report/place.h"
#include "preload/table/signal_stacks.h"
#include "preload/table/threads.h"

#include <sys/auxv.h>

static char **given_environment;
static struct kp_arena lasting; /* what a forked child keeps */

static void describe_process(void)
{
	struct kp_process *process = &kp_config.process;
	struct kp_report blank;
	char path[KP_PATH_SIZE];

	kp_report_init(&blank, NULL);
	*process = blank.process;
	process->ppid = kp_sys(SYS_getppid);

	const int length = kp_sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof(path));

	if (length > 0)
		process->executable = kp_arena_format(&lasting, "%.*s", length, path);
	kp_each_in(argument, kp_config.argv,
		   kp_config.settings.with_args ? kp_config.argc : KP_MIN(kp_config.argc, 1))
		kp_strings_add(&lasting, &process->command, kp_arena_copy(&lasting, *argument));
	/* The kernel's strings lie above their list. Any others may yet be freed. */
	if (kp_config.settings.with_args && process->command.length &&
	    (uintptr_t)*kp_config.argv > (uintptr_t)kp_config.argv)
		kp_config.title = *kp_config.argv;
}

static bool is_selected(void)
{
	const struct kp_settings *settings = &kp_config.settings;

	return kp_settings_select(settings, (const char *)getauxval(AT_EXECFN), &lasting) ||
	       kp_settings_select(settings, kp_config.process.executable, &lasting) ||
	       kp_settings_select(settings, kp_config.argv[0], &lasting);
}

static void ask_pfm(struct kp_pfm_query *queries, size_t nr_queries)
{
	kp_try_pfm(given_environment, queries, nr_queries);
}

static bool make_plan(const struct kp_locked *locked, struct kp_counters *counters)
{
	struct kp_event_sources sources = { .ask_pfm = ask_pfm };
	struct kp_events events;
	struct kp_plan_options options = {
		.target = { .cpu = -1, .inherit = true, .threads_only = true },
		.source = kp_config.settings.source,
		.keeper = kp_fds_keeper(locked),
		.for_lean = true,
	};

	if (kp_config.is_under_checker)
		options.forbidden = "under one of Valgrind's checkers, only accounting is used";
	else if (kp_config.leeway < KP_MAY_OPEN_EVENTS)
		options.forbidden = KP_KILLED_BY_SECCOMP;
	kp_events_parse(kp_config.settings.events, &sources, &lasting, &events,
			&kp_config.warnings);
	if (kp_plan_make(&kp_config.plan, &events, &options, &lasting, counters,
			 &kp_config.warnings))
		return false;
	kp_config.whole_target = options.target;
	return true;
}

static void find_place(const struct kp_locked *locked)
{
	const char *mistake = kp_path_find_mistake(kp_config.settings.run.output);
	struct kp_error err;

	if (mistake)
		kp_strings_addf(&lasting, &kp_config.warnings,
				"KPSHIM_OUTPUT: '%.*s' is kept as it is; the placeholders are %%p, "
				"%%e, %%h, %%r and %%%%",
				2, mistake);
	if (kp_place_find(locked, &err))
		kp_strings_addf(&lasting, &kp_config.warnings, "%s", err.text);
}

static void restart_table(const struct kp_locked *locked, void *context)
{
	struct kp_legacy *legacy = context;
	struct kp_fd *const kept[] = { &kp_place.stream, &kp_place.mark };

	kp_fds_drop(locked, kept, KP_LENGTH(kept));
	if (kp_config.plan.nr_groups) {
		kp_fds_borrow(locked, 1);
		legacy->counters.first_group = kp_thread_first_group(0);
		kp_counters_open(&legacy->counters, &kp_config.whole_target);
		kp_fds_settle(locked);
	}
	kp_life.active = kp_threads_start(locked, &legacy->counters);
	if (kp_life.active && legacy->paused)
		kp_threads_pause(locked, true);
}

static void restart(void)
{
	if (!kp_life.active)
		return;

	const uint64_t mask = kp_set_signal_mask(UINT64_MAX);
	const bool was_init = kp_life.pid == 1;
	struct kp_legacy legacy = kp_threads_legacy();

	kp_life_begin(true);
	kp_config.settings.is_root = false;
	kp_config.process.ppid = kp_sys(SYS_getppid);
	kp_kin_join();
	if (was_init || kp_life.pid == 1 || !kp_dispositions_are_armed())
		kp_dispositions_arm(KP_ARMED);
	kp_with_table_alone(restart_table, &legacy);
	kp_set_signal_mask(mask);
}

static bool wants_events(void)
{
	const char *source =
		given_environment[kp_environment_find(given_environment, "KPSHIM_SOURCE")];

	return !source || !kp_equal_any_case(source, "KPSHIM_SOURCE=accounting");
}

/* Valgrind cannot follow our clones. */
static enum kp_leeway find_leeway(void)
{
	const enum kp_leeway leeway = kp_try_leeway(wants_events());

	return KP_MIN(leeway, kp_config.is_under_checker ? KP_MAY_REPORT
			      : kp_is_under_valgrind()	 ? KP_MAY_MARK
							 : leeway);
}

static bool is_counted(void)
{
	if (!is_selected())
		return false;
	if (!kp_is_go_program())
		return true;
	kp_say("a Go program leaves by a raw system call, so it writes no report; use 'kpshim "
	       "run'");
	return false;
}

/* Making the plan left the groups open in the list's order. */
static void take_turn(struct kp_counters *counters)
{
	counters->first_group = kp_thread_first_group(0);
	if (!counters->first_group)
		return;
	kp_counters_close(counters);
	kp_counters_open(counters, &kp_config.whole_target);
}

static void begin_counting(const struct kp_locked *locked, const struct kp_counters *counters)
{
	kp_config.restart = restart;
	kp_gather_init();
	if (kp_config.is_under_checker)
		kp_note(locked, "under one of Valgrind's checkers there are no rows for further "
				"threads, no regions and no snapshots");
	else
		kp_dispositions_start(kp_on_signal);
	kp_watch_exits();
	kp_watch_forks();
	kp_life.active = kp_threads_start(locked, counters);
}

static void start(const struct kp_locked *locked, KP_UNUSED void *unused)
{
	struct kp_counters counters;

	kp_config.leeway = find_leeway();
	if (!kp_config.leeway) {
		kp_say("a seccomp filter forbids calls that reports need, so this program is not "
		       "counted; use 'kpshim run --outside'");
		return;
	}
	kp_life_begin(false);
	kp_arena_init(&lasting, kp_memory->lasting, sizeof(kp_memory->lasting));
	kp_settings_read(&kp_config.settings, given_environment, &lasting, &kp_config.warnings);
	describe_process();

	bool counted = is_counted();

	/* A program that is left alone still checks the settings, for its descendants. */
	if (!counted && !kp_config.settings.is_news)
		return;
	kp_host_read(&lasting, &kp_config.host);
	kp_fds_borrow(locked, 1);
	find_place(locked);
	if (kp_config.leeway >= KP_MAY_MARK)
		kp_place_mark(locked);
	counted &= make_plan(locked, &counters);
	if (counted)
		take_turn(&counters);
	kp_fds_settle(locked);
	kp_each(warning, &kp_config.warnings)
		if (kp_config.settings.is_news)
			kp_say(*warning);
	if (counted)
		begin_counting(locked, &counters);
	if (!kp_life.active) {
		kp_dispositions_arm(KP_DISARMED);
		kp_fds_drop(locked, NULL, 0);
	}
}

static void start_image(int argc, char **argv, char **envp)
{
	/* A setuid program must not write where its caller says. */
	if (!kp_next()->sigaction || !envp || getauxval(AT_SECURE) || !kp_is_first_copy() ||
	    !(kp_memory = kp_map(sizeof(*kp_memory), MAP_PRIVATE | MAP_STACK)))
		return;
	kp_config.argc = argc;
	kp_config.argv = argv;
	given_environment = envp;
	kp_config.is_under_checker = kp_is_under_checker();
	kp_with_table_alone(start, NULL);
	if (kp_life.active && !kp_config.is_under_checker)
		kp_signal_stack_give(&(void *){ kp_memory->signal_stack });
	/* The place would be lost at the first chdir. */
	if (kp_place.is_relative)
		kp_reserve_report(KP_NOBODY);
}

static void use_ready_libc(void)
{
	kp_publish_run();
	kp_unwinder_load();
}

/* glibc runs it before its own constructors: environ is not set yet. */
__attribute__((constructor)) static void construct(int argc, char **argv, char **envp)
{
	static char *no_arguments[1];

	if (kp_is_musl()) {
		start_image(kp_config.argc, kp_config.argv ? kp_config.argv : no_arguments,
			    environ);
		use_ready_libc();
		return;
	}
	kp_hide_from_asan();
	start_image(argc, argv, envp);
}

/* The first moment at which glibc is ready. It also keeps -lkpshim from being dropped as unused. */
KP_EXPORT int __libc_start_main(kp_main *main, int argc, char **argv, kp_main *init,
				void (*fini)(void), void (*loader_fini)(void), void *stack_end);
int __libc_start_main(kp_main *main, int argc, char **argv, kp_main *init, void (*fini)(void),
		      void (*loader_fini)(void), void *stack_end)
{
	if (kp_is_musl()) {
		kp_config.argc = argc;
		kp_config.argv = argv;
		main = kp_watch_main(main);
	} else {
		kp_stop_hiding();
		use_ready_libc();
	}
	return kp_next()->__libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

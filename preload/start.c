/* The constructor, and the fresh start of a forked child. */
#include "preload/output.h"
#include "preload/real.h"
#include "preload/regions.h"
#include "preload/signals.h"
#include "preload/stacks.h"
#include "preload/symbols.h"
#include "preload/trial.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

struct kp_shim kp;
/* For pthread_atfork(). The usual start files would bring it, and a destructor that costs two
 * faults. */
void *__dso_handle = &__dso_handle;

static struct {
	int argc;
	char **argv;
	char **envp;
} given;
static struct {
	char own[1 << 10];
	char lasting[16 << 10];
} first_memory __attribute__((aligned(16)));

/* gcc's ASan would refuse to start behind another library. The program's own options win. */
KP_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static bool has_go_note(const ElfW(Phdr) * segment, uintptr_t bias)
{
	const char *note = (const char *)(bias + segment->p_vaddr), *end = note + segment->p_memsz;

	while (segment->p_type == PT_NOTE && segment->p_align <= 4 &&
	       note + sizeof(ElfW(Nhdr)) + 4 <= end) {
		const ElfW(Nhdr) *header = (const void *)note;

		if (header->n_namesz >= 3 && !memcmp(header + 1, "Go", 3))
			return true;
		note += sizeof(*header) + (((size_t)header->n_namesz + 3) & ~3UL) +
			(((size_t)header->n_descsz + 3) & ~3UL);
	}
	return false;
}

static bool is_go_program(void)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	const size_t nr_segments = getauxval(AT_PHNUM);
	uintptr_t bias = 0;

	kp_each_in(segment, segments, nr_segments) {
		if (segment->p_type == PT_PHDR)
			bias = (uintptr_t)segments - segment->p_vaddr;
		if (has_go_note(segment, bias))
			return true;
	}
	return false;
}

static void describe_process(void)
{
	struct kp_report blank;
	char path[KP_PATH_SIZE] = { 0 };

	kp_report_init(&blank, NULL);
	kp.process = blank.process;
	kp.process.ppid = kp_sys(SYS_getppid);
	if (kp_sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof(path) - 1) > 0)
		kp.process.executable = kp_arena_copy(&kp.lasting, path);
	kp_each_in(argument, given.argv, kp.settings.with_args ? given.argc : KP_MIN(given.argc, 1))
		kp_strings_add(&kp.lasting, &kp.process.command,
			       kp_arena_copy(&kp.lasting, *argument));
}

static bool is_selected(void)
{
	return kp_settings_select(&kp.settings, (const char *)getauxval(AT_EXECFN), &kp.lasting) ||
	       kp_settings_select(&kp.settings, kp.process.executable, &kp.lasting) ||
	       kp_settings_select(&kp.settings, given.argv[0], &kp.lasting);
}

static void ask_pfm(struct kp_pfm_query *queries, size_t nr_queries)
{
	kp_try_pfm(given.envp, queries, nr_queries);
}

static bool make_plan(enum kp_leeway leeway, struct kp_counters *counters)
{
	struct kp_events events;
	struct kp_plan_options options = {
		.target = { .cpu = -1, .inherit = true, .threads_only = true },
		.source = kp.settings.source,
		.keeper = &kp_fds_keeper,
	};

	if (leeway < KP_MAY_OPEN_EVENTS)
		options.forbidden = KP_KILLED_BY_SECCOMP;
	kp_events_parse(kp.settings.events, &(struct kp_event_sources){ .ask_pfm = ask_pfm },
			&kp.lasting, &events, &kp.warnings);
	if (kp_plan_make(&kp.plan, &events, &options, &kp.lasting, counters, &kp.warnings))
		return false;
	kp.whole_target = options.target;
	return true;
}

static void open_output(void)
{
	const char *mistake = kp_path_find_mistake(kp.settings.run.output);
	struct kp_error err;

	if (mistake)
		kp_strings_addf(&kp.lasting, &kp.warnings,
				"KPSHIM_OUTPUT: '%.*s' is kept as it is; the placeholders are %%p, "
				"%%e, %%h, %%r and %%%%",
				2, mistake);
	if (kp_output_open(&err))
		kp_strings_addf(&kp.lasting, &kp.warnings, "%s", err.text);
}

static void start(KP_UNUSED void *unused)
{
	const size_t source = kp_environment_find(given.envp, "KPSHIM_SOURCE");
	const enum kp_leeway leeway = kp_try_leeway(!kp_equal_any_case(
		given.envp[source] ? given.envp[source] : "", "KPSHIM_SOURCE=accounting"));
	struct kp_counters counters;

	if (!leeway) {
		kp_say("a seccomp filter forbids calls that reports need, so this program is not "
		       "counted; use 'kpshim run --outside'");
		return;
	}
	kp_arena_init(&kp.lasting, first_memory.lasting, sizeof(first_memory.lasting));
	kp_arena_init(&kp.own, first_memory.own, sizeof(first_memory.own));
	kp_become_owner();
	kp_fds_init(leeway >= KP_MAY_RAISE_LIMIT);
	kp_settings_read(&kp.settings, given.envp, &kp.lasting, &kp.warnings);
	describe_process();

	bool counted = is_selected();

	if (counted && is_go_program()) {
		kp_say("a Go program leaves by a raw system call, so it writes no report; use "
		       "'kpshim run'");
		counted = false;
	}
	/* A program that is left alone still checks the settings, for its descendants. */
	if (!counted && !kp.settings.is_news)
		return;
	kp_host_read(&kp.lasting, &kp.host);
	if (leeway == KP_MAY_MARK)
		kp_fds_keep_mark(kp.settings.signal);
	open_output();
	counted &= make_plan(leeway, &counters);
	kp_each(warning, &kp.warnings)
		if (kp.settings.is_news)
			kp_say(*warning);
	if (counted) {
		kp_gather_init();
		kp_signals_start();
		kp_watch_exits();
		pthread_atfork(NULL, NULL, kp_restart);
		kp_fds_settle();
		kp.active = kp_threads_start(&counters);
	}
	if (!kp.active) {
		kp_signals_arm(false);
		kp_fds_restart(NULL, 0);
	}
}

/* Of two copies of the shim, the one whose hooks come first does the work. */
static bool is_first_copy(void)
{
	struct dl_find_object first, own;

	return !_dl_find_object(dlsym(RTLD_DEFAULT, "kpshim_api"), &first) &&
	       !_dl_find_object(&kp, &own) && first.dlfo_link_map == own.dlfo_link_map;
}

/* Runs before libc's own constructors: environ is not set yet. */
__attribute__((constructor)) static void construct(int argc, char **argv, char **envp)
{
	const int saved_errno = errno;

	given.argc = argc;
	given.argv = argv;
	given.envp = envp;
	/* A setuid program must not write where its caller says. */
	if (kp_real()->sigaction && envp && !getauxval(AT_SECURE) && is_first_copy()) {
		kp_alone(start, NULL);
		if (kp.active)
			kp_signal_stack_give_first();
	}
	errno = saved_errno;
}

static void restart(KP_UNUSED void *unused)
{
	const bool was_init = kp.pid == 1, was_paused = kp_table.paused;
	struct kp_counters counters = kp_table.whole.counters;

	kp_become_owner();
	kp.is_forked = true;
	kp.settings.is_root = false;
	kp.process.ppid = kp_sys(SYS_getppid);
	kp_output_restart();
	kp_regions_forget(kp_self);
	kp_folds_forget();
	kp_symbols_forget();
	kp_stacks_forget();
	kp_finish_init();
	/* Other threads may have left the old memory half changed, so it is abandoned. */
	kp_arena_init(&kp.own, first_memory.own, sizeof(first_memory.own));
	kp.notes = (struct kp_strings){ 0 };
	kp.has_gap = false;
	if (was_init || kp.pid == 1)
		kp_signals_arm(true);
	kp_counters_open(&counters, &kp.whole_target);
	kp_fds_settle();
	kp.active = kp_threads_start(&counters);
	if (kp.active && was_paused)
		kp_threads_pause(true);
}

void kp_restart(void)
{
	const int saved_errno = errno;

	if (kp.active)
		kp_alone(restart, NULL);
	errno = saved_errno;
}

/* Some programs look for the auxiliary vector behind the environment, so it moves along. */
static size_t trailer_size(char *const *end)
{
	const ElfW(auxv_t) *first = (const void *)(end + 1), *entry = first;

	if (environ != given.argv + given.argc + 1)
		return 0;
	while (entry->a_type != AT_NULL)
		entry++;
	return (size_t)(entry + 1 - first) * sizeof(*entry);
}

void kp_publish_run(void)
{
	char *variable = (char *)kp.settings.run_variable;
	size_t length = 0;

	if (!variable || !environ)
		return;
	kp.settings.run_variable = NULL;

	char **place = &environ[kp_environment_find(environ, "KPSHIM_RUN")];

	if (*place) {
		*place = variable;
		return;
	}
	length = (size_t)(place - environ);

	/* setenv() would call the host's malloc. Ours goes first: setproctitle() sizes up the last.
	 */
	const size_t size = (length + 1) * sizeof(char *) + trailer_size(place);
	char **extended = kp_arena_take(&kp.lasting, sizeof(char *) + size);

	if (!extended)
		return;
	extended[0] = variable;
	memcpy(extended + 1, environ, size);
	environ = extended;
}

/* The first moment at which libc is ready. It also keeps -lkpshim from being dropped as unused. */
KP_EXPORT int __libc_start_main(kp_main *main, int argc, char **argv, kp_main *init,
				void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
	kp_publish_run();
	kp_stacks_load();
	return kp_real()->__libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

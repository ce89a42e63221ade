#include "cli/run/simulator.h"

#include "cli/run/collector.h"
#include "core/base/sys.h"
#include "core/report/run.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_MS 50
#define RANDOM_LETTERS 12

const char *kp_why_no_simulator(void)
{
	if (kp_find_part(KP_SIMULATOR) && kp_find_part(KP_SIMULATOR_PRELOAD))
		return NULL;
	return "this kpshim was built without its simulator: install the package valgrind "
	       "(valgrind-devel with dnf, valgrind-dev with apk) and build again, or use a release";
}

static void check_program(const char *name)
{
	const char *path = kp_find_program(name);
	struct stat status;

	if (!path || stat(path, &status)) {
		kp_tell("cannot run '%s': %s", name,
			strerror(strchr(name, '/') && !access(name, F_OK) ? EACCES : ENOENT));
		exit(KP_EXIT_CANNOT_START);
	}
	if (status.st_mode & (S_ISUID | S_ISGID))
		kp_die("%s is setuid or setgid, which the simulator cannot run: use a copy without "
		       "that bit",
		       name);
	if (kp_equal(kp_why_no_preload(name), "a 32-bit"))
		kp_die("%s is a 32-bit program, which the simulator cannot run: build it for 64 "
		       "bits, or count it without --simulate",
		       name);
}

static int snapshot_signal(void)
{
	const char *value = kp_setting("KPSHIM_SIGNAL");
	const int number = value ? kp_signal_parse(value) : SIGUSR1;

	if (number && !kp_signal_can_snapshot(number))
		kp_die("KPSHIM_SIGNAL: '%s' cannot ask for snapshots; try USR2, RTMIN+3 or none",
		       value);
	return number;
}

void kp_simulator_prepare(struct kp_simulator *simulator, const char *events)
{
	bool counts_any = false;

	if (kp_why_no_simulator())
		kp_die("%s", kp_why_no_simulator());
	simulator->tool = kp_find_part(KP_SIMULATOR);
	simulator->preload = kp_find_part(KP_SIMULATOR_PRELOAD);
	simulator->signal = snapshot_signal();
	simulator->events = kp_simulated_events(&kp_scratch, events, &simulator->warnings);
	kp_each(event, &simulator->events)
		counts_any |= event->quantities != 0;
	kp_each_in(warning, simulator->warnings.items, counts_any ? 0 : simulator->warnings.length)
		kp_tell("%s", *warning);
	if (!counts_any)
		kp_die("the simulator counts none of these events; try -e instructions");
	check_program(simulator->command[0]);
}

/*
 * The program sees this path in LD_PRELOAD. Its length and its kind of letters are always the same,
 * so that it costs the same instructions wherever kpshim is installed.
 */
static const char *make_folder(const struct kp_simulator *simulator)
{
	const char *parent = kp_setting("TMPDIR");
	char letters[RANDOM_LETTERS + 1] = "";
	uint64_t bits = kp_random();

	for (size_t i = 0; i < RANDOM_LETTERS; i++, bits /= 26)
		letters[i] = (char)('a' + bits % 26);
	if (!parent || *parent != '/' || strpbrk(parent, " :"))
		parent = "/tmp";

	const char *folder = kp_print(&kp_scratch, "%s/kpshim-%s", parent, letters);

	/* Root's children may become other users. */
	if (mkdir(folder, S_IRWXU) || chmod(folder, geteuid() ? S_IRWXU : 01733) ||
	    symlink(simulator->preload, kp_print(&kp_scratch, "%s/" KP_SIMULATOR_PRELOAD, folder)))
		kp_die("cannot make the simulator's folder %s: %s; set TMPDIR to another place",
		       folder, strerror(errno));
	return folder;
}

static void remove_folder(const char *folder)
{
	DIR *entries = opendir(folder);

	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		unlinkat(dirfd(entries), entry->d_name, 0);
	if (entries)
		closedir(entries);
	rmdir(folder);
}

static char **engine_command(const struct kp_simulator *simulator, const char *folder)
{
	static const char *const always[] = {
		"--tool=kpshim",
		"--command-line-only=yes",
		"-q",
		"--trace-children=yes",
		"--vgdb=no",
		"--fair-sched=yes",
		"--run-libc-freeres=no",
		"--run-cxx-freeres=no",
#ifdef __aarch64__
		/* Counting between an exclusive load and its store would make the store fail. */
		"--sim-hints=fallback-llsc",
#endif
	};
	struct kp_strings words = { 0 };

	kp_strings_add(&kp_scratch, &words, simulator->tool);
	kp_each_in(word, always, KP_LENGTH(always))
		kp_strings_add(&kp_scratch, &words, *word);
	kp_strings_addf(&kp_scratch, &words, "--max-threads=%d", KP_MAX_SIMULATED_THREADS);
	kp_strings_addf(&kp_scratch, &words, "--folder=%s", folder);
	kp_strings_addf(&kp_scratch, &words, "--reports=%s", simulator->directory);
	kp_strings_addf(&kp_scratch, &words, "--signal=%d", simulator->signal);
	if (simulator->keeps_randomness)
		kp_strings_add(&kp_scratch, &words, "--real-random");
	kp_each(event, &simulator->events)
		kp_strings_addf(&kp_scratch, &words, "--event=%u:%s", event->quantities,
				event->column.name);
	kp_strings_add(&kp_scratch, &words, "--");
	for (char **word = simulator->command; *word; word++)
		kp_strings_add(&kp_scratch, &words, *word);
	kp_push(&kp_scratch, &words);
	return (char **)words.items;
}

static void start(const struct kp_simulator *simulator, struct kp_child *child, const char *folder)
{
	/* Spinning counts for as long as it lasts, and `rep movs` as one instruction at any size.
	 */
	static const char *const defaults[] = { "OMP_WAIT_POLICY=passive",
						"GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS,-FSRM" };
	struct kp_strings variables = { 0 };

	kp_strings_addf(&kp_scratch, &variables, "VALGRIND_LIB=%s", folder);
	kp_each_in(entry, defaults, KP_LENGTH(defaults))
		if (!getenv(kp_print(&kp_scratch, "%.*s", (int)strcspn(*entry, "="), *entry)))
			kp_strings_add(&kp_scratch, &variables, *entry);
	kp_push(&kp_scratch, &variables);
	/* A job in the background ignores these, and programs then start in another way. */
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	kp_child_start(child, NULL, engine_command(simulator, folder), variables.items);
}

void kp_simulator_run(struct kp_simulator *simulator, struct kp_child *child,
		      struct kp_simulation *simulation, bool takes_snapshots)
{
	struct kp_session session = { .on_signal = kp_child_on_signal, .context = child };
	struct kp_collector collector = { .simulation = simulation,
					  .folder = make_folder(simulator),
					  .directory =
						  takes_snapshots ? simulator->directory : NULL };
	struct kp_report *report = &simulation->report;

	kp_simulation_init(simulation, "run", &simulator->events, &simulator->names);
	kp_report_stamp(report, kp_random());
	report->final = true;
	report->benchmark = simulator->benchmark;
	simulation->keeps_arguments = kp_setting_args();
	kp_each(warning, &simulator->warnings)
		kp_strings_add(&report->arena, &report->warnings, *warning);
	kp_tags_parse(&report->arena, kp_setting("KPSHIM_TAGS"), &report->tags, &report->warnings);
	start(simulator, child, collector.folder);
	collector.root = child->pid;
	while (kp_session_wait(&session, POLL_MS))
		kp_collect(&collector, false);
	report->process.elapsed_ns =
		kp_clock_ns(CLOCK_MONOTONIC) - report->process.started_monotonic_ns;
	kp_collect(&collector, true);
	/* Those that live on still need it when they fork or exec. */
	if (child->has_survivors)
		kp_simulation_note_gap(
			simulation,
			kp_print(&kp_scratch,
				 "some processes outlived the command, and are counted up to its "
				 "end; wait for them in it. Remove %s when they have ended",
				 collector.folder));
	else
		remove_folder(collector.folder);
	kp_simulation_settle(simulation);
}

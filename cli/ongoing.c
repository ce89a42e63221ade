/* Whether the run that writes to a directory still goes on. Its files alone may not show that. */
#include "cli/inputs.h"
#include "cli/marks.h"
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/sample/started.h"

#include <sys/stat.h>
#include <unistd.h>

struct search {
	struct kp_index directories;	/* by device and inode */
	const struct kp_inputs *inputs; /* or NULL */
	int64_t since_ns;		/* real time; a process that no report names began later */
};

static bool identify(const char *path, uint64_t identity[2])
{
	struct stat status;

	if (stat(path, &status))
		return false;
	identity[0] = status.st_dev;
	identity[1] = status.st_ino;
	return true;
}

static void add_directory(struct search *search, const char *path)
{
	uint64_t identity[2];

	if (identify(path, identity))
		kp_index_add(&kp_scratch, &search->directories, identity, sizeof(identity));
}

/* This spares us the descriptors of all the machine's other servers. */
static bool may_belong(const struct search *search, uint32_t pid)
{
	if (!search->inputs)
		return true;
	kp_each(location, &search->inputs->locations)
		if (location->pid == pid || location->ppid == pid)
			return true;

	const int64_t start_ns = kp_started_after_boot(pid);
	const int64_t boot_ns = kp_clock_ns(CLOCK_REALTIME) - kp_clock_ns(CLOCK_BOOTTIME);

	return start_ns >= 0 && boot_ns + start_ns + KP_SECOND >= search->since_ns;
}

static bool writes_there(const struct search *search, pid_t pid)
{
	struct kp_mark mark;
	uint64_t identity[2];

	if (kp_mark_read(&mark, pid) || mark.signal < 0)
		return false;
	kp_each(path, &mark.directories)
		if (identify(*path, identity) &&
		    kp_index_find(&search->directories, identity, sizeof(identity)) != KP_NOT_FOUND)
			return true;
	return false;
}

static pid_t find_writer(const struct search *search)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	uint64_t pid;

	kp_dir_open(&dir, "/proc");
	for (const char *name; search->directories.keys.length && (name = kp_dir_next(&dir));)
		if (kp_parse_number(name, 10, &pid) && (pid_t)pid != getpid() &&
		    may_belong(search, (uint32_t)pid) && writes_there(search, (pid_t)pid))
			return (pid_t)pid;
	return 0;
}

pid_t kp_writer_of(const char *directory)
{
	struct search search = { 0 };

	add_directory(&search, directory);
	return find_writer(&search);
}

static pid_t writer_of_inputs(const struct kp_inputs *inputs)
{
	struct search search = { .inputs = inputs, .since_ns = INT64_MAX };
	uint32_t last = 0;

	kp_each(file, &inputs->files) {
		if (file->directory && file->directory != last)
			add_directory(&search, kp_print(&kp_scratch, "%.*s",
							(int)(kp_basename(file->path) - file->path),
							file->path));
		last = file->directory;
	}
	kp_each(launch, &inputs->catalog.launches)
		search.since_ns = KP_MIN(search.since_ns, launch->start_ns);
	return find_writer(&search);
}

/* Such a run's earliest final report is that of some child, whose status is not the run's. */
static bool lacks_first_process(const struct kp_catalog *catalog)
{
	kp_each(launch, &catalog->launches)
		if (launch->is_chosen && launch->has_final && !launch->has_summary &&
		    launch->outcome.exit_code == KP_NONE && launch->outcome.signal == KP_NONE)
			return catalog->nr_unfinished;
	return false;
}

void kp_inputs_note_ongoing(const struct kp_inputs *inputs, struct kp_report *merged)
{
	const pid_t writer = writer_of_inputs(inputs);

	if (writer)
		kp_tell("the run still goes on, in process %d for one; a process writes its final "
			"report when it ends",
			writer);
	else if (lacks_first_process(&inputs->catalog))
		kp_tell("the run's first process has no final report: it still goes on, or was "
			"killed");
	else if (inputs->has_open_watch)
		kp_tell("the watch still goes on, or was killed; this is its interval log");
	else
		return;
	if (!merged || (!writer && inputs->has_open_watch))
		return;
	merged->process.exit_code = merged->process.signal = KP_NONE;
	merged->final = false;
}

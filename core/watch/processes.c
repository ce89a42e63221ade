/* The running processes that a watch is of: those that were named, and maybe their descendants. */
#include "core/base/file.h"
#include "core/watch/family.h"

#include <errno.h>
#include <string.h>

static void list_threads(struct kp_arena *arena, const struct kp_handle *process,
			 struct kp_task_list *threads)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	const size_t nr_others = threads->length;
	char text[128];
	uint64_t tid;

	kp_dir_open(&dir, "/proc/%d/task", process->pid);
	for (const char *name; (name = kp_dir_next(&dir));)
		if (kp_parse_number(name, 10, &tid) &&
		    kp_read_text(text, sizeof(text), "/proc/%d/task/%s/stat", process->pid, name) >
			    0 &&
		    strrchr(text, ')') && !kp_after(strrchr(text, ')'), ") Z"))
			*kp_push(arena, threads) =
				(struct kp_task){ .tid = (pid_t)tid, .pid = process->pid };
	/* Its pid may be another's by now. */
	if (kp_handle_has_ended(process))
		threads->length = nr_others;
}

void kp_processes_list_threads(const struct kp_watch *watch, struct kp_arena *arena,
			       struct kp_task_list *threads)
{
	threads->length = 0;
	kp_each(process, &watch->processes)
		list_threads(arena, process, threads);
}

/* Those that live, and then their other descendants. Gives how many the former are. */
static size_t list_kin(const struct kp_watch *watch, struct kp_arena *arena,
		       struct kp_numbers *pids)
{
	kp_each(process, &watch->processes)
		if (!kp_handle_has_ended(process))
			*kp_push(arena, pids) = process->pid;

	const size_t nr_held = pids->length;

	kp_add_descendants(arena, pids);
	return nr_held;
}

static void drop_ended_descendants(struct kp_watch *watch)
{
	size_t nr_kept = watch->spec.pids.length;

	kp_each_in(process, watch->processes.items + nr_kept, watch->processes.length - nr_kept) {
		if (kp_handle_has_ended(process))
			kp_handle_close(process);
		else
			watch->processes.items[nr_kept++] = *process;
	}
	watch->processes.length = nr_kept;
}

int kp_processes_grow(struct kp_watch *watch)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_numbers pids = { 0 };
	struct kp_handle process;
	struct kp_error err;

	if (!watch->spec.with_tree)
		return 0;
	drop_ended_descendants(watch);
	for (size_t i = list_kin(watch, &arena, &pids); i < pids.length; i++) {
		const int ret = kp_handle_open(&process, pids.items[i], &err);

		if (ret)
			kp_handle_close(&process);
		else
			*kp_push(&watch->report.arena, &watch->processes) = process;
		if (ret == -EMFILE)
			return ret;
	}
	return 0;
}

static void note_left_out(struct kp_watch *watch)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_numbers pids = { 0 };
	const size_t nr_held = list_kin(watch, &arena, &pids), nr_others = pids.length - nr_held;

	if (!nr_others)
		return;
	watch->left_out = kp_arena_format(
		&watch->report.arena, "%zu existing child process%s left out; --tree includes %s",
		nr_others, nr_others == 1 ? " is" : "es are", nr_others == 1 ? "it" : "them");
	kp_strings_add(&watch->report.arena, &watch->report.warnings, watch->left_out);
}

int kp_processes_open(struct kp_watch *watch, struct kp_error *err)
{
	kp_each(pid, &watch->spec.pids) {
		struct kp_handle *process = kp_push(&watch->report.arena, &watch->processes);
		const int ret = kp_handle_open(process, *pid, err);

		if (ret)
			return ret;
		if (kp_handle_has_ended(process))
			return kp_fail(err, -ESRCH, "there is no process %d", *pid);
	}
	if (!watch->spec.with_tree)
		note_left_out(watch);
	return kp_processes_grow(watch)
		       ? kp_fail(err, -EMFILE,
				 "the tree has too many processes: raise the hard limit on "
				 "descriptors (ulimit -Hn)")
		       : 0;
}

bool kp_watch_has_ended(const struct kp_watch *watch)
{
	kp_each_in(process, watch->processes.items, watch->spec.pids.length)
		if (!kp_handle_has_ended(process))
			return false;
	return true;
}

#include "core/sample/tasks.h"

static size_t find(const struct kp_tasks *tasks, uint32_t tid)
{
	const size_t at = kp_index_find(&tasks->tids, &tid, sizeof(tid));

	return at == KP_NOT_FOUND ? at : tasks->rows.items[at];
}

static size_t add(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns)
{
	struct kp_report *report = tasks->report;
	const size_t known = kp_index_find(&tasks->tids, &tid, sizeof(tid)),
		     position = report->threads.length;

	if (position == KP_MAX_TASKS) {
		if (known != KP_NOT_FOUND)
			tasks->rows.items[known] = KP_NOT_FOUND;
		return KP_NOT_FOUND;
	}
	if (known == KP_NOT_FOUND) {
		kp_index_add(&report->arena, &tasks->tids, &tid, sizeof(tid));
		*kp_push(&report->arena, &tasks->rows) = position;
	} else {
		tasks->rows.items[known] = position;
	}
	*kp_push(&report->arena, &tasks->facts) = (struct kp_task_facts){ KP_NOT_FOUND, KP_NONE };

	struct kp_row *row = kp_row_add(report, &report->threads);

	row->pid = pid == UINT32_MAX ? KP_NONE : (int64_t)pid;
	row->tid = tid == UINT32_MAX ? KP_NONE : (int64_t)tid;
	row->state = "running";
	row->start_ns = at_ns;
	if (position + 1 == KP_MAX_TASKS)
		kp_report_warn(report,
			       "only the first %d threads have rows; the rest is unattributed",
			       KP_MAX_TASKS);
	return position;
}

size_t kp_tasks_row(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns)
{
	const size_t row = find(tasks, tid);

	return row != KP_NOT_FOUND ? row : add(tasks, pid, tid, at_ns);
}

/* A tid that comes back after its thread's end is another thread. */
static size_t living_row(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns)
{
	const size_t row = kp_tasks_row(tasks, pid, tid, at_ns);
	const int64_t end_ns =
		row == KP_NOT_FOUND ? KP_NONE : tasks->report->threads.items[row].end_ns;

	return end_ns != KP_NONE && end_ns < at_ns &&
			       kp_equal(tasks->report->threads.items[row].state, "exited")
		       ? add(tasks, pid, tid, at_ns)
		       : row;
}

static void inherit_names(struct kp_tasks *tasks, size_t child)
{
	struct kp_row *rows = tasks->report->threads.items;
	const size_t parent = tasks->facts.items[child].parent;

	if (parent == KP_NOT_FOUND)
		return;
	rows[child].name = rows[child].name ? rows[child].name : rows[parent].name;
	rows[child].program = rows[child].program ? rows[child].program : rows[parent].program;
}

void kp_tasks_fork(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, uint32_t parent_tid,
		   int64_t at_ns)
{
	const size_t child = living_row(tasks, pid, tid, at_ns);

	if (child == KP_NOT_FOUND)
		return;
	tasks->report->threads.items[child].start_ns = at_ns;
	tasks->facts.items[child].parent = find(tasks, parent_tid);
	inherit_names(tasks, child);
}

void kp_tasks_name(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, const char *name,
		   bool by_exec, int64_t at_ns)
{
	const size_t at =
		by_exec ? living_row(tasks, pid, tid, at_ns) : kp_tasks_row(tasks, pid, tid, at_ns);

	if (at == KP_NOT_FOUND)
		return;

	struct kp_row *row = &tasks->report->threads.items[at];

	name = kp_intern(&tasks->report->arena, &tasks->names, name);
	if (by_exec || (pid == tid && !row->program))
		row->program = name;
	if (at_ns >= tasks->facts.items[at].named_ns) {
		tasks->facts.items[at].named_ns = at_ns;
		row->name = name;
	}
}

void kp_tasks_exit(struct kp_tasks *tasks, uint32_t pid, uint32_t tid, int64_t at_ns)
{
	const size_t at = kp_tasks_row(tasks, pid, tid, at_ns);

	if (at == KP_NOT_FOUND)
		return;
	tasks->report->threads.items[at].state = "exited";
	tasks->report->threads.items[at].end_ns = at_ns;
}

int64_t kp_count_processes(struct kp_report *report)
{
	struct kp_index pids = { 0 };

	kp_each(row, &report->threads)
		kp_index_add(&report->arena, &pids, &row->pid, sizeof(row->pid));
	return (int64_t)pids.keys.length;
}

void kp_tasks_settle(struct kp_tasks *tasks)
{
	struct kp_row *rows = tasks->report->threads.items;

	for (size_t i = 0; i < tasks->facts.length; i++) {
		const size_t leader = find(tasks, (uint32_t)rows[i].pid);

		inherit_names(tasks, i);
		if (!rows[i].program && leader != KP_NOT_FOUND)
			rows[i].program = rows[leader].program;
	}
}

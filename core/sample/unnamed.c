#include "core/sample/unnamed.h"

#include "core/base/text.h"

#include <string.h>

#define MOST_FILES_NAMED 3
#define LEAST_PERCENT 10

static bool is_missed(const struct kp_module *module)
{
	return module->lacked_name && module->problem && *module->path == '/' &&
	       (!module->is_generated || kp_after(module->path, "/memfd:"));
}

/* One warning for all the files that have the problem of `first`. */
static void warn_of_files(struct kp_spaces *spaces, struct kp_module **first,
			  struct kp_report *report)
{
	const char *problem = (*first)->problem;
	char list[1024] = "";
	size_t nr_files = 0;

	kp_each_in(module, first,
		   spaces->modules.length - (size_t)(first - spaces->modules.items)) {
		if (!is_missed(*module) || !kp_equal((*module)->problem, problem))
			continue;
		(*module)->lacked_name = false;
		if (nr_files++ < MOST_FILES_NAMED)
			kp_append(list, sizeof(list), "%s%.250s", *list ? ", " : "",
				  (*module)->path);
	}
	if (nr_files > MOST_FILES_NAMED)
		kp_append(list, sizeof(list), " and %zu more", nr_files - MOST_FILES_NAMED);
	kp_report_warn(report, "%s function names for %s: %s",
		       (*first)->is_salvaged ? "missing" : "no", list, problem);
}

/* The largest share that stacks which end in one of these labels have of any event. */
static double percent_in(const struct kp_index *labels, const struct kp_report *report,
			 struct kp_arena *arena)
{
	struct share {
		double part, whole;
	} *shares = kp_arena_alloc(arena, report->events.length * sizeof(*shares));
	double most = 0;

	kp_each(row, &report->threads) {
		kp_each(weight, &row->profile) {
			const struct kp_strings *stack = &report->stacks.items[weight->stack];
			const char *name = stack->length ? stack->items[stack->length - 1] : "";

			shares[weight->event].whole += (double)weight->value;
			if (*name == '[' &&
			    kp_index_find(labels, name, strlen(name)) != KP_NOT_FOUND)
				shares[weight->event].part += (double)weight->value;
		}
	}
	kp_each_in(share, shares, report->events.length)
		if (share->part > 0)
			most = KP_MAX(most, 100 * share->part / share->whole);
	return most;
}

static void warn_of_generated(const struct kp_spaces *spaces, struct kp_report *report)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_index labels = { 0 };

	kp_each(module, &spaces->modules)
		if ((*module)->is_generated && (*module)->label && !is_missed(*module))
			kp_index_add(&arena, &labels, (*module)->label, strlen((*module)->label));

	const double percent = labels.keys.length ? percent_in(&labels, report, &arena) : 0;

	if (percent >= LEAST_PERCENT)
		kp_report_warn(
			report,
			"%d%% of the profile is in generated code that no /tmp/perf-PID.map names. "
			"To get one, run java (17 or later) with -XX:+UnlockDiagnosticVMOptions "
			"-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, node with "
			"--perf-basic-prof, or Python (3.12 or later) with -X perf",
			(int)percent);
}

void kp_warn_of_unnamed(struct kp_spaces *spaces, struct kp_report *report)
{
	warn_of_generated(spaces, report);
	kp_each(module, &spaces->modules)
		if (is_missed(*module))
			warn_of_files(spaces, module, report);
}

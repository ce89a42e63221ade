/* A baseline stays small by keeping only the largest functions. */
#include "core/report/functions.h"

#include <stdlib.h>

static int descending(const void *a, const void *b)
{
	return (*(const double *)a < *(const double *)b) -
	       (*(const double *)a > *(const double *)b);
}

static double *sums_by_stack(struct kp_arena *arena, const struct kp_report *report, size_t event)
{
	double *sums = kp_arena_alloc(arena, report->stacks.length * sizeof(*sums));

	kp_each(row, &report->threads)
		kp_each(weight, &row->profile)
			sums[weight->stack] +=
				(size_t)weight->event == event ? (double)weight->value : 0;
	return sums;
}

double kp_trimmed_amount(struct kp_arena *arena, const struct kp_report *report, size_t event)
{
	if (report->nr_top_functions < 1 ||
	    report->stacks.length < (size_t)report->nr_top_functions)
		return 0;

	double *sums = sums_by_stack(arena, report, event);

	qsort(sums, report->stacks.length, sizeof(*sums), descending);
	return sums[report->nr_top_functions - 1];
}

static bool *find_largest(struct kp_arena *arena, const struct kp_report *report)
{
	bool *is_kept = kp_arena_alloc(arena, report->stacks.length);

	for (size_t event = 0; event < report->events.length; event++) {
		const double least = kp_trimmed_amount(arena, report, event);
		const double *sums = sums_by_stack(arena, report, event);

		for (size_t i = 0; i < report->stacks.length; i++)
			is_kept[i] |= sums[i] > 0 && sums[i] >= least;
	}
	return is_kept;
}

/* Leaves the module and the function of each stack, and joins those that are then the same. */
static void drop_inlined_calls(struct kp_report *report)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_strings *stacks = report->stacks.items;
	struct kp_index known = { 0 };

	report->stacks.items = NULL;
	report->stacks.length = report->stacks.capacity = 0;
	kp_each(row, &report->threads) {
		struct kp_index weights = { 0 };

		row->created_at = KP_NONE;
		kp_each(old, &row->profile) {
			const struct kp_strings *stack = &stacks[old->stack];
			const int64_t key[] = { old->event,
						kp_report_add_stack(report, &known, stack->items,
								    KP_MIN(stack->length, 2)) };
			const size_t nr_kept = weights.keys.length;
			const size_t at = kp_index_add(&arena, &weights, key, sizeof(key));
			struct kp_weight *kept = &row->profile.items[at];

			if (at == nr_kept)
				*kept = (struct kp_weight){ .event = key[0],
							    .stack = key[1],
							    .value = old->value };
			else
				kept->value += old->value;
		}
		row->profile.length = weights.keys.length;
	}
}

void kp_report_trim_functions(struct kp_report *report, size_t most)
{
	if (!kp_report_is_real(report))
		drop_inlined_calls(report);
	if (report->stacks.length <= most)
		return;
	report->nr_top_functions = (int64_t)most;

	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const bool *is_kept = find_largest(&arena, report);
	int64_t *numbers = kp_arena_take(&arena, report->stacks.length * sizeof(*numbers));
	size_t nr_stacks = 0;

	for (size_t i = 0; i < report->stacks.length; i++) {
		numbers[i] = (int64_t)nr_stacks;
		if (is_kept[i])
			report->stacks.items[nr_stacks++] = report->stacks.items[i];
	}
	report->stacks.length = nr_stacks;
	kp_each(row, &report->threads) {
		size_t nr_weights = 0;

		row->created_at = KP_NONE;
		kp_each(weight, &row->profile) {
			if (!is_kept[weight->stack])
				continue;
			weight->stack = numbers[weight->stack];
			row->profile.items[nr_weights++] = *weight;
		}
		row->profile.length = nr_weights;
	}
}

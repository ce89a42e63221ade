/* The snapshots of each process, in order. */
#include "cli/inputs.h"

#include <stdlib.h>

static int in_order(const void *a, const void *b, void *entries)
{
	const struct kp_entry *left = (const struct kp_entry *)entries + *(const size_t *)a,
			      *right = (const struct kp_entry *)entries + *(const size_t *)b;

	if (left->final != right->final)
		return left->final - right->final;
	return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

struct kp_history *kp_inputs_histories(const struct kp_inputs *inputs)
{
	const struct kp_catalog *catalog = &inputs->catalog;
	struct kp_history *histories =
		kp_arena_alloc(&kp_scratch, catalog->images.keys.length * sizeof(*histories));

	for (size_t i = 0; i < catalog->entries.length; i++) {
		const struct kp_entry *entry = &catalog->entries.items[i];

		if (!entry->is_copy && catalog->launches.items[entry->launch].is_chosen &&
		    (entry->final || entry->sequence != KP_NONE))
			*kp_push(&kp_scratch, &histories[entry->image]) = i;
	}
	kp_each_in(history, histories, catalog->images.keys.length)
		if (history->length)
			qsort_r(history->items, history->length, sizeof(size_t), in_order,
				catalog->entries.items);
	return histories;
}

void kp_inputs_steps(const struct kp_inputs *inputs, const struct kp_history *history,
		     kp_step_handler *handle, void *context)
{
	for (size_t i = 0; i < history->length; i++) {
		struct kp_report earlier, later;

		kp_inputs_load(inputs, history->items[i], &later);
		kp_report_init(&earlier, NULL);

		const int64_t end_ns = later.process.elapsed_ns;

		if (i) {
			kp_inputs_load(inputs, history->items[i - 1], &earlier);
			kp_report_subtract(&later, &earlier);
		}
		handle(context, &later, KP_MAX(earlier.process.elapsed_ns, 0), end_ns,
		       KP_MAX(earlier.sequence, 0));
		kp_report_deinit(&earlier);
		kp_report_deinit(&later);
	}
}

#include "core/report/functions.h"

#include <stdlib.h>
#include <string.h>

bool kp_report_has_profile(const struct kp_report *report, size_t event)
{
	kp_each(row, &report->threads)
		kp_each(weight, &row->profile)
			if ((size_t)weight->event == event)
				return true;
	return false;
}

size_t kp_report_profiled_event(const struct kp_report *report, size_t preferred)
{
	if (!kp_report_is_simulated(report))
		return kp_report_sampled_event(report, preferred);
	if (kp_report_has_profile(report, preferred))
		return preferred;
	if (kp_report_has_profile(report, kp_report_lead_event(report)))
		return kp_report_lead_event(report);
	kp_each(row, &report->threads)
		if (row->profile.length)
			return (size_t)row->profile.items->event;
	return KP_NOT_FOUND;
}

const char *kp_module_in_frame(struct kp_arena *arena, const char *frame)
{
	return *frame == '[' && kp_ends_with(frame, "]")
		       ? kp_arena_format(arena, "%.*s", (int)strlen(frame) - 2, frame + 1)
		       : NULL;
}

/* An exact count's stack is a module, a function and its inlined calls, which count as its own. */
static struct kp_function leaf_of(struct kp_arena *arena, const struct kp_strings *stack,
				  bool is_exact)
{
	const char *name = stack->length ? stack->items[stack->length - 1] : "[unknown]";

	if (is_exact && stack->length > 1)
		return (struct kp_function){ stack->items[1],
					     kp_module_in_frame(arena, stack->items[0]), true,
					     NULL };

	const char *module = kp_module_in_frame(arena, name);

	return (struct kp_function){ name, module, !module, NULL };
}

/* Where an event has a profile, a function that it does not name has none of it. */
static struct kp_count *zero_counts(struct kp_arena *arena, const struct kp_report *report)
{
	struct kp_count *counts = kp_arena_take(arena, report->events.length * sizeof(*counts));

	kp_each_in(count, counts, report->events.length)
		*count = KP_EMPTY_SUM;
	kp_each(row, &report->threads) {
		kp_each(weight, &row->profile) {
			const struct kp_count *total = &report->totals[weight->event];

			counts[weight->event] =
				(struct kp_count){ .known = true,
						   .partial = total->partial,
						   .has_samples = total->has_samples };
		}
	}
	return counts;
}

static int largest_first(const void *a, const void *b, void *event)
{
	const struct kp_function *left = a, *right = b;
	const uint64_t x = left->counts[*(size_t *)event].value,
		       y = right->counts[*(size_t *)event].value;
	const int order = x != y ? (x < y) - (x > y) : strcmp(left->name, right->name);

	return order ? order
		     : strcmp(left->module ? left->module : "", right->module ? right->module : "");
}

struct sums {
	struct kp_arena *arena;
	struct kp_functions functions;
	struct kp_index keys;
	const struct kp_count *zeros;
	size_t nr_events;
};

static struct kp_count *counts_of(struct sums *sums, struct kp_function leaf)
{
	const char *module = leaf.module ? leaf.module : "";
	const size_t size = sums->nr_events * sizeof(*leaf.counts);
	const size_t at = kp_index_add_text(
		sums->arena, &sums->keys,
		kp_arena_format(sums->arena, "%zu %s%s", strlen(module), module, leaf.name));

	if (at == sums->functions.length) {
		leaf.counts = memcpy(kp_arena_take(sums->arena, size), sums->zeros, size);
		*kp_push(sums->arena, &sums->functions) = leaf;
	}
	return sums->functions.items[at].counts;
}

struct kp_functions kp_functions_of(struct kp_arena *arena, const struct kp_report *report,
				    size_t event)
{
	struct sums sums = { .arena = arena,
			     .zeros = zero_counts(arena, report),
			     .nr_events = report->events.length };
	/* Threads and events share stacks, so each is looked up once: as sampled, and as exact. */
	struct kp_count **by_stack =
		kp_arena_alloc(arena, 2 * report->stacks.length * sizeof(struct kp_count *));

	kp_each(row, &report->threads) {
		kp_each(weight, &row->profile) {
			const bool is_exact = !weight->samples;
			struct kp_count **counts = &by_stack[2 * weight->stack + is_exact];

			if (!*counts)
				*counts = counts_of(
					&sums, leaf_of(arena, &report->stacks.items[weight->stack],
						       is_exact));
			kp_count_add(&(*counts)[weight->event],
				     &(struct kp_count){ .value = (uint64_t)weight->value,
							 .samples = (uint64_t)weight->samples,
							 .known = true });
		}
	}
	if (event != KP_NOT_FOUND && sums.functions.length)
		qsort_r(sums.functions.items, sums.functions.length, sizeof(struct kp_function),
			largest_first, &event);
	return sums.functions;
}

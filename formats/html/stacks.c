/* The stacks of a comparison's two runs, matched for the flame graph of their difference. */
#include "core/gate/movers.h"
#include "formats/html/hints.h"
#include "formats/json/json.h"

#include <stdlib.h>
#include <string.h>

struct pair {
	const size_t *names; /* by their numbers */
	size_t length;
	double amounts[2];
	double merit;
};

struct matching {
	struct kp_arena *arena;
	const struct kp_report *const *reports; /* the first is NULL if there is no baseline */
	struct kp_index names, stacks;
	size_t *numbers[2]; /* of each side's stacks, among `stacks` */
};

static void number_stacks(struct matching *matching, size_t side, const struct kp_stacks *stacks)
{
	struct kp_arena *arena = matching->arena;

	matching->numbers[side] = kp_arena_take(arena, stacks->length * sizeof(size_t));
	kp_each(stack, stacks) {
		size_t *names = kp_arena_take(arena, stack->length * sizeof(*names));

		for (size_t i = 0; i < stack->length; i++)
			names[i] = kp_index_add_text(arena, &matching->names, stack->items[i]);
		matching->numbers[side][stack - stacks->items] = kp_index_add(
			arena, &matching->stacks, names, stack->length * sizeof(*names));
	}
}

static void add_side(const struct matching *matching, size_t side, size_t event, struct pair *pairs)
{
	kp_each(row, &matching->reports[side]->threads)
		kp_each(weight, &row->profile)
			if ((size_t)weight->event == event)
				pairs[matching->numbers[side][weight->stack]].amounts[side] +=
					(double)weight->value;
}

static int worthiest_first(const void *a, const void *b)
{
	const struct pair *left = a, *right = b;

	return (left->merit < right->merit) - (left->merit > right->merit);
}

/* By share of the work and of the change. What a baseline may merely have left out has none. */
static void rank(struct pair *pairs, size_t length, const double trimmed[2])
{
	double work = 1, change = 1;

	kp_each_in(pair, pairs, length) {
		work += fmax(pair->amounts[0], pair->amounts[1]);
		change += fabs(pair->amounts[1] - pair->amounts[0]);
	}
	kp_each_in(pair, pairs, length) {
		const double *amounts = pair->amounts;

		if ((amounts[0] > 0 || amounts[1] > trimmed[0]) &&
		    (amounts[1] > 0 || amounts[0] > trimmed[1]))
			pair->merit = fmax(amounts[0], amounts[1]) / work +
				      fabs(amounts[1] - amounts[0]) / change;
	}
	qsort(pairs, length, sizeof(*pairs), worthiest_first);
}

static json_t *pair_json(const struct pair *pair, struct kp_index *used, struct kp_arena *arena,
			 const struct kp_index *names)
{
	json_t *frames = json_array();

	kp_each_in(name, pair->names, pair->length)
		json_array_append_new(frames,
				      json_integer((json_int_t)kp_index_add_text(
					      arena, used, names->keys.items[*name].bytes)));
	return json_pack("[off]", frames, pair->amounts[0], pair->amounts[1]);
}

static json_t *event_json(const struct matching *matching, const struct kp_column *event,
			  size_t most, struct kp_index *used)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t length = matching->stacks.keys.length;
	struct pair *pairs = kp_arena_alloc(&arena, length * sizeof(*pairs));
	double trimmed[2] = { 0 }, totals[2] = { 0 };
	json_t *stacks = json_array();

	for (size_t i = 0; i < length; i++) {
		const struct kp_key *key = &matching->stacks.keys.items[i];

		pairs[i].names = key->bytes;
		pairs[i].length = key->size / sizeof(size_t);
	}
	for (size_t side = !matching->reports[0]; side < 2; side++) {
		const struct kp_report *report = matching->reports[side];
		const size_t column = kp_report_find_event(report, event->name);

		add_side(matching, side, column, pairs);
		trimmed[side] = kp_trimmed_amount(&arena, report, column);
		totals[side] = (double)report->totals[column].value;
	}
	rank(pairs, length, trimmed);
	for (size_t i = 0; i < KP_MIN(length, most) && pairs[i].merit > 0; i++)
		json_array_append_new(
			stacks, pair_json(&pairs[i], used, matching->arena, &matching->names));
	return json_pack("{sososbs[ff]s[ff]so}", "event", kp_json_text(event->name), "unit",
			 kp_json_text(event->unit), "simulated",
			 kp_equal(event->source, "simulated"), "totals", totals[0], totals[1],
			 "trimmed", trimmed[0], trimmed[1], "stacks", stacks);
}

static bool has_stacks(const struct kp_comparison *comparison, size_t event)
{
	const struct kp_column *column = &comparison->reports[1]->events.items[event];

	if (!comparison->reports[0])
		return kp_report_has_profile(comparison->reports[1], event);
	return kp_has_functions(
		comparison,
		&(struct kp_finding){ .event = column->name,
				      .is_exact = kp_equal(column->source, "simulated") });
}

json_t *kp_stack_differences(const struct kp_comparison *comparison, size_t most)
{
	const struct kp_report *changed = comparison->reports[1];

	if (!changed || !changed->stacks.length || comparison->standing == KP_FAILED)
		return json_null();

	struct kp_comparison own = { .reports = { comparison->reports[0], changed } };
	struct matching matching = { .arena = &own.arena, .reports = own.reports };
	struct kp_stacks shared[2] = { 0 };
	struct kp_index used = { 0 };
	json_t *events = json_array(), *names = json_array();
	KP_LIST(const struct kp_column *) profiled = { 0 };

	if (own.reports[0])
		kp_shared_stacks(&own, shared);
	else
		shared[1] = changed->stacks;
	for (size_t side = 0; side < 2; side++)
		number_stacks(&matching, side, &shared[side]);
	for (size_t i = 0; i < changed->events.length; i++)
		if (has_stacks(&own, i))
			*kp_push(&own.arena, &profiled) = &changed->events.items[i];
	kp_each(event, &profiled)
		json_array_append_new(events,
				      event_json(&matching, *event, most / profiled.length, &used));
	kp_each(name, &used.keys)
		json_array_append_new(names, kp_json_text(name->bytes));
	kp_arena_deinit(&own.arena);
	return json_pack("{soso}", "names", names, "events", events);
}

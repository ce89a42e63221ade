/* Makes a plan by trying: what opens together stays together. */
#include "core/base/sys.h"
#include "core/count/planner.h"

/* The two sides of a ratio: cycles and instructions, or accesses and their misses. */
static bool are_pair(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	if (a->type != b->type || a->exclude_user != b->exclude_user || a->pinned || b->pinned)
		return false;
	if (a->type == PERF_TYPE_HW_CACHE)
		return (a->config ^ b->config) == PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
	return a->type == PERF_TYPE_HARDWARE && (a->config ^ b->config) == 1 &&
	       (a->config & PERF_HW_EVENT_MASK) <= PERF_COUNT_HW_BRANCH_MISSES;
}

static bool belong_together(const struct planner *planner, const struct kp_event *first,
			    const struct kp_event *other, uint32_t nr_taken)
{
	if (first->braces || other->braces)
		return first->braces == other->braces;
	if (kp_is_hardware(&first->attr) || kp_is_hardware(&other->attr))
		return nr_taken == 1 && !planner->options->pairs_apart &&
		       are_pair(&first->attr, &other->attr);
	return (first->attr.type == PERF_TYPE_BREAKPOINT) ==
	       (other->attr.type == PERF_TYPE_BREAKPOINT);
}

/* A task's software group is enabled exactly while it is on a CPU: that time is task-clock. */
static bool is_free_clock(const struct planner *planner, const struct kp_event *event)
{
	return !planner->options->keep_clock && !event->braces && !event->problem &&
	       kp_is_clock(&event->attr) && event->attr.config == PERF_COUNT_SW_TASK_CLOCK;
}

/* Each event of a thread costs some microseconds to open, and some at every switch. */
static bool can_be_spared(const struct planner *planner, uint32_t index)
{
	return planner->options->for_lean && !planner->plan->events.items[index].braces &&
	       planner->plan->placements[index].account == KP_ACCOUNT_SWITCHES;
}

static void place_last(struct planner *planner, uint32_t switches)
{
	kp_place_event(planner, switches);
	if (planner->plan->placements[switches].source == KP_SOURCE_PERF &&
	    planner->current->nr_members > 1)
		planner->current->ends_in_switches = true;
}

/* Slots comes first, wherever it is listed, and what needs it follows before any split. */
static void place_packed(struct planner *planner, uint32_t braces)
{
	const struct kp_events *events = &planner->plan->events;

	for (uint32_t slots = 0; slots < events->length; slots++) {
		const struct kp_event *leader = &events->items[slots];

		if (!leader->leads_packed || leader->braces != braces || planner->placed[slots])
			continue;

		const struct perf_event_attr asked = leader->attr;

		planner->current = NULL;
		kp_place_event(planner, slots);
		planner->slots_problem = leader->problem;
		for (uint32_t i = 0; i < events->length; i++) {
			const struct kp_event *event = &events->items[i];

			if (event->is_packed && event->braces == braces && !planner->placed[i] &&
			    event->attr.exclude_user == asked.exclude_user &&
			    event->attr.exclude_kernel == asked.exclude_kernel &&
			    event->parts.length == leader->parts.length)
				kp_place_event(planner, i);
		}
		planner->slots_problem = NULL;
	}
}

static void place_group(struct planner *planner, uint32_t first)
{
	struct kp_plan *plan = planner->plan;
	const struct kp_event *events = plan->events.items;
	uint32_t clock = UINT32_MAX, switches = UINT32_MAX, nr_taken = 0;

	planner->current = NULL;
	if (events[first].braces)
		place_packed(planner, events[first].braces);
	for (uint32_t i = first; i < plan->events.length; i++) {
		if (planner->placed[i] || events[i].problem ||
		    (i != first && !belong_together(planner, &events[first], &events[i], nr_taken)))
			continue;
		nr_taken++;
		if (clock == UINT32_MAX && is_free_clock(planner, &events[i]))
			clock = i;
		else if (switches == UINT32_MAX && can_be_spared(planner, i))
			switches = i;
		else
			kp_place_event(planner, i);
	}
	if (switches != UINT32_MAX)
		place_last(planner, switches);
	if (clock == UINT32_MAX)
		return;
	if (!planner->current) {
		kp_place_event(planner, clock);
		return;
	}
	planner->placed[clock] = true;
	plan->placements[clock].source = KP_SOURCE_PERF;
	plan->placements[clock].group = (uint32_t)(planner->current - plan->groups);
	plan->placements[clock].word = planner->current->first_word + KP_WORD_ENABLED;
}

static void warn_of_clock(const struct planner *planner, const struct kp_event *event)
{
	if (!event->problem && kp_is_clock(&event->attr) &&
	    event->attr.exclude_user != event->attr.exclude_kernel)
		kp_strings_addf(planner->arena, planner->warnings,
				"event '%.*s': the clock runs in the program and in the kernel "
				"alike, whatever its modifier; '%s' is that part",
				KP_MAX_EVENT_NAME, event->name,
				event->attr.exclude_user ? "system-time" : "user-time");
}

static void warn_of_whole_core(const struct planner *planner)
{
	kp_each(event, &planner->plan->events) {
		if (event->whole_core && !event->problem) {
			kp_strings_addf(
				planner->arena, planner->warnings,
				"event '%.*s' counts both hardware threads of a core, so "
				"top-down shares hold only for whole cores, or with SMT off",
				KP_MAX_EVENT_NAME, event->name);
			return;
		}
	}
}

static void conclude(struct planner *planner)
{
	struct kp_plan *plan = planner->plan;

	plan->account_word = plan->nr_words;
	plan->nr_words += KP_ACCOUNT_WORDS;
	for (size_t i = 0; i < plan->events.length; i++) {
		const struct kp_event *event = &plan->events.items[i];
		const struct kp_placement *placement = &plan->placements[i];

		if (placement->source == KP_SOURCE_ACCOUNTING)
			plan->source_accounts |= kp_accounts_behind(placement->account);
		if (placement->source == KP_SOURCE_ACCOUNTING && !kp_is_life_part(&event->attr))
			plan->plain_accounts |= KP_ACCOUNT_BIT(placement->account);
		if (placement->account && event->attr.type != KP_TYPE_WAIT)
			plan->spare_accounts |= KP_ACCOUNT_BIT(placement->account);
		if (event->problem && event->requested)
			kp_strings_addf(planner->arena, planner->warnings, "event '%.*s': %s",
					KP_MAX_EVENT_NAME, event->name, event->problem);
	}
}

int kp_plan_make(struct kp_plan *plan, const struct kp_events *events,
		 struct kp_plan_options *options, struct kp_arena *arena,
		 struct kp_counters *counters, struct kp_strings *warnings)
{
	const size_t length = events->length, room = length + KP_MAX_CORE_TYPES;
	struct planner planner = { .plan = plan,
				   .options = options,
				   .arena = arena,
				   .counters = counters,
				   .warnings = warnings };

	*plan = (struct kp_plan){
		.events = *events,
		.placements = kp_arena_alloc(arena, room * sizeof(*plan->placements)),
		.groups = kp_arena_alloc(arena, room * sizeof(*plan->groups)),
		.members = kp_arena_alloc(arena, room * sizeof(*plan->members)),
	};
	*counters = (struct kp_counters){
		.plan = plan,
		.keeper = options->keeper,
		.fds = kp_arena_alloc(arena, room * KP_MAX_CORE_TYPES * sizeof(*counters->fds)),
		.faults = kp_arena_alloc(arena, room),
	};
	if (!plan->placements || !plan->groups || !plan->members || !counters->fds ||
	    !counters->faults)
		return -ENOMEM;
	for (size_t i = 0; i < length; i++) {
		plan->placements[i].source = KP_SOURCE_NONE;
		if (options->source != KP_SOURCE_PERF && !events->items[i].problem)
			plan->placements[i].account = kp_account_for(&events->items[i].attr);
		if (events->items[i].attr.type == KP_TYPE_WAIT)
			kp_place_event(&planner, (uint32_t)i);
		warn_of_clock(&planner, &events->items[i]);
	}
	for (uint32_t i = 0; i < length; i++)
		if (!planner.placed[i] && !events->items[i].problem)
			place_group(&planner, i);
	kp_place_witnesses(&planner);
	if (options->target.pid >= 0)
		warn_of_whole_core(&planner);
	conclude(&planner);
	return 0;
}

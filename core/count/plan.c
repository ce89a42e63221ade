/* Makes a plan by trying: what opens together stays together. */
#include "core/base/sys.h"
#include "core/count/counters.h"

struct planner {
	struct kp_plan *plan;
	struct kp_plan_options *options;
	struct kp_arena *arena;
	struct kp_counters *counters;
	struct kp_strings *warnings;
	struct kp_cores cores;
	bool cores_known;
	int kernel_refusal; /* once seen, not asked for again */
	int last_refusal;   /* of a generic hardware event, with its text: many share it */
	const char *last_problem;
	struct kp_group *current; /* takes the next event, if it fits */
	bool placed[KP_MAX_EVENTS];
};

static const struct kp_cores *cores_of(struct planner *planner)
{
	if (planner->cores_known)
		return &planner->cores;
	planner->cores_known = true;
	kp_cores_find(planner->options->pmus ? planner->options->pmus : KP_SYSFS_PMUS,
		      &planner->cores);
	for (uint32_t i = 0; i < planner->cores.nr_types; i++)
		planner->plan->legs[i] = (struct kp_leg){ planner->cores.types[i], -1 };
	return &planner->cores;
}

static bool is_generic_hardware(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
	       !(attr->config >> PERF_PMU_TYPE_SHIFT);
}

static bool is_core_event(struct planner *planner, const struct perf_event_attr *attr)
{
	const struct kp_cores *cores = cores_of(planner);

	kp_each_in(type, cores->types, cores->nr_types)
		if (attr->type == *type)
			return true;
	return attr->type < PERF_TYPE_MAX;
}

/* These happen inside the kernel, so counting user space alone gives a false 0. */
static bool needs_kernel(const struct kp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !event->fires_in_user;
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static int join(struct planner *planner, struct kp_group *group, uint32_t index)
{
	struct kp_plan *plan = planner->plan;
	struct kp_target *target = &planner->options->target;
	const struct perf_event_attr *attr = &plan->events.items[index].attr;

	plan->members[plan->nr_members] = index;

	int ret = kp_member_open(planner->counters, group, group->nr_members, target);

	/* Before Linux 5.13, a counter cannot be inherited by threads alone. */
	if (ret == -EINVAL && !plan->nr_members && target->inherit && target->threads_only) {
		target->inherit = false;
		ret = kp_member_open(planner->counters, group, 0, target);
		target->inherit = ret != 0;
	}
	if (ret)
		return ret;
	plan->placements[index].source = KP_SOURCE_PERF;
	plan->placements[index].group = (uint32_t)(group - plan->groups);
	plan->placements[index].word = group->first_word + KP_WORD_VALUES + group->nr_members++;
	plan->nr_members++;
	plan->nr_words++;
	plan->nr_fds += group->nr_legs;
	group->is_hardware |= kp_is_hardware(attr);
	group->takes_slots |= group->is_hardware || attr->type == PERF_TYPE_BREAKPOINT;
	if (kp_is_hardware(attr) && group->nr_legs == 1 && target->cpu < 0 &&
	    cores_of(planner)->nr_types > 1)
		group->one_core_type |= is_core_event(planner, attr);
	return 0;
}

static int lead(struct planner *planner, uint32_t index, uint32_t nr_legs)
{
	struct kp_plan *plan = planner->plan;
	struct kp_group *group = &plan->groups[plan->nr_groups];

	*group = (struct kp_group){ .first_member = plan->nr_members,
				    .first_fd = plan->nr_fds,
				    .nr_legs = nr_legs,
				    .first_word = plan->nr_words };

	int ret = join(planner, group, index);

	if (ret)
		return ret;
	plan->nr_words += KP_WORD_VALUES;
	plan->nr_groups++;
	planner->current = group;
	return 0;
}

static int open_somewhere(struct planner *planner, uint32_t index)
{
	const struct kp_event *event = &planner->plan->events.items[index];
	const uint32_t nr_legs =
		is_generic_hardware(&event->attr) ? KP_MAX(cores_of(planner)->nr_types, 1) : 1;
	struct kp_group *current = planner->current;
	int ret = -EINVAL;

	if (current && current->nr_legs == nr_legs && !(ret = join(planner, current, index)))
		return 0;
	if (ret == -EACCES)
		return ret;
	ret = lead(planner, index, nr_legs);
	/* Older Arm kernels cannot aim a generic event at a core type. */
	if (ret && ret != -EACCES && nr_legs > 1)
		ret = lead(planner, index, 1);
	if (!ret && current && event->braces)
		kp_strings_addf(planner->arena, planner->warnings,
				"the event group does not fit the PMU, so it is split before '%s'",
				event->name);
	return ret;
}

static int open_with_widest_scope(struct planner *planner, uint32_t index)
{
	struct kp_event *event = &planner->plan->events.items[index];
	int ret = planner->kernel_refusal;

	if (!ret || event->attr.exclude_kernel)
		ret = open_somewhere(planner, index);
	if ((ret != -EACCES && ret != -EPERM) || event->attr.exclude_kernel ||
	    event->attr.exclude_user || needs_kernel(event))
		return ret;

	const int refusal = ret;

	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	ret = open_somewhere(planner, index);
	if (!ret && event->attr.type == PERF_TYPE_SOFTWARE)
		planner->kernel_refusal = refusal;
	return ret;
}

static const char *explain(struct planner *planner, const struct kp_event *event, int code)
{
	const bool shared = is_generic_hardware(&event->attr) && !event->attr.exclude_user;
	struct kp_error err;

	if (shared && code == planner->last_refusal)
		return planner->last_problem;
	kp_explain_refusal(event, &planner->options->target, code,
			   !kp_is_hardware(&event->attr) || cores_of(planner)->nr_types, &err);

	const char *problem = kp_arena_format(planner->arena, "%s", err.text);

	if (shared) {
		planner->last_refusal = code;
		planner->last_problem = problem;
	}
	return problem;
}

static void place(struct planner *planner, uint32_t index)
{
	struct kp_event *event = &planner->plan->events.items[index];
	struct kp_placement *placement = &planner->plan->placements[index];
	const struct kp_plan_options *options = planner->options;
	const char *problem = NULL;
	int ret = 0;

	planner->placed[index] = true;
	if (event->problem)
		return;
	if (event->attr.type == KP_TYPE_WAIT)
		problem = options->target.cpu >= 0
				  ? "the kernel keeps it for threads, not for CPUs: use 'kpshim "
				    "run', or 'watch -p'"
				  : "only the kernel's accounting has it: unset KPSHIM_SOURCE=perf";
	else if (options->source == KP_SOURCE_ACCOUNTING)
		problem =
			"the kernel's accounting has no such count: unset KPSHIM_SOURCE=accounting";
	else if (options->forbidden)
		problem = options->forbidden;
	else if (needs_kernel(event) && event->attr.exclude_kernel)
		problem = "it happens in the kernel, so user space alone would count a false 0: "
			  "drop ':u'";
	else if (!(ret = open_with_widest_scope(planner, index)))
		return;

	if (placement->account && (event->problem = kp_account_problem(placement->account)))
		placement->account = KP_NO_ACCOUNT;
	else if (placement->account)
		placement->source = KP_SOURCE_ACCOUNTING;
	else
		event->problem = problem ? problem : explain(planner, event, ret);
}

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
	place(planner, switches);
	if (planner->plan->placements[switches].source == KP_SOURCE_PERF &&
	    planner->current->nr_members > 1)
		planner->current->ends_in_switches = true;
}

static void place_group(struct planner *planner, uint32_t first)
{
	struct kp_plan *plan = planner->plan;
	const struct kp_event *events = plan->events.items;
	uint32_t clock = UINT32_MAX, switches = UINT32_MAX, nr_taken = 0;

	planner->current = NULL;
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
			place(planner, i);
	}
	if (switches != UINT32_MAX)
		place_last(planner, switches);
	if (clock == UINT32_MAX)
		return;
	if (!planner->current) {
		place(planner, clock);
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
	const size_t length = events->length;
	struct planner planner = { .plan = plan,
				   .options = options,
				   .arena = arena,
				   .counters = counters,
				   .warnings = warnings };

	*plan = (struct kp_plan){
		.events = *events,
		.placements = kp_arena_alloc(arena, length * sizeof(*plan->placements)),
		.groups = kp_arena_alloc(arena, length * sizeof(*plan->groups)),
		.members = kp_arena_alloc(arena, length * sizeof(*plan->members)),
	};
	*counters = (struct kp_counters){
		.plan = plan,
		.keeper = options->keeper,
		.fds = kp_arena_alloc(arena, length * KP_MAX_CORE_TYPES * sizeof(*counters->fds)),
		.faults = kp_arena_alloc(arena, length),
	};
	if (!plan->placements || !plan->groups || !plan->members || !counters->fds ||
	    !counters->faults)
		return -ENOMEM;
	for (size_t i = 0; i < length; i++) {
		plan->placements[i].source = KP_SOURCE_NONE;
		if (options->source != KP_SOURCE_PERF && !events->items[i].problem)
			plan->placements[i].account = kp_account_for(&events->items[i].attr);
		if (events->items[i].attr.type == KP_TYPE_WAIT)
			place(&planner, (uint32_t)i);
		warn_of_clock(&planner, &events->items[i]);
	}
	for (uint32_t i = 0; i < length; i++)
		if (!planner.placed[i] && !events->items[i].problem)
			place_group(&planner, i);
	conclude(&planner);
	return 0;
}

/* Opens one event of a plan, in the best way that the kernel takes. */
#include "core/base/sys.h"
#include "core/count/planner.h"

static const struct kp_cores *cores_of(struct planner *planner)
{
	if (planner->cores_known)
		return &planner->cores;
	planner->cores_known = true;
	kp_cores_find(planner->options->pmus ? planner->options->pmus : KP_SYSFS_PMUS,
		      &planner->cores);
	for (uint32_t i = 0; i < planner->cores.nr_types; i++)
		planner->plan->legs[i] = (struct kp_leg){ planner->cores.types[i], -1 };
	planner->plan->nr_core_types = planner->cores.nr_types;
	return &planner->cores;
}

static bool is_generic_hardware(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
	       !(attr->config >> PERF_PMU_TYPE_SHIFT);
}

static uint32_t nr_legs_of(struct planner *planner, const struct kp_event *event)
{
	return is_generic_hardware(&event->attr) || (event->on_core && event->parts.length)
		       ? KP_MAX(cores_of(planner)->nr_types, 1)
		       : 1;
}

/* The one PMU that an event names, or 0. */
static uint32_t named_pmu(const struct kp_event *event)
{
	return event->pmu && !(event->on_core && event->parts.length)
		       ? kp_pmu_type(event->attr.type, event->attr.config)
		       : 0;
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
	const struct kp_event *event = kp_plan_event(plan, index);
	const struct perf_event_attr *attr = &event->attr;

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
	if (group->one_core_type && event->on_core)
		group->core_type = named_pmu(event);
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

/* Some kernels take a group of two core types, and then never run it. */
static bool shares_pmus(struct planner *planner, const struct kp_group *group,
			const struct kp_event *event)
{
	const struct kp_plan *plan = planner->plan;

	kp_each_in(member, &plan->members[group->first_member], group->nr_members) {
		const struct kp_event *other = kp_plan_event(plan, *member);

		if (other->on_core && event->on_core && named_pmu(other) != named_pmu(event))
			return false;
	}
	return group->nr_legs == nr_legs_of(planner, event);
}

static int open_somewhere(struct planner *planner, uint32_t index)
{
	const struct kp_event *event = kp_plan_event(planner->plan, index);
	const uint32_t nr_legs = nr_legs_of(planner, event);
	struct kp_group *current = planner->current;
	const bool may_join = current && shares_pmus(planner, current, event);
	int ret = may_join ? join(planner, current, index) : -EINVAL;

	if (!ret || ret == -EACCES || event->is_packed)
		return ret;
	ret = lead(planner, index, nr_legs);
	/* Older Arm kernels cannot aim a generic event at a core type. */
	if (ret && ret != -EACCES && nr_legs > 1 &&
	    (ret != -EOPNOTSUPP || event->attr.exclude_guest) && !event->parts.length)
		ret = lead(planner, index, 1);
	if (!ret && current && event->braces)
		kp_strings_addf(planner->arena, planner->warnings,
				"the event group %s, so it is split before '%s'",
				may_join ? "does not fit the PMU"
					 : "has events that count on different core types",
				event->name);
	return ret;
}

/* Some PMUs, such as Apple's, cannot count in guests, and must be told not to. */
static int open_with_or_without_guests(struct planner *planner, uint32_t index)
{
	struct perf_event_attr *attr = &kp_plan_event(planner->plan, index)->attr;
	const int ret = open_somewhere(planner, index);

	if (ret != -EOPNOTSUPP || attr->exclude_guest || attr->exclude_host)
		return ret;
	attr->exclude_guest = 1;
	if (!open_somewhere(planner, index))
		return 0;
	attr->exclude_guest = 0;
	return ret;
}

static int open_with_widest_scope(struct planner *planner, uint32_t index)
{
	struct kp_event *event = &planner->plan->events.items[index];
	int ret = planner->kernel_refusal;

	if (!ret || event->attr.exclude_kernel)
		ret = open_with_or_without_guests(planner, index);
	if ((ret != -EACCES && ret != -EPERM) || event->attr.exclude_kernel ||
	    event->attr.exclude_user || needs_kernel(event))
		return ret;

	const int refusal = ret;

	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	ret = open_with_or_without_guests(planner, index);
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

void kp_place_event(struct planner *planner, uint32_t index)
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
	else if (event->is_packed && planner->slots_problem)
		problem = planner->slots_problem;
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

/* Counters that are read one by one, or sampled, have no reading that a witness could be in. */
static bool wants_witness(const struct kp_plan *plan, uint32_t core_type)
{
	kp_each_in(group, plan->groups, plan->nr_groups) {
		const uint32_t leader = plan->members[group->first_member];
		const struct perf_event_attr *attr = &kp_plan_event(plan, leader)->attr;

		if (leader < plan->events.length && group->core_type &&
		    group->core_type != core_type && !attr->read_format && !attr->sample_period)
			return true;
	}
	return false;
}

static void add_witness(struct planner *planner, uint32_t core_type)
{
	/* Intel's reference cycles have a counter of their own. */
	static const uint8_t choices[] = { PERF_COUNT_HW_REF_CPU_CYCLES,
					   PERF_COUNT_HW_INSTRUCTIONS };
	struct kp_plan *plan = planner->plan;
	const uint32_t index = (uint32_t)plan->events.length + plan->nr_witnesses;

	if (!plan->witnesses)
		plan->witnesses =
			kp_arena_alloc(planner->arena, KP_MAX_CORE_TYPES * sizeof(struct kp_event));
	for (size_t i = 0; plan->witnesses && i < KP_LENGTH(choices); i++) {
		*kp_plan_event(plan, index) = (struct kp_event){
			.attr = { .type = PERF_TYPE_HARDWARE,
				  .config = (uint64_t)core_type << PERF_PMU_TYPE_SHIFT | choices[i],
				  .pinned = 1,
				  .exclude_kernel = 1,
				  .exclude_hv = 1 }
		};
		planner->current = NULL;
		if (!open_with_or_without_guests(planner, index)) {
			plan->groups[plan->nr_groups - 1].core_type = core_type;
			plan->nr_witnesses++;
			return;
		}
	}
}

void kp_place_witnesses(struct planner *planner)
{
	kp_each_in(type, planner->cores.types, planner->cores.nr_types)
		if (wants_witness(planner->plan, *type))
			add_witness(planner, *type);
}

/* Plans, opens and reads a family's events. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/events/pfm.h"
#include "core/report/off_cpu.h"
#include "core/watch/family.h"

#include <string.h>
#include <sys/ioctl.h>

#define ATTACH_TRIES 10
#define COUNTS_RING_SIZE ((size_t)128 << 10)
#define TASKS_RING_SIZE ((size_t)512 << 10)
#define SAMPLES_RING_SIZE ((size_t)4 << 20)
#define WAITS_RING_SIZE ((size_t)8 << 20)
#define SWITCHES_RING_SIZE ((size_t)1 << 20)
#define LEAST_SAMPLES_RING_SIZE ((size_t)128 << 10)

static void make_plan(struct kp_watch *watch, struct kp_plan *plan, const struct kp_events *events,
		      enum kp_source source, pid_t tid, struct kp_strings *warnings)
{
	struct kp_plan_options options = { .target = { .pid = tid, .cpu = -1 },
					   .source = source,
					   .forbidden = watch->spec.forbidden,
					   .keep_clock = true };
	struct kp_counters unkept;

	kp_plan_make(plan, events, &options, &watch->report.arena, &unkept, warnings);
	kp_counters_close(&unkept);
}

static struct kp_events parse(struct kp_watch *watch, const char *list)
{
	struct kp_events events;

	kp_events_parse(list, &(struct kp_event_sources){ .ask_pfm = kp_pfm_ask_linked },
			&watch->report.arena, &events, &watch->report.warnings);
	return events;
}

static int plan_sampling(struct kp_watch *watch, struct kp_plan *plan, const char *name,
			 struct kp_error *err)
{
	const struct kp_sampling *sampling = &watch->spec.sampling;
	const struct kp_events events = parse(watch, name);
	struct kp_strings unsaid = { 0 };
	char text[32];
	uint64_t frequency = sampling->frequency, most;

	if (events.length != 1)
		return kp_fail(err, -EINVAL, "--sample takes one event");
	kp_read_text(text, sizeof(text), "/proc/sys/kernel/perf_event_max_sample_rate");
	if (kp_parse_number(text, 10, &most) && !sampling->period && frequency > most) {
		kp_report_warn(&watch->report,
			       "this kernel samples at most %lu times a second "
			       "(kernel.perf_event_max_sample_rate)",
			       most);
		frequency = most;
	}

	struct perf_event_attr *attr = &events.items->attr;

	kp_ask_for_stacks(attr, sampling->stack_size);
	attr->freq = !sampling->period;
	attr->sample_period = sampling->period ? sampling->period : frequency;
	/* With both, the kernel samples every occurrence of a software event. */
	if (!sampling->period)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	make_plan(watch, plan, &events, KP_SOURCE_PERF, 0, &unsaid);
	return plan->nr_groups ? 0
			       : kp_fail(err, -EINVAL, "cannot sample '%s': %s", name,
					 events.items->problem);
}

/* Switches have rings of their own, so that a flood of stacks cannot crowd them out. */
static int plan_off_cpu(struct kp_watch *watch, struct kp_family *family, struct kp_error *err)
{
	const struct kp_events stacks = parse(watch, "context-switches"),
			       switches = parse(watch, "dummy:u");
	struct kp_strings unsaid = { 0 };

	if (watch->spec.source == KP_SOURCE_ACCOUNTING)
		return kp_fail(err, -EINVAL,
			       "--off-cpu needs perf: unset KPSHIM_SOURCE=accounting");
	kp_ask_for_stacks(&stacks.items->attr, watch->spec.sampling.stack_size);
	stacks.items->attr.sample_period = 1;
	kp_ask_for_records(&switches.items->attr);
	switches.items->attr.context_switch = 1;
	make_plan(watch, &family->plans[KP_CHANNEL_WAITS], &stacks, KP_SOURCE_PERF, 0, &unsaid);
	make_plan(watch, &family->plans[KP_CHANNEL_SWITCHES], &switches, KP_SOURCE_PERF, 0,
		  &unsaid);

	const char *problem =
		stacks.items->problem ? stacks.items->problem : switches.items->problem;

	return problem ? kp_fail(err, -EINVAL, "--off-cpu cannot sample context switches: %s",
				 problem)
		       : 0;
}

static void plan_counts(struct kp_watch *watch, struct kp_family *family, pid_t tid)
{
	const struct kp_plan *samples = &family->plans[KP_CHANNEL_SAMPLES];
	struct kp_events events = { 0 };

	kp_each(event, &watch->events) {
		const bool takes_slot =
			kp_is_hardware(&event->attr) || event->attr.type == PERF_TYPE_BREAKPOINT;

		if (samples->nr_groups ? kp_equal_any_case(event->name, samples->events.items->name)
				       : watch->spec.subject == KP_WATCH_TOTALS &&
						 (takes_slot || event->problem ||
						  event->attr.type == KP_TYPE_WAIT))
			continue;
		if (watch->spec.sampling.off_cpu &&
		    kp_equal_any_case(event->name, KP_OFF_CPU_EVENT))
			continue;

		struct kp_event *copy = kp_push(&watch->report.arena, &events);

		/* A group falls apart while its thread dies, so each event speaks for itself. */
		*copy = *event;
		copy->attr.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		copy->attr.inherit_stat =
			watch->spec.subject != KP_WATCH_TOTALS && !family->attaches_late;
		kp_ask_for_records(&copy->attr);
	}
	make_plan(watch, &family->plans[KP_CHANNEL_COUNTS], &events, watch->spec.source, tid,
		  &watch->report.warnings);
}

static void plan_tasks(struct kp_watch *watch, struct kp_family *family, pid_t tid)
{
	const struct kp_events events = parse(watch, "dummy:u");
	struct perf_event_attr *attr = &events.items->attr;
	struct kp_strings unsaid = { 0 };

	kp_ask_for_records(attr);
	attr->task = attr->comm = attr->comm_exec = 1;
	attr->mmap = attr->mmap2 = watch->spec.sampling.wanted || watch->spec.sampling.off_cpu;
	make_plan(watch, &family->plans[KP_CHANNEL_TASKS], &events,
		  watch->spec.source == KP_SOURCE_ACCOUNTING ? KP_SOURCE_ACCOUNTING
							     : KP_SOURCE_PERF,
		  tid, &unsaid);
	family->attaches_late =
		!events.items->problem && !kp_kernel_reports_deaths(*family->cpus.items);
	/* Then every record is urgent. So is a mapping, whose file may soon be gone. */
	attr->watermark = family->attaches_late || attr->mmap;
	attr->wakeup_watermark = attr->watermark;
	if (events.items->problem && watch->spec.subject == KP_WATCH_TREE)
		kp_report_warn(
			&watch->report,
			"threads cannot be told apart from outside, so there are only totals: %s",
			events.items->problem);
}

bool kp_family_inherits(const struct kp_family *family, size_t event)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	const struct kp_placement *place = &plan->placements[event];

	return place->source == KP_SOURCE_PERF &&
	       !(family->attaches_late && plan->groups[place->group].takes_slots);
}

struct kp_counters kp_counters_new(struct kp_arena *arena, const struct kp_plan *plan)
{
	struct kp_counters counters = { plan, NULL,
					kp_arena_alloc(arena, plan->nr_fds * sizeof(struct kp_fd)),
					.faults = kp_arena_alloc(arena, plan->nr_groups) };

	kp_counters_init(&counters, KP_FAULT_SHARED);
	return counters;
}

static int open_channel(struct kp_counters *counters, pid_t tid, int32_t cpu, bool with_slots)
{
	for (size_t group = 0; group < counters->plan->nr_groups; group++) {
		if (counters->plan->groups[group].takes_slots && !with_slots)
			continue;
		const int ret = kp_group_open(
			counters, group,
			&(struct kp_target){ .pid = tid, .cpu = cpu, .inherit = true });

		/* An event of one core type does not exist on the others. */
		if (ret && ret != -ENOENT)
			return ret;
	}
	return 0;
}

static void close_root(const struct kp_family *family, struct kp_root *root)
{
	for (size_t channel = 0; channel < KP_NR_CHANNELS; channel++)
		kp_each_in(counters, root->counters[channel], family->cpus.length)
			kp_counters_close(counters);
	kp_counters_close(&root->own);
	kp_each(guard, &root->guards)
		kp_close(*guard);
}

static int open_root(struct kp_watch *watch, struct kp_family *family, pid_t pid, pid_t tid)
{
	struct kp_arena *arena = &watch->report.arena;
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS],
			     *tasks = &family->plans[KP_CHANNEL_TASKS];
	const struct kp_target alone = { .pid = tid, .cpu = -1 };
	struct kp_root root = { .pid = pid,
				.tid = tid,
				.own = kp_counters_new(arena, plan),
				.family = kp_arena_alloc(arena, plan->events.length *
									sizeof(struct kp_tally)) };
	int ret = 0;

	if (tasks->nr_groups)
		kp_root_guard(family, &root, arena);
	for (size_t channel = 0; channel < KP_NR_CHANNELS; channel++) {
		root.counters[channel] =
			kp_arena_alloc(arena, family->cpus.length * sizeof(struct kp_counters));
		for (size_t i = 0; i < family->cpus.length; i++) {
			root.counters[channel][i] = kp_counters_new(arena, &family->plans[channel]);
			ret = ret ? ret
				  : open_channel(
					    &root.counters[channel][i], tid, family->cpus.items[i],
					    channel != KP_CHANNEL_COUNTS || !family->attaches_late);
		}
	}
	for (size_t group = 0; tid && group < plan->nr_groups && !ret; group++)
		if (!plan->groups[group].takes_slots || family->attaches_late)
			ret = kp_group_open(&root.own, group, &alone);
	if (ret)
		close_root(family, &root);
	else
		*kp_push(arena, &family->roots) = root;
	return ret;
}

static int refuse_counters(struct kp_error *err, int ret)
{
	return kp_fail(err, ret, "cannot open the counters: %s%s", kp_strerror(ret),
		       ret == -EMFILE ? "; each thread needs one for each event and CPU, so raise "
					"the hard limit (ulimit -Hn) or count fewer events"
				      : "");
}

static bool has_root(const struct kp_family *family, pid_t tid)
{
	kp_each(root, &family->roots)
		if (root->tid == tid)
			return true;
	return false;
}

/* One descendant of another user, such as sudo, must not keep the others from being counted. */
static int open_roots(struct kp_watch *watch, struct kp_family *family,
		      const struct kp_task_list *threads, struct kp_error *err)
{
	kp_each(thread, threads) {
		const int ret = kp_numbers_have(&family->refused, thread->pid)
					? 0
					: open_root(watch, family, thread->pid, thread->tid);

		if (ret != -EACCES && ret != -EPERM) {
			if (ret && ret != -ESRCH)
				return refuse_counters(err, ret);
		} else if (kp_numbers_have(&watch->spec.pids, thread->pid)) {
			return kp_fail(
				err, ret,
				"perf may not count process %d: run as its user or as root%s",
				thread->pid,
				watch->spec.sampling.wanted ? ""
							    : ", or set KPSHIM_SOURCE=accounting");
		} else {
			*kp_push(&watch->report.arena, &family->refused) = thread->pid;
		}
	}
	return 0;
}

/* A thread born meanwhile may have inherited all, some or none of the events: then start over. */
static int attach(struct kp_watch *watch, struct kp_family *family, struct kp_task_list *threads,
		  struct kp_error *err)
{
	for (int attempt = 1;; attempt++) {
		const int ret = open_roots(watch, family, threads, err);
		bool is_whole = true;

		if (ret)
			return ret;
		if (kp_processes_grow(watch))
			return refuse_counters(err, -EMFILE);
		kp_processes_list_threads(watch, &watch->report.arena, threads);
		kp_each(thread, threads)
			is_whole &= has_root(family, thread->tid) ||
				    kp_numbers_have(&family->refused, thread->pid);
		if (!is_whole && attempt == ATTACH_TRIES)
			kp_report_warn(&watch->report,
				       "threads or processes kept starting while "
				       "the counters were attached; those may be missed");
		if (is_whole || attempt == ATTACH_TRIES)
			break;
		kp_family_close(family);
	}
	if (!family->roots.length || kp_watch_has_ended(watch))
		return kp_fail(err, -ESRCH, "process %d has ended", *watch->spec.pids.items);
	if (family->refused.length)
		kp_report_warn(&watch->report,
			       "perf may not count %zu of the tree's processes, such as %d, so the "
			       "totals are partial: run as root, or set KPSHIM_SOURCE=accounting",
			       family->refused.length, *family->refused.items);
	return 0;
}

/* The first root's descriptor gets the ring, and the others write to it. */
static void visit_rings(struct kp_watch *watch, struct kp_family *family, enum kp_channel channel,
			bool redirects)
{
	static const size_t sizes[] = { COUNTS_RING_SIZE, TASKS_RING_SIZE, SAMPLES_RING_SIZE,
					WAITS_RING_SIZE, SWITCHES_RING_SIZE };
	const struct kp_plan *plan = &family->plans[channel];

	for (size_t cpu = 0; cpu < family->cpus.length; cpu++) {
		kp_each_in(group, plan->groups, plan->nr_groups) {
			for (uint32_t i = 0; i < group->nr_members * group->nr_legs; i++) {
				const int fd = family->roots.items->counters[channel][cpu]
						       .fds[group->first_fd + i]
						       .number;
				const uint32_t event =
					plan->members[group->first_member + i / group->nr_legs];

				kp_each_in(root, family->roots.items + 1,
					   redirects && fd >= 0 ? family->roots.length - 1 : 0)
					ioctl(root->counters[channel][cpu]
						      .fds[group->first_fd + i]
						      .number,
					      PERF_EVENT_IOC_SET_OUTPUT, fd);
				if (redirects || fd < 0)
					continue;
				*kp_push(&watch->report.arena,
					 &watch->rings.list) = (struct kp_ring){
					.fd = fd,
					.tag = channel ? KP_TAG_TASKS + channel - KP_CHANNEL_TASKS
						       : event,
					.wanted_size = sizes[channel],
					.least_size = channel == KP_CHANNEL_SAMPLES ||
								      channel == KP_CHANNEL_WAITS
							      ? LEAST_SAMPLES_RING_SIZE
							      : 0
				};
				family->nr_parts[event] += channel == KP_CHANNEL_COUNTS;
			}
		}
	}
}

static int map_rings(struct kp_watch *watch, struct kp_family *family, struct kp_error *err)
{
	const enum kp_channel first = family->attaches_late ? KP_CHANNEL_TASKS : KP_CHANNEL_COUNTS;

	for (enum kp_channel channel = first; channel < KP_NR_CHANNELS; channel++)
		visit_rings(watch, family, channel, false);

	const int ret = kp_rings_map(&watch->rings);

	if (ret)
		return kp_fail(err, ret,
			       "cannot map the kernel's buffers (%s): raise 'ulimit -l' or "
			       "kernel.perf_event_mlock_kb",
			       kp_strerror(ret));
	for (enum kp_channel channel = first; channel < KP_NR_CHANNELS; channel++)
		visit_rings(watch, family, channel, true);
	return 0;
}

int kp_family_open(struct kp_watch *watch, struct kp_family *family, struct kp_error *err)
{
	const struct kp_watch_spec *spec = &watch->spec;
	struct kp_plan *samples = &family->plans[KP_CHANNEL_SAMPLES];
	struct kp_task_list threads = { 0 };
	int ret = 0;

	if (spec->subject == KP_WATCH_PROCESS && (ret = kp_processes_open(watch, err)))
		return ret;
	kp_processes_list_threads(watch, &watch->report.arena, &threads);
	if (spec->subject == KP_WATCH_PROCESS && !threads.length)
		return kp_fail(err, -ESRCH, "there is no process %d", *spec->pids.items);
	if (spec->sampling.off_cpu && (ret = plan_off_cpu(watch, family, err)))
		return ret;
	if (spec->sampling.wanted &&
	    (spec->sampling.event || plan_sampling(watch, samples, "cycles", err)))
		ret = plan_sampling(watch, samples,
				    spec->sampling.event ? spec->sampling.event : "cpu-clock", err);
	if (spec->subject == KP_WATCH_TOTALS)
		*kp_push(&watch->report.arena, &family->cpus) = -1;
	else if (ret || (ret = kp_cpus_for_tasks(watch, &family->cpus, err)))
		return ret;
	else
		plan_tasks(watch, family, threads.length ? threads.items->tid : 0);
	plan_counts(watch, family, threads.length ? threads.items->tid : 0);
	if (threads.length && (ret = attach(watch, family, &threads, err)))
		return ret;
	if (!family->roots.length && (ret = open_root(watch, family, 0, 0)))
		return refuse_counters(err, ret);
	return spec->subject == KP_WATCH_TOTALS ? 0 : map_rings(watch, family, err);
}

void kp_family_switch_on(const struct kp_family *family)
{
	kp_each(root, &family->roots) {
		for (size_t channel = KP_NR_CHANNELS; channel--;)
			kp_each_in(counters, root->counters[channel], family->cpus.length)
				kp_counters_switch(counters, true);
		kp_counters_switch(&root->own, true);
	}
}

void kp_root_read(const struct kp_family *family, struct kp_root *root)
{
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];

	kp_each_in(event, plan->members, plan->nr_members) {
		struct kp_tally tally = { 0 };
		bool is_whole = true;

		kp_each_in(counters, root->counters[KP_CHANNEL_COUNTS], family->cpus.length)
			is_whole &= kp_tally_read(counters, *event, &tally);
		root->family[*event] = is_whole ? tally : (struct kp_tally){ 0 };
	}
}

void kp_family_close(struct kp_family *family)
{
	kp_each(root, &family->roots)
		close_root(family, root);
	family->roots.length = 0;
	kp_each(member, &family->members)
		if (member->own.plan)
			kp_counters_close(&member->own);
}

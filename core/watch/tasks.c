/* Watches a command's tree or a running process. */
#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/report/merge.h"
#include "core/report/run.h"
#include "core/watch/family.h"

#include <string.h>

#define ACCOUNTS_POLL_NS (100 * KP_MS)
/* Finding descendants takes a look at every process. */
#define TREE_POLL_NS KP_SECOND

static void note_death(struct kp_family *family, size_t event, struct kp_bytes body, uint64_t time)
{
	const uint32_t pid = kp_take_u32(&body), tid = kp_take_u32(&body);
	const size_t row =
		kp_tasks_row(&family->scene.tasks, pid, tid, kp_scene_time(&family->scene, time));
	uint64_t words[3];

	kp_each_in(word, words, KP_LENGTH(words))
		*word = kp_take_u64(&body);
	kp_members_catch_up(family);
	if (row == KP_NOT_FOUND || body.overrun)
		return;
	kp_tally_add_part(&family->members.items[row].tallies[event], words);
	if (*family->scene.report->threads.items[row].state == 'r')
		kp_tasks_exit(&family->scene.tasks, pid, tid, kp_scene_time(&family->scene, time));
}

static void take_record(void *context, const struct kp_ring *ring, struct kp_perf_record *record)
{
	static const struct perf_event_attr trailer = { .sample_type = KP_RING_SAMPLE_TYPE,
							.sample_id_all = 1 };
	struct kp_family *family = context;
	struct kp_sample sample;

	if (ring->tag >= KP_TAG_WAITS) {
		kp_off_cpu_take(family, ring, record);
	} else if (record->type == PERF_RECORD_SAMPLE) {
		if (ring->tag != KP_TAG_SAMPLES ||
		    !kp_sample_decode(&family->plans[KP_CHANNEL_SAMPLES].events.items->attr, record,
				      &sample))
			return;
		kp_count_add_sample(&family->sampled, sample.period);
		kp_scene_sample(&family->scene, &sample, family->sampled_event, sample.period);
	} else if (kp_trailer_decode(&trailer, record, &sample)) {
		if (record->type == PERF_RECORD_READ && ring->tag < KP_TAG_TASKS)
			note_death(family, ring->tag, record->body, sample.time);
		else
			kp_scene_note(&family->scene, record, sample.time);
	}
}

/* Adds the threads that /proc lists, with their names, and ends those that it does not. */
static void scan_threads(struct kp_watch *watch, struct kp_family *family,
			 const struct kp_task_list *threads, int64_t now_ns)
{
	struct kp_tasks *tasks = &family->scene.tasks;
	char name[32];

	kp_each(thread, threads)
		if (kp_read_text(name, sizeof(name), "/proc/%d/task/%d/comm", thread->pid,
				 thread->tid) >= 0)
			kp_tasks_name(tasks, (uint32_t)thread->pid, (uint32_t)thread->tid, name,
				      false, now_ns);
	for (size_t i = 0; i < watch->report.threads.length; i++) {
		const struct kp_row *row = &watch->report.threads.items[i];

		if (*row->state == 'r' && tasks->facts.items[i].named_ns != now_ns)
			kp_tasks_exit(tasks, (uint32_t)row->pid, (uint32_t)row->tid, now_ns);
	}
}

static void drain(struct kp_watch *watch, struct kp_family *family)
{
	kp_rings_drain(&watch->rings, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC), take_record, family);
	kp_members_catch_up(family);
	if (family->attaches_late)
		kp_members_follow(family);
}

static void expect(struct kp_watch *watch, pid_t pid)
{
	struct kp_family *family = watch->state;

	if (!family->attaches_late)
		return;
	kp_tasks_row(&family->scene.tasks, (uint32_t)pid, (uint32_t)pid, 0);
	kp_members_catch_up(family);
	kp_member_attach(family, 0, false);
}

static void poll_accounts(struct kp_watch *watch, struct kp_family *family, uint64_t wanted)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	struct kp_task_list threads = { 0 };

	family->polled_ns = kp_clock_ns(CLOCK_MONOTONIC);
	if (watch->spec.subject == KP_WATCH_PROCESS && !family->plans[KP_CHANNEL_TASKS].nr_groups) {
		if (family->polled_ns >= family->tree_due_ns) {
			kp_processes_grow(watch);
			family->tree_due_ns = family->polled_ns + TREE_POLL_NS;
		}
		kp_processes_list_threads(watch, &arena, &threads);
		scan_threads(watch, family, &threads,
			     kp_scene_time(&family->scene, (uint64_t)family->polled_ns));
		kp_members_catch_up(family);
	}
	kp_members_poll(family, wanted);
}

static void poll(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;

	drain(watch, family);
	kp_waits_poll(watch, family, false);
	kp_titles_poll(watch, family, false);
	if (watch->spec.subject == KP_WATCH_PROCESS &&
	    kp_clock_ns(CLOCK_MONOTONIC) - family->polled_ns >= ACCOUNTS_POLL_NS) {
		poll_accounts(watch, family,
			      kp_accounts_beside_waits(&family->plans[KP_CHANNEL_COUNTS]));
		kp_shortfall_poll(watch, family);
	}
}

static void start(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;

	family->scene.origin_ns = (uint64_t)watch->report.process.started_monotonic_ns;
	if (watch->spec.subject != KP_WATCH_PROCESS) {
		kp_waits_poll(watch, family, true);
		return;
	}

	struct kp_task_list threads = { 0 };

	kp_each(root, &family->roots) {
		*kp_push(&watch->report.arena, &threads) =
			(struct kp_task){ .tid = root->tid, .pid = root->pid };
		kp_tasks_row(&family->scene.tasks, (uint32_t)root->pid, (uint32_t)root->tid, 0);
	}
	scan_threads(watch, family, &threads, 0);
	kp_members_catch_up(family);
	kp_members_poll(family, kp_accounts_beside_waits(&family->plans[KP_CHANNEL_COUNTS]));
	for (size_t i = 0; i < family->members.length; i++) {
		struct kp_member *member = &family->members.items[i];

		member->root = i;
		member->is_root = true;
		memcpy(member->first_accounts, member->last_accounts,
		       sizeof(member->first_accounts));
	}
	kp_waits_poll(watch, family, true);
	kp_family_switch_on(family);
	kp_shortfall_poll(watch, family);
	kp_titles_poll(watch, family, true);
	if (family->scene.keeps_mappings)
		kp_mappings_read(family);
}

static struct kp_count change_of(struct kp_family *family, size_t event)
{
	struct kp_tally now = { .nr_parts = 1 }, *previous = &family->previous[event];

	kp_each(root, &family->roots) {
		now.raw += root->family[event].raw;
		now.enabled_ns += root->family[event].enabled_ns;
		now.running_ns += root->family[event].running_ns;
		now.nr_parts &= root->family[event].nr_parts > 0;
	}

	const struct kp_tally change = {
		now.raw - previous->raw,
		now.enabled_ns - KP_MIN(previous->enabled_ns, now.enabled_ns),
		now.running_ns - KP_MIN(previous->running_ns, now.running_ns), now.nr_parts
	};

	if (now.nr_parts)
		*previous = now;
	return kp_tally_count(&family->plans[KP_CHANNEL_COUNTS], event, &change);
}

/* What was missed before counters were attached is judged for the sum, and not row by row. */
static struct kp_count sum_of_attached(const struct kp_watch *watch, size_t event)
{
	const struct kp_family *family = watch->state;
	struct kp_count sum = KP_EMPTY_SUM;

	for (size_t i = 0; i < family->members.length; i++) {
		struct kp_count term = watch->report.threads.items[i].counts[event];

		term.partial = false;
		if (term.known || family->members.items[i].own.plan ||
		    family->members.items[i].is_root)
			kp_count_add(&sum, &term);
	}
	kp_count_mark_partial(&sum, kp_members_missed_much(family, event, &sum));
	return sum;
}

/* Where nothing counts the whole, it is the sum of what the threads were last seen with. */
static struct kp_count change_of_rows(const struct kp_watch *watch, size_t event)
{
	struct kp_count sum = KP_EMPTY_SUM;

	kp_each(row, &watch->report.threads)
		if (row->counts[event].known || !kp_equal(row->name, KP_HELPER_NAME))
			kp_count_add(&sum, &row->counts[event]);
	if (sum.absent)
		return (struct kp_count){
			.reason = "it is known only for threads that can be told apart"
		};
	if (sum.known && sum.has_times && sum.running_ns)
		sum = sum_of_attached(watch, event);
	if (watch->sums[event].known)
		kp_count_subtract(&sum, &watch->sums[event]);
	return sum;
}

static void read_roots(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;

	kp_each(root, &family->roots)
		kp_root_read(family, root);
}

static void measure(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	const bool sums_rows = watch->spec.subject == KP_WATCH_PROCESS && plan->source_accounts;

	drain(watch, family);
	kp_shortfall_poll(watch, family);
	kp_off_cpu_measure(watch, family);
	kp_watch_read_in_time(watch, read_roots);
	if (sums_rows)
		poll_accounts(watch, family, kp_accounts_beside_waits(plan));
	kp_waits_poll(watch, family, true);
	if (sums_rows || family->attaches_late || watch->patience_ms)
		kp_members_count(watch, family);
	for (size_t i = 0; i < plan->events.length; i++) {
		struct kp_count *count = &watch->change.counts[i];

		if (plan->placements[i].source == KP_SOURCE_PERF)
			*count = kp_family_inherits(family, i) ? change_of(family, i)
							       : change_of_rows(watch, i);
		else if (plan->placements[i].source == KP_SOURCE_NONE)
			*count = (struct kp_count){ 0 };
		else
			*count = sums_rows || plan->events.items[i].attr.type == KP_TYPE_WAIT
					 ? change_of_rows(watch, i)
					 : (struct kp_count){
						   .reason = "the kernel's accounts give a "
							     "command's count only at its end"
					   };
	}
	if (family->sampled_event != KP_NOT_FOUND)
		watch->change.counts[family->sampled_event] = family->sampled;
	family->sampled = KP_NO_SAMPLES;
	kp_each_in(count, watch->change.counts, watch->report.events.length)
		kp_count_mark_partial(count, family->refused.length);
}

/* Only the kernel's accounts tell of a new thread that still runs. */
static void split(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;

	if (!family->attaches_late && (watch->spec.subject != KP_WATCH_PROCESS ||
				       family->members.length > family->roots.length))
		kp_members_poll(family, family->plans[KP_CHANNEL_COUNTS].spare_accounts);
	kp_members_count(watch, family);
	kp_owners_find(watch, family);
}

static void note_losses(struct kp_watch *watch, const struct kp_family *family, uint64_t nr_missing)
{
	struct kp_report *report = &watch->report;
	const uint64_t nr_lost =
		KP_MAX(KP_MAX(family->scene.nr_lost, nr_missing), watch->rings.overflowed);

	if (watch->rings.list.length)
		report->lost_records = (int64_t)nr_lost;
	if (nr_lost)
		kp_report_warn(report,
			       "the kernel dropped at least %lu records, so rows or samples are "
			       "missing; counted totals are whole",
			       nr_lost);
	if (family->attaches_late && family->members.length > family->roots.length)
		kp_report_warn(report, "this kernel does not report a thread's counts at its end, "
				       "so new threads were counted from just after their start");
	if (family->scene.was_throttled)
		kp_report_warn(report, "the kernel throttled sampling: use a lower rate");
	if (family->sampled_event != KP_NOT_FOUND)
		report->totals[family->sampled_event].partial |=
			nr_lost || family->scene.was_throttled;
}

static void settle(struct kp_watch *watch, bool is_final)
{
	struct kp_family *family = watch->state;
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS];
	struct kp_count whole[KP_MAX_EVENTS + 2];
	uint64_t reading[KP_MAX_WORDS] = { 0 };

	memcpy(whole, watch->sums, watch->report.events.length * sizeof(*whole));
	if (watch->usage)
		kp_account_from_usage(watch->usage, reading + plan->account_word);
	for (size_t i = 0; watch->usage && i < plan->events.length; i++)
		if (plan->placements[i].source == KP_SOURCE_ACCOUNTING &&
		    kp_plan_count(plan, i, reading).known)
			whole[i] = kp_plan_count(plan, i, reading);
	kp_members_poll(family, plan->spare_accounts);

	const uint64_t nr_missing = kp_members_count(watch, family);

	kp_tasks_settle(&family->scene.tasks);
	kp_titles_poll(watch, family, is_final);
	kp_titles_settle(watch, family);
	kp_report_balance(&watch->report, whole);
	/* There the whole is only the sum of the rows. */
	for (size_t i = 0; i < plan->events.length; i++)
		if (plan->placements[i].source == KP_SOURCE_PERF &&
		    !kp_family_inherits(family, i) && !watch->report.unattributed[i].value)
			watch->report.unattributed[i] = KP_UNKNOWN_REST;
	if (!is_final)
		return;
	note_losses(watch, family, nr_missing);
	kp_shortfall_note(watch, family);
	kp_off_cpu_finish(watch, family);
	kp_scene_name_stacks(&family->scene);
}

static void close_all(struct kp_watch *watch)
{
	struct kp_family *family = watch->state;

	kp_family_close(family);
	kp_scene_deinit(&family->scene);
}

int kp_watch_tasks(struct kp_watch *watch, struct kp_error *err)
{
	static const struct kp_watcher watcher = { start,  expect,    poll, measure,
						   settle, close_all, split };
	struct kp_report *report = &watch->report;
	struct kp_family *family = kp_arena_alloc(&report->arena, sizeof(*family));
	const struct kp_plan *plan = &family->plans[KP_CHANNEL_COUNTS],
			     *samples = &family->plans[KP_CHANNEL_SAMPLES];
	struct kp_column column;

	watch->watcher = &watcher;
	watch->state = family;
	kp_scene_init(&family->scene, report, true);
	family->scene.keeps_mappings = watch->spec.sampling.wanted;
	family->sampled = KP_NO_SAMPLES;
	family->sampled_event = KP_NOT_FOUND;

	const int ret = kp_family_open(watch, family, err);

	if (ret)
		return ret;
	family->previous =
		kp_arena_alloc(&report->arena, plan->events.length * sizeof(struct kp_tally));
	for (size_t i = 0; i < plan->events.length; i++) {
		kp_plan_describe(plan, i, &column);
		kp_report_add_event(report, &column);
	}
	if (samples->nr_groups) {
		kp_plan_describe(samples, 0, &column);
		column.status = "sampled";
		column.group = KP_NONE;
		/* A clock counts on in the kernel, but is not sampled there. */
		column.scope = samples->events.items->attr.exclude_kernel ? "user" : column.scope;
		family->sampled_event = kp_report_add_event(report, &column);
	}
	if (watch->spec.sampling.off_cpu)
		kp_off_cpu_begin(family);
	return 0;
}

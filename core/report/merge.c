#include "core/report/merge.h"

#include "core/report/regions.h"

#include <errno.h>
#include <string.h>

/* One report on its way in. */
struct input {
	struct kp_merge *merge;
	const struct kp_report *report;
	int64_t origin_ns;
	bool is_simulated;
	const char *program, *command; /* of rows that name none */
	size_t columns[KP_MAX_REPORT_EVENTS];
	int64_t *stacks;
};

void kp_merge_init(struct kp_merge *merge, enum kp_grouping by)
{
	*merge = (struct kp_merge){ .by = by, .first_ns = INT64_MAX, .lead = KP_NOT_FOUND };
	kp_report_init(&merge->report, "merge");
	merge->report.totals = kp_counts_new(&merge->report);
}

static const char *keep(struct kp_merge *merge, const char *text)
{
	return kp_intern(&merge->report.arena, &merge->texts, text);
}

static void merge_event(struct kp_merge *merge, struct kp_column *into,
			const struct kp_column *from)
{
	if (kp_equal(from->status, "unavailable")) {
		if (!into->status)
			*into = (struct kp_column){ .name = into->name,
						    .status = "unavailable",
						    .reason = keep(merge, from->reason),
						    .group = KP_NONE };
	} else if (!into->status || kp_equal(into->status, "unavailable")) {
		*into = (struct kp_column){ into->name,
					    keep(merge, from->status),
					    keep(merge, from->source),
					    keep(merge, from->scope),
					    keep(merge, from->unit),
					    keep(merge, from->scale),
					    NULL,
					    from->group };
	} else {
		into->source = kp_equal(into->source, from->source) ? into->source : "mixed";
		into->scope = kp_equal(into->scope, from->scope) ? into->scope : "mixed";
	}
}

static int map_events(struct input *in)
{
	struct kp_merge *merge = in->merge;
	struct kp_report *merged = &merge->report;
	const bool from_shim =
		in->report->process.max_rss_bytes != KP_NONE && in->report->nr_processes == KP_NONE;

	merge->nr_from_shim += from_shim;
	for (size_t i = 0; i < in->report->events.length; i++) {
		const struct kp_column *event = &in->report->events.items[i];
		size_t at = kp_report_find_event(merged, event->name);

		if (at == KP_NOT_FOUND || !kp_equal(merged->events.items[at].name, event->name)) {
			if (merged->events.length == KP_MAX_REPORT_EVENTS)
				return -E2BIG;
			at = kp_report_add_event(
				merged, &(struct kp_column){ .name = keep(merge, event->name) });
		}
		merge_event(merge, &merged->events.items[at], event);
		merge->nr_with_event[at] += from_shim;
		in->columns[i] = at;
	}
	return 0;
}

static void add_counts(const struct input *in, struct kp_count *sums, const struct kp_count *terms)
{
	for (size_t i = 0; i < in->report->events.length; i++) {
		const struct kp_column *event = &in->report->events.items[i];
		struct kp_count term = terms[i];

		term.source = term.known
				      ? keep(in->merge, term.source ? term.source : event->source)
				      : NULL;
		term.reason = term.known
				      ? NULL
				      : keep(in->merge, term.reason ? term.reason : event->reason);
		kp_count_add(&sums[in->columns[i]], &term);
	}
}

/* What a key stands for is at this position of some list. A new key takes `next`. */
static size_t position_of(struct kp_merge *merge, const void *key, size_t size, size_t next)
{
	const size_t number = kp_index_add(&merge->report.arena, &merge->inner_rows, key, size);

	if (number == merge->positions.length)
		*kp_push(&merge->report.arena, &merge->positions) = next;
	return merge->positions.items[number];
}

static int64_t add_capped(int64_t a, int64_t b)
{
	return (int64_t)KP_MIN((uint64_t)KP_MAX(a, 0) + (uint64_t)KP_MAX(b, 0), INT64_MAX);
}

/* Regions by name, or CPUs by number. `owner` tells the lists apart. */
static void add_inner_rows(const struct input *in, int64_t owner, struct kp_rows *into,
			   const struct kp_rows *from, int64_t nr_threads)
{
	kp_each(row, from) {
		const char *name = keep(in->merge, row->name);
		const int64_t key[] = { owner, row->cpu, (intptr_t)name };
		const size_t at = position_of(in->merge, key, sizeof(key), into->length);
		struct kp_row *sum =
			at < into->length ? &into->items[at] : kp_row_add(&in->merge->report, into);

		sum->name = name;
		sum->cpu = row->cpu;
		kp_region_add(sum, row);
		if (in->merge->by == KP_BY_REGION_RANK)
			kp_region_note_thread(sum, row, nr_threads);
		add_counts(in, sum->counts, row->counts);
	}
}

static void add_profile(const struct input *in, size_t group, struct kp_row *into,
			const struct kp_row *from)
{
	kp_each(weight, &from->profile) {
		const int64_t key[] = { (int64_t)group, in->stacks[weight->stack],
					(int64_t)in->columns[weight->event], 0 };
		const size_t at = position_of(in->merge, key, sizeof(key), into->profile.length);
		struct kp_weight *sum = at < into->profile.length
						? &into->profile.items[at]
						: kp_push(&in->merge->report.arena, &into->profile);

		*sum = (struct kp_weight){ key[1], key[2],
					   add_capped(sum->samples, weight->samples),
					   add_capped(sum->value, weight->value) };
	}
}

/* The row's own fields, with what only its report knew. */
static struct kp_row describe(const struct input *in, const struct kp_row *row)
{
	struct kp_row own = KP_BLANK_ROW;

	own.pid = row->pid;
	own.tid = row->tid;
	own.id = row->id;
	own.rank = row->rank != KP_NONE ? row->rank : in->report->process.rank;
	own.start_ns = kp_axis_place(in->origin_ns, row->start_ns);
	own.end_ns = kp_axis_place(in->origin_ns, row->end_ns);
	own.nr_threads = row->nr_threads;
	own.created_at = row->created_at == KP_NONE ? KP_NONE : in->stacks[row->created_at];
	own.name = keep(in->merge, row->name);
	own.program = keep(in->merge, row->program);
	own.command = keep(in->merge, row->command);
	own.benchmark = keep(in->merge, row->benchmark);
	own.start_routine = keep(in->merge, row->start_routine);
	own.state = keep(in->merge, row->state);
	return own;
}

static size_t group_of(const struct input *in, const struct kp_row *row)
{
	struct kp_merge *merge = in->merge;
	int64_t key[3] = { 0 };

	if (merge->by == KP_BY_THREAD || merge->by == KP_BY_REGION_THREAD)
		return merge->report.threads.length;
	if (merge->by == KP_BY_NAME || (merge->by == KP_BY_ROUTINE && !row->start_routine))
		key[0] = (intptr_t)row->name;
	else if (merge->by == KP_BY_ROUTINE)
		key[1] = (intptr_t)row->start_routine;
	else if (merge->by == KP_BY_PROGRAM)
		key[0] = (intptr_t)row->program;
	else if (merge->by == KP_BY_COMMAND)
		key[0] = (intptr_t)(row->command ? row->command : row->program);
	else if (merge->by == KP_BY_BENCHMARK)
		key[0] = (intptr_t)row->benchmark;
	else if (merge->by == KP_BY_RANK || merge->by == KP_BY_REGION_RANK)
		key[0] = row->rank;
	else if (merge->by == KP_BY_PROCESS)
		memcpy(key,
		       (int64_t[]){ row->pid, row->rank,
				    (intptr_t)keep(merge, in->report->run_id) ^
					    (intptr_t)keep(merge, in->report->host.name) << 16 },
		       sizeof(key));
	return kp_index_add(&merge->report.arena, &merge->groups, key, sizeof(key));
}

/* A group keeps the fields on which all its members agree. */
static void join(struct kp_row *group, const struct kp_row *member)
{
#define AGREE(field, otherwise) \
	group->field = group->field == member->field ? group->field : (otherwise)
	AGREE(pid, KP_NONE);
	AGREE(tid, KP_NONE);
	AGREE(rank, KP_NONE);
	AGREE(created_at, KP_NONE);
	AGREE(name, NULL);
	AGREE(start_routine, NULL);
	AGREE(state, NULL);
	AGREE(benchmark, NULL);
	/* A process that calls exec goes by its later program. */
	if (group->pid == KP_NONE) {
		AGREE(program, NULL);
		AGREE(command, NULL);
	} else if (member->start_ns >= group->start_ns) {
		group->program = member->program;
		group->command = member->command;
	}
	group->nr_threads = add_capped(KP_MAX(group->nr_threads, 1), KP_MAX(member->nr_threads, 1));
	group->start_ns = KP_MIN(group->start_ns, member->start_ns);
	group->end_ns = KP_MAX(group->end_ns, member->end_ns);
}

/* A benchmark's row is its whole total, also what no thread has. */
static bool takes_totals(const struct input *in)
{
	return in->merge->by == KP_BY_BENCHMARK && in->report->benchmark;
}

static void add_thread(const struct input *in, const struct kp_row *row, struct kp_load load)
{
	struct kp_merge *merge = in->merge;
	struct kp_report *merged = &merge->report;
	struct kp_row member = describe(in, row);

	if (in->is_simulated)
		member.start_ns = member.end_ns = KP_NONE;
	member.program = member.program ? member.program : in->program;
	member.command = member.command ? member.command : in->command;
	member.benchmark = member.benchmark ? member.benchmark : keep(merge, in->report->benchmark);

	const size_t at = group_of(in, &member);

	if (merge->memberships)
		merge->memberships[row - in->report->threads.items] = at;
	if (at == merged->threads.length) {
		member.counts = kp_counts_new(merged);
		*kp_push(&merged->arena, &merged->threads) = member;
		kp_push(&merged->arena, &merge->loads);
	} else {
		join(&merged->threads.items[at], &member);
	}

	struct kp_row *group = &merged->threads.items[at];

	if (!takes_totals(in))
		add_counts(in, group->counts, row->counts);
	add_inner_rows(in, (int64_t)at, &group->regions, &row->regions, row->nr_threads);
	add_profile(in, at, group, row);
	merge->loads.items[at].busiest += load.busiest;
	merge->loads.items[at].mean += load.mean;
}

static void add_totals(const struct input *in)
{
	struct kp_merge *merge = in->merge;
	const struct kp_report *report = in->report;
	const struct kp_row key = { .benchmark = keep(merge, report->benchmark) };
	const size_t at = group_of(in, &key);

	if (at == merge->report.threads.length) {
		kp_row_add(&merge->report, &merge->report.threads)->benchmark = key.benchmark;
		kp_push(&merge->report.arena, &merge->loads);
	}
	add_counts(in, merge->report.threads.items[at].counts, report->totals);
}

/* The CPUs or threads of an interval. */
static void append_parts(const struct input *in, struct kp_rows *into, const struct kp_rows *from)
{
	kp_each(row, from) {
		struct kp_row *copy = kp_row_add(&in->merge->report, into);

		copy->cpu = row->cpu;
		copy->pid = row->pid;
		copy->tid = row->tid;
		copy->name = keep(in->merge, row->name);
		add_counts(in, copy->counts, row->counts);
	}
}

/* Intervals and GPU contexts stay apart. */
static void append_rows(const struct input *in, struct kp_rows *into, const struct kp_rows *from)
{
	struct kp_report *merged = &in->merge->report;

	kp_each(row, from) {
		struct kp_row *copy = kp_push(&merged->arena, into);

		*copy = describe(in, row);
		copy->counts = kp_counts_new(merged);
		add_counts(in, copy->counts, row->counts);
		append_parts(in, &copy->cpus, &row->cpus);
		append_parts(in, &copy->threads, &row->threads);
		kp_each(metric, &row->metrics)
			*kp_push(&merged->arena, &copy->metrics) =
				(struct kp_metric){ keep(in->merge, metric->name), metric->real,
						    metric->integer, metric->is_integer };
	}
}

static void map_stacks(struct input *in, struct kp_arena *scratch)
{
	in->stacks = kp_arena_take(scratch, in->report->stacks.length * sizeof(*in->stacks));
	for (size_t i = 0; i < in->report->stacks.length; i++) {
		const struct kp_strings *stack = &in->report->stacks.items[i];
		const char **names = kp_arena_take(scratch, stack->length * sizeof(*names));

		for (size_t at = 0; at < stack->length; at++)
			names[at] = keep(in->merge, stack->items[at]);
		in->stacks[i] = kp_report_add_stack(&in->merge->report, &in->merge->stacks, names,
						    stack->length);
	}
}

int kp_merge_add(struct kp_merge *merge, const struct kp_report *report)
{
	struct input in = { .merge = merge,
			    .report = report,
			    .origin_ns = kp_axis_origin(&merge->axis, report),
			    .is_simulated = kp_report_is_simulated(report) };
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch;
	struct kp_report *merged = &merge->report;
	const size_t lead = kp_report_lead_event(report);

	kp_arena_init(&scratch, memory, sizeof(memory));
	if (map_events(&in))
		return -E2BIG;
	if (merge->lead == KP_NOT_FOUND && lead != KP_NOT_FOUND && report->threads.length)
		merge->lead = in.columns[lead];
	merge->has_simulated |= in.is_simulated;
	merge->has_real |= kp_report_is_real(report);
	if (kp_report_is_one_process(report)) {
		in.program = keep(merge, kp_report_program(report));
		if (report->process.command.length)
			in.command = keep(merge, kp_row_command(&report->process.command,
								(char[KP_COMMAND_SIZE]){ 0 }));
	}
	map_stacks(&in, &scratch);
	kp_merge_head(merge, report, in.origin_ns);
	add_counts(&in, merged->totals, report->totals);

	const struct kp_load *loads = merge->by != KP_BY_THREAD && report->threads.length &&
						      lead != KP_NOT_FOUND &&
						      in.columns[lead] == merge->lead
					      ? kp_team_loads(&scratch, report, lead)
					      : NULL;

	for (size_t i = 0; i < report->threads.length; i++)
		add_thread(&in, &report->threads.items[i],
			   loads ? loads[i] : (struct kp_load){ 0 });
	if (takes_totals(&in))
		add_totals(&in);
	add_inner_rows(&in, KP_NONE, &merged->cpus, &report->cpus, 1);
	append_rows(&in, &merged->intervals, &report->intervals);
	append_rows(&in, &merged->contexts, &report->contexts);
	if (report->unattributed && !merged->unattributed)
		merged->unattributed = kp_counts_new(merged);
	if (report->unattributed)
		add_counts(&in, merged->unattributed, report->unattributed);
	return 0;
}

struct kp_report *kp_merge_finish(struct kp_merge *merge)
{
	struct kp_report *merged = &merge->report;
	const bool is_mixed = merge->has_simulated && merge->has_real;

	if (is_mixed)
		kp_merge_warn(
			merge,
			"simulated and real runs do not count the same things, so every total "
			"is partial: read them apart");
	for (size_t i = 0; i < merged->events.length; i++) {
		struct kp_count *total = &merged->totals[i];
		struct kp_count rows = KP_EMPTY_SUM;

		kp_count_mark_partial(total, merge->nr_with_event[i] &&
						     merge->nr_with_event[i] < merge->nr_from_shim);
		kp_each(row, &merged->threads)
			kp_count_add(&rows, &row->counts[i]);
		if (merged->unattributed && !total->absent)
			kp_count_rebalance(&rows, total, &merged->unattributed[i]);
		kp_count_mark_partial(total, is_mixed);
	}
	for (size_t i = 0; i < merged->threads.length; i++) {
		struct kp_row *row = &merged->threads.items[i];
		const struct kp_load *load = &merge->loads.items[i];

		if (row->nr_threads > 1 && load->mean > 0)
			*kp_push(&merged->arena, &row->metrics) =
				(struct kp_metric){ .name = "imbalance",
						    .real = load->busiest / load->mean };
	}
	kp_axis_settle(&merge->axis, merged, merge->first_ns);
	if (merge->has_simulated)
		merged->process.elapsed_ns = merged->process.max_rss_bytes = KP_NONE;
	return merged;
}

struct kp_report *kp_regroup(struct kp_merge *merge, const struct kp_report *report,
			     enum kp_grouping by)
{
	kp_merge_init(merge, by);
	kp_merge_add(merge, report);
	return kp_merge_finish(merge);
}

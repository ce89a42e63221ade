#include "preload/report/gather.h"

#include "core/base/file.h"
#include "core/report/region_name.h"
#include "preload/fds/aside.h"
#include "preload/report/jansson.h"
#include "preload/report/title.h"
#include "preload/table/census.h"

#include <string.h>

/* An ordinary thread's start and end leave less than this outside its row. */
#define SLACK_PER_THREAD_NS (500 * KP_US)

struct gathering {
	struct kp_report report;
	struct kp_census census;
	const struct kp_record **records; /* in the order of creation */
	size_t next_record;
	const struct kp_fold *next_fold;
	struct kp_row row;
	struct kp_count *counts;
	struct kp_arena regions;
	const char *title;
};

static struct gathering *current;
static int64_t inherited_max_rss_kib;

static int64_t max_rss_kib(void)
{
	struct rusage usage = { .ru_maxrss = KP_NONE };

	kp_sys_long(SYS_getrusage, RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

void kp_gather_init(void)
{
	inherited_max_rss_kib = max_rss_kib();
}

/* getrusage() is cheap, but starts from the peak of the image before the exec. */
static __attribute__((noinline)) int64_t own_max_rss_bytes(void)
{
	const int64_t kib = max_rss_kib();
	char status[2048];
	uint64_t own_kib;

	if (kib > (kp_life.is_forked ? 0 : inherited_max_rss_kib))
		return kib * 1024;
	kp_read_text_unseen("/proc/thread-self/status", status, sizeof(status));

	const char *field = kp_find_field(status, "VmHWM");

	return field && kp_scan_number(field, 10, &own_kib) ? (int64_t)own_kib * 1024 : KP_NONE;
}

static void fill_counts(struct kp_count *counts, const uint64_t *reading)
{
	for (size_t i = 0; i < kp_config.plan.events.length; i++)
		counts[i] = kp_plan_count(&kp_config.plan, i, reading);
}

/* What would cost a region a system call or a file of its own is not read there. */
static void fill_region_counts(struct kp_count *counts, const uint64_t *reading)
{
	fill_counts(counts, reading);
	for (size_t i = 0; i < kp_config.plan.events.length; i++) {
		const struct kp_event *event = &kp_config.plan.events.items[i];

		if (event->attr.type == KP_TYPE_WAIT && !counts[i].known)
			counts[i] = (struct kp_count){
				.absent = !event->requested,
				.reason = "it is kept for threads, and not for regions"
			};
	}
}

static const char *region_path(struct kp_arena *arena, const struct kp_region *region)
{
	char name[KP_ESCAPED_SIZE(KP_REGION_NAME_SIZE)];
	const char *path = kp_arena_copy(arena, kp_escape_region(name, region->name));

	while (path && (region = region->parent)->parent)
		path = kp_arena_format(arena, "%s/%s", kp_escape_region(name, region->name), path);
	return path;
}

static void fill_times(struct kp_row *row, const struct kp_region *region)
{
	row->elapsed_ns = kp_ticks_ns(region->times->total);
	if (region->lacks_extremes || region->times->shortest > region->times->longest)
		return;
	row->min_ns = kp_ticks_ns(region->times->shortest);
	row->max_ns = kp_ticks_ns(region->times->longest);
}

static void add_regions(struct kp_arena *arena, struct kp_row *row, const struct kp_region *region)
{
	kp_arena_reset(arena);
	while (region && (region = kp_region_next(region))) {
		struct kp_count *counts =
			kp_arena_take(arena, kp_config.plan.events.length * sizeof(*counts));
		struct kp_row *inner = counts ? kp_push(arena, &row->regions) : NULL;

		if (!inner)
			return;
		*inner = KP_BLANK_ROW;
		inner->name = region_path(arena, region);
		inner->calls = (int64_t)region->calls;
		inner->counts = counts;
		fill_times(inner, region);
		fill_region_counts(counts, region->words);
	}
}

static void describe_record(struct gathering *from, const struct kp_record *record,
			    struct kp_row *row)
{
	const bool is_live = record->end_ns == KP_NONE;

	row->tid = record->tid;
	row->name = record->name;
	row->start_routine = record->routine;
	row->state = is_live ? "running" : "exited";
	row->start_ns = record->start_ns;
	row->end_ns = is_live ? from->report.process.elapsed_ns : record->end_ns;
	row->created_at = record->created_at;
	row->counts = from->counts;
	fill_counts(row->counts, record->reading);
	add_regions(&from->regions, row, record->regions);
}

static void describe_fold(struct gathering *from, const struct kp_fold *fold, struct kp_row *row)
{
	row->name = fold->name;
	row->start_routine = fold->routine;
	row->state = "exited";
	row->start_ns = fold->start_ns;
	row->end_ns = fold->end_ns;
	row->nr_threads = fold->nr_threads;
	row->counts = (struct kp_count *)fold->counts;
	add_regions(&from->regions, row, fold->regions);
}

static const struct kp_row *next_row(KP_UNUSED void *unused)
{
	current->row = KP_BLANK_ROW;
	current->row.pid = kp_life.pid;
	current->row.command = current->title;
	if (current->next_record < current->census.rows.length) {
		describe_record(current, current->records[current->next_record++], &current->row);
	} else if (current->next_fold) {
		describe_fold(current, current->next_fold, &current->row);
		current->next_fold = current->next_fold->next;
	} else {
		return NULL;
	}
	return &current->row;
}

static int write_document(struct kp_json_output *output)
{
	if (!current->records)
		return -ENOMEM;
	current->next_record = 0;
	current->next_fold = current->census.rows.folds;
	output->next_thread = next_row;
	return kp_json_write(&current->report, output);
}

/* Shell's sort, which is quick on what is nearly in order. qsort() may call malloc. */
static void sort_by_creation(const struct kp_record **records, size_t length)
{
	for (size_t gap = length / 3 + 1;; gap = gap / 3 + 1) {
		for (size_t i = gap; i < length; i++) {
			const struct kp_record *moved = records[i];
			size_t at = i;

			for (; at >= gap && records[at - gap]->serial > moved->serial; at -= gap)
				records[at] = records[at - gap];
			records[at] = moved;
		}
		if (gap == 1)
			return;
	}
}

static const struct kp_record **list_records(struct kp_arena *arena, const struct kp_log *rows)
{
	const struct kp_record **records =
		kp_arena_take(arena, rows->length * sizeof(const struct kp_record *));
	const struct kp_record *record = rows->last;

	if (!records)
		return NULL;
	for (size_t i = rows->length; i--; record = record->previous)
		records[i] = record;
	sort_by_creation(records, rows->length);
	return records;
}

/* Sums the rows into the totals, and gives their CPU time. */
static uint64_t add_rows(struct gathering *gathering)
{
	const struct kp_plan *plan = &kp_config.plan;
	struct kp_count *totals = gathering->report.totals;
	uint64_t cpu_ns = 0;

	kp_each_in(total, totals, plan->events.length)
		*total = KP_EMPTY_SUM;
	kp_each_in(record, gathering->records, gathering->census.rows.length) {
		fill_counts(gathering->counts, (*record)->reading);
		for (size_t i = 0; i < plan->events.length; i++)
			kp_count_add(&totals[i], &gathering->counts[i]);
		cpu_ns += (*record)->reading[plan->account_word + KP_ACCOUNT_CPU_NS];
	}
	for (const struct kp_fold *fold = gathering->census.rows.folds; fold; fold = fold->next) {
		for (size_t i = 0; i < plan->events.length; i++)
			kp_count_add(&totals[i], &fold->counts[i]);
		cpu_ns += fold->cpu_ns;
	}
	return cpu_ns;
}

/* Whether the inherited copy of this event still counts. Before Linux 5.13, there is none. */
static bool whole_counts(const struct kp_census *census, size_t event)
{
	const struct kp_placement *place = &kp_config.plan.placements[event];

	return place->source != KP_SOURCE_PERF ||
	       (!census->is_split && kp_config.whole_target.inherit) ||
	       kp_stays_inherited(&kp_config.plan.groups[place->group]);
}

static void settle_totals(struct gathering *gathering, bool has_gap)
{
	const struct kp_census *census = &gathering->census;
	struct kp_report *report = &gathering->report;
	const uint64_t seen_ns = add_rows(gathering) + kp_aside_cpu_ns();
	const uint64_t whole_ns = census->whole[kp_config.plan.account_word + KP_ACCOUNT_CPU_NS];
	const uint64_t unseen_ns = whole_ns - KP_MIN(seen_ns, whole_ns);
	const bool has_unseen =
		unseen_ns > whole_ns / 100 && unseen_ns > census->nr_threads * SLACK_PER_THREAD_NS;
	bool misses_unseen = false;

	for (size_t i = 0; i < report->events.length; i++) {
		struct kp_count whole = { 0 }, *total = &report->totals[i];

		if (whole_counts(census, i))
			whole = kp_plan_count(&kp_config.plan, i, census->whole);
		else if (has_unseen)
			whole = kp_plan_account(&kp_config.plan, i, census->whole);
		kp_count_balance(total, &whole, total, &report->unattributed[i]);
		misses_unseen |= total->known && has_unseen && !whole.known;
		kp_count_mark_partial(total, has_gap || (has_unseen && !whole.known));
	}
	if (misses_unseen)
		kp_report_warn(report,
			       "%lu ms of CPU time fell outside the known threads; the totals "
			       "marked partial lack that work",
			       unseen_ns / KP_MS);
}

static void describe_process(struct kp_process *process, const struct kp_census *census,
			     const struct kp_occasion *occasion)
{
	*process = kp_config.process;
	process->pid = kp_life.pid;
	process->started_monotonic_ns = census->started_ns;
	process->elapsed_ns = census->taken_ns - census->started_ns;
	process->exit_code = occasion->exit_code;
	process->signal = occasion->signal;
	process->rank = kp_config.settings.rank;
	process->max_rss_bytes = own_max_rss_bytes();
}

static bool add_columns(struct gathering *gathering)
{
	struct kp_report *report = &gathering->report;
	const size_t nr_events = kp_config.plan.events.length;
	struct kp_count *counts = kp_arena_take(&report->arena, 3 * nr_events * sizeof(*counts));

	report->events.items = kp_arena_take(&report->arena, nr_events * sizeof(struct kp_column));
	if (!counts || !report->events.items)
		return false;
	report->events.length = nr_events;
	for (size_t i = 0; i < nr_events; i++)
		kp_plan_describe(&kp_config.plan, i, &report->events.items[i]);
	report->totals = counts;
	report->unattributed = counts + nr_events;
	gathering->counts = counts + 2 * nr_events;
	return true;
}

static void add_warnings(struct kp_report *report, const struct kp_strings *notes)
{
	kp_each(warning, &kp_config.warnings)
		kp_strings_add(&report->arena, &report->warnings, *warning);
	kp_each(note, notes)
		kp_strings_add(&report->arena, &report->warnings, *note);
	if (kp_equal(report->trigger, "sandbox"))
		kp_report_warn(report, "%s",
			       report->final ? "the program entered a seccomp sandbox, and nothing "
					       "after that is counted: use 'kpshim run --outside'"
					     : "written before the program gave up its rights, and "
					       "replaced when it ends");
}

bool kp_gather(const struct kp_occasion *occasion)
{
	const enum kp_delivery_kind kind = occasion->delivery.kind;
	char run_id[KP_RUN_ID_SIZE], started_at[KP_TIMESTAMP_SIZE];
	char memory[2][8 << 10] __attribute__((aligned(16)));
	struct gathering gathering = { 0 };
	struct kp_report *report = &gathering.report;
	struct kp_census *census = &gathering.census;
	struct kp_arena json;

	kp_report_init(report, occasion->trigger);
	kp_arena_init(&report->arena, memory[0], sizeof(memory[0]));
	census->arena = &report->arena;
	census->is_final = report->final = kind == KP_AS_FINAL || kind == KP_AS_EXEC;
	kp_with_table_as_owner(kp_census_take, census);
	describe_process(&report->process, census, occasion);
	kp_run_format_id(kp_config.settings.run.id, run_id);
	kp_format_timestamp(census->started_realtime_ns, started_at);
	report->run_id = run_id;
	report->process.started_at = started_at;
	report->sequence = occasion->delivery.sequence;
	report->host = kp_config.host;
	report->benchmark = kp_config.settings.benchmark;
	report->tags = kp_config.settings.tags;
	report->stacks = census->stacks;
	gathering.title = kp_own_title(&report->arena);
	add_warnings(report, &census->notes);
	if (census->whole && add_columns(&gathering) &&
	    (gathering.records = list_records(&report->arena, &census->rows)))
		settle_totals(&gathering,
			      census->has_gap ||
				      (report->final && kp_equal(report->trigger, "sandbox")));
	kp_arena_init(&json, memory[1], sizeof(memory[1]));
	kp_jansson_use(&json);
	current = &gathering;

	const int ret = kp_output_write(write_document, &occasion->delivery);

	current = NULL;
	kp_arena_deinit(&gathering.regions);
	kp_arena_deinit(&json);
	kp_report_deinit(report);
	return !ret;
}

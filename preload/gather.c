/* From the thread table to a report, one row at a time. */
#include "preload/output.h"
#include "preload/regions.h"
#include "preload/stacks.h"

#include <jansson.h>
#include <string.h>
#include <sys/resource.h>

/* An ordinary thread's start and end leave less than this outside its row. */
#define SLACK_PER_THREAD_NS (500 * KP_US)

/* jansson frees a whole row before it starts the next, so its memory is a stack. */
static struct kp_arena json_arena;
static size_t nr_json_blocks;

static struct kp_report report;
static struct {
	const struct kp_record *record;
	const struct kp_fold *fold;
	struct kp_row row;
	struct kp_count *counts;
	struct kp_arena regions;
} cursor;

static void *json_allocate(size_t size)
{
	void *block = kp_arena_take(&json_arena, size);

	nr_json_blocks += block != NULL;
	return block;
}

static void json_release(void *block)
{
	if (block && !--nr_json_blocks)
		kp_arena_reset(&json_arena);
}

/* The linker sends jansson's own calls here: libc's snprintf is not safe in a handler. */
int __wrap_snprintf(char *out, size_t size, const char *format, ...) KP_PRINTF(3, 4);
int __wrap___snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...)
	KP_PRINTF(5, 6);

int __wrap_snprintf(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size = kp_vformat(out, size, format, args);
	va_end(args);
	return (int)size;
}

int __wrap___snprintf_chk(char *out, size_t size, KP_UNUSED int flag, KP_UNUSED size_t room,
			  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size = kp_vformat(out, size, format, args);
	va_end(args);
	return (int)size;
}

void kp_gather_init(void)
{
	json_set_alloc_funcs(json_allocate, json_release);
	json_object_seed(1);
}

static void fill_counts(struct kp_count *counts, const uint64_t *reading)
{
	for (size_t i = 0; i < kp.plan.events.length; i++)
		counts[i] = kp_plan_count(&kp.plan, i, reading);
}

static const char *region_path(const struct kp_region *region)
{
	const char *path = region->name;

	while ((region = region->parent)->parent)
		path = kp_arena_format(&cursor.regions, "%s/%s", region->name, path);
	return path;
}

static void add_regions(struct kp_row *row, const struct kp_region *region)
{
	kp_arena_reset(&cursor.regions);
	while (region && (region = kp_region_next(region))) {
		struct kp_count *counts =
			kp_arena_take(&cursor.regions, kp.plan.events.length * sizeof(*counts));
		struct kp_row *inner = counts ? kp_push(&cursor.regions, &row->regions) : NULL;

		if (!inner)
			return;
		*inner = KP_BLANK_ROW;
		inner->name = region_path(region);
		inner->calls = (int64_t)region->calls;
		inner->counts = counts;
		fill_counts(counts, region->shown);
	}
}

static void describe_record(const struct kp_record *record, struct kp_row *row)
{
	row->tid = record->tid;
	row->name = record->name;
	row->start_routine = record->routine;
	row->state = record->live ? "running" : "exited";
	row->start_ns = record->start_ns;
	row->end_ns = record->live ? report.process.elapsed_ns : record->end_ns;
	row->created_at = record->created_at;
	row->counts = cursor.counts;
	fill_counts(row->counts, record->reading);
	add_regions(row, record->regions);
}

static void describe_fold(const struct kp_fold *fold, struct kp_row *row)
{
	row->name = fold->name;
	row->start_routine = fold->routine;
	row->state = "exited";
	row->start_ns = fold->start_ns;
	row->end_ns = fold->end_ns;
	row->nr_threads = fold->nr_threads;
	row->counts = (struct kp_count *)fold->counts;
	add_regions(row, fold->regions);
}

static const struct kp_row *next_row(KP_UNUSED void *unused)
{
	while (cursor.record && !cursor.record->tid)
		cursor.record = cursor.record->next;
	cursor.row = KP_BLANK_ROW;
	cursor.row.pid = kp.pid;
	if (cursor.record) {
		describe_record(cursor.record, &cursor.row);
		cursor.record = cursor.record->next;
	} else if (cursor.fold) {
		describe_fold(cursor.fold, &cursor.row);
		cursor.fold = cursor.fold->next;
	} else {
		return NULL;
	}
	return &cursor.row;
}

static int write_document(struct kp_json_output *output)
{
	cursor.record = kp_table.first;
	cursor.fold = kp_folds;
	output->next_thread = next_row;
	return kp_json_write(&report, output);
}

/* Sums the rows into report.totals, and gives their CPU time. */
static uint64_t add_rows(void)
{
	const size_t nr_events = kp.plan.events.length;
	uint64_t cpu_ns = 0;

	kp_each_in(total, report.totals, nr_events)
		*total = KP_EMPTY_SUM;
	for (const struct kp_record *record = kp_table.first; record; record = record->next) {
		if (!record->tid)
			continue;
		fill_counts(cursor.counts, record->reading);
		for (size_t i = 0; i < nr_events; i++)
			kp_count_add(&report.totals[i], &cursor.counts[i]);
		cpu_ns += record->reading[kp.plan.account_word + KP_ACCOUNT_CPU_NS];
	}
	for (const struct kp_fold *fold = kp_folds; fold; fold = fold->next) {
		for (size_t i = 0; i < nr_events; i++)
			kp_count_add(&report.totals[i], &fold->counts[i]);
		cpu_ns += fold->cpu_ns;
	}
	return cpu_ns;
}

static void settle_totals(bool has_gap)
{
	const uint64_t seen_ns = add_rows();
	const uint64_t whole_ns = kp_table.whole_reading[kp.plan.account_word + KP_ACCOUNT_CPU_NS];
	const uint64_t unseen_ns = whole_ns - KP_MIN(seen_ns, whole_ns);
	const bool has_unseen =
		unseen_ns > whole_ns / 100 && unseen_ns > kp_table.nr_threads * SLACK_PER_THREAD_NS;
	bool misses_unseen = false;

	for (size_t i = 0; i < kp.plan.events.length; i++) {
		struct kp_count whole = { 0 }, *total = &report.totals[i];

		if (kp_whole_counts(i))
			whole = kp_plan_count(&kp.plan, i, kp_table.whole_reading);
		kp_count_balance(total, &whole, total, &report.unattributed[i]);
		misses_unseen |= total->known && has_unseen && !whole.known;
		total->partial |= total->known && (has_gap || (has_unseen && !whole.known));
	}
	if (misses_unseen)
		kp_report_warn(&report,
			       "%lu ms of CPU time fell outside the known threads; the totals "
			       "marked partial lack that work",
			       unseen_ns / KP_MS);
}

static void describe_process(const struct kp_occasion *occasion)
{
	struct rusage usage = { 0 };

	report.process = kp.process;
	report.process.pid = kp.pid;
	report.process.started_monotonic_ns = kp.started_ns;
	report.process.elapsed_ns = kp_clock_ns(CLOCK_MONOTONIC) - kp.started_ns;
	report.process.exit_code = occasion->exit_code;
	report.process.signal = occasion->signal;
	report.process.rank = kp.settings.rank;
	if (!kp_sys(SYS_getrusage, RUSAGE_SELF, &usage))
		report.process.max_rss_bytes = usage.ru_maxrss * 1024;
}

static bool allocate_columns(void)
{
	const size_t nr_events = kp.plan.events.length;
	struct kp_count *counts = kp_arena_take(&report.arena, 3 * nr_events * sizeof(*counts));

	report.events.items = kp_arena_take(&report.arena, nr_events * sizeof(struct kp_column));
	if (!counts || !report.events.items)
		return false;
	report.events.length = nr_events;
	for (size_t i = 0; i < nr_events; i++)
		kp_plan_describe(&kp.plan, i, &report.events.items[i]);
	report.totals = counts;
	report.unattributed = counts + nr_events;
	cursor.counts = counts + 2 * nr_events;
	return true;
}

static void add_warnings(void)
{
	kp_each(warning, &kp.warnings)
		kp_strings_add(&report.arena, &report.warnings, *warning);
	kp_each(note, &kp.notes)
		kp_strings_add(&report.arena, &report.warnings, *note);
	if (!kp.whole_target.inherit && kp.plan.nr_groups)
		kp_report_warn(&report, "this kernel (before 5.13) cannot count a process's "
					"threads together: totals are the sum of the rows");
}

static enum kp_delivery delivery_for(const struct kp_occasion *occasion)
{
	if (occasion->final)
		return kp_equal(occasion->trigger, "exec") ? KP_AS_EXEC : KP_AS_FINAL;
	return occasion->sequence == KP_NONE ? KP_AS_RESERVATION : KP_AS_SNAPSHOT;
}

/* Reading /proc and writing the file each need a free descriptor. */
static void find_room(void)
{
	KP_AUTO_CLOSE const int probe = kp_open_at(AT_FDCWD, "/", O_PATH);

	if (probe == -EMFILE)
		kp_fds_make_room();
	kp_fd_checked(&kp_proc);
}

void kp_gather(const struct kp_occasion *occasion)
{
	char run_id[KP_RUN_ID_SIZE], started_at[KP_TIMESTAMP_SIZE];
	const bool sandboxed = occasion->final && kp_equal(occasion->trigger, "sandbox");
	char memory[2][8 << 10] __attribute__((aligned(16)));

	find_room();
	kp_threads_measure();
	kp_report_init(&report, occasion->trigger);
	kp_arena_init(&report.arena, memory[0], sizeof(memory[0]));
	kp_arena_init(&json_arena, memory[1], sizeof(memory[1]));
	nr_json_blocks = 0;
	cursor.regions = (struct kp_arena){ 0 };
	describe_process(occasion);
	kp_run_format_id(kp.settings.run.id, run_id);
	kp_format_timestamp(kp.started_realtime_ns, started_at);
	report.run_id = run_id;
	report.process.started_at = started_at;
	report.final = occasion->final;
	report.sequence = occasion->sequence;
	report.host = kp.host;
	report.tags = kp.settings.tags;
	report.stacks = kp_creation_stacks;
	for (const struct kp_record *record = kp_table.first; occasion->final && record;
	     record = record->next)
		if (record->live)
			kp_regions_note_open(record->live);
	add_warnings();
	if (sandboxed)
		kp_report_warn(&report, "the program entered a seccomp sandbox, and nothing after "
					"that is counted: use 'kpshim run --outside'");
	if (delivery_for(occasion) == KP_AS_RESERVATION)
		kp_report_warn(
			&report,
			"written before the program gave up its rights, and replaced when it ends");
	if (allocate_columns()) {
		settle_totals(kp.has_gap || sandboxed);
		kp_output_write(write_document, delivery_for(occasion), occasion->sequence);
	}
	kp_arena_deinit(&cursor.regions);
	kp_arena_deinit(&json_arena);
	kp_report_deinit(&report);
}

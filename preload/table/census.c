#include "preload/table/census.h"

#include "preload/fds/keep.h"
#include "preload/table/symbols.h"
#include "preload/table/threads.h"

#include <string.h>

static void measure_others(void *context)
{
	const struct kp_locked *locked = context;

	for (struct kp_thread *thread = kp_table(locked)->live; thread; thread = thread->next)
		if (thread != kp_self)
			kp_thread_measure(locked, thread, false);
}

/* The caller comes first, so that reading the others is not charged to its row. */
static void measure_all(const struct kp_locked *locked)
{
	struct kp_table *table = kp_table(locked);
	const struct kp_span ours = kp_fds_span(locked);

	if (kp_self)
		kp_thread_measure(locked, kp_self, true);
	if (table->nr_live > (kp_self != NULL))
		kp_aside(measure_others, (void *)locked, ours);
	if (!table->main)
		kp_meter_read(&table->whole, false, table->whole_reading);
}

static void copy_unreported(uint64_t *copy, const uint64_t *reading, const uint64_t *reported)
{
	if (reported)
		kp_reading_sum(&kp_config.plan, copy, kp_zero_reading, reading, reported);
	else
		memmove(copy, reading, kp_reading_size());
}

static void add_row(const struct kp_locked *locked, struct kp_census *census,
		    const struct kp_thread *thread)
{
	const size_t size = sizeof(struct kp_record) + kp_reading_size();
	struct kp_record *copy = kp_arena_take(census->arena, size);

	if (!copy)
		return;
	memcpy(copy, thread->record, size);
	kp_meter_end_life(&thread->meter, census->taken_ns, copy->reading);
	copy->regions = kp_regions_copy(locked, copy->regions, copy->reading, census->arena);
	kp_thread_adjust(thread, copy->reading);
	copy_unreported(copy->reading, copy->reading, thread->reported);
	copy->previous = census->rows.last;
	census->rows.last = copy;
	census->rows.length++;
}

void kp_census_take(const struct kp_locked *locked, void *context)
{
	struct kp_census *census = context;
	const struct kp_table *table = kp_table(locked);

	measure_all(locked);
	census->taken_ns = kp_clock_ns(CLOCK_MONOTONIC);
	census->rows = kp_log_copy(locked, census->arena);
	for (const struct kp_thread *thread = table->live; thread; thread = thread->next) {
		add_row(locked, census, thread);
		if (census->is_final)
			kp_regions_note_open(locked, thread->region);
	}
	census->whole = kp_arena_take(census->arena, kp_reading_size());
	if (census->whole)
		copy_unreported(census->whole, table->whole_reading, table->whole_reported);
	census->nr_threads = table->nr_rows;
	census->started_ns = table->started_ns;
	census->started_realtime_ns = table->started_realtime_ns;
	census->notes = *kp_notes(locked);
	census->stacks = kp_stored_stacks(locked);
	census->is_split = table->is_split;
	census->has_gap = table->has_gap;
}

static void keep(const struct kp_locked *locked, uint64_t **kept, const uint64_t *reading)
{
	if (!*kept && !(*kept = kp_arena_take(kp_own_memory(locked), kp_reading_size())))
		return;
	memcpy(*kept, reading, kp_reading_size());
	(*kept)[kp_config.plan.account_word] |= KP_MAY_START_BLOCKED;
}

void kp_census_start_anew(const struct kp_locked *locked, KP_UNUSED void *context)
{
	struct kp_table *table = kp_table(locked);

	measure_all(locked);
	for (struct kp_thread *thread = table->live; thread; thread = thread->next) {
		struct kp_record *record = thread->record;

		kp_regions_mark_reported(locked, record->regions, record->reading);
		kp_thread_adjust(thread, record->reading);
		keep(locked, &thread->reported, record->reading);
		record->start_ns = 0;
	}
	keep(locked, &table->whole_reported, table->whole_reading);
	kp_log_forget(locked);
	table->nr_rows = table->nr_live;
	table->started_realtime_ns = kp_clock_ns(CLOCK_REALTIME);
	table->started_ns = kp_clock_ns(CLOCK_MONOTONIC);
}

#include "core/report/graft.h"

#include "core/report/regions.h"
#include "core/report/run.h"

#include <string.h>

#define MAX_WARNINGS 100

static const char *keep(struct kp_graft *graft, const char *text)
{
	return kp_intern(&graft->outside->arena, &graft->texts, text);
}

static void begin(struct kp_graft *graft)
{
	struct kp_report *outside = graft->outside;
	struct kp_arena *arena = &outside->arena;

	graft->has_begun = true;
	/* Where perf is refused there are only totals, and the shim's rows divide them. */
	graft->takes_counts = !outside->threads.length;
	for (size_t i = 0; i < outside->threads.length; i++) {
		const struct kp_row *row = &outside->threads.items[i];
		const int64_t key[] = { row->pid, row->tid };
		const size_t thread = kp_index_add(arena, &graft->threads, key, sizeof(key)),
			     process = kp_index_add(arena, &graft->processes, key, sizeof(*key));

		if (thread == graft->rows_by_thread.length)
			kp_push(arena, &graft->rows_by_thread);
		if (process == graft->rows_by_process.length)
			kp_push(arena, &graft->rows_by_process);
		*kp_push(arena, &graft->rows_by_thread.items[thread]) = i;
		*kp_push(arena, &graft->rows_by_process.items[process]) = i;
	}
}

/* A time of `inside` on the outside report's axis. */
static int64_t moved(const struct kp_graft *graft, const struct kp_report *inside, int64_t ns)
{
	const double sum = (double)ns + (double)inside->process.started_monotonic_ns -
			   (double)graft->outside->process.started_monotonic_ns;

	return ns == KP_NONE ? KP_NONE : (int64_t)KP_MIN(KP_MAX(sum, 0), 0x1p62);
}

/* A tid can be used again, so this is the last of its rows to begin before the thread ended. */
static struct kp_row *find_thread(const struct kp_graft *graft, const struct kp_report *inside,
				  const struct kp_row *thread)
{
	const int64_t key[] = { thread->pid, thread->tid };
	const size_t at = kp_index_find(&graft->threads, key, sizeof(key));
	struct kp_row *rows = graft->outside->threads.items, *found = NULL;

	if (at == KP_NOT_FOUND)
		return NULL;
	kp_each(position, &graft->rows_by_thread.items[at])
		if (!found || rows[*position].start_ns <= moved(graft, inside, thread->end_ns))
			found = &rows[*position];
	return found;
}

static void add_counts(struct kp_graft *graft, const struct kp_report *inside,
		       struct kp_count *sums, const struct kp_count *terms)
{
	kp_each(event, &graft->outside->events) {
		const size_t at = kp_report_find_event(inside, event->name);
		struct kp_count term = KP_EMPTY_SUM;

		if (kp_equal(event->status, "counted") && at == KP_NOT_FOUND) {
			term = (struct kp_count){ .reason = "it was counted only from outside, "
							    "where regions are not seen" };
		} else if (!kp_equal(event->status, "sampled") && at != KP_NOT_FOUND) {
			const struct kp_column *own = &inside->events.items[at];

			term = terms[at];
			term.source = term.known
					      ? keep(graft, term.source ? term.source : own->source)
					      : NULL;
			term.reason = keep(graft, term.reason);
		}
		kp_count_add(sums++, &term);
	}
}

/* For folded threads, and those of another pid namespace. Other rows may have their counts. */
static struct kp_row *add_thread(struct kp_graft *graft, const struct kp_report *inside,
				 const struct kp_row *thread)
{
	struct kp_row *row = kp_row_add(graft->outside, &graft->outside->threads);

	row->pid = thread->pid;
	row->tid = thread->tid;
	row->rank = inside->process.rank;
	row->nr_threads = thread->nr_threads;
	row->start_ns = moved(graft, inside, thread->start_ns);
	row->end_ns = moved(graft, inside, thread->end_ns);
	row->name = keep(graft, thread->name);
	row->program = keep(graft, kp_report_program(inside));
	row->state = keep(graft, thread->state);
	if (graft->takes_counts)
		add_counts(graft, inside, row->counts, thread->counts);
	return row;
}

/* The shim was asked for a thread's waits by name, and so says of each region that it has none. */
static void drop_waits(const struct kp_report *outside, struct kp_count *count)
{
	kp_each(event, &outside->events) {
		if (!count->known && kp_equal(event->source, "accounting") &&
		    kp_equal(event->unit, "ns"))
			*count = KP_EMPTY_SUM;
		count++;
	}
}

/* After an exec, the thread may have the same regions again. */
static void add_regions(struct kp_graft *graft, const struct kp_report *inside, struct kp_row *row,
			const struct kp_row *thread)
{
	const size_t nr_earlier = row->regions.length;

	kp_each(region, &thread->regions) {
		const char *name = keep(graft, region->name);
		struct kp_row *sum = NULL;

		kp_each_in(earlier, row->regions.items, nr_earlier)
			sum = earlier->name == name ? earlier : sum;
		sum = sum ? sum : kp_row_add(graft->outside, &row->regions);
		sum->name = name;
		kp_region_add(sum, region);
		add_counts(graft, inside, sum->counts, region->counts);
		drop_waits(graft->outside, sum->counts);
	}
}

static void add_rank(const struct kp_graft *graft, const struct kp_process *process)
{
	const size_t at = kp_index_find(&graft->processes, &process->pid, sizeof(process->pid));

	if (at == KP_NOT_FOUND || process->rank == KP_NONE)
		return;
	kp_each(position, &graft->rows_by_process.items[at])
		graft->outside->threads.items[*position].rank = process->rank;
}

static void rebalance(struct kp_report *report)
{
	struct kp_count *whole = kp_counts_new(report);

	memcpy(whole, report->totals, report->events.length * sizeof(*whole));
	kp_report_balance(report, whole);
}

void kp_graft_add(struct kp_graft *graft, const struct kp_report *inside)
{
	struct kp_report *outside = graft->outside;

	if (!graft->has_begun)
		begin(graft);
	add_rank(graft, &inside->process);
	kp_each(thread, &inside->threads) {
		struct kp_row *row = find_thread(graft, inside, thread);

		/* It has them from an earlier graft. */
		if (row && row->start_routine &&
		    row->start_routine != keep(graft, row->start_routine))
			continue;
		if (!row && (graft->takes_counts || thread->regions.length))
			row = add_thread(graft, inside, thread);
		if (!row)
			continue;
		row->start_routine = keep(graft, thread->start_routine);
		add_regions(graft, inside, row, thread);
	}
	/* The shim's other warnings are about counts that are not used. */
	kp_each(warning, &inside->warnings)
		if (strstr(*warning, "region") && outside->warnings.length < MAX_WARNINGS &&
		    !kp_strings_have(&outside->warnings, *warning))
			kp_strings_add(&outside->arena, &outside->warnings, keep(graft, *warning));
}

void kp_graft_finish(struct kp_graft *graft)
{
	struct kp_report *outside = graft->outside;
	size_t nr_kept = 0;

	kp_each(row, &outside->threads)
		if (!kp_equal(row->name, KP_HELPER_NAME))
			outside->threads.items[nr_kept++] = *row;
	if (nr_kept == outside->threads.length && !graft->takes_counts)
		return;
	outside->threads.length = nr_kept;
	rebalance(outside);
}

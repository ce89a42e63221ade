#include "core/report/overlaps.h"

#include "core/report/run.h"

#include <stdlib.h>

#define LATEST_NS (INT64_MAX / 4)

struct search {
	struct kp_arena *arena;
	struct kp_overlaps *overlaps;
	struct kp_index processes;
	KP_LIST(KP_LIST(size_t)) insiders; /* by `processes` */
};

static enum kp_witness witness_of(const struct kp_report *report)
{
	if (report->clock || report->process.started_monotonic_ns == KP_NONE ||
	    kp_equal(report->trigger, "merge") || kp_report_is_simulated(report))
		return KP_UNRELATED;
	if (kp_equal(report->trigger, "watch"))
		return report->final && report->threads.length ? KP_OUTSIDE_WATCH : KP_UNRELATED;
	return kp_equal(report->trigger, "run") && report->nr_processes ? KP_OUTSIDE_RUN
									: KP_INSIDE;
}

void kp_overlaps_note(struct kp_arena *arena, struct kp_overlaps *overlaps,
		      const struct kp_report *report, bool is_copy)
{
	const struct kp_process *process = &report->process;
	const int64_t start_ns = KP_MIN(process->started_monotonic_ns, LATEST_NS);
	struct kp_sighting *sighting = kp_push(arena, &overlaps->sightings);
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch = { 0 };
	struct kp_index pids = { 0 };

	*sighting = (struct kp_sighting){
		.witness = (uint8_t)witness_of(report),
		.final = report->final,
		.has_rows = report->threads.length,
		.is_copy = is_copy,
		.start_ns = start_ns,
		.end_ns = start_ns + KP_MIN(process->elapsed_ns, LATEST_NS),
		.boot_s =
			(uint32_t)((KP_MIN(kp_parse_timestamp(process->started_at), 2 * LATEST_NS) -
				    start_ns) /
				   KP_SECOND),
		.host = (uint32_t)kp_hash_setting(0, report->host.name),
		.pid = (int32_t)process->pid
	};
	if (sighting->witness <= KP_INSIDE)
		return;

	struct kp_outsider *outsider = sighting->outsider =
		kp_arena_alloc(arena, sizeof(*outsider));

	if (!sighting->has_rows)
		*kp_push(arena, &outsider->pids) = process->pid;
	kp_each(row, &report->threads)
		if (!kp_equal(row->name, KP_HELPER_NAME) &&
		    kp_index_add(&scratch, &pids, &row->pid, sizeof(row->pid)) ==
			    outsider->pids.length)
			*kp_push(arena, &outsider->pids) = row->pid;
}

static void list_insiders(struct search *search)
{
	for (size_t i = 0; i < search->overlaps->sightings.length; i++) {
		const struct kp_sighting *sighting = &search->overlaps->sightings.items[i];
		const uint64_t key[] = { sighting->host, (uint64_t)sighting->pid };

		if (sighting->witness != KP_INSIDE || sighting->pid == KP_NONE)
			continue;

		const size_t at = kp_index_add(search->arena, &search->processes, key, sizeof(key));

		if (at == search->insiders.length)
			kp_push(search->arena, &search->insiders);
		*kp_push(search->arena, &search->insiders.items[at]) = i;
	}
}

/* Snapshots are all that a killed process leaves of its threads, unless a run has rows for them. */
static bool overlap(const struct kp_sighting *outside, const struct kp_sighting *inside)
{
	return !inside->is_left_out && inside->start_ns <= outside->end_ns &&
	       inside->end_ns >= outside->start_ns &&
	       labs((long)inside->boot_s - (long)outside->boot_s) <= 1 &&
	       (inside->final || (outside->witness == KP_OUTSIDE_RUN && outside->has_rows));
}

static void leave_out(struct search *search, struct kp_sighting *sighting)
{
	sighting->is_left_out = true;
	search->overlaps->nr_left_out += sighting->final && !sighting->is_copy;
}

/* Whether the shim reported this process too. With `takes`, those reports are left out. */
static bool match(struct search *search, struct kp_sighting *outside, int64_t pid, bool takes)
{
	const uint64_t key[] = { outside->host, (uint64_t)pid };
	const size_t at = kp_index_find(&search->processes, key, sizeof(key));
	bool is_found = false;

	if (at == KP_NOT_FOUND)
		return false;
	kp_each(position, &search->insiders.items[at]) {
		struct kp_sighting *inside = &search->overlaps->sightings.items[*position];

		if (!overlap(outside, inside))
			continue;
		is_found = true;
		if (takes)
			leave_out(search, inside);
		if (takes && inside->final && !inside->is_copy)
			*kp_push(search->arena, &outside->outsider->insiders) = *position;
	}
	return is_found;
}

static bool resolve(struct search *search, struct kp_sighting *outside)
{
	bool is_redundant = outside->witness == KP_OUTSIDE_WATCH, is_found = false;

	kp_each(pid, &outside->outsider->pids)
		is_redundant = is_redundant && match(search, outside, *pid, false);
	if (is_redundant) {
		leave_out(search, outside);
		return true;
	}
	kp_each(pid, &outside->outsider->pids)
		is_found |= match(search, outside, *pid, true);
	return is_found;
}

bool kp_overlaps_find(struct kp_arena *arena, struct kp_overlaps *overlaps)
{
	struct search search = { .arena = arena, .overlaps = overlaps };
	bool is_found = false;

	kp_each(sighting, &overlaps->sightings) {
		if (sighting->witness <= KP_INSIDE)
			continue;
		if (!search.insiders.length)
			list_insiders(&search);
		if (!search.insiders.length)
			return false;
		is_found |= resolve(&search, sighting);
	}
	return is_found;
}

#include "formats/perfdata/perfdata.h"

#include <stdlib.h>

#define MAX_SLICES 250
#define NO_TIME UINT64_MAX

struct key {
	uint64_t slice;
	uint32_t cpu, event;
};

static void add(struct kp_timeline *timeline, const struct key *key, uint64_t samples,
		uint64_t value)
{
	/* Neighbours in a file mostly share their slice, CPU and event. */
	if (!timeline->sums.length ||
	    memcmp(key, timeline->keys.keys.items[timeline->latest].bytes, sizeof(*key)) != 0)
		timeline->latest =
			kp_index_add(&timeline->arena, &timeline->keys, key, sizeof(*key));

	const size_t at = timeline->latest;

	if (at == timeline->sums.length) {
		kp_push(&timeline->arena, &timeline->sums);
		kp_index_add(&timeline->arena, &timeline->slices, &key->slice, sizeof(key->slice));
	}
	timeline->sums.items[at].samples += samples;
	timeline->sums.items[at].value =
		KP_MIN(timeline->sums.items[at].value + KP_MIN(value, INT64_MAX), INT64_MAX);
}

static void widen_slices(struct kp_timeline *timeline)
{
	struct kp_timeline wider = { .slice_ns = 2 * timeline->slice_ns,
				     .first_ns = timeline->first_ns,
				     .last_ns = timeline->last_ns };

	for (size_t i = 0; i < timeline->sums.length; i++) {
		struct key key = *(const struct key *)timeline->keys.keys.items[i].bytes;

		key.slice = key.slice == NO_TIME ? NO_TIME : key.slice / 2;
		add(&wider, &key, timeline->sums.items[i].samples, timeline->sums.items[i].value);
	}
	kp_arena_deinit(&timeline->arena);
	*timeline = wider;
}

void kp_timeline_add(struct kp_timeline *timeline, const struct kp_sample *sample, size_t event,
		     uint64_t period)
{
	timeline->slice_ns = KP_MAX(timeline->slice_ns, KP_MS);
	if (sample->time) {
		timeline->first_ns =
			timeline->last_ns ? KP_MIN(timeline->first_ns, sample->time) : sample->time;
		timeline->last_ns = KP_MAX(timeline->last_ns, sample->time);
	}
	add(timeline,
	    &(struct key){ sample->time ? sample->time / timeline->slice_ns : NO_TIME, sample->cpu,
			   (uint32_t)event },
	    1, period);
	while (timeline->slices.keys.length > MAX_SLICES)
		widen_slices(timeline);
}

static int in_order(const void *a, const void *b)
{
	const struct key *left = (*(const struct kp_key *const *)a)->bytes,
			 *right = (*(const struct kp_key *const *)b)->bytes;

	if (left->slice != right->slice)
		return left->slice < right->slice ? -1 : 1;
	return (left->cpu > right->cpu) - (left->cpu < right->cpu);
}

static int by_cpu(const void *a, const void *b)
{
	return (int)(((const struct kp_row *)a)->cpu - ((const struct kp_row *)b)->cpu);
}

static struct kp_row *add_row(struct kp_report *report, struct kp_rows *rows, int64_t cpu)
{
	struct kp_row *row = kp_row_add(report, rows);

	row->cpu = cpu;
	kp_each_in(count, row->counts, report->events.length)
		*count = KP_NO_SAMPLES;
	return row;
}

static void charge(const struct kp_row *row, const struct key *key, const struct kp_hit *sum)
{
	kp_count_add(
		&row->counts[key->event],
		&(struct kp_count){ .value = sum->value, .samples = sum->samples, .known = true });
}

static struct kp_row *last_of(const struct kp_rows *rows)
{
	return rows->length ? &rows->items[rows->length - 1] : NULL;
}

void kp_timeline_finish(const struct kp_timeline *timeline, struct kp_report *report)
{
	const struct kp_key **sorted =
		kp_arena_take(&report->arena, timeline->sums.length * sizeof(struct kp_key *));
	struct kp_index cpus = { 0 };

	for (size_t i = 0; i < timeline->sums.length; i++)
		sorted[i] = &timeline->keys.keys.items[i];
	qsort(sorted, timeline->sums.length, sizeof(struct kp_key *), in_order);
	for (size_t i = 0; i < timeline->sums.length; i++) {
		const struct key *key = sorted[i]->bytes;
		const struct kp_hit *sum =
			&timeline->sums.items[sorted[i] - timeline->keys.keys.items];
		struct kp_row *interval = last_of(&report->intervals);

		if (key->cpu != KP_NO_ID) {
			const size_t at =
				kp_index_add(&report->arena, &cpus, &key->cpu, sizeof(key->cpu));

			charge(at < report->cpus.length ? &report->cpus.items[at]
							: add_row(report, &report->cpus, key->cpu),
			       key, sum);
		}
		if (key->slice == NO_TIME)
			continue;
		if (!interval || (uint64_t)interval->start_ns != key->slice * timeline->slice_ns) {
			interval = add_row(report, &report->intervals, KP_NONE);
			interval->start_ns = (int64_t)(key->slice * timeline->slice_ns);
			interval->end_ns = interval->start_ns + (int64_t)timeline->slice_ns;
		}
		charge(interval, key, sum);

		const struct kp_row *cpu = last_of(&interval->cpus);

		if (key->cpu != KP_NO_ID)
			charge(cpu && cpu->cpu == key->cpu
				       ? cpu
				       : add_row(report, &interval->cpus, key->cpu),
			       key, sum);
	}
	if (report->cpus.length)
		qsort(report->cpus.items, report->cpus.length, sizeof(struct kp_row), by_cpu);
}

#include "core/sample/blocks.h"

/* Newer than some systems' headers. */
#define SWITCH_OUT_PREEMPT (1U << 14)

static size_t row_of(struct kp_blocks *waits, const struct kp_sample *sample)
{
	struct kp_scene *scene = waits->scene;
	const size_t row = kp_tasks_row(&scene->tasks, sample->pid, sample->tid,
					kp_scene_time(scene, sample->time));

	while (waits->by_row.length < scene->report->threads.length)
		kp_push(&scene->report->arena, &waits->by_row);
	return row;
}

static void add(struct kp_blocks *waits, size_t row, uint64_t nr_waits, uint64_t ns)
{
	struct kp_scene *scene = waits->scene;
	struct kp_hit *hit = &scene->hits.items[waits->by_row.items[row].hit];
	struct kp_count term = KP_NO_SAMPLES;

	term.samples = nr_waits;
	term.value = ns;
	hit->samples += nr_waits;
	hit->value += ns;
	kp_count_add(&scene->report->threads.items[row].counts[scene->wait_event], &term);
	kp_count_add(&waits->change, &term);
}

static void count_until(struct kp_blocks *waits, size_t row, uint64_t time)
{
	struct kp_block *wait = &waits->by_row.items[row];

	if (!wait->is_open || time <= wait->counted_until)
		return;
	add(waits, row, 0, time - wait->counted_until);
	wait->counted_until = time;
}

static void end(struct kp_blocks *waits, struct kp_block *wait)
{
	if (wait->is_open)
		kp_moments_add_wait(&waits->scene->moments, &waits->scene->report->arena, wait->hit,
				    kp_scene_time(waits->scene, wait->start),
				    wait->counted_until - wait->start);
	wait->is_open = false;
}

void kp_blocks_sample(struct kp_blocks *waits, const struct kp_sample *sample)
{
	const size_t row = row_of(waits, sample);

	if (row != KP_NOT_FOUND)
		waits->by_row.items[row].sampled =
			kp_scene_hit(waits->scene, sample, row, waits->scene->wait_event) + 1;
}

/* Stacks are large and get lost first. The wait's length is known even so. */
static size_t hit_without_stack(struct kp_scene *scene, const struct kp_sample *trailer, size_t row)
{
	const uint64_t chain[] = { KP_FRAME_LOST };
	struct kp_sample sample = *trailer;

	sample.chain = (struct kp_bytes){ (const uint8_t *)chain, sizeof(chain), false };
	return kp_scene_hit(scene, &sample, row, scene->wait_event);
}

void kp_blocks_switch(struct kp_blocks *waits, const struct kp_sample *trailer)
{
	const size_t row = row_of(waits, trailer);

	if (row == KP_NOT_FOUND)
		return;

	struct kp_block *wait = &waits->by_row.items[row];
	const bool leaves = trailer->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (!leaves)
		count_until(waits, row, trailer->time);
	end(waits, wait);
	if (leaves && !(trailer->misc & SWITCH_OUT_PREEMPT)) {
		waits->nr_without_stack += !wait->sampled;
		wait->hit = wait->sampled ? wait->sampled - 1
					  : hit_without_stack(waits->scene, trailer, row);
		wait->start = wait->counted_until = trailer->time;
		wait->is_open = true;
		add(waits, row, 1, 0);
	}
	wait->sampled = 0;
}

void kp_blocks_forget(struct kp_blocks *waits)
{
	kp_blocks_finish(waits);
	kp_each(wait, &waits->by_row)
		wait->sampled = 0;
}

struct kp_count kp_blocks_measure(struct kp_blocks *waits, uint64_t time)
{
	const struct kp_rows *rows = &waits->scene->report->threads;

	for (size_t i = 0; i < rows->length; i++) {
		struct kp_count *count = &rows->items[i].counts[waits->scene->wait_event];

		if (count->absent)
			*count = KP_NO_SAMPLES;
		if (i < waits->by_row.length && kp_equal(rows->items[i].state, "running"))
			count_until(waits, i, time);
	}

	const struct kp_count change = waits->change;

	waits->change = KP_NO_SAMPLES;
	return change;
}

void kp_blocks_finish(struct kp_blocks *waits)
{
	kp_each(wait, &waits->by_row)
		end(waits, wait);
}

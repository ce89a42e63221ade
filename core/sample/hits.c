/*
 * Samples add up by their addresses. In a recording they first wait for the end of the next round,
 * as the mapping that gave an address another meaning may still come, among another CPU's records.
 */
#include "core/sample/hits.h"

#include "core/sample/unwind.h"

/* Some writers mark no rounds. */
#define MOST_IN_A_ROUND ((size_t)1 << 19)

void kp_count_add_sample(struct kp_count *count, uint64_t period)
{
	count->absent = false;
	count->known = count->has_samples = true;
	count->samples++;
	count->value = KP_MIN(count->value + KP_MIN(period, INT64_MAX), INT64_MAX);
}

static size_t fill_frames(struct kp_scene *scene, const struct kp_sample *sample, uint64_t *frames)
{
	const uint32_t mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const size_t nr_given = KP_MIN(sample->chain.left / sizeof(*frames), KP_MAX_FRAMES / 2);
	const bool unwinds = scene->can_unwind && sample->registers.left &&
			     (sample->stack.left || scene->spaces.is_live);
	size_t length = 0;

	frames[length++] = mode == PERF_RECORD_MISC_USER     ? PERF_CONTEXT_USER
			   : mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
							     : PERF_CONTEXT_GUEST;
	if (nr_given)
		memcpy(frames + length, sample->chain.at, nr_given * sizeof(*frames));
	length += nr_given;
	if (!nr_given && sample->ip && (!unwinds || mode != PERF_RECORD_MISC_USER))
		frames[length++] = sample->ip;
	/* A copied stack that we cannot walk, as from another kind of CPU, had callers too. */
	if (!unwinds && (nr_given || sample->stack.left))
		frames[length++] = sample->stack.left ? WALK_END : CHAIN_END;
	if (!unwinds)
		return length;
	for (size_t i = 0; i < length; i++)
		if (frames[i] == PERF_CONTEXT_USER)
			length = i;
	frames[length++] = PERF_CONTEXT_USER;
	length += kp_unwind(&scene->spaces, sample, frames + length, KP_MAX_FRAMES - 1 - length);
	frames[length++] = WALK_END;
	return length;
}

static size_t hit_of(struct kp_scene *scene, const uint64_t *key, size_t size, uint64_t time)
{
	struct kp_arena *arena = &scene->report->arena;
	const size_t at = kp_index_add(arena, &scene->chains, key, size);

	if (at == scene->hits.length)
		kp_push(arena, &scene->hits)->time = time;
	return at;
}

static size_t hit_in_space(struct kp_scene *scene, const struct kp_space *space,
			   const struct kp_sample *sample, size_t row, size_t event)
{
	uint64_t key[KEY_FRAMES + KP_MAX_FRAMES];

	key[KEY_ROW] = row;
	key[KEY_EVENT] = event;
	key[KEY_EPOCH] = kp_space_epoch(space, sample->time);

	const size_t length = KEY_FRAMES + fill_frames(scene, sample, key + KEY_FRAMES);

	return hit_of(scene, key, length * sizeof(*key), sample->time);
}

size_t kp_scene_hit(struct kp_scene *scene, const struct kp_sample *sample, size_t row,
		    size_t event)
{
	return hit_in_space(scene, kp_space_of(&scene->spaces, sample->pid), sample, row, event);
}

/* The same chain, in the epoch that its time is now known to have. */
static size_t true_hit(struct kp_scene *scene, const struct kp_charge *charge)
{
	const struct kp_key chain = scene->chains.keys.items[charge->hit];
	const size_t epoch = kp_space_epoch(charge->space, charge->time);
	uint64_t key[KEY_FRAMES + KP_MAX_FRAMES];

	if (((const uint64_t *)chain.bytes)[KEY_EPOCH] == epoch)
		return charge->hit;
	memcpy(key, chain.bytes, chain.size);
	key[KEY_EPOCH] = epoch;
	return hit_of(scene, key, chain.size, charge->time);
}

static void settle(struct kp_scene *scene, const struct kp_charge *charge, size_t at)
{
	struct kp_hit *hit = &scene->hits.items[at];

	/* The sample that made it may have moved to another epoch. */
	if (!hit->samples++)
		hit->time = charge->time;
	hit->value = KP_MIN(hit->value + KP_MIN(charge->period, INT64_MAX), INT64_MAX);
	if (charge->time)
		kp_moments_add_sample(&scene->moments, &scene->report->arena, at,
				      kp_scene_time(scene, charge->time), charge->number);
}

void kp_scene_end_round(struct kp_scene *scene)
{
	struct kp_charges due = scene->last_round;

	kp_each(charge, &due)
		settle(scene, charge, true_hit(scene, charge));
	due.length = 0;
	scene->last_round = scene->this_round;
	scene->this_round = due;
}

size_t kp_scene_sample(struct kp_scene *scene, const struct kp_sample *sample, size_t event,
		       uint64_t period)
{
	const size_t row = kp_tasks_row(&scene->tasks, sample->pid, sample->tid,
					kp_scene_time(scene, sample->time));

	if (row == KP_NOT_FOUND)
		return row;

	struct kp_count *count = &scene->report->threads.items[row].counts[event];
	const struct kp_space *space = kp_space_of(&scene->spaces, sample->pid);

	kp_count_add_sample(count, period);

	const struct kp_charge charge = { .space = space,
					  .hit = hit_in_space(scene, space, sample, row, event),
					  .time = sample->time,
					  .period = period,
					  .number = count->samples + row };

	if (scene->spaces.is_live)
		settle(scene, &charge, charge.hit);
	else
		*kp_push(&scene->report->arena, &scene->this_round) = charge;
	if (scene->this_round.length == MOST_IN_A_ROUND)
		kp_scene_end_round(scene);
	return row;
}

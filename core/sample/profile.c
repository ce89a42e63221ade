/* Samples add up by their addresses as they come. Names are looked up once, at the end. */
#include "core/sample/demangle.h"
#include "core/sample/scene.h"
#include "core/sample/unwind.h"

enum {
	KEY_ROW,
	KEY_EVENT,
	KEY_EPOCH,
	KEY_FRAMES
};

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
	if (!unwinds)
		return length;
	for (size_t i = 0; i < length; i++)
		if (frames[i] == PERF_CONTEXT_USER)
			length = i;
	frames[length++] = PERF_CONTEXT_USER;
	return length + kp_unwind(&scene->spaces, sample, frames + length, KP_MAX_FRAMES - length);
}

size_t kp_scene_sample(struct kp_scene *scene, const struct kp_sample *sample, size_t event,
		       uint64_t period)
{
	struct kp_report *report = scene->report;
	const size_t row = kp_tasks_row(&scene->tasks, sample->pid, sample->tid,
					kp_scene_time(scene, sample->time));
	uint64_t key[KEY_FRAMES + KP_MAX_FRAMES];

	if (row == KP_NOT_FOUND)
		return row;
	kp_count_add_sample(&report->threads.items[row].counts[event], period);
	key[KEY_ROW] = row;
	key[KEY_EVENT] = event;
	key[KEY_EPOCH] = kp_space_epoch(kp_space_of(&scene->spaces, sample->pid), sample->time);

	const size_t length = KEY_FRAMES + fill_frames(scene, sample, key + KEY_FRAMES);
	const size_t at = kp_index_add(&report->arena, &scene->chains, key, length * sizeof(*key));
	struct kp_hit *hit = at < scene->hits.length ? &scene->hits.items[at]
						     : kp_push(&report->arena, &scene->hits);

	hit->time = hit->samples++ ? hit->time : sample->time;
	hit->value = KP_MIN(hit->value + KP_MIN(period, INT64_MAX), INT64_MAX);
	return row;
}

struct namer {
	struct kp_scene *scene;
	struct kp_arena arena;
	struct kp_index places, symbols, texts, stacks, weights;
	struct kp_strings by_place, by_symbol;
	KP_LIST(size_t) positions; /* of weights in their rows */
};

static const char *demangled(struct namer *namer, const char *symbol)
{
	const size_t at = kp_index_add(&namer->arena, &namer->symbols, &symbol, sizeof(symbol));

	if (at == namer->by_symbol.length)
		kp_strings_add(&namer->arena, &namer->by_symbol,
			       kp_intern(&namer->scene->report->arena, &namer->texts,
					 kp_demangle(&namer->arena, symbol)));
	return namer->by_symbol.items[at];
}

static const char *name_of(struct namer *namer, const uint64_t *key, uint64_t time,
			   uint64_t context, uint64_t address)
{
	const struct kp_row *row = &namer->scene->report->threads.items[key[KEY_ROW]];
	const bool in_kernel = context == PERF_CONTEXT_KERNEL;
	const uint64_t place[] = { address,
				   in_kernel ? UINT64_MAX : key[KEY_ROW] | key[KEY_EPOCH] << 32 };

	if (!in_kernel && context != PERF_CONTEXT_USER)
		return demangled(namer, "[guest or hypervisor]");

	const size_t at = kp_index_add(&namer->arena, &namer->places, place, sizeof(place));

	if (at == namer->by_place.length)
		kp_strings_add(
			&namer->arena, &namer->by_place,
			demangled(namer, kp_spaces_name(&namer->scene->spaces, (uint32_t)row->pid,
							time, address, in_kernel)));
	return namer->by_place.items[at];
}

static int64_t stack_of(struct namer *namer, const struct kp_key *chain, uint64_t time)
{
	const uint64_t *key = chain->bytes;
	const char *names[KP_MAX_FRAMES + 1], **outermost = names + KP_MAX_FRAMES;
	uint64_t context = 0;
	bool is_caller = false;

	names[KP_MAX_FRAMES] = NULL;
	kp_each_in(frame, key + KEY_FRAMES, chain->size / sizeof(*key) - KEY_FRAMES) {
		if (*frame >= PERF_CONTEXT_MAX) {
			context = *frame;
			is_caller = false;
			continue;
		}

		/* A return address may be the first of the next function. */
		const char *name = *frame == KP_FRAME_CUT
					   ? demangled(namer, "[truncated]")
					   : name_of(namer, key, time, context, *frame - is_caller);

		if (*name != '[' || name != *outermost)
			*--outermost = name;
		is_caller = true;
	}
	if (!*outermost)
		*--outermost = demangled(namer, "[unknown]");
	return kp_report_add_stack(namer->scene->report, &namer->stacks, outermost,
				   (size_t)(names + KP_MAX_FRAMES - outermost));
}

void kp_scene_name_stacks(struct kp_scene *scene)
{
	struct kp_report *report = scene->report;
	struct namer namer = { .scene = scene };

	for (size_t i = 0; i < scene->hits.length; i++) {
		const struct kp_hit *hit = &scene->hits.items[i];
		const uint64_t *key = scene->chains.keys.items[i].bytes;
		struct kp_row *row = &report->threads.items[key[KEY_ROW]];
		const int64_t named[] = { (int64_t)key[KEY_ROW], (int64_t)key[KEY_EVENT],
					  stack_of(&namer, &scene->chains.keys.items[i],
						   hit->time) };
		const size_t at = kp_index_add(&namer.arena, &namer.weights, named, sizeof(named));

		if (at == namer.positions.length) {
			*kp_push(&namer.arena, &namer.positions) = row->profile.length;
			*kp_push(&report->arena, &row->profile) =
				(struct kp_weight){ .event = named[1], .stack = named[2] };
		}

		struct kp_weight *weight = &row->profile.items[namer.positions.items[at]];

		weight->samples += (int64_t)hit->samples;
		weight->value = (int64_t)KP_MIN((uint64_t)weight->value + hit->value, INT64_MAX);
	}
	kp_arena_deinit(&namer.arena);
}

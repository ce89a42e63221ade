/* Samples add up by their addresses as they come. Names are looked up once, at the end. */
#include "core/report/off_cpu.h"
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

size_t kp_scene_hit(struct kp_scene *scene, const struct kp_sample *sample, size_t row,
		    size_t event)
{
	struct kp_arena *arena = &scene->report->arena;
	uint64_t key[KEY_FRAMES + KP_MAX_FRAMES];

	key[KEY_ROW] = row;
	key[KEY_EVENT] = event;
	key[KEY_EPOCH] = kp_space_epoch(kp_space_of(&scene->spaces, sample->pid), sample->time);

	const size_t length = KEY_FRAMES + fill_frames(scene, sample, key + KEY_FRAMES);
	const size_t at = kp_index_add(arena, &scene->chains, key, length * sizeof(*key));

	if (at == scene->hits.length)
		kp_push(arena, &scene->hits)->time = sample->time;
	return at;
}

size_t kp_scene_sample(struct kp_scene *scene, const struct kp_sample *sample, size_t event,
		       uint64_t period)
{
	const int64_t at_ns = kp_scene_time(scene, sample->time);
	const size_t row = kp_tasks_row(&scene->tasks, sample->pid, sample->tid, at_ns);

	if (row == KP_NOT_FOUND)
		return row;

	const size_t at = kp_scene_hit(scene, sample, row, event);
	struct kp_count *count = &scene->report->threads.items[row].counts[event];
	struct kp_hit *hit = &scene->hits.items[at];

	kp_count_add_sample(count, period);
	hit->samples++;
	hit->value = KP_MIN(hit->value + KP_MIN(period, INT64_MAX), INT64_MAX);
	if (sample->time)
		kp_moments_add_sample(&scene->moments, &scene->report->arena, at, at_ns,
				      count->samples + row);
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

/* Every wait ends in these, so the function before them says what it is for. */
static bool is_scheduler(const char *name)
{
	return kp_after(name, "schedule") || kp_after(name, "__schedule") ||
	       kp_after(name, "io_schedule");
}

static int64_t stack_of(struct namer *namer, const struct kp_key *chain, uint64_t time)
{
	const uint64_t *key = chain->bytes;
	const char *names[KP_MAX_FRAMES + 1], **outermost = names + KP_MAX_FRAMES;
	const bool is_wait = key[KEY_EVENT] == namer->scene->wait_event;
	uint64_t context = 0;
	bool is_caller = false;

	names[KP_MAX_FRAMES] = NULL;
	kp_each_in(frame, key + KEY_FRAMES, chain->size / sizeof(*key) - KEY_FRAMES) {
		if (*frame >= PERF_CONTEXT_MAX) {
			if (is_wait && *frame == PERF_CONTEXT_USER &&
			    !kp_equal(*outermost, KP_KERNEL_FRAME))
				*--outermost = demangled(namer, KP_KERNEL_FRAME);
			context = *frame;
			is_caller = false;
			continue;
		}

		/* A return address may be the first of the next function. */
		const char *name = *frame == KP_FRAME_CUT ? demangled(namer, "[truncated]")
				   : is_wait && *frame == KP_FRAME_LOST
					   ? demangled(namer, "[lost]")
					   : name_of(namer, key, time, context, *frame - is_caller);

		const bool is_left_out = is_wait && !*outermost && is_scheduler(name);

		if (!is_left_out && (*name != '[' || name != *outermost))
			*--outermost = name;
		is_caller = true;
	}
	if (!*outermost)
		*--outermost = demangled(namer, "[unknown]");
	return kp_report_add_stack(namer->scene->report, &namer->stacks, outermost,
				   (size_t)(names + KP_MAX_FRAMES - outermost));
}

static void add_moments(struct kp_scene *scene, const struct kp_sieve *sieve, const int64_t *stacks)
{
	kp_each(timed, &sieve->kept) {
		const uint64_t *key = scene->chains.keys.items[timed->hit].bytes;
		struct kp_row *row = &scene->report->threads.items[key[KEY_ROW]];

		*kp_push(&scene->report->arena, &row->moments) = (struct kp_moment){
			timed->at_ns, stacks[timed->hit], (int64_t)key[KEY_EVENT],
			key[KEY_EVENT] == scene->wait_event ? (int64_t)timed->merit : KP_NONE
		};
	}
}

static void add_all_moments(struct kp_scene *scene, const int64_t *stacks)
{
	const struct kp_moments *moments = &scene->moments;

	add_moments(scene, &moments->samples, stacks);
	add_moments(scene, &moments->waits, stacks);
	if (moments->samples.least)
		scene->report->moment_stride = (int64_t)moments->samples.least;
	if (moments->waits.least)
		scene->report->shortest_wait_ns = (int64_t)moments->waits.least;
}

void kp_scene_name_stacks(struct kp_scene *scene)
{
	struct kp_report *report = scene->report;
	struct namer namer = { .scene = scene };
	int64_t *stacks = kp_arena_take(&namer.arena, scene->hits.length * sizeof(*stacks));

	for (size_t i = 0; i < scene->hits.length; i++) {
		const struct kp_hit *hit = &scene->hits.items[i];
		const uint64_t *key = scene->chains.keys.items[i].bytes;
		struct kp_row *row = &report->threads.items[key[KEY_ROW]];

		/* Threads were only preempted there. */
		if (!hit->samples)
			continue;
		stacks[i] = stack_of(&namer, &scene->chains.keys.items[i], hit->time);

		const int64_t named[] = { (int64_t)key[KEY_ROW], (int64_t)key[KEY_EVENT],
					  stacks[i] };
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
	add_all_moments(scene, stacks);
	kp_arena_deinit(&namer.arena);
}

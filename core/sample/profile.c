/* Names are looked up once, at the end, for each chain of addresses that had samples. */
#include "core/report/off_cpu.h"
#include "core/sample/demangle.h"
#include "core/sample/hits.h"
#include "core/sample/inlines.h"
#include "core/sample/roots.h"
#include "core/sample/unnamed.h"

/* The default of kernel.perf_event_max_stack. */
#define KERNEL_MOST_FRAMES 127

/* An address in one process. */
struct place {
	const char *name;
	struct kp_strings inlined; /* innermost first */
	struct kp_module *module;  /* NULL unless its file is at hand */
	uint64_t in_file;
	bool is_mapped, is_generated;
	bool was_last, is_root;
};

struct namer {
	struct kp_scene *scene;
	struct kp_arena arena;
	struct kp_index places, symbols, texts, stacks, weights;
	struct kp_strings by_symbol;
	struct kp_strings names; /* of the present stack, innermost first */
	struct kp_inlines inlines;
	KP_LIST(struct place) by_place;
	KP_LIST(size_t) positions; /* of weights in their rows */
};

static const char *demangled(struct namer *namer, const char *symbol)
{
	const size_t at = kp_index_add(&namer->arena, &namer->symbols, &symbol, sizeof(symbol));

	if (at == namer->by_symbol.length)
		kp_strings_add(&namer->arena, &namer->by_symbol,
			       kp_intern(&namer->scene->report->arena, &namer->texts,
					 kp_function_name(&namer->arena, symbol)));
	return namer->by_symbol.items[at];
}

static void look_into_file(struct namer *namer, struct place *place, uint32_t pid, uint64_t time,
			   uint64_t address)
{
	struct kp_spaces *spaces = &namer->scene->spaces;
	const struct kp_mapping *mapping = kp_spaces_find(spaces, pid, time, address);

	place->is_mapped = mapping;
	place->is_generated = mapping && mapping->module->is_generated;
	if (!mapping || !kp_spaces_translate(spaces, mapping, address, &place->in_file))
		return;
	place->module = mapping->module;
	place->inlined =
		kp_inlined_at(&namer->inlines, place->module, place->in_file, &namer->arena);
	kp_each(name, &place->inlined)
		*name = demangled(namer, *name);
}

/* The result lasts until the next call. */
static struct place *place_of(struct namer *namer, const uint64_t *key, uint64_t time,
			      bool in_kernel, uint64_t address)
{
	const uint32_t pid = (uint32_t)namer->scene->report->threads.items[key[KEY_ROW]].pid;
	const uint64_t where[] = { address,
				   in_kernel ? UINT64_MAX : key[KEY_ROW] | key[KEY_EPOCH] << 32 };
	const size_t at = kp_index_add(&namer->arena, &namer->places, where, sizeof(where));

	if (at < namer->by_place.length)
		return &namer->by_place.items[at];

	struct place *place = kp_push(&namer->arena, &namer->by_place);

	place->name = demangled(
		namer, kp_spaces_name(&namer->scene->spaces, pid, time, address, in_kernel));
	if (!in_kernel)
		look_into_file(namer, place, pid, time, address);
	return place;
}

/* Every wait ends in these, so the function before them says what it is for. */
static bool is_scheduler(const char *name)
{
	return kp_after(name, "schedule") || kp_after(name, "__schedule") ||
	       kp_after(name, "io_schedule");
}

/* Neighbours without a symbol are one frame. */
static void add_name(struct namer *namer, const char *name)
{
	struct kp_strings *names = &namer->names;

	if (*name != '[' || !names->length || name != names->items[names->length - 1])
		kp_strings_add(&namer->arena, names, name);
}

static void add_mark(struct namer *namer, const char *mark)
{
	add_name(namer, demangled(namer, mark));
}

static void add_place(struct namer *namer, const struct place *place)
{
	kp_each(name, &place->inlined)
		add_name(namer, *name);
	add_name(namer, place->name);
}

/*
 * No thread begins in generated code, or where nothing is mapped. In a file that is not at hand,
 * only its length tells that a chain from the kernel is cut.
 */
static bool is_cut(struct place *last, uint64_t end, size_t nr_frames, bool knows_mappings)
{
	if (!last)
		return false;
	if (!last->module)
		return end == WALK_END || nr_frames == KERNEL_MOST_FRAMES || last->is_generated ||
		       (knows_mappings && !last->is_mapped);
	if (!last->was_last)
		last->is_root = kp_is_root(last->module, last->in_file, last->name);
	last->was_last = true;
	return !last->is_root;
}

static void name_frames(struct namer *namer, const struct kp_key *chain, uint64_t time)
{
	const uint64_t *key = chain->bytes;
	const bool is_wait = key[KEY_EVENT] == namer->scene->wait_event;
	struct place *last = NULL; /* the frame before, in the same context */
	uint64_t context = 0;
	size_t nr_frames = 0;
	bool knows_mappings = false;
	/* Without its debug file, that is all that tells glibc's end of a chain of frame pointers.
	 */
	bool last_calls_main = false;

	kp_each_in(frame, key + KEY_FRAMES, chain->size / sizeof(*key) - KEY_FRAMES) {
		if (*frame == WALK_END || *frame == CHAIN_END) {
			if (!last_calls_main && is_cut(last, *frame, nr_frames, knows_mappings))
				add_mark(namer, "[truncated]");
		} else if (*frame == KP_FRAME_CUT) {
			if (!last || is_cut(last, WALK_END, nr_frames, knows_mappings))
				add_mark(namer, "[truncated]");
		} else if (*frame >= PERF_CONTEXT_MAX) {
			if (is_wait && *frame == PERF_CONTEXT_USER)
				add_mark(namer, KP_KERNEL_FRAME);
			context = *frame;
			last = NULL;
		} else if (is_wait && *frame == KP_FRAME_LOST) {
			add_mark(namer, "[lost]");
		} else if (context != PERF_CONTEXT_USER && context != PERF_CONTEXT_KERNEL) {
			add_mark(namer, "[guest or hypervisor]");
		} else {
			last_calls_main = last && kp_equal(last->name, "main");
			/* A return address may be the first of the next function. */
			last = place_of(namer, key, time, context == PERF_CONTEXT_KERNEL,
					*frame - !!last);
			last_calls_main &= last->module && *last->name == '[';
			nr_frames++;
			knows_mappings |= last->is_mapped;
			if (!is_wait || namer->names.length || !is_scheduler(last->name))
				add_place(namer, last);
		}
	}
}

static int64_t stack_of(struct namer *namer, const struct kp_key *chain, uint64_t time)
{
	struct kp_strings *names = &namer->names;

	names->length = 0;
	name_frames(namer, chain, time);
	if (!names->length)
		add_mark(namer, "[unknown]");
	for (size_t i = 0, j = names->length - 1; i < j; i++, j--) {
		const char *inner = names->items[i];

		names->items[i] = names->items[j];
		names->items[j] = inner;
	}
	return kp_report_add_stack(namer->scene->report, &namer->stacks, names->items,
				   names->length);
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
	while (scene->this_round.length || scene->last_round.length)
		kp_scene_end_round(scene);

	struct kp_report *report = scene->report;
	struct namer namer = { .scene = scene, .inlines.arena = &namer.arena };
	int64_t *stacks = kp_arena_take(&namer.arena, scene->hits.length * sizeof(*stacks));

	for (size_t i = 0; i < scene->hits.length; i++) {
		const struct kp_hit *hit = &scene->hits.items[i];
		const uint64_t *key = scene->chains.keys.items[i].bytes;
		struct kp_row *row = &report->threads.items[key[KEY_ROW]];

		/* Threads were only preempted there, or its samples moved to other epochs. */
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
	kp_warn_of_unnamed(&scene->spaces, report);
	kp_arena_deinit(&namer.arena);
}

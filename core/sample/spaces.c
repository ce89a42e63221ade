#include "core/sample/spaces.h"

#include "core/base/sorted.h"
#include "core/base/text.h"
#include "core/sample/started.h"

#include <string.h>

#define MOST_GENERATIONS 64
#define MOST_COMPARED 1024
/* How far perf's clock may be from the monotonic one. */
#define CLOCK_SLACK_NS (60 * KP_SECOND)

struct kp_space *kp_space_of(struct kp_spaces *spaces, uint32_t pid)
{
	const size_t at = kp_index_add(spaces->arena, &spaces->pids, &pid, sizeof(pid));

	if (at == spaces->spaces.length) {
		struct kp_space *space = kp_arena_alloc(spaces->arena, sizeof(*space));

		space->pid = pid;
		*kp_push(spaces->arena, &spaces->spaces) = space;
	}
	return spaces->spaces.items[at];
}

static void add_turn(struct kp_arena *arena, struct kp_space *space, uint64_t time)
{
	struct kp_turn *at = kp_push(arena, &space->turns);

	for (; at > space->turns.items && at[-1].time > time; at--)
		*at = at[-1];
	*at = (struct kp_turn){ time, space->turns.length };
}

static void turn_at(struct kp_arena *arena, struct kp_space *space, struct kp_mapping *mapping)
{
	if (!mapping->has_turn)
		add_turn(arena, space, mapping->time);
	mapping->has_turn = true;
}

void kp_space_begin_epoch(struct kp_spaces *spaces, uint32_t pid, struct kp_epoch epoch)
{
	struct kp_space *space = kp_space_of(spaces, pid);

	*kp_push(spaces->arena, &space->epochs) = epoch;
	add_turn(spaces->arena, space, epoch.time);
	/* Mappings that came before the fork's record could not see that they may hide the
	 * parent's. */
	for (size_t i = space->mappings.length;
	     epoch.parent && i-- && space->mappings.items[i].time >= epoch.time;)
		turn_at(spaces->arena, space, &space->mappings.items[i]);
}

size_t kp_space_epoch(const struct kp_space *space, uint64_t time)
{
	const struct kp_turn *turn = kp_last_up_to(&space->turns, time);

	return turn ? turn->number : 0;
}

static struct kp_epoch epoch_at(const struct kp_space *space, uint64_t time)
{
	struct kp_epoch began = { 0 };

	kp_each(epoch, &space->epochs)
		if (epoch->time <= time && epoch->time >= began.time)
			began = *epoch;
	return began;
}

static bool overlap(const struct kp_mapping *a, const struct kp_mapping *b)
{
	return a->start - b->start < b->size || b->start - a->start < a->size;
}

static bool is_same_code(const struct kp_mapping *a, const struct kp_mapping *b)
{
	return a->module == b->module &&
	       (a->module->is_generated || a->start - a->offset == b->start - b->offset);
}

enum effect {
	REPEATS,
	ADDS,
	REPLACES
};

/* REPLACES is the answer when in doubt, as it costs only memory. */
static enum effect effect_of(const struct kp_space *space, const struct kp_mapping *added)
{
	const struct kp_epoch began = epoch_at(space, added->time);

	for (size_t i = space->mappings.length; i--;) {
		const struct kp_mapping *old = &space->mappings.items[i];

		if (old->time < began.time)
			break;
		if (space->mappings.length - i > MOST_COMPARED)
			return REPLACES;
		if (!overlap(old, added))
			continue;
		if (old->time > added->time || !is_same_code(old, added))
			return REPLACES;
		if (old->start <= added->start &&
		    added->start + added->size <= old->start + old->size)
			return REPEATS;
	}
	return began.parent ? REPLACES : ADDS;
}

void kp_space_hold_map(struct kp_space *space)
{
	if (space->jit)
		kp_jit_hold(space->jit, space->pid);
}

/* Whatever was last written to a map before its process began is an earlier process's. */
static struct kp_jit *jit_of(struct kp_spaces *spaces, struct kp_space *space, uint64_t time)
{
	if (space->jit)
		return space->jit;
	space->jit = kp_arena_alloc(spaces->arena, sizeof(*space->jit));
	space->jit->earliest_ns = kp_wall_time(epoch_at(space, time).time);
	if (spaces->is_live)
		return space->jit;

	const int64_t start_ns = kp_started_at(space->pid);

	space->jit->earliest_ns -= CLOCK_SLACK_NS;
	if (start_ns < 0 || (uint64_t)start_ns > spaces->last_time)
		space->jit->latest_ns = kp_wall_time(spaces->last_time) + CLOCK_SLACK_NS;
	return space->jit;
}

void kp_space_map(struct kp_spaces *spaces, uint32_t pid, const struct kp_mapping *mapping)
{
	struct kp_space *space = kp_space_of(spaces, pid);
	const enum effect effect = effect_of(space, mapping);

	if (spaces->is_live && mapping->module->is_generated)
		kp_jit_hold(jit_of(spaces, space, mapping->time), pid);
	/* A JIT repeats itself at each change of protection. A recording may hide an exec. */
	if (effect == REPEATS && spaces->is_live)
		return;

	struct kp_mapping *at = kp_push(spaces->arena, &space->mappings);

	for (; at > space->mappings.items && at[-1].time > mapping->time; at--) {
		*at = at[-1];
		/* It came before this one, which therefore could not see what it replaced. */
		if (overlap(at, mapping) && !is_same_code(at, mapping))
			turn_at(spaces->arena, space, at);
	}
	*at = *mapping;
	if (effect == REPLACES)
		turn_at(spaces->arena, space, at);
}

/* What the kernel calls memory that no file on a disk stands behind. */
static bool is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon",		"[anon",     "[heap]", "[stack",
					      "/anon_hugepage", "/dev/zero", "/SYSV" };

	kp_each_in(start, starts, KP_LENGTH(starts))
		if (kp_after(path, *start))
			return true;
	return !*path;
}

struct kp_module *kp_spaces_module(struct kp_spaces *spaces, const char *path, uint64_t identity)
{
	/* The kernel's name ends in that of a symbol, which varies. */
	path = kp_after(path, KP_KERNEL_MODULE) ? KP_KERNEL_MODULE : path;

	const uint64_t key = kp_hash(identity, path, strlen(path)) ^ identity;
	const size_t at = kp_index_add(spaces->arena, &spaces->keys, &key, sizeof(key));

	if (at == spaces->modules.length) {
		struct kp_module *module = kp_arena_alloc(spaces->arena, sizeof(*module));

		module->path = kp_arena_copy(spaces->arena, path);
		module->is_live = spaces->is_live;
		module->is_generated = is_anonymous(path) || kp_after(path, "/memfd:");
		*kp_push(spaces->arena, &spaces->modules) = module;
	}
	return spaces->modules.items[at];
}

const struct kp_mapping *kp_spaces_find(const struct kp_spaces *spaces, uint32_t pid, uint64_t time,
					uint64_t address)
{
	for (int generation = 0; generation < MOST_GENERATIONS; generation++) {
		const size_t at = kp_index_find(&spaces->pids, &pid, sizeof(pid));

		if (at == KP_NOT_FOUND)
			break;

		const struct kp_space *space = spaces->spaces.items[at];
		const struct kp_epoch began = epoch_at(space, time);

		for (size_t i = space->mappings.length; i--;) {
			const struct kp_mapping *mapping = &space->mappings.items[i];

			if (mapping->time < began.time)
				break;
			if (address - mapping->start < mapping->size && mapping->time <= time)
				return mapping;
		}
		if (!began.parent)
			break;
		pid = began.parent;
		time = began.time;
	}
	return NULL;
}

bool kp_spaces_translate(struct kp_spaces *spaces, const struct kp_mapping *mapping,
			 uint64_t address, uint64_t *in_file)
{
	return kp_module_open(mapping->module, spaces->cache, spaces->arena) &&
	       kp_module_address(mapping->module, address - mapping->start + mapping->offset,
				 in_file);
}

static const char *look_up(struct kp_spaces *spaces, struct kp_module *module,
			   void (*load)(struct kp_module *, struct kp_arena *), uint64_t address)
{
	if (!module->has_symbols)
		load(module, spaces->arena);
	module->has_symbols = true;
	return kp_symbol_at(module, address);
}

const char *kp_spaces_symbol(struct kp_spaces *spaces, struct kp_module *module, uint64_t offset)
{
	uint64_t in_file;
	const char *name = kp_spaces_translate(spaces, &(struct kp_mapping){ .module = module },
					       offset, &in_file)
				   ? look_up(spaces, module, kp_symbols_from_elf, in_file)
				   : NULL;

	module->lacked_name |= !name;
	return name;
}

static const char *name_in_kernel(struct kp_spaces *spaces, const struct kp_mapping *mapping,
				  uint64_t address)
{
	struct kp_module *kernel = kp_spaces_module(spaces, KP_KERNEL_MODULE, 0);
	const char *name = NULL;

	if (spaces->is_live || (mapping && mapping->module == kernel))
		name = look_up(spaces, kernel, kp_symbols_from_kernel, address);
	/* A recording's offset is where _text was in that boot. */
	if (mapping && mapping->module == kernel && mapping->offset != kernel->kernel_text)
		name = kp_symbol_at(kernel, address - mapping->offset + kernel->kernel_text);
	return name ? name : "[kernel]";
}

const char *kp_spaces_name(struct kp_spaces *spaces, uint32_t pid, uint64_t time, uint64_t address,
			   bool in_kernel)
{
	const struct kp_mapping *mapping =
		kp_spaces_find(spaces, in_kernel ? KP_KERNEL_PID : pid, time, address);
	const char *name = NULL;
	uint64_t in_file;

	if (in_kernel)
		return name_in_kernel(spaces, mapping, address);
	if (mapping && kp_spaces_translate(spaces, mapping, address, &in_file)) {
		name = look_up(spaces, mapping->module, kp_symbols_from_elf, in_file);
	} else if ((!mapping || mapping->module->is_generated) &&
		   (spaces->is_live || spaces->is_from_here)) {
		name = kp_jit_name(jit_of(spaces, kp_space_of(spaces, pid), time), pid, address,
				   spaces->arena);
	}
	if (name || !mapping)
		return name ? name : "[unknown]";
	mapping->module->lacked_name = true;
	if (!mapping->module->label)
		mapping->module->label = kp_arena_format(
			spaces->arena, *mapping->module->path == '[' ? "%s" : "[%s]",
			kp_basename(mapping->module->path));
	return mapping->module->label;
}

#include "core/sample/spaces.h"

#include "core/base/text.h"

#include <string.h>

#define MOST_GENERATIONS 64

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

size_t kp_space_epoch(const struct kp_space *space, uint64_t time)
{
	size_t nr_begun = 0;

	kp_each(epoch, &space->epochs)
		nr_begun += epoch->time <= time;
	return nr_begun;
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
		*kp_push(spaces->arena, &spaces->modules) = module;
	}
	return spaces->modules.items[at];
}

const struct kp_mapping *kp_spaces_find(const struct kp_spaces *spaces, uint32_t pid, uint64_t time,
					uint64_t address)
{
	for (int generation = 0; generation < MOST_GENERATIONS; generation++) {
		const size_t at = kp_index_find(&spaces->pids, &pid, sizeof(pid));
		const struct kp_mapping *best = NULL;
		struct kp_epoch began = { 0 };

		if (at == KP_NOT_FOUND)
			break;
		kp_each(epoch, &spaces->spaces.items[at]->epochs)
			if (epoch->time <= time && epoch->time >= began.time)
				began = *epoch;
		kp_each(mapping, &spaces->spaces.items[at]->mappings)
			if (address - mapping->start < mapping->size && mapping->time <= time &&
			    mapping->time >= (best ? best->time : began.time))
				best = mapping;
		if (best || !began.parent)
			return best;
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

	return kp_spaces_translate(spaces, &(struct kp_mapping){ .module = module }, offset,
				   &in_file)
		       ? look_up(spaces, module, kp_symbols_from_elf, in_file)
		       : NULL;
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
	char path[32];

	if (in_kernel)
		return name_in_kernel(spaces, mapping, address);
	if (mapping && kp_spaces_translate(spaces, mapping, address, &in_file)) {
		name = look_up(spaces, mapping->module, kp_symbols_from_elf, in_file);
	} else if (spaces->is_live) {
		kp_format(path, sizeof(path), "/tmp/perf-%u.map", pid);
		name = look_up(spaces, kp_spaces_module(spaces, path, 0), kp_symbols_from_map,
			       address);
	}
	if (name || !mapping)
		return name ? name : "[unknown]";
	if (!mapping->module->label)
		mapping->module->label = kp_arena_format(
			spaces->arena, *mapping->module->path == '[' ? "%s" : "[%s]",
			kp_basename(mapping->module->path));
	return mapping->module->label;
}

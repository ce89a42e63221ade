/* A file of code that some process mapped, and the names in it. */
#pragma once

#include "core/base/arena.h"
#include "core/sample/debug_file.h"
#include "core/sample/frames.h"
#include "core/sample/hold.h"

#include <elfutils/libdwfl.h>

#define KP_BUILD_ID_SIZE 20
#define KP_KERNEL_MODULE "[kernel.kallsyms]"

struct kp_symbol {
	uint64_t start, size;
	const char *name;
	uint32_t merit; /* among aliases */
};

/* One of the files that a recording saw at a path, and when it was last mapped. */
struct kp_version {
	uint64_t device, inode, generation, time;
};

/* Zero it, and set `path` and either `hold` or the build id. It opens when first used. */
struct kp_module {
	const char *path;
	bool is_live; /* it ran on this kernel just now, or its inode shows it to be the same */
	bool is_generated;   /* its code is in no ELF file */
	bool is_salvaged;    /* from its process's memory */
	bool lacked_name;    /* since the last warning */
	const char *problem; /* why its file, or part of it, cannot be had */
	struct kp_hold hold;
	struct kp_debug_files debug_files;
	struct kp_version latest;
	bool has_build_id;
	uint8_t build_id[KP_BUILD_ID_SIZE];

	const char *label; /* for code without a symbol */
	bool was_opened, has_symbols;
	Dwfl *session;
	Dwfl_Module *debug;
	const uint8_t *image;
	size_t image_size;
	uint64_t bias; /* libdw's addresses less the file's own */
	KP_LIST(GElf_Phdr) segments;
	KP_LIST(struct kp_symbol) symbols;
	uint64_t kernel_text;
	struct kp_frames frames[KP_NR_FRAME_SOURCES];
};

/* `cache` is perf's folder of files by build id, or NULL. False if the file is not at hand. */
bool kp_module_open(struct kp_module *module, const char *cache, struct kp_arena *arena);
void kp_module_close(struct kp_module *module);
/* Turns an offset in an open module's file into the file's own address. */
bool kp_module_address(const struct kp_module *module, uint64_t offset, uint64_t *address);
/* What the file holds at that address, or NULL. */
const uint8_t *kp_module_bytes(const struct kp_module *module, uint64_t address, size_t size);
/* Its debug information, perhaps from a separate file, or NULL. Add `shift` to the file's
 * addresses. */
Dwarf *kp_module_dwarf(struct kp_module *module, uint64_t *shift);

/* symbols.c. Names last until the module is closed. */
void kp_symbols_from_elf(struct kp_module *module, struct kp_arena *arena);
/* From /proc/kallsyms, if the module is the running kernel. */
void kp_symbols_from_kernel(struct kp_module *module, struct kp_arena *arena);
const char *kp_symbol_at(const struct kp_module *module, uint64_t address);

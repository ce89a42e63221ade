/* Separate debug files. libdw's own search would wait on a FIFO, and map what it finds. */
#pragma once

#include "core/base/arena.h"

#include <elfutils/libdwfl.h>

/* What a module's debug files have borrowed. It is the user data of its Dwfl_Module. */
struct kp_debug_files {
	size_t nr_files, size;
	bool lacks_shared_part; /* which dwz moved to another file */
	bool is_from_system;	/* its debug packages are compressed */
};

/* As in ROOT/.build-id/ab/cdefSUFFIX, where debug packages and perf's cache keep a file. */
const char *kp_build_id_path(struct kp_arena *arena, const char *root, const uint8_t *id,
			     ssize_t id_size, const char *suffix);
/* For Dwfl_Callbacks. Gives a descriptor of a private copy. */
int kp_debug_file_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
		       const char *path, const char *link, GElf_Word checksum, char **found_path);
/* After dwfl_end(). */
void kp_debug_files_return(struct kp_debug_files *files);

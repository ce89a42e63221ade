/* Sorted tables of functions: libdw's own look-up walks every symbol each time. */
#include "core/base/sorted.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/go.h"
#include "core/sample/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The best alias comes last, where the search ends. */
static int by_address(const void *a, const void *b)
{
	const struct kp_symbol *left = a, *right = b;

	if (left->start != right->start)
		return left->start < right->start ? -1 : 1;
	return (left->merit > right->merit) - (left->merit < right->merit);
}

static void sort(struct kp_module *module)
{
	if (module->symbols.length)
		qsort(module->symbols.items, module->symbols.length, sizeof(struct kp_symbol),
		      by_address);
}

void kp_symbols_from_elf(struct kp_module *module, struct kp_arena *arena)
{
	const int nr_symbols = dwfl_module_getsymtab(module->debug);
	bool has_go_names = false;

	for (int i = 1; i < nr_symbols; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(module->debug, i, &symbol, &address,
							   &section, NULL, NULL);

		if (!name || !*name || section == SHN_UNDEF ||
		    (GELF_ST_TYPE(symbol.st_info) != STT_FUNC &&
		     GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC))
			continue;

		/* Of memcpy, __memcpy and __GI_memcpy, people know the first. */
		const size_t length = strcspn(name, "@"),
			     oddness = 256 * strspn(name, "_") + length;

		*kp_push(arena, &module->symbols) = (struct kp_symbol){
			address - module->bias, symbol.st_size,
			name[length] ? kp_arena_format(arena, "%.*s", (int)length, name) : name,
			UINT32_MAX - (uint32_t)oddness
		};
		has_go_names |= kp_equal(name, "runtime.main");
	}
	if (!has_go_names)
		kp_symbols_from_go(module, arena);
	sort(module);
}

static bool is_running_kernel(const struct kp_module *module)
{
	KP_AUTO_CLOSE const int fd = kp_open_at(AT_FDCWD, "/sys/kernel/notes", O_RDONLY);
	char notes[4096];
	const ssize_t size = read(fd, notes, sizeof(notes));

	return module->has_build_id && size > 0 &&
	       memmem(notes, (size_t)size, module->build_id, KP_BUILD_ID_SIZE);
}

void kp_symbols_from_kernel(struct kp_module *module, struct kp_arena *arena)
{
	FILE *file =
		module->is_live || is_running_kernel(module) ? fopen("/proc/kallsyms", "re") : NULL;
	char line[1024];
	uint64_t address;

	/* Without the right to see them, all addresses are 0. */
	while (file && fgets_unlocked(line, sizeof(line), file)) {
		const char *type = kp_scan_number(line, 16, &address);

		if (!type || !address || strlen(type) < 4 || !strchr("tTwW", type[1]))
			continue;
		line[strcspn(line, "\t\n")] = '\0';
		if (kp_equal(type + 3, "_text"))
			module->kernel_text = address;
		*kp_push(arena, &module->symbols) =
			(struct kp_symbol){ address, 0, kp_arena_copy(arena, type + 3),
					    type[3] != '_' };
	}
	if (file)
		fclose(file);
	sort(module);
}

const char *kp_symbol_at(const struct kp_module *module, uint64_t address)
{
	const struct kp_symbol *symbol = kp_last_up_to(&module->symbols, address);

	/* Only the kernel's table is whole, so only there does a symbol reach to the next. */
	return symbol && (address - symbol->start < KP_MAX(symbol->size, 1) || module->kernel_text)
		       ? symbol->name
		       : NULL;
}

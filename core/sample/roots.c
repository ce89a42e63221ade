#include "core/sample/roots.h"

#include "core/base/text.h"

#include <stdlib.h>

/* The code at an entry point makes its calls within this many bytes. */
#define ENTRY_SIZE 64

/* No table marks these. glibc's are where a chain of frame pointers ends, with only libc above. */
static bool begins_threads(const char *name)
{
	static const char *const names[] = {
		"_start",	 "_dl_start_user",  "__libc_start_main", "__libc_start_call_main",
		"start_thread",	 "__start_context", "runtime.goexit",	 "runtime.mstart",
		"runtime.rt0_go"
	};

	kp_each_in(known, names, KP_LENGTH(names)) {
		const char *rest = kp_after(name, *known);

		if (rest && (!*rest || kp_equal(rest, ".abi0")))
			return true;
	}
	return false;
}

/* 1 if the table says that there is no caller, 0 if it has one, and -1 if it does not know. */
static int lacks_caller(Dwarf_CFI *table, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Op room[3], *rule;
	size_t length;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return -1;

	const int column = dwarf_frame_info(frame, NULL, NULL, NULL);
	const bool is_undefined =
		!dwarf_frame_register(frame, column, room, &rule, &length) && !length && rule;

	free(frame);
	return is_undefined;
}

bool kp_is_root(struct kp_module *module, uint64_t address, const char *name)
{
	Dwarf_Addr bias = 0;
	GElf_Ehdr header;
	uint64_t shift;

	if (begins_threads(name))
		return true;

	int verdict = lacks_caller(dwfl_module_eh_cfi(module->debug, &bias), address);

	if (verdict < 0 && kp_module_dwarf(module, &shift))
		verdict =
			lacks_caller(dwfl_module_dwarf_cfi(module->debug, &bias), address + shift);
	if (verdict >= 0)
		return verdict;
	return *name == '[' && gelf_getehdr(dwfl_module_getelf(module->debug, &bias), &header) &&
	       header.e_entry && address - header.e_entry < ENTRY_SIZE;
}

/* The sorted table that unwinding searches. The linker's own is missing from static programs. */
#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/sample/module.h"

#include <stdlib.h>

static int by_start(const void *a, const void *b)
{
	const struct kp_frame *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static struct kp_bytes find_section(struct kp_module *module)
{
	Elf *elf = dwfl_module_getelf(module->debug, &module->bias);
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		if (!kp_equal(elf_strptr(elf, names, header.sh_name), ".eh_frame"))
			continue;

		const uint8_t *bytes = kp_module_bytes(module, header.sh_addr, header.sh_size);

		module->frames_address = header.sh_addr;
		return (struct kp_bytes){ bytes, bytes ? header.sh_size : 0, false };
	}
	return (struct kp_bytes){ 0 };
}

void kp_module_index_frames(struct kp_module *module, struct kp_arena *arena)
{
	if (module->has_frames)
		return;
	module->has_frames = true;

	struct kp_bytes section = find_section(module);

	for (const size_t size = section.left; section.left;) {
		const uint32_t offset = (uint32_t)(size - section.left);
		struct kp_bytes entry = kp_take(&section, kp_take_u32(&section));

		/* An entry that points to a common one goes on with its start, relative to there.
		 */
		if (kp_take_u32(&entry))
			*kp_push(arena, &module->frames) =
				(struct kp_frame){ (int32_t)(offset + 8 + kp_take_u32(&entry)),
						   (int32_t)offset };
	}
	if (module->frames.length)
		qsort(module->frames.items, module->frames.length, sizeof(struct kp_frame),
		      by_start);
	/* libunwind reads whole words, also of the last entry's second half. */
	kp_push(arena, &module->frames);
	module->frames.length--;
}

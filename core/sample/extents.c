#include "core/sample/extents.h"

#include "core/base/text.h"

#include <gelf.h>

#define LEAST_SKIPPED ((size_t)64 << 10)
#define LEAST_PUT_OFF ((size_t)8 << 20)

static enum kp_need need_for(const char *section, size_t size)
{
	static const char *const unread[] = { ".text",		 ".rodata",	".lrodata",
					      ".nv_fatbin",	 ".debug_line", ".debug_loc",
					      ".debug_loclists", ".debug_macro" };

	kp_each_in(name, unread, KP_LENGTH(unread))
		if (kp_equal(section, *name))
			return KP_NEEDED_NEVER;
	return size >= LEAST_PUT_OFF && kp_after(section, ".debug_") &&
			       !kp_equal(section, ".debug_frame")
		       ? KP_NEEDED_FOR_INLINES
		       : KP_NEEDED_NOW;
}

struct kp_extents kp_extents_of(int fd, size_t size)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	struct kp_extents extents = { .length = 0 };
	size_t names = 0, done = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; extents.length + 3 <= KP_MOST_EXTENTS &&
				 (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);
		const enum kp_need need = name ? need_for(name, header.sh_size) : KP_NEEDED_NOW;

		if (need == KP_NEEDED_NOW || header.sh_type == SHT_NOBITS ||
		    header.sh_size < LEAST_SKIPPED || header.sh_offset < done ||
		    header.sh_offset > size || header.sh_size > size - header.sh_offset)
			continue;
		extents.items[extents.length++] =
			(struct kp_extent){ done, header.sh_offset, KP_NEEDED_NOW };
		done = header.sh_offset + header.sh_size;
		extents.items[extents.length++] =
			(struct kp_extent){ header.sh_offset, done, need };
	}
	extents.items[extents.length++] = (struct kp_extent){ done, size, KP_NEEDED_NOW };
	elf_end(elf);
	return extents;
}

size_t kp_extents_size(const struct kp_extents *extents, enum kp_need need)
{
	size_t size = 0;

	kp_each(extent, extents)
		size += extent->need <= need ? extent->end - extent->start : 0;
	return size;
}

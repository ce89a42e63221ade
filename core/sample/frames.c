#include "core/sample/frames.h"

#include "core/base/bytes.h"
#include "core/sample/module.h"
#include "core/sample/sections.h"

#include <dwarf.h>
#include <stdlib.h>

static int by_start(const void *a, const void *b)
{
	const struct kp_frame *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static void index_entries(struct kp_frames *frames, struct kp_bytes section, struct kp_arena *arena)
{
	for (const size_t size = section.left; section.left;) {
		const uint32_t offset = (uint32_t)(size - section.left);
		struct kp_bytes entry = kp_take(&section, kp_take_u32(&section));

		if (!entry.left)
			break;
		/* After the pointer to a common entry comes the start, relative to there. */
		if (kp_take_u32(&entry))
			*kp_push(arena, frames) =
				(struct kp_frame){ (int32_t)(offset + 8 + kp_take_u32(&entry)),
						   (int32_t)offset };
	}
	if (frames->length)
		qsort(frames->items, frames->length, sizeof(struct kp_frame), by_start);
	/* libunwind reads whole words, also of the last entry's second half. */
	kp_push(arena, frames);
	frames->length--;
}

/* Without sections, the linker's index says where the entries start. An empty one ends them. */
static void find_by_index(const struct kp_module *module, GElf_Shdr *header)
{
	*header = (GElf_Shdr){ 0 };
	kp_each(segment, &module->segments) {
		const uint8_t *index = segment->p_type == PT_GNU_EH_FRAME
					       ? kp_module_bytes(module, segment->p_vaddr, 8)
					       : NULL;

		if (index && index[1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
			header->sh_addr = segment->p_vaddr + 4 +
					  (uint64_t)(int32_t)kp_take_u32(
						  &((struct kp_bytes){ index + 4, 4, false }));
	}
	kp_each(segment, &module->segments)
		if (header->sh_addr && segment->p_type == PT_LOAD &&
		    header->sh_addr - segment->p_vaddr < segment->p_filesz)
			header->sh_size = segment->p_vaddr + segment->p_filesz - header->sh_addr;
}

static struct kp_bytes find_eh_frame(struct kp_module *module, struct kp_frames *frames)
{
	GElf_Shdr header;

	if (!kp_find_section(dwfl_module_getelf(module->debug, &module->bias), ".eh_frame",
			     &header))
		find_by_index(module, &header);

	const uint8_t *bytes = kp_module_bytes(module, header.sh_addr, header.sh_size);

	frames->address = header.sh_addr;
	return (struct kp_bytes){ bytes, bytes ? header.sh_size : 0, false };
}

/* libunwind is seldom built to read .debug_frame, so that is rewritten in .eh_frame's form. */
struct copier {
	struct kp_frames *frames;
	struct kp_arena *arena;
	const unsigned char *identity; /* of the ELF file */
	Elf_Data *section;
	uint64_t shift;	  /* its addresses less the module's */
	Dwarf_Off common; /* the common entry that was copied last */
	size_t common_at;
};

static void put(struct copier *copier, const void *bytes, size_t size)
{
	kp_each_in(byte, (const uint8_t *)bytes, size)
		*kp_push(copier->arena, &copier->frames->copy) = *byte;
}

static void put_u32(struct copier *copier, uint64_t number)
{
	put(copier, &(uint32_t){ (uint32_t)number }, sizeof(uint32_t));
}

static bool copy_common(struct copier *copier, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *common = &entry.cie;

	if (dwarf_next_cfi(copier->identity, copier->section, false, offset, &(Dwarf_Off){ 0 },
			   &entry) ||
	    !dwarf_cfi_cie_p(&entry) ||
	    (*common->augmentation && !kp_equal(common->augmentation, "S")))
		return false;

	/* The version and augmentation; then numbers that on these CPUs fit one byte of LEB128. */
	const uint8_t head[] = { 1, 'z', 'R', 'S' };
	const uint8_t rest[] = { 0,
				 common->code_alignment_factor & 0x7f,
				 common->data_alignment_factor & 0x7f,
				 common->return_address_register & 0x7f,
				 1,
				 DW_EH_PE_pcrel | DW_EH_PE_sdata4 };
	const size_t head_size = sizeof(head) - !*common->augmentation;
	const size_t size =
		(size_t)(common->initial_instructions_end - common->initial_instructions);

	copier->common = offset;
	copier->common_at = copier->frames->copy.length;
	put_u32(copier, 4 + head_size + sizeof(rest) + size);
	put_u32(copier, 0);
	put(copier, head, head_size);
	put(copier, rest, sizeof(rest));
	put(copier, common->initial_instructions, size);
	return true;
}

static void copy_function(struct copier *copier, const Dwarf_FDE *entry)
{
	struct kp_bytes rest = { entry->start, (size_t)(entry->end - entry->start), false };
	const uint64_t start = kp_take_u64(&rest), size = kp_take_u64(&rest);
	const struct kp_frames *frames = copier->frames;

	/* The linker leaves the functions that it dropped at 0, or at -1. */
	if (rest.overrun || !start || start - copier->shift >= frames->address ||
	    (entry->CIE_pointer != copier->common && !copy_common(copier, entry->CIE_pointer)))
		return;
	put_u32(copier, 3 * sizeof(uint32_t) + 1 + rest.left);
	put_u32(copier, frames->copy.length - copier->common_at);
	put_u32(copier, start - copier->shift - (frames->address + frames->copy.length));
	put_u32(copier, size);
	put(copier, "", 1);
	put(copier, rest.at, rest.left);
}

static Elf_Data *debug_frame_in(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = kp_find_section(elf, ".debug_frame", &header);

	if (section && header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0)
		return NULL;
	/* This fails where libdw has unpacked it already. */
	if (!section && (section = kp_find_section(elf, ".zdebug_frame", &header)))
		elf_compress_gnu(section, 0, 0);
	return section && header.sh_type != SHT_NOBITS ? elf_getdata(section, NULL) : NULL;
}

/* libdw unpacks all debug information, while samples wait: only a separate file is worth that. */
static void find_debug_frame(struct copier *copier, struct kp_module *module)
{
	Elf *elf = dwfl_module_getelf(module->debug, &module->bias);

	copier->section = debug_frame_in(elf);
	if (!copier->section && !kp_find_section(elf, ".debug_info", &(GElf_Shdr){ 0 })) {
		elf = dwarf_getelf(kp_module_dwarf(module, &copier->shift));
		copier->section = debug_frame_in(elf);
	}
	copier->identity = (const unsigned char *)elf_getident(elf, NULL);
}

/* The copy gets the addresses after the module's own. */
static struct kp_bytes copy_debug_frame(struct kp_module *module, struct kp_frames *frames,
					struct kp_arena *arena)
{
	struct copier copier = { .frames = frames, .arena = arena, .common = UINT64_MAX };
	Dwarf_CFI_Entry entry;

	find_debug_frame(&copier, module);
	if (!copier.section || !copier.identity)
		return (struct kp_bytes){ 0 };
	kp_each(segment, &module->segments)
		frames->address = KP_MAX(frames->address,
					 (segment->p_vaddr + segment->p_memsz + 7) & ~UINT64_C(7));
	for (Dwarf_Off at = 0;
	     !dwarf_next_cfi(copier.identity, copier.section, false, at, &at, &entry);)
		if (!dwarf_cfi_cie_p(&entry))
			copy_function(&copier, &entry.fde);
	put(&copier, &(uint64_t){ 0 }, sizeof(uint64_t));
	return (struct kp_bytes){ frames->copy.items, frames->copy.length, false };
}

const struct kp_frames *kp_frames_of(struct kp_module *module, enum kp_frame_source source,
				     struct kp_arena *arena)
{
	struct kp_frames *frames = &module->frames[source];

	if (!frames->was_read)
		index_entries(frames,
			      source == KP_EH_FRAME ? find_eh_frame(module, frames)
						    : copy_debug_frame(module, frames, arena),
			      arena);
	frames->was_read = true;
	return frames;
}

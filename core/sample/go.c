#include "core/sample/go.h"

#include "core/sample/sections.h"

#define HEAD_SIZE 8
#define TEXT_WORD 2
#define LONGEST_NAME 4096
/* What the linker may put after the last function. */
#define MOST_PADDING 64

/* A head is followed by words: the number of functions, and then mostly offsets of parts. */
static const struct layout {
	uint32_t magic;
	uint8_t names_word, functions_word; /* 0 where offsets count from the head */
	bool is_relative;		    /* addresses are 32 bits, from the start of Go's code */
} layouts[] = {
	{ .magic = 0xfffffffb },				       /* Go 1.2 */
	{ .magic = 0xfffffffa, .names_word = 2, .functions_word = 6 }, /* 1.16 */
	{ .magic = 0xfffffff0,
	  .names_word = 3,
	  .functions_word = 7,
	  .is_relative = true }, /* 1.18 */
	{ .magic = 0xfffffff1,
	  .names_word = 3,
	  .functions_word = 7,
	  .is_relative = true }, /* 1.20 */
};

static struct kp_bytes after(struct kp_bytes bytes, uint64_t offset)
{
	kp_take(&bytes, offset);
	return bytes;
}

static uint64_t number_at(struct kp_bytes bytes, uint64_t offset, size_t size)
{
	kp_take(&bytes, offset);
	return kp_take_number(&bytes, size);
}

static size_t word_size(struct kp_bytes table)
{
	return table.at[HEAD_SIZE - 1];
}

static uint64_t word_at(struct kp_bytes table, size_t number)
{
	return number_at(table, HEAD_SIZE + number * word_size(table), word_size(table));
}

static const struct layout *layout_of(struct kp_bytes table)
{
	if (table.left < HEAD_SIZE || table.at[4] || table.at[5] ||
	    (word_size(table) != 4 && word_size(table) != 8))
		return NULL;
	kp_each_in(layout, layouts, KP_LENGTH(layouts))
		if (layout->magic == number_at(table, 0, 4))
			return layout;
	return NULL;
}

static struct kp_bytes part_of(struct kp_bytes table, size_t word)
{
	return word ? after(table, word_at(table, word)) : table;
}

static const char *text_in(struct kp_bytes bytes)
{
	return bytes.left && *bytes.at && memchr(bytes.at, 0, KP_MIN(bytes.left, LONGEST_NAME))
		       ? (const char *)bytes.at
		       : NULL;
}

bool kp_read_go_table(struct kp_module *module, struct kp_arena *arena, struct kp_bytes table,
		      uint64_t text)
{
	const struct layout *layout = layout_of(table);

	if (!layout)
		return false;

	const size_t size = layout->is_relative ? 4 : word_size(table),
		     before = module->symbols.length;
	const struct kp_bytes names = part_of(table, layout->names_word),
			      records = part_of(table, layout->functions_word);
	/* Pairs of an address and a record's offset, and then the last function's end. */
	struct kp_bytes pairs = layout->functions_word ? records : after(table, HEAD_SIZE + size);
	uint64_t start = kp_take_number(&pairs, size);

	for (uint64_t left = word_at(table, 0); left; left--) {
		struct kp_bytes record = after(records, kp_take_number(&pairs, size));
		const uint64_t end = kp_take_number(&pairs, size),
			       again = kp_take_number(&record, size);
		const char *name = text_in(after(names, kp_take_u32(&record)));

		if (pairs.overrun || record.overrun || again != start || end < start) {
			module->symbols.length = before;
			break;
		}
		if (name && end > start)
			*kp_push(arena, &module->symbols) =
				(struct kp_symbol){ .start = start +
							     (layout->is_relative ? text : 0),
						    .size = end - start,
						    .name = name };
		start = end;
	}
	return module->symbols.length > before;
}

/* What the loader would put at an address, less its bias; or 0. */
static uint64_t relocated(Elf *elf, uint64_t address)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(at, NULL) : NULL;

		for (int i = 0; gelf_getrela(data, i, &entry); i++)
			if (entry.r_offset == address)
				return (uint64_t)entry.r_addend;
	}
	return 0;
}

/* Where the table does not say, .text will do if Go's functions fill it: C's would come first. */
static uint64_t start_of_code(Elf *elf, struct kp_bytes table, uint64_t address)
{
	uint64_t text = word_at(table, TEXT_WORD);
	GElf_Shdr header;

	if (!text)
		text = relocated(elf, address + HEAD_SIZE + TEXT_WORD * word_size(table));
	if (text || !kp_find_section(elf, ".text", &header))
		return text;

	const uint64_t size = number_at(part_of(table, layout_of(table)->functions_word),
					2 * sizeof(uint32_t) * word_at(table, 0), sizeof(uint32_t));

	return header.sh_size - size < MOST_PADDING ? header.sh_addr : 0;
}

static bool search_section(struct kp_module *module, struct kp_arena *arena, Elf *elf,
			   const char *name)
{
	GElf_Shdr header;
	const uint8_t *bytes = kp_find_section(elf, name, &header)
				       ? kp_module_bytes(module, header.sh_addr, header.sh_size)
				       : NULL;

	for (size_t at = 0; bytes && at < header.sh_size; at += sizeof(uint32_t)) {
		const struct kp_bytes table = { bytes + at, header.sh_size - at, false };
		const struct layout *layout = layout_of(table);
		const uint64_t text = layout && layout->is_relative
					      ? start_of_code(elf, table, header.sh_addr + at)
					      : 0;

		if (layout && (text || !layout->is_relative) &&
		    kp_read_go_table(module, arena, table, text))
			return true;
	}
	return false;
}

void kp_symbols_from_go(struct kp_module *module, struct kp_arena *arena)
{
	Elf *elf = dwfl_module_getelf(module->debug, &module->bias);

	/* In position-independent code, a C linker merges the table with other data. */
	if (!search_section(module, arena, elf, ".gopclntab") &&
	    !search_section(module, arena, elf, ".data.rel.ro.gopclntab") &&
	    kp_find_section(elf, ".go.buildinfo", &(GElf_Shdr){ 0 }))
		search_section(module, arena, elf, ".data.rel.ro");
}

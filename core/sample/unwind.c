#include "core/sample/unwind.h"

#include <libunwind.h>

/* Exported for remote unwinders, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int needs_info, void *context);

/* libunwind reads a module's table of frames from the target, so it gets an unused address. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

struct walk {
	struct kp_spaces *spaces;
	const struct kp_sample *sample;
	uint64_t stack_start;
	const struct kp_mapping *mapping; /* of the present frame, if its file is at hand */
	uint64_t bias;
	const struct kp_frames *frames; /* the table that is being searched */
};

static int perf_register(unw_regnum_t number)
{
#if defined(__x86_64__)
	static const int8_t numbers[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8
	};

	return (size_t)number < KP_LENGTH(numbers) ? numbers[number] : -1;
#else
	return number <= UNW_AARCH64_PC ? number : -1;
#endif
}

#if defined(__x86_64__)
#define PROGRAM_COUNTER UNW_X86_64_RIP
#else
#define PROGRAM_COUNTER UNW_AARCH64_PC
#endif

static int read_register(KP_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			 int writes, void *context)
{
	const struct kp_sample *sample = ((const struct walk *)context)->sample;
	struct kp_bytes registers = sample->registers;
	const int bit = perf_register(number);

	if (writes || bit < 0 || !(sample->registers_mask >> bit & 1))
		return -UNW_EBADREG;
	kp_take_array(
		&registers,
		(uint64_t)__builtin_popcountll(sample->registers_mask & ((UINT64_C(1) << bit) - 1)),
		sizeof(*value));
	*value = kp_take_u64(&registers);
	return registers.overrun ? -UNW_EBADREG : 0;
}

static const uint8_t *word_in(const void *bytes, size_t size, uint64_t offset)
{
	return offset < size && size - offset >= sizeof(unw_word_t)
		       ? (const uint8_t *)bytes + offset
		       : NULL;
}

static const uint8_t *word_of_module(const struct walk *walk, uint64_t address)
{
	const struct kp_module *module = walk->mapping->module;
	const struct kp_frames *copy = &module->frames[KP_DEBUG_FRAME];

	if (walk->frames && address >= TABLE_ADDRESS)
		return word_in(walk->frames->items,
			       (walk->frames->length + 1) * sizeof(struct kp_frame),
			       address - TABLE_ADDRESS);
	address -= walk->bias;
	return copy->length && address >= copy->address
		       ? word_in(copy->copy.items, copy->copy.length, address - copy->address)
		       : kp_module_bytes(module, address, sizeof(unw_word_t));
}

static int read_memory(KP_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
		       int writes, void *context)
{
	const struct walk *walk = context;
	const struct kp_bytes *stack = &walk->sample->stack;
	const uint8_t *bytes = word_in(stack->at, stack->left, address - walk->stack_start);

	if (!bytes && walk->mapping)
		bytes = word_of_module(walk, address);
	if (writes || !bytes)
		return -UNW_EINVAL;
	memcpy(value, bytes, sizeof(*value));
	return 0;
}

static bool enter_module(struct walk *walk, uint64_t ip)
{
	const struct kp_mapping *mapping =
		kp_spaces_find(walk->spaces, walk->sample->pid, walk->sample->time, ip);
	uint64_t in_file = 0;

	walk->mapping = mapping && kp_spaces_translate(walk->spaces, mapping, ip, &in_file)
				? mapping
				: NULL;
	walk->bias = ip - in_file;
	return mapping;
}

/* Without a table, libunwind follows frame pointers, which Go and JITs keep. */
static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_info, void *context)
{
	struct walk *walk = context;
	const struct kp_mapping *mapping = walk->mapping;
	int result = -UNW_ENOINFO;

	if (!mapping || ip - mapping->start >= mapping->size)
		return result;
	for (enum kp_frame_source source = 0;
	     source < KP_NR_FRAME_SOURCES && result == -UNW_ENOINFO; source++) {
		walk->frames = kp_frames_of(mapping->module, source, walk->spaces->arena);

		unw_dyn_info_t table = { .start_ip = mapping->start,
					 .end_ip = mapping->start + mapping->size,
					 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
					 .u.rti = { .segbase = walk->bias + walk->frames->address,
						    .table_len = walk->frames->length,
						    .table_data = TABLE_ADDRESS } };

		if (table.u.rti.table_len)
			result = search_unwind_table(space, ip, &table, info, needs_info, context);
	}
	return result;
}

static void release_procedure(KP_UNUSED unw_addr_space_t space, KP_UNUSED unw_proc_info_t *info,
			      KP_UNUSED void *context)
{
}

static int find_no_dynamic_code(KP_UNUSED unw_addr_space_t space, KP_UNUSED unw_word_t *address,
				KP_UNUSED void *context)
{
	return -UNW_ENOINFO;
}

static int read_no_float(KP_UNUSED unw_addr_space_t space, KP_UNUSED unw_regnum_t number,
			 KP_UNUSED unw_fpreg_t *value, KP_UNUSED int writes,
			 KP_UNUSED void *context)
{
	return -UNW_EBADREG;
}

void kp_unwind_forget(struct kp_space *space)
{
	if (space->unwind_cache)
		unw_destroy_addr_space(space->unwind_cache);
	space->unwind_cache = NULL;
}

static unw_addr_space_t cache_for(struct kp_space *space, uint64_t time)
{
	static unw_accessors_t accessors = { .find_proc_info = find_procedure,
					     .put_unwind_info = release_procedure,
					     .get_dyn_info_list_addr = find_no_dynamic_code,
					     .access_mem = read_memory,
					     .access_reg = read_register,
					     .access_fpreg = read_no_float };
	const size_t nr_changes = space->mappings.length + kp_space_epoch(space, time);

	if (!space->unwind_cache && (space->unwind_cache = unw_create_addr_space(&accessors, 0)))
		unw_set_caching_policy(space->unwind_cache, UNW_CACHE_GLOBAL);
	else if (space->unwind_cache && nr_changes != space->nr_cached_changes)
		unw_flush_cache(space->unwind_cache, 0, 0);
	space->nr_cached_changes = nr_changes;
	return space->unwind_cache;
}

size_t kp_unwind(struct kp_spaces *spaces, const struct kp_sample *sample, uint64_t *frames,
		 size_t capacity)
{
	struct walk walk = { .spaces = spaces, .sample = sample };
	unw_addr_space_t cache = cache_for(kp_space_of(spaces, sample->pid), sample->time);
	unw_cursor_t cursor;
	size_t length = 1;

	if (read_register(cache, PROGRAM_COUNTER, frames, false, &walk))
		return 0;
	if (!cache || sample->registers_abi != PERF_SAMPLE_REGS_ABI_64 ||
	    read_register(cache, UNW_REG_SP, &walk.stack_start, false, &walk) ||
	    !enter_module(&walk, *frames) || unw_init_remote(&cursor, cache, &walk))
		return 1;
	while (length < capacity && unw_step(&cursor) > 0 &&
	       !unw_get_reg(&cursor, UNW_REG_IP, &frames[length]) &&
	       enter_module(&walk, frames[length] - 1))
		length++;
	return length;
}

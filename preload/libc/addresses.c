/* The module that holds an address. */
#include "preload/libc/libc.h"

struct search {
	uintptr_t address;
	struct kp_module found;
};

static const void *image_of(const ElfW(Phdr) * segments, size_t length, uintptr_t bias)
{
	kp_each_in(segment, segments, length)
		if (segment->p_type == PT_LOAD)
			return (const void *)(bias + segment->p_vaddr - segment->p_offset);
	return NULL;
}

static int check_module(struct dl_phdr_info *module, KP_UNUSED size_t size, void *context)
{
	struct search *search = context;
	size_t length;
	uintptr_t bias;
	/* musl gives the program's own path. */
	const char *path =
		module->dlpi_phdr == kp_program_segments(&length, &bias) ? "" : module->dlpi_name;

	kp_each_in(segment, module->dlpi_phdr, module->dlpi_phnum)
		if (segment->p_type == PT_LOAD &&
		    search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			search->found =
				(struct kp_module){ path, module->dlpi_addr,
						    image_of(module->dlpi_phdr, module->dlpi_phnum,
							     module->dlpi_addr) };
	return search->found.path != NULL;
}

struct kp_module kp_module_at(const void *address)
{
	struct search search = { .address = (uintptr_t)address };
	/* The start of glibc's struct dl_find_object, which older headers lack. */
	struct {
		uint64_t flags;
		void *start, *end;
		const struct link_map *module;
		uint64_t rest[12];
	} object;
	size_t length;
	uintptr_t bias;

	/* Its lock may be held for good in a forked child, so it is the second choice. */
	if (!kp_libc()->_dl_find_object) {
		kp_libc()->dl_iterate_phdr(check_module, &search);
		return search.found;
	}
	if (kp_libc()->_dl_find_object((void *)address, &object) || !object.module)
		return search.found;
	/* The loader lists each segment of a program with gaps apart. */
	if (!*object.module->l_name) {
		const ElfW(Phdr) *segments = kp_program_segments(&length, &bias);

		object.start = (void *)image_of(segments, length, bias);
	}
	return (struct kp_module){ object.module->l_name, object.module->l_addr, object.start };
}

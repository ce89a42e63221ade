#include "preload/boot/company.h"

#include "preload/libc/libc.h"

#include <string.h>

#define VALGRIND_PREFIX "/vgpreload_"

static char *own_name;

bool kp_is_first_copy(void)
{
	const struct link_map *own = kp_own_module();

	return own && kp_first_symbol(kp_first_module(), "kpshim_api") ==
			      kp_module_symbol(own, "kpshim_api");
}

static bool has_go_note(const ElfW(Phdr) * segment, uintptr_t bias)
{
	const char *note = (const char *)(bias + segment->p_vaddr), *end = note + segment->p_memsz;

	while (segment->p_type == PT_NOTE && segment->p_align <= 4 &&
	       note + sizeof(ElfW(Nhdr)) + 4 <= end) {
		const ElfW(Nhdr) *header = (const void *)note;

		if (header->n_namesz >= 3 && !memcmp(header + 1, "Go", 3))
			return true;
		note += sizeof(*header) + (((size_t)header->n_namesz + 3) & ~3UL) +
			(((size_t)header->n_descsz + 3) & ~3UL);
	}
	return false;
}

bool kp_is_go_program(void)
{
	size_t length;
	uintptr_t bias;
	const ElfW(Phdr) *segments = kp_program_segments(&length, &bias);

	kp_each_in(segment, segments, length)
		if (has_go_note(segment, bias))
			return true;
	return false;
}

bool kp_is_under_valgrind(void)
{
	return kp_module_named(VALGRIND_PREFIX);
}

bool kp_is_under_checker(void)
{
	for (const struct link_map *module = kp_module_named(VALGRIND_PREFIX); module;
	     module = module->l_next)
		if (strstr(module->l_name, VALGRIND_PREFIX) &&
		    !strstr(module->l_name, VALGRIND_PREFIX "core"))
			return true;
	return false;
}

/* It skips names like the vDSO's. */
void kp_hide_from_asan(void)
{
	struct link_map *own = kp_own_module();

	if (!own || !kp_first_symbol(own->l_next, "__asan_init"))
		return;
	own_name = own->l_name;
	own->l_name = "linux-kpshim";
}

void kp_stop_hiding(void)
{
	if (own_name)
		kp_own_module()->l_name = own_name;
	own_name = NULL;
}

/* For a version that does not. Options that the program or its libraries give win. */
KP_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	const struct link_map *own = kp_own_module();
	const char *(*next)(void) = kp_first_symbol(own ? own->l_next : NULL, __func__);
	const char *options = next ? next() : NULL;

	return options && *options ? options : "verify_asan_link_order=0";
}

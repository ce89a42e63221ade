/* Finds the functions of libc.h. */
#include "preload/libc/libc.h"

#include <errno.h>
#include <string.h>

struct kp_functions kp_functions;

#define NAME(name) #name "\0"
#define TYPED_NAME(result, name, parameters) NAME(name)

/* In the order of the two structs. */
static const char next_names[] = KP_HOOKED(NAME, TYPED_NAME);
static const char libc_names[] = KP_USED(NAME, TYPED_NAME);

typedef void *finder(const struct link_map *module, const char *name);

/* Fills the empty slots; or all that the module has, with `overrides`. */
static void fill(void *slots, const char *names, finder *find, const struct link_map *module,
		 bool overrides)
{
	for (const char *name = names; module && *name; name += strlen(name) + 1) {
		void *function;

		memcpy(&function, slots, sizeof(function));
		if ((overrides || !function) && (function = find(module, name)))
			memcpy(slots, &function, sizeof(function));
		slots = (char *)slots + sizeof(function);
	}
}

static const struct link_map *find_libc(void)
{
	const struct link_map *module = kp_first_module();

	while (module && !kp_module_symbol(module, "gnu_get_libc_version") &&
	       !kp_module_symbol(module, "_dl_debug_addr"))
		module = module->l_next;
	return module;
}

void kp_functions_find(void)
{
	const struct link_map *own = kp_own_module(), *libc = find_libc();
	struct kp_libc *used = &kp_functions.libc;

	fill(&kp_functions.next, next_names, kp_first_symbol, own ? own->l_next : NULL, false);
	/* A library that links the shim may have put it behind libc. */
	fill(&kp_functions.next, next_names, kp_first_symbol, libc, false);
	fill(used, libc_names, kp_module_symbol, libc, false);
	if (!used->dlopen && libc) {
		fill(used, libc_names, kp_module_symbol, kp_module_named("/libpthread"), true);
		fill(&kp_functions.next, next_names, kp_module_symbol,
		     kp_module_named("/libpthread"), false);
		/* libdl may not be there, and these leave dlerror() alone. */
		used->dlopen = kp_module_symbol(libc, "__libc_dlopen_mode");
		used->dlsym = kp_module_symbol(libc, "__libc_dlsym");
	}
	kp_add_stand_ins(&kp_functions.next);
	kp_functions.is_musl = libc && !used->on_exit;
	kp_functions.is_single_threaded =
		kp_first_symbol(kp_first_module(), "__libc_single_threaded");
	kp_functions.quick_clock = kp_first_symbol(kp_first_module(), "__vdso_clock_gettime");
	kp_functions.are_found = true;
}

/* The loader holds its lock meanwhile. pthread_create comes last: it says that all is there. */
static int take_threads_library(KP_UNUSED struct dl_phdr_info *module, KP_UNUSED size_t size,
				KP_UNUSED void *unused)
{
	const struct link_map *library = kp_module_named("/libpthread");

	if (!library)
		return 1;
	fill(&kp_functions.libc, libc_names, kp_module_symbol, library, true);
	kp_functions.next.pthread_kill = kp_module_symbol(library, "pthread_kill");
	kp_functions.next.pthread_sigqueue = kp_module_symbol(library, "pthread_sigqueue");
	kp_functions.next.thrd_create = kp_module_symbol(library, "thrd_create");
	__atomic_store_n(&kp_functions.next.pthread_create,
			 kp_module_symbol(library, "pthread_create"), __ATOMIC_RELEASE);
	return 1;
}

bool kp_find_threads_library(void)
{
	if (!__atomic_load_n(&kp_next()->pthread_create, __ATOMIC_ACQUIRE))
		kp_functions.libc.dl_iterate_phdr(take_threads_library, NULL);
	return kp_functions.next.pthread_create;
}

/* For core/, whose call must reach no sanitizer. */
KP_HIDDEN char *kp_own_strerror(int code) __asm__("strerror");
char *kp_own_strerror(int code)
{
	const struct kp_libc *libc = &kp_functions.libc;
	char *text = libc->strerrordesc_np ? libc->strerrordesc_np(code) : libc->strerror(code);

	return text ? text : "Unknown error";
}

const struct kp_libc *kp_libc(void)
{
	kp_next();
	return &kp_functions.libc;
}

int kp_libc_result(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

bool kp_libc_has_one_thread(void)
{
	return kp_functions.is_single_threaded && *kp_functions.is_single_threaded;
}

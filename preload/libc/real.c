/* Finds the functions of libc.h. */
#include "preload/libc/libc.h"

#include <errno.h>
#include <string.h>

struct kp_functions kp_functions;

extern const char __libc_single_threaded __attribute__((weak));

#define NAME(name) #name "\0"

/* In the order of the two structs. */
static const char next_names[] = "__libc_start_main\0_Fork\0execveat\0close_range\0closefrom\0"
				 "signal\0bsd_signal\0ssignal\0sysv_signal\0__sysv_signal\0"
				 "__fxstat\0siginterrupt\0" KP_DECLARED_BY_LIBC(NAME);
static const char libc_names[] =
	"__register_atfork\0__cxa_at_quick_exit\0_dl_find_object\0" KP_USED_FROM_LIBC(
		NAME) "dlopen\0dlsym\0dlerror\0";

static void fill(void *slots, const char *names, const struct link_map *first,
		 const struct link_map *otherwise)
{
	for (const char *name = names; *name; name += strlen(name) + 1) {
		void *function = kp_first_symbol(first, name);

		if (!function)
			function = kp_first_symbol(otherwise, name);
		memcpy(slots, &function, sizeof(function));
		slots = (char *)slots + sizeof(function);
	}
}

void kp_functions_find(void)
{
	const struct link_map *own = kp_own_module(), *libc = kp_module_named("/libc.so.");
	const struct link_map *next = own ? own->l_next : NULL;

	/* A library that links the shim may have put it behind libc. */
	fill(&kp_functions.next, next_names, next, libc);
	fill(&kp_functions.libc, libc_names, libc, next);
	kp_functions.are_found = true;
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
	return &__libc_single_threaded && __libc_single_threaded;
}

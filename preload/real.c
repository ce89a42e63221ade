#include "preload/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

struct kp_real kp_real_functions;

void kp_real_resolve(void)
{
#define NAME(name) #name "\0"
	static const char names[] = KP_REAL_FUNCTIONS(NAME);
	char *slot = (char *)&kp_real_functions;

	for (const char *name = names; *name; name += strlen(name) + 1) {
		/* By name alone, quick_exit may be the old one that runs thread destructors. */
		void *function = slot == (char *)&kp_real_functions.quick_exit
					 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.24")
					 : dlsym(RTLD_NEXT, name);

		slot = mempcpy(slot, &function, sizeof(function));
	}
	kp_real_functions.resolved = true;
}

int kp_libc_result(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

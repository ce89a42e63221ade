/* A release must run wherever the shim does, so this asks for no function newer than glibc 2.17. */
#pragma once

#include <features.h>

#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
#ifdef __x86_64__
#define KP_OLDEST(name) __asm__(".symver " #name ", " #name "@GLIBC_2.2.5")
#else
#define KP_OLDEST(name) __asm__(".symver " #name ", " #name "@GLIBC_2.17")
#endif
KP_OLDEST(dlsym);
KP_OLDEST(pthread_create);
KP_OLDEST(pthread_join);

typedef int kp_start(void *run, long argc, void *argv, void *init, void *fini, void *loader_fini,
		     void *stack_end);
kp_start kp_oldest_start, kp_start_main __asm__("__libc_start_main");
#ifdef __x86_64__
__asm__(".symver kp_oldest_start, __libc_start_main@GLIBC_2.2.5");
#else
__asm__(".symver kp_oldest_start, __libc_start_main@GLIBC_2.17");
#endif

/* The start-up file calls this. An older glibc then runs no constructors, and we have none. */
__attribute__((visibility("hidden"))) int kp_start_main(void *run, long argc, void *argv,
							void *init, void *fini, void *loader_fini,
							void *stack_end)
{
	return kp_oldest_start(run, argc, argv, init, fini, loader_fini, stack_end);
}
#endif

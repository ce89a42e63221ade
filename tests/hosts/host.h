/* What the small programs under test share. Each runs the scenario that its first argument names.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))

#define CHECK(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			dprintf(2, "%s:%d: %s (%m)\n", __FILE__, __LINE__, #condition); \
			_exit(99);                                                      \
		}                                                                       \
	} while (0)

struct scenario {
	const char *name;
	void (*run)(char **args);
};

#define SCENARIO(name)                                                                          \
	static void scenario_##name(char **args);                                               \
	static const struct scenario entry_##name                                               \
		__attribute__((used, section("scenarios"), aligned(16))) = { #name,             \
									     scenario_##name }; \
	static void scenario_##name(UNUSED char **args)

extern const struct scenario __start_scenarios[], __stop_scenarios[];

int main(int argc, char **argv)
{
	for (const struct scenario *scenario = __start_scenarios;
	     argc > 1 && scenario < __stop_scenarios; scenario++) {
		if (!strcmp(scenario->name, argv[1])) {
			scenario->run(argv + 2);
			return 0;
		}
	}
	return 98;
}

static inline long number(const char *text)
{
	return strtol(text, NULL, 0);
}

/* Exactly this many page faults. */
static inline void touch_pages(long nr_pages)
{
	const size_t page = (size_t)getpagesize(), size = (size_t)nr_pages * page;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	munmap((void *)memory, size);
}

static inline int64_t clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void burn_ms(long ms)
{
	for (const int64_t end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	     clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static inline pthread_t start_thread(void *(*routine)(void *), long argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, (void *)argument));
	return thread;
}

static inline void run_thread(void *(*routine)(void *), long argument)
{
	CHECK(!pthread_join(start_thread(routine, argument), NULL));
}

static inline void *idle(UNUSED void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static inline void *nothing(void *argument)
{
	return argument;
}

static inline int wait_for(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, __WALL) != pid)
		CHECK(errno == EINTR);
	return status;
}

/* A system call that no hook can see. */
static inline long raw_syscall(long call, long a, long b, long c)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : "+a"(call) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return call;
#else
	register long x8 __asm__("x8") = call, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
			 x2 __asm__("x2") = c;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
#endif
}

/* Two instructions a turn. */
static inline void run_instructions(long count)
{
	long turns = count / 2;

#ifdef __x86_64__
	__asm__ volatile("1: dec %0\njnz 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(turns) : : "cc");
#endif
}

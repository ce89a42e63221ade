/* Work that is measured in the thread's own CPU time, which a busy machine does not stretch. */
#include <time.h>

static inline long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline void burn(long ms)
{
	for (const long end = cpu_us() + ms * 1000; cpu_us() < end;)
		for (volatile int i = 0; i < 10000; i++) {
		}
}

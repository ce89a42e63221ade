/* Profiles whose answer is known, for the page to find. */
#include "tests/hosts/host.h"

/* Reading the clock is rare, so that samples fall in the function that has this in it. */
#define SPIN(ms)                                                           \
	for (const int64_t end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + (ms); \
	     clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)                     \
		for (volatile int i = 0; i < 100000; i++)

static NOINLINE void checksum(long ms)
{
	SPIN(ms);
}

/* Each stage spends 55% of its time in checksum(). */
#define STAGE(name)                                        \
	static NOINLINE void *name(void *ms)               \
	{                                                  \
		pthread_setname_np(pthread_self(), #name); \
		checksum((long)ms * 55 / 100);             \
		SPIN((long)ms * 45 / 100);                 \
		return NULL;                               \
	}

STAGE(parse)
STAGE(compress)
STAGE(encrypt_all)
STAGE(store)

/* A thread for each stage, which works for as many ms as its argument says. */
SCENARIO(stages)
{
	void *(*const stages[])(void *) = { parse, compress, encrypt_all, store };

	for (size_t i = 0; i < 4; i++)
		run_thread(stages[i], number(args[i]));
}

static void *job(void *position)
{
	char name[32];

	snprintf(name, sizeof(name), "job-%d", (int)(long)position);
	pthread_setname_np(pthread_self(), name);
	touch_pages(1);
	return NULL;
}

/* So many jobs, with a stage after each quarter of them. */
SCENARIO(crowd)
{
	void *(*const stages[])(void *) = { parse, compress, encrypt_all, store };
	const long quarter = number(args[0]) / 4;

	for (long i = 1; i <= 4 * quarter; i++) {
		run_thread(job, i);
		if (i % quarter == 0)
			run_thread(stages[i / quarter - 1], 40 + 20 * i / quarter);
	}
}

/* Threads that keep a host company, and ways to wait for them that do not depend on speed. */
#pragma once

#include "preload/kpshim.h"
#include "tests/hosts/host.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

static inline bool is(const char *text, const char *word)
{
	return text && !strcmp(text, word);
}

static inline void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		CHECK(errno == EINTR);
}

static inline void end_threads(long nr_threads)
{
	while (nr_threads--)
		run_thread(nothing, 0);
}

/* Without the shim, the snapshot signal would end the process. */
static inline void signal_snapshot(pthread_t thread)
{
	if (kpshim_loaded)
		CHECK(!pthread_kill(thread, SIGUSR1));
}

static inline atomic_bool *is_stirring(void)
{
	static atomic_bool flag;

	return &flag;
}

static inline void *stir(void *kind)
{
	for (int round = 0; round < 40; round++) {
		if (is(kind, "threads"))
			end_threads(25);
		else if (is(kind, "snapshots"))
			kpshim_snapshot();
		else
			signal_snapshot(pthread_self());
		usleep(200);
	}
	*is_stirring() = false;
	return NULL;
}

/* Keeps the shim busy in another thread for a while: with "threads", "snapshots" or "signals". */
static inline pthread_t start_stirring(const char *kind)
{
	*is_stirring() = true;
	return start_thread(stir, (long)kind);
}

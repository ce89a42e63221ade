/* Hosts that depend on the fine print of the functions that the shim hooks. */
#include "tests/hosts/company.h"

#include <spawn.h>

#define NR_THREADS 1000

static pthread_t shared_id;
static sem_t ended;

static void *say_ended(UNUSED void *unused)
{
	sem_post(&ended);
	return NULL;
}

static void *free_id(void *id)
{
	CHECK(!mprotect(id, sizeof(pthread_t), PROT_NONE));
	return say_ended(NULL);
}

static void run_detached(pthread_t *id, void *(*routine)(void *), void *argument)
{
	pthread_attr_t detached;

	CHECK(!pthread_attr_init(&detached) &&
	      !pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED));
	CHECK(!pthread_create(id, &detached, routine, argument));
	take(&ended);
}

static void *scribble(UNUSED void *unused)
{
	for (;;)
		*(volatile pthread_t *)&shared_id = 8;
	return NULL;
}

/* Nobody reads the id, so anybody may write it. */
SCENARIO(shared_id)
{
	CHECK(!sem_init(&ended, 0, 0));
	start_thread(scribble, 0);
	for (int i = 0; i < NR_THREADS; i++)
		run_detached(&shared_id, say_ended, NULL);
}

/* The id is in a job that the new thread frees. */
SCENARIO(freed_id)
{
	CHECK(!sem_init(&ended, 0, 0));
	for (int i = 0; i < NR_THREADS; i++) {
		void *job =
			mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		run_detached(job, free_id, job);
	}
}

static atomic_int nr_handled;

static void count(UNUSED int number)
{
	nr_handled++;
}

SCENARIO(odd_outputs)
{
	void *volatile nowhere = (void *)8;
	struct sigaction action = { .sa_handler = count }, *volatile same_action = &action;
	struct rlimit limit, *volatile same_limit = &limit;

	CHECK(getrlimit(RLIMIT_NOFILE, nowhere) && errno == EFAULT);
	CHECK(prlimit(0, RLIMIT_NOFILE, NULL, nowhere) && errno == EFAULT);
	CHECK(sigaltstack(NULL, nowhere) && errno == EFAULT);
	CHECK(!sigaction(SIGTERM, &action, same_action) && action.sa_handler == SIG_DFL);
	CHECK(!raise(SIGTERM) && nr_handled == 1);
	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));

	const rlim_t before = limit.rlim_cur;

	limit.rlim_cur = 100;
	CHECK(!prlimit(0, RLIMIT_NOFILE, &limit, same_limit) && limit.rlim_cur == before);
	CHECK(sysconf(_SC_OPEN_MAX) == 100);
}

/* As a program that was linked long ago has them. arm64 never had the old posix_spawn. */
__typeof__(posix_spawn) old_posix_spawn, old_posix_spawnp;
__typeof__(pthread_kill) old_pthread_kill;
void old_quick_exit(int status);
#ifdef __x86_64__
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5\n"
	".symver old_posix_spawnp, posix_spawnp@GLIBC_2.2.5\n"
	".symver old_pthread_kill, pthread_kill@GLIBC_2.2.5\n"
	".symver old_quick_exit, quick_exit@GLIBC_2.10");
#else
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.17\n"
	".symver old_posix_spawnp, posix_spawnp@GLIBC_2.17\n"
	".symver old_pthread_kill, pthread_kill@GLIBC_2.17\n"
	".symver old_quick_exit, quick_exit@GLIBC_2.17");
#endif

/* spawn old|new SCRIPT: only the old versions give a script without "#!" to the shell. */
SCENARIO(spawn)
{
	const bool is_old = is(args[0], "old");
	__typeof__(&posix_spawn) spawners[] = { is_old ? old_posix_spawn : posix_spawn,
						is_old ? old_posix_spawnp : posix_spawnp };

	for (int i = 0; i < 2; i++) {
		pid_t child;
		const int error = spawners[i](&child, args[1], NULL, NULL, args + 1, environ);

		CHECK(error || !wait_for(child));
		puts(error ? strerrorname_np(error) : "ran");
	}
}

int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module);

static void say_destroyed(UNUSED void *unused)
{
	dprintf(STDOUT_FILENO, "destroyed\n");
}

/* quick_exit old|new: only the old version runs the destructors of thread-local objects. */
SCENARIO(quick_exit)
{
	CHECK(!__cxa_thread_atexit_impl(say_destroyed, NULL, &shared_id));
	if (is(args[0], "old"))
		old_quick_exit(3);
	quick_exit(3);
}

static void *give_tid(void *tid)
{
	*(atomic_int *)tid = gettid();
	return NULL;
}

/* Only the old version fails for a thread that has ended. */
SCENARIO(signal_ended_thread)
{
	static atomic_int tid;
	const pthread_t thread = start_thread(give_tid, (long)&tid);

	while (!tid || !tgkill(getpid(), tid, 0))
		sched_yield();
	CHECK(old_pthread_kill(thread, SIGHUP) == ESRCH && !pthread_kill(thread, SIGHUP));
}

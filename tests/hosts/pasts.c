/* Hosts with a past: failed execs, earlier images, jumps out of calls, many ended threads. */
#include "tests/hosts/company.h"

#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>

/* failed_execs PATH...: 3,000 faults before each failure, and 3,000 at the end. */
SCENARIO(failed_execs)
{
	for (; *args; args++) {
		touch_pages(3000);
		execl(*args, *args, NULL);
	}
	touch_pages(3000);
}

static void *work_and_idle(void *done)
{
	touch_pages(2000);
	sem_post(done);
	return idle(NULL);
}

static void *just_work(UNUSED void *unused)
{
	touch_pages(1000);
	return NULL;
}

/* failed_exec_in_company PATH: a live thread, an ended one and an open region span the failure. */
SCENARIO(failed_exec_in_company)
{
	sem_t done;

	CHECK(!sem_init(&done, 0, 0));
	prctl(PR_SET_NAME, "a (1, b)");
	start_thread(work_and_idle, (long)&done);
	take(&done);
	run_thread(just_work, 0);
	kpshim_region_begin("around");
	touch_pages(3000);
	execl(args[0], args[0], NULL);
	touch_pages(500);
	kpshim_region_end("around");
}

static void *exec_arguments(void *arguments)
{
	char **args = arguments;

	CHECK(!execvp(args[0], args));
	return NULL;
}

static void *work_and_exec(void *args)
{
	const size_t size = 100 << 20;

	CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		   -1, 0) != MAP_FAILED);
	touch_pages(5000);
	burn_ms(200);
	for (int i = 0; i < 500; i++)
		usleep(1);
	return exec_arguments(args);
}

/* heavy main|thread COMMAND... */
SCENARIO(heavy)
{
	if (is(args[0], "thread"))
		run_thread(work_and_exec, (long)(args + 1));
	work_and_exec(args + 1);
}

static sigjmp_buf landing;
static sem_t is_looping;

static void jump(UNUSED int number)
{
	siglongjmp(landing, 1);
}

static void *loop_until_jump(UNUSED void *unused)
{
	if (!sigsetjmp(landing, 1)) {
		for (uint64_t turn = 0;; turn++) {
			kpshim_region_begin("loop");
			kpshim_region_end("loop");
			if (!turn)
				sem_post(&is_looping);
		}
	}
	for (int i = 0; i < 10; i++) {
		kpshim_region_begin("after");
		touch_pages(10);
		kpshim_region_end("after");
	}
	return NULL;
}

/* Nearly all of the loop's time is inside the shim, so that is where most jumps start. */
SCENARIO(jumps)
{
	CHECK(!sem_init(&is_looping, 0, 0) && signal(SIGALRM, jump) != SIG_ERR);
	for (int i = 0; i < 30; i++) {
		const pthread_t thread = start_thread(loop_until_jump, 0);

		take(&is_looping);
		usleep(300);
		CHECK(!pthread_kill(thread, SIGALRM) && !pthread_join(thread, NULL));
	}
}

#ifdef __x86_64__
#define TRAP_FLAG 0x100
#define VDSO_SIZE 8192

static sem_t has_stepped, may_step;
static volatile bool is_stepping;

static void on_step(UNUSED int number, UNUSED siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs,
	       *flags = &registers[REG_EFL];

	*flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	/* The vDSO reads the clock again after each tick, so with snapshots it would never finish.
	 */
	if (registers[REG_RIP] - getauxval(AT_SYSINFO_EHDR) < VDSO_SIZE)
		return;
	sem_post(&has_stepped);
	take(&may_step);
}

static void *snapshot_each_step(UNUSED void *unused)
{
	for (;; sem_post(&may_step)) {
		take(&has_stepped);
		kpshim_snapshot();
	}
	return NULL;
}

static void step_through(void (*call)(const char *name))
{
	is_stepping = true;
	raise(SIGTRAP);
	call("stepped");
	is_stepping = false;
}

/* Another thread takes a snapshot after each instruction of a region's second begin and end. */
SCENARIO(steps)
{
	CHECK(!sem_init(&has_stepped, 0, 0) && !sem_init(&may_step, 0, 0));
	CHECK(!sigaction(SIGTRAP,
			 &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
			 NULL));
	start_thread(snapshot_each_step, 0);
	kpshim_region_begin("stepped");
	touch_pages(100);
	kpshim_region_end("stepped");
	touch_pages(500);
	step_through(kpshim_region_begin);
	touch_pages(100);
	step_through(kpshim_region_end);
}
#endif

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t cost_of_pausing_ns(void)
{
	int64_t least = INT64_MAX;

	for (int attempt = 0; attempt < 20; attempt++) {
		const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		kpshim_pause();
		kpshim_resume();

		const int64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;

		least = cost < least ? cost : least;
	}
	return least;
}

SCENARIO(pausing)
{
	end_threads(1);

	const int64_t before = cost_of_pausing_ns();

	end_threads(20000);

	const int64_t after = cost_of_pausing_ns();

	if (after > 3 * before + 10000)
		printf("%ld ns became %ld ns\n", before, after);
}

static atomic_int nr_asked, nr_taken;
static sem_t may_snapshot;

static void *snapshot_when_asked(UNUSED void *unused)
{
	for (;; nr_taken++) {
		take(&may_snapshot);
		kpshim_snapshot();
	}
	return NULL;
}

/* The clock, less the time that this thread has waited for a CPU. */
static int64_t unqueued_ns(int schedstat)
{
	char text[128] = "0 0";

	if (pread(schedstat, text, sizeof(text) - 1, 0) < 0)
		return clock_ns(CLOCK_MONOTONIC);
	return clock_ns(CLOCK_MONOTONIC) - number(strchr(text, ' '));
}

static void call_hook(int turn)
{
	struct rlimit limit;

	signal(SIGPIPE, SIG_IGN);
	CHECK(dup2(STDIN_FILENO, 30) == 30 && !close(30) && !getrlimit(RLIMIT_NOFILE, &limit));
	kpshim_resume();
	if (turn % 16 == 0)
		CHECK(!pthread_detach(start_thread(nothing, 0)));
}

/* A wait counts only as far as the snapshot ran meanwhile, so a busy machine adds nothing. */
static int64_t longest_hold_ns(clockid_t snapshot_clock, int schedstat)
{
	int64_t longest = 0;

	nr_asked++;
	sem_post(&may_snapshot);
	for (int turn = 0; nr_taken < nr_asked; turn++, usleep(100)) {
		const int64_t start = unqueued_ns(schedstat), its_start = clock_ns(snapshot_clock);

		call_hook(turn);

		const int64_t ran = clock_ns(snapshot_clock) - its_start,
			      waited = unqueued_ns(schedstat) - start;
		const int64_t held = ran < waited ? ran : waited;

		longest = held > longest ? held : longest;
	}
	return longest;
}

SCENARIO(long_snapshot)
{
	const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	int64_t held = INT64_MAX;
	clockid_t clock;

	CHECK(!sem_init(&may_snapshot, 0, 0) &&
	      !pthread_getcpuclockid(start_thread(snapshot_when_asked, 0), &clock));
	end_threads(20000);
	for (int attempt = 0; attempt < 5 && held > 5000000; attempt++)
		held = longest_hold_ns(clock, schedstat);
	if (held > 5000000)
		printf("held up for %ld ms\n", held / 1000000);
}

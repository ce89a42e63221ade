/* Threads that do known amounts of work. Not PIE, so that breakpoints have fixed addresses. */
#include "tests/hosts/host.h"

#include <locale.h>
#include <sched.h>
#include <semaphore.h>
#if __has_include(<threads.h>)
#include <threads.h>
#endif

volatile long watched[4];
static sem_t done;

static void name_by_number(const char *prefix, long value)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%ld", prefix, value);
	name[15] = '\0';
	pthread_setname_np(pthread_self(), name);
}

static void *toucher(void *pages)
{
	touch_pages((long)pages);
	name_by_number("touch-", (long)pages);
	return NULL;
}

static void run_all(void *(*routine)(void *), char **args)
{
	pthread_t threads[16];
	size_t length = 0;

	for (; args[length]; length++)
		threads[length] = start_thread(routine, number(args[length]));
	while (length)
		pthread_join(threads[--length], NULL);
}

SCENARIO(pages)
{
	run_all(toucher, args);
}

SCENARIO(touch)
{
	touch_pages(number(args[0]));
}

/* Any number of faults in little memory. */
SCENARIO(repeat)
{
	for (long left = number(args[0]); left > 0; left -= 1000)
		touch_pages(1000);
}

SCENARIO(burn)
{
	burn_ms(number(args[0]));
}

static void *looper(void *count)
{
	run_instructions((long)count);
	return NULL;
}

SCENARIO(loops)
{
	run_all(looper, args);
}

/* brief THREADS INSTRUCTIONS OWN_INSTRUCTIONS: one thread after another, then the first itself. */
SCENARIO(brief)
{
	for (long i = number(args[0]); i; i--)
		run_thread(looper, number(args[1]));
	run_instructions(number(args[2]));
}

/* brief_children PROCESSES INSTRUCTIONS [COMMAND...] */
SCENARIO(brief_children)
{
	for (long i = number(args[0]); i; i--) {
		if (!fork()) {
			run_instructions(number(args[1]));
			CHECK(!args[2] || !execvp(args[2], args + 2));
			return;
		}
		CHECK(wait(NULL) > 0);
	}
}

static void *exiter(void *pages)
{
	pthread_exit(toucher(pages));
}

static void *stayer(void *pages)
{
	toucher(pages);
	sem_post(&done);
	return idle(NULL);
}

static int c11_thread(void *pages)
{
	toucher(pages);
	return -7;
}

static void destroy_key(void *pages)
{
	toucher(pages);
}

static void *keyed(void *pages)
{
	pthread_key_t key;

	pthread_key_create(&key, destroy_key);
	pthread_setspecific(key, pages);
	return NULL;
}

SCENARIO(endings)
{
	thrd_t c11;
	int result;

	sem_init(&done, 0, 0);
	run_thread(toucher, 100);
	run_thread(exiter, 200);

	pthread_t cancelled = start_thread(stayer, 300);

	sem_wait(&done);
	pthread_cancel(cancelled);
	pthread_join(cancelled, NULL);
	CHECK(thrd_create(&c11, c11_thread, (void *)400) == thrd_success);
	CHECK(thrd_join(c11, &result) == thrd_success && result == -7);
	run_thread(keyed, 500);
	start_thread(stayer, 600);
	sem_wait(&done);
}

static void *writer(void *times)
{
	for (size_t slot = 0; slot < 4; slot++)
		for (long i = 0; i < (long)times * (long)(slot + 1); i++)
			watched[slot] = i;
	return toucher(times);
}

SCENARIO(writes)
{
	for (size_t slot = 0; slot < 4; slot++)
		watched[slot] = 1;
	run_all(writer, args);
	for (size_t slot = 0; slot < 4; slot++)
		watched[slot] = 1;
}

SCENARIO(breakpoints)
{
	for (long slot = 0; slot < number(args[0]); slot++)
		printf("%smem:%p/8:w:u", slot ? "," : "", (void *)&watched[slot]);
}

static void *sleeper(void *times)
{
	for (long i = 0; i < (long)times; i++)
		usleep(200);
	name_by_number("sleep-", (long)times);
	return NULL;
}

SCENARIO(sleeps)
{
	run_all(sleeper, args);
}

/* glibc starts this thread by itself, past every hook. */
static void on_timer(UNUSED union sigval value)
{
	touch_pages(3000);
	burn_ms(50);
	sem_post(&done);
}

SCENARIO(stranger)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	timer_t timer;

	sem_init(&done, 0, 0);
	run_all(toucher, args);
	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	sem_wait(&done);
}

static void *named(void *name)
{
	pthread_setname_np(pthread_self(), name);
	return NULL;
}

SCENARIO(names)
{
	setlocale(LC_ALL, "");
	for (; *args; args++) {
		run_thread(named, (long)*args);
		memset(*args, 'x', strlen(*args));
	}
}

SCENARIO(snapshots)
{
	sem_init(&done, 0, 0);
	start_thread(stayer, 700);
	sem_wait(&done);
	raise(SIGUSR1);
	touch_pages(500);
	raise(SIGUSR1);
}

/* Says when it is ready, then starts a thread for each number on stdin. */
SCENARIO(serve)
{
	char line[32];

	sem_init(&done, 0, 0);
	start_thread(stayer, 50);
	sem_wait(&done);
	close(creat("ready", 0666));
	while (fgets(line, sizeof(line), stdin))
		run_thread(toucher, number(line));
}

/* Once the file exists, starts a thread that stays. */
SCENARIO(later)
{
	sem_init(&done, 0, 0);
	while (access(args[0], F_OK))
		usleep(1000);
	start_thread(stayer, 900);
	idle(NULL);
}

static void *reader(void *path)
{
	char byte;

	CHECK(read(open(path, O_RDONLY), &byte, 1) >= 0);
	return NULL;
}

/* The first thread ends, and another lives until there is something to read. */
SCENARIO(headless)
{
	start_thread(reader, (long)args[0]);
	pthread_exit(NULL);
}

SCENARIO(mappings)
{
	FILE *file = fopen("/proc/self/smaps", "re");

	CHECK(file);
	for (int byte; (byte = getc(file)) != EOF;)
		putchar(byte);
}

SCENARIO(killed)
{
	run_all(toucher, args);
	raise(SIGKILL);
}

static NOINLINE void spin(long ms)
{
	burn_ms(ms);
	__asm__ volatile("");
}

static NOINLINE void heavy_caller(long ms)
{
	spin(3 * ms);
	__asm__ volatile("");
}

static NOINLINE void light_caller(long ms)
{
	spin(ms);
	__asm__ volatile("");
}

static void *uneven(void *ms)
{
	heavy_caller((long)ms / 4);
	light_caller((long)ms / 4);
	name_by_number("uneven-", (long)ms);
	return NULL;
}

SCENARIO(callers)
{
	run_all(uneven, args);
}

static NOINLINE void make_pool(void)
{
	for (volatile int i = 0; i < 3; i++)
		run_thread(nothing, 0);
	__asm__ volatile("");
}

static NOINLINE void make_logger(void)
{
	run_thread(toucher, 1);
	__asm__ volatile("");
}

SCENARIO(creators)
{
	make_pool();
	printf("%d\n", open("/dev/null", O_RDONLY));
	closefrom(3);
	make_logger();
	printf("%d\n", open("/dev/null", O_RDONLY));
}

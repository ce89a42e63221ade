/* Users of kpshim.h. */
#include "preload/kpshim.h"
#include "tests/hosts/host.h"

#include <sys/prctl.h>

static void *nested(void *pages)
{
	kpshim_region_begin("outer");
	touch_pages((long)pages);
	for (int i = 0; i < 5; i++) {
		kpshim_region_begin("inner");
		touch_pages(20);
		kpshim_region_end("inner");
	}
	kpshim_region_end("outer");
	return NULL;
}

SCENARIO(nested)
{
	touch_pages(1);
	nested((void *)100);
	run_thread(nested, 300);
}

SCENARIO(many)
{
	char name[32] = "warm";

	snprintf(name, sizeof(name), "%d", 0);
	kpshim_region_begin("all");
	for (long i = 0; i < number(args[0]); i++) {
		snprintf(name, sizeof(name), "part %ld", i);
		kpshim_region_begin(name);
		kpshim_region_end(name);
	}
	kpshim_snapshot();
	kpshim_region_end("all");
}

SCENARIO(unbalanced)
{
	char long_name[300] = { 0 };

	kpshim_region_end("never begun");
	kpshim_region_end(NULL);
	kpshim_region_begin("a");
	kpshim_region_begin("forgotten");
	kpshim_region_end("a");
	for (int i = 0; i < 1000; i++)
		kpshim_region_begin("deep");
	for (int i = 0; i < 1000; i++)
		kpshim_region_end("deep");
	kpshim_region_begin(memset(long_name, 'n', sizeof(long_name) - 1));
	kpshim_region_end(long_name);
	kpshim_region_begin("left open");
	touch_pages(100);
}

static void *toucher(void *pages)
{
	touch_pages((long)pages);
	return NULL;
}

SCENARIO(paused)
{
	touch_pages(100);
	kpshim_region_begin("around");
	kpshim_pause();
	touch_pages(5000);
	run_thread(toucher, 5000);
	kpshim_resume();
	touch_pages(200);
	kpshim_region_end("around");
}

SCENARIO(read)
{
	struct kpshim_counter before[4], after[4];

	touch_pages(700);

	const size_t length = kpshim_read(before, 4);

	touch_pages(250);
	CHECK(kpshim_read(after, 4) == length);
	for (size_t i = 0; i < length; i++)
		printf("{\"name\": \"%s\", \"known\": %d, \"before\": %lu, \"change\": %lu}\n",
		       after[i].name, after[i].known, before[i].value,
		       after[i].value - before[i].value);
}

SCENARIO(forked)
{
	kpshim_region_begin("parent");

	const pid_t pid = args[0] ? (pid_t)raw_syscall(SYS_clone, SIGCHLD, 0, 0) : fork();

	if (pid)
		CHECK(!wait_for(pid));
	else
		nested((void *)100);
	kpshim_region_end("parent");
}

SCENARIO(loop)
{
	const long count = number(args[0]);

	for (long i = number(args[1]); i; i--) {
		kpshim_region_begin("loop");
		run_instructions(count);
		kpshim_region_end("loop");
	}
}

/* The outer region shows what the empty ones cost. */
SCENARIO(empty)
{
	kpshim_region_begin("all");
	for (long i = number(args[0]); i; i--) {
		kpshim_region_begin("empty");
		kpshim_region_end("empty");
	}
	kpshim_region_end("all");
}

static void nap(const char *name, long ms)
{
	kpshim_region_begin(name);
	usleep((useconds_t)ms * 1000);
	kpshim_region_end(name);
}

/* The long call is cut in two by a snapshot, and by the bookkeeping for a new region. */
SCENARIO(timed)
{
	nap("nap", 5);
	kpshim_region_begin("busy");
	burn_ms(3);
	kpshim_region_end("busy");
	kpshim_region_begin("nap");
	usleep(100000);
	kpshim_snapshot();
	nap("inner", 100);
	kpshim_region_end("nap");
	nap("late", 10);
	kpshim_snapshot();
}

SCENARIO(slashes)
{
	static const char *const outer[] = { "a", "a\\" };

	nap("a/b", 0);
	for (size_t i = 0; i < 2; i++) {
		kpshim_region_begin(outer[i]);
		nap("b", 0);
		kpshim_region_end(outer[i]);
	}
}

static void *member(void *pages)
{
	pthread_setname_np(pthread_self(), pages ? "member" : "logger");
	for (int i = 0; i < (pages ? 2 : 1); i++) {
		kpshim_region_begin("step");
		if (pages) {
			touch_pages((long)pages / 2);
			usleep((useconds_t)(long)pages * 25);
		}
		kpshim_region_end("step");
	}
	return NULL;
}

/* A thread for each number of pages, which also sleeps 50 us for each. 0 makes a helper. */
SCENARIO(team)
{
	for (; *args; args++)
		run_thread(member, number(*args));
}

SCENARIO(no_tsc)
{
	prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	nap("nap", 5);
}

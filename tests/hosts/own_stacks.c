/* Hosts that care which stack their code runs on. */
#include "tests/hosts/company.h"

#include <sys/auxv.h>

#define CANARY 0x5a
#define MEMORY_SIZE (256 << 10)
/* The least that the kernel takes. A signal's frame may need more. */
#ifdef __x86_64__
#define SMALLEST_STACK 2048
#else
#define SMALLEST_STACK 5120
#endif

static char *volatile stack_start;
static volatile size_t stack_size;
static atomic_long nr_calls, nr_strays;

static void note_thread_stack(void)
{
	pthread_attr_t attributes;
	void *start;
	size_t size;

	CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
	      !pthread_attr_getstack(&attributes, &start, &size));
	stack_start = start;
	stack_size = size;
}

static void check_stack(UNUSED int number)
{
	nr_strays += (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack_start >= stack_size;
	nr_calls++;
}

static void use_a_megabyte(int number)
{
	volatile char frame[1 << 20];

	for (size_t at = sizeof(frame); at; at -= 512)
		frame[at - 1] = 1;
	check_stack(number);
}

static void handle(int number, sighandler_t handler, int flags)
{
	CHECK(!sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
			 NULL));
}

/* SA_ONSTACK without an alternate stack means the thread's own. */
static void *raise_all_kinds(UNUSED void *unused)
{
	static const int numbers[] = { SIGALRM, SIGUSR1, SIGCHLD, SIGSEGV };

	note_thread_stack();
	for (int i = 0; i < 8; i++) {
		handle(numbers[i / 2], use_a_megabyte, SA_ONSTACK | (i % 2 ? SA_RESETHAND : 0));
		raise(numbers[i / 2]);
	}
	return NULL;
}

SCENARIO(large_handlers)
{
	raise_all_kinds(NULL);
	run_thread(raise_all_kinds, 0);
	printf("%ld of %ld astray\n", nr_strays, nr_calls);
}

/* The kernel stacks the second signal's frame on the first's before either handler runs. */
static void raise_together(int first, int second)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, first);
	sigaddset(&both, second);
	pthread_sigmask(SIG_BLOCK, &both, NULL);
	if (first != SIGUSR1 || kpshim_loaded)
		raise(first);
	raise(second);
	pthread_sigmask(SIG_UNBLOCK, &both, NULL);
}

SCENARIO(nested)
{
	note_thread_stack();
	for (int i = 0; i < 2; i++) {
		handle(SIGPROF, check_stack, i ? SA_ONSTACK : 0);
		raise_together(SIGUSR1, SIGPROF);
	}
	printf("%ld of %ld astray\n", nr_strays, nr_calls);
}

static void say_so(UNUSED int number)
{
	dprintf(STDOUT_FILENO, "a handler ran\n");
}

SCENARIO(nested_in_fatal)
{
	handle(SIGPROF, say_so, 0);
	raise_together(SIGTERM, SIGPROF);
}

static void *pester(void *thread)
{
	while (*is_stirring()) {
		pthread_kill((pthread_t)thread, SIGPROF);
		usleep(20);
	}
	return NULL;
}

/* pestered STIRRING: signals come while the shim works on this thread. */
SCENARIO(pestered)
{
	note_thread_stack();
	handle(SIGPROF, check_stack, SA_RESTART);
	*is_stirring() = true;

	const pthread_t other = start_thread(pester, (long)pthread_self());

	while (!nr_calls)
		sched_yield();
	stir(args[0]);
	CHECK(!pthread_join(other, NULL));
	printf("%ld astray\n", nr_strays);
}

/* The stack is at the top of the memory, so that an overrun shows. */
static char *set_alternate_stack(size_t size)
{
	char *memory =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	memset(memory, CANARY, MEMORY_SIZE);
	stack_start = memory + MEMORY_SIZE - size;
	stack_size = size;
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack_start, .ss_size = size }, NULL));
	return memory;
}

static void check_canaries(const char *memory, size_t size)
{
	for (size_t at = 0; at < size; at++)
		CHECK(memory[at] == CANARY);
}

static void *end_with_bad_stack(void *arguments)
{
	char **args = arguments;
	char *memory = set_alternate_stack(is(args[0], "small") ? SMALLEST_STACK : MEMORY_SIZE / 2);

	if (is(args[0], "freed"))
		CHECK(!mprotect(memory, MEMORY_SIZE, PROT_NONE));
	if (is(args[1], "abort"))
		abort();
	if (is(args[1], "trap"))
		raise(SIGILL);
	if (is(args[1], "term"))
		raise(SIGTERM);
	signal_snapshot(pthread_self());
	if (!is(args[0], "freed"))
		check_canaries(memory, MEMORY_SIZE);
	return NULL;
}

/* bad_stack small|freed|reused abort|trap|term|snapshot [thread] */
SCENARIO(bad_stack)
{
	if (args[2])
		run_thread(end_with_bad_stack, (long)args);
	else
		end_with_bad_stack(args);
}

/* The host's own handler fits its stack, with little to spare. */
SCENARIO(tight_stack)
{
	const size_t size = getauxval(AT_MINSIGSTKSZ) + 3584;
	const char *memory = set_alternate_stack(size);

	handle(SIGUSR1, check_stack, SA_ONSTACK);
	raise(SIGUSR1);
	handle(SIGTERM, check_stack, SA_ONSTACK | SA_RESETHAND);
	raise(SIGTERM);
	check_canaries(memory, MEMORY_SIZE - size);
	printf("%ld of %ld astray\n", nr_strays, nr_calls);
}

#include "core/count/account.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <string.h>
#include <sys/resource.h>

#define EVENT(name) (1U << PERF_COUNT_SW_##name)
#define TICK_NS (10 * KP_MS) /* USER_HZ is 100 on both CPUs */
#define USAGE(member) offsetof(struct rusage, member)

/* The sum of up to two numbers in one of a thread's files in /proc, by key or by position. */
struct place {
	char file[10];
	char keys[2][28];
	uint8_t fields[2]; /* from 1 */
	bool is_in_ticks;
};

static const struct account {
	uint32_t events;	/* the software events that count the same */
	uint8_t usage[2];	/* getrusage() has it as the sum of these; else it costs a file */
	bool is_time;		/* in getrusage(), a struct timeval at usage[0] */
	bool is_clock;		/* the CPU clock has it */
	bool needs_a_switch;	/* it is 0 in a thread that never left its CPU */
	struct place places[2]; /* the first that this kernel has */
} accounts[KP_ACCOUNT_WORDS] = {
	[KP_ACCOUNT_CPU_NS] = { .events = EVENT(TASK_CLOCK) | EVENT(CPU_CLOCK),
				.is_clock = true,
				.places = { { "schedstat", .fields = { 1 } },
					    { "stat", .fields = { 14, 15 },
					      .is_in_ticks = true } } },
	[KP_ACCOUNT_FAULTS] = { .events = EVENT(PAGE_FAULTS),
				.usage = { USAGE(ru_minflt), USAGE(ru_majflt) },
				.places = { { "stat", .fields = { 10, 12 } } } },
	[KP_ACCOUNT_MINOR_FAULTS] = { .events = EVENT(PAGE_FAULTS_MIN),
				      .usage = { USAGE(ru_minflt) },
				      .places = { { "stat", .fields = { 10 } } } },
	[KP_ACCOUNT_MAJOR_FAULTS] = { .events = EVENT(PAGE_FAULTS_MAJ),
				      .usage = { USAGE(ru_majflt) },
				      .places = { { "stat", .fields = { 12 } } } },
	[KP_ACCOUNT_MIGRATIONS] = { .events = EVENT(CPU_MIGRATIONS),
				    .needs_a_switch = true,
				    .places = { { "sched", .keys = { "se.nr_migrations" } } } },
	[KP_ACCOUNT_SWITCHES] = { .events = EVENT(CONTEXT_SWITCHES),
				  .usage = { USAGE(ru_nvcsw), USAGE(ru_nivcsw) },
				  .places = { { "sched", .keys = { "nr_switches" } },
					      { "status",
						.keys = { "voluntary_ctxt_switches",
							  "nonvoluntary_ctxt_switches" } } } },
	[KP_ACCOUNT_USER_NS] = { .usage = { USAGE(ru_utime) },
				 .is_time = true,
				 .places = { { "stat", .fields = { 14 }, .is_in_ticks = true } } },
	[KP_ACCOUNT_SYSTEM_NS] = { .usage = { USAGE(ru_stime) },
				   .is_time = true,
				   .places = { { "stat", .fields = { 15 },
						 .is_in_ticks = true } } },
	[KP_ACCOUNT_RUN_QUEUE_NS] = { .places = { { "schedstat", .fields = { 2 } } } },
	[KP_ACCOUNT_VOLUNTARY_SWITCHES] = { .usage = { USAGE(ru_nvcsw) },
					    .places = { { "sched",
							  .keys = { "nr_voluntary_switches" } },
							{ "status", .keys = { "voluntary_ctxt_"
									      "switches" } } } },
	[KP_ACCOUNT_INVOLUNTARY_SWITCHES] = { .usage = { USAGE(ru_nivcsw) },
					      .places = { { "sched",
							    .keys = { "nr_involuntary_switches" } },
							  { "status", .keys = { "nonvoluntary_ctxt_"
										"switches" } } } },
	[KP_ACCOUNT_READ_BYTES] = { .places = { { "io", .keys = { "rchar" } } } },
	[KP_ACCOUNT_WRITE_BYTES] = { .places = { { "io", .keys = { "wchar" } } } },
};

enum kp_account kp_account_for(const struct perf_event_attr *attr)
{
	if (attr->type == KP_TYPE_WAIT)
		return (enum kp_account)(KP_ACCOUNT_USER_NS + attr->config);
	if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_user || attr->config >= 32)
		return KP_NO_ACCOUNT;
	for (uint32_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		if (accounts[i].events >> attr->config & 1)
			return (enum kp_account)i;
	return KP_NO_ACCOUNT;
}

const char *kp_account_problem(enum kp_account account)
{
	struct rusage usage = { 0 };

	/* On Linux itself, no process gets this far without a fault. */
	if (accounts[account].is_clock || kp_sys(SYS_getrusage, RUSAGE_SELF, &usage) ||
	    usage.ru_minflt || usage.ru_majflt)
		return NULL;
	return "this sandbox (gVisor, or the like) keeps account of CPU time alone: count on an "
	       "ordinary kernel";
}

uint64_t kp_quick_accounts(void)
{
	uint64_t quick = 0;

	for (uint32_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		if (accounts[i].is_clock || (accounts[i].usage[0] && !accounts[i].is_time))
			quick |= KP_ACCOUNT_BIT(i);
	return quick;
}

int64_t kp_thread_cpu_ns(pid_t tid)
{
	/* The kernel's encoding: the inverted id, "one thread" (4) and "scheduler time" (2). */
	return kp_clock_ns((clockid_t)(~(uint32_t)tid << 3 | 6));
}

int kp_task_read(const struct kp_task *task, const char *file, char *text, size_t size)
{
	char path[64];

	/* A /proc of another pid namespace has other ids, and this name is right there too. */
	if (task->is_caller && !task->read_text)
		kp_format(path, sizeof(path), "/proc/thread-self/%s", file);
	else if (task->pid)
		kp_format(path, sizeof(path), "/proc/%d/task/%d/%s", task->pid, task->tid, file);
	else
		kp_format(path, sizeof(path), "/proc/self/task/%d/%s", task->tid, file);
	return task->read_text ? task->read_text(path, text, size)
			       : kp_read_text_at(AT_FDCWD, path, text, size);
}

static void set(uint64_t *block, uint32_t account, uint64_t value)
{
	block[0] &= ~KP_ACCOUNT_BIT(account);
	block[account] = value;
}

static uint64_t usage_at(const struct rusage *usage, uint8_t offset)
{
	return offset ? (uint64_t)((const long *)usage)[offset / sizeof(long)] : 0;
}

static void set_usage(const struct rusage *usage, uint64_t *block)
{
	for (uint32_t i = 1; i < KP_ACCOUNT_WORDS; i++) {
		const uint8_t *offsets = accounts[i].usage;
		const struct timeval *time =
			(const struct timeval *)usage + offsets[0] / sizeof(*time);

		if (accounts[i].is_time)
			set(block, i, (uint64_t)(time->tv_sec * KP_SECOND + time->tv_usec * KP_US));
		else if (offsets[0])
			set(block, i, usage_at(usage, offsets[0]) + usage_at(usage, offsets[1]));
	}
}

void kp_account_from_usage(const struct rusage *usage, uint64_t block[KP_ACCOUNT_WORDS])
{
	block[0] = KP_ALL_ACCOUNTS;
	set_usage(usage, block);
	set(block, KP_ACCOUNT_CPU_NS, block[KP_ACCOUNT_USER_NS] + block[KP_ACCOUNT_SYSTEM_NS]);
}

static bool find_sum(const struct place *place, const char *text, uint64_t *sum)
{
	*sum = 0;
	for (size_t i = 0; i < 2 && (place->fields[i] || *place->keys[i]); i++) {
		const char *digits = place->fields[i] ? kp_find_position(text, place->fields[i])
						      : kp_find_field(text, place->keys[i]);
		uint64_t number;

		if (!digits || !kp_scan_number(digits, 10, &number))
			return false;
		*sum += place->is_in_ticks ? number * TICK_NS : number;
	}
	return true;
}

/* "sched" starts with "NAME (PID, #threads: N)", and the name could pass for a field. */
static int load(const struct kp_task *task, const char *file, char *text, size_t size)
{
	const int length = kp_task_read(task, file, text, size);
	size_t name_length = 0;

	if (length <= KP_THREAD_NAME_SIZE || !kp_equal(file, "sched"))
		return length;
	for (size_t i = 0; i < KP_THREAD_NAME_SIZE; i++)
		if (text[i] == ' ' && text[i + 1] == '(')
			name_length = i;
	if (task->name)
		kp_format(task->name, KP_THREAD_NAME_SIZE, "%.*s", (int)name_length, text);
	memset(text, '-', name_length);
	return length;
}

/* Takes from one file all that is wanted and still unknown. */
static void take_from(const char *file, const char *text, uint64_t wanted, uint64_t *block)
{
	for (uint32_t i = 1; i < KP_ACCOUNT_WORDS; i++) {
		kp_each_in(place, accounts[i].places, KP_LENGTH(accounts[i].places)) {
			uint64_t sum;

			if (wanted & block[0] & KP_ACCOUNT_BIT(i) && kp_equal(place->file, file) &&
			    find_sum(place, text, &sum))
				set(block, i, sum);
		}
	}
}

/* Not inlined: regions read the quick accounts on small stacks, without this buffer. */
static __attribute__((noinline)) void read_files(const struct kp_task *task, uint64_t wanted,
						 uint64_t *block)
{
	char text[8192];

	for (uint32_t i = 1; i < KP_ACCOUNT_WORDS; i++) {
		kp_each_in(place, accounts[i].places, KP_LENGTH(accounts[i].places)) {
			if (!*place->file || !(wanted & block[0] & KP_ACCOUNT_BIT(i)))
				break;

			const int length = load(task, place->file, text, sizeof(text));

			/* A full buffer may end in half a number. A kernel that keeps no schedstat
			 * gives zeros. */
			if (length > 0 && (size_t)length < sizeof(text) - 1 &&
			    !kp_equal(text, "0 0 0"))
				take_from(place->file, text, wanted, block);
		}
	}
}

static void read_usage(const struct kp_task *task, uint64_t *block)
{
	struct rusage usage = { 0 };

	if (kp_sys(SYS_getrusage, task->tid ? RUSAGE_THREAD : RUSAGE_SELF, &usage))
		return;
	set_usage(&usage, block);
	for (uint32_t i = 1; task->tid && !block[KP_ACCOUNT_SWITCHES] && i < KP_ACCOUNT_WORDS; i++)
		if (accounts[i].needs_a_switch)
			set(block, i, 0);
}

void kp_account_read(const struct kp_task *task, uint64_t wanted, uint64_t block[KP_ACCOUNT_WORDS])
{
	memset(block, 0, KP_ACCOUNT_WORDS * sizeof(*block));
	block[0] = KP_ALL_ACCOUNTS;
	if (task->tid && wanted & KP_ACCOUNT_BIT(KP_ACCOUNT_LIFE_NS))
		set(block, KP_ACCOUNT_LIFE_NS, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC));
	/* Another process's threads have no clock that we may read. */
	if (wanted & KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS) && !task->pid) {
		const int64_t ns = task->tid ? kp_thread_cpu_ns(task->tid)
					     : kp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

		if (ns >= 0)
			set(block, KP_ACCOUNT_CPU_NS, (uint64_t)ns);
		wanted &= ~KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS);
	}
	if (wanted && (task->is_caller || !task->tid))
		read_usage(task, block);
	if (task->nr_blocks && !(block[0] & KP_ACCOUNT_BIT(KP_ACCOUNT_VOLUNTARY_SWITCHES)) &&
	    block[KP_ACCOUNT_VOLUNTARY_SWITCHES] == *task->nr_blocks)
		wanted &= ~KP_ACCOUNT_BIT(KP_ACCOUNT_RUN_QUEUE_NS);
	if (task->tid && wanted & block[0])
		read_files(task, wanted, block);
}

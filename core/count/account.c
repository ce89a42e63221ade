#include "core/count/account.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <string.h>
#include <sys/resource.h>

#define PATH_SIZE 64
#define FAULT_ACCOUNTS                                                                 \
	(KP_ACCOUNT_BIT(KP_ACCOUNT_FAULTS) | KP_ACCOUNT_BIT(KP_ACCOUNT_MINOR_FAULTS) | \
	 KP_ACCOUNT_BIT(KP_ACCOUNT_MAJOR_FAULTS))

enum kp_account kp_account_for(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_user)
		return KP_NO_ACCOUNT;
	switch (attr->config) {
	case PERF_COUNT_SW_TASK_CLOCK:
	case PERF_COUNT_SW_CPU_CLOCK:
		return KP_ACCOUNT_CPU_NS;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return KP_ACCOUNT_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return KP_ACCOUNT_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return KP_ACCOUNT_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return KP_ACCOUNT_SWITCHES;
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return KP_ACCOUNT_MIGRATIONS;
	default:
		return KP_NO_ACCOUNT;
	}
}

int64_t kp_thread_cpu_ns(pid_t tid)
{
	/* The kernel's encoding: the inverted id, then "one thread" (4) and "scheduler time" (2).
	 */
	return kp_clock_ns((clockid_t)(~(uint32_t)tid << 3 | 6));
}

static const char *path_of(const struct kp_task *task, const char *file, char path[PATH_SIZE])
{
	const char *proc = task->proc == AT_FDCWD ? "/proc/" : "";

	if (task->is_caller)
		kp_format(path, PATH_SIZE, "%sthread-self/%s", proc, file);
	else if (task->pid)
		kp_format(path, PATH_SIZE, "%s%d/task/%d/%s", proc, task->pid, task->tid, file);
	else
		kp_format(path, PATH_SIZE, "%sself/task/%d/%s", proc, task->tid, file);
	return path;
}

int kp_task_read(const struct kp_task *task, const char *file, char *text, size_t size)
{
	char path[PATH_SIZE];

	return kp_read_text_at(task->proc, path_of(task, file, path), text, size);
}

int kp_task_open_scheduler(const struct kp_task *task)
{
	char path[PATH_SIZE];

	return kp_open_at(task->proc, path_of(task, "sched", path), O_RDONLY);
}

static void set(uint64_t *block, enum kp_account account, uint64_t value)
{
	block[0] &= ~KP_ACCOUNT_BIT(account);
	block[account] = value;
}

static void set_faults(uint64_t *block, uint64_t minor, uint64_t major)
{
	set(block, KP_ACCOUNT_MINOR_FAULTS, minor);
	set(block, KP_ACCOUNT_MAJOR_FAULTS, major);
	set(block, KP_ACCOUNT_FAULTS, minor + major);
}

static bool field_number(const char *text, const char *key, uint64_t *number)
{
	const char *field = kp_find_field(text, key);

	return field && kp_scan_number(field, 10, number);
}

static void set_usage(const struct rusage *usage, uint64_t *block)
{
	set_faults(block, (uint64_t)usage->ru_minflt, (uint64_t)usage->ru_majflt);
	set(block, KP_ACCOUNT_SWITCHES, (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw));
}

static void read_usage(int who, uint64_t *block)
{
	struct rusage usage = { 0 };

	if (!kp_sys(SYS_getrusage, who, &usage))
		set_usage(&usage, block);
}

void kp_account_from_usage(const struct rusage *usage, uint64_t block[KP_ACCOUNT_WORDS])
{
	const int64_t seconds = usage->ru_utime.tv_sec + usage->ru_stime.tv_sec;

	block[0] = KP_ALL_ACCOUNTS;
	set_usage(usage, block);
	set(block, KP_ACCOUNT_CPU_NS,
	    (uint64_t)(seconds * KP_SECOND +
		       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * KP_US));
}

/* Another process's threads have no clock that we may read. */
static int64_t read_cpu_ns(const struct kp_task *task)
{
	char text[64];
	uint64_t ns;

	if (!task->pid)
		return task->tid ? kp_thread_cpu_ns(task->tid)
				 : kp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	return kp_task_read(task, "schedstat", text, sizeof(text)) > 0 &&
			       kp_scan_number(text, 10, &ns)
		       ? (int64_t)ns
		       : -1;
}

/* Field `number` of a stat file, counted from 1. The name, field 2, may hold anything. */
static bool stat_number(const char *text, int number, uint64_t *value)
{
	const char *field = strrchr(text, ')');

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field && kp_scan_number(field + 1, 10, value);
}

/* Not inlined: the caller's own accounts are read on small stacks, without this buffer. */
static __attribute__((noinline)) void read_other_thread(const struct kp_task *task, uint64_t wanted,
							uint64_t *block)
{
	char text[8192];
	uint64_t first, second;

	if ((wanted & FAULT_ACCOUNTS) && kp_task_read(task, "stat", text, sizeof(text)) > 0 &&
	    stat_number(text, 10, &first) && stat_number(text, 12, &second))
		set_faults(block, first, second);
	if ((wanted & block[0] & KP_ACCOUNT_BIT(KP_ACCOUNT_SWITCHES)) &&
	    kp_task_read(task, "status", text, sizeof(text)) > 0 &&
	    field_number(text, "voluntary_ctxt_switches", &first) &&
	    field_number(text, "nonvoluntary_ctxt_switches", &second))
		set(block, KP_ACCOUNT_SWITCHES, first + second);
}

static void read_scheduler(const struct kp_task *task, uint64_t *block)
{
	char text[768];
	uint64_t number;
	const int length = task->scheduler > 0 ? kp_reread_text(task->scheduler, text, sizeof(text))
					       : kp_task_read(task, "sched", text, sizeof(text));

	/* A number that the buffer cut short must not be taken. */
	if (length <= 0 || !strrchr(text, '\n'))
		return;
	*strrchr(text, '\n') = '\0';
	if (field_number(text, "se.nr_migrations", &number))
		set(block, KP_ACCOUNT_MIGRATIONS, number);
	if (!task->is_caller && field_number(text, "nr_switches", &number))
		set(block, KP_ACCOUNT_SWITCHES, number);
}

void kp_account_read(const struct kp_task *task, uint64_t wanted, uint64_t block[KP_ACCOUNT_WORDS])
{
	const bool has_usage = task->is_caller || !task->tid;

	memset(block, 0, KP_ACCOUNT_WORDS * sizeof(*block));
	block[0] = KP_ALL_ACCOUNTS;
	if (wanted & KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS)) {
		const int64_t ns = read_cpu_ns(task);

		if (ns >= 0)
			set(block, KP_ACCOUNT_CPU_NS, (uint64_t)ns);
	}
	if (has_usage && (wanted & (FAULT_ACCOUNTS | KP_ACCOUNT_BIT(KP_ACCOUNT_SWITCHES))))
		read_usage(task->tid ? RUSAGE_THREAD : RUSAGE_SELF, block);
	if (task->tid && (wanted & KP_ACCOUNT_BIT(KP_ACCOUNT_MIGRATIONS)))
		read_scheduler(task, block);
	if (!has_usage && wanted)
		read_other_thread(task, wanted, block);
}

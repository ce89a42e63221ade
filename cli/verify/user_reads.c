/* Reads a hardware counter as regions do, between two reads by the kernel. */
#include "cli/availability.h"
#include "cli/verify/verify.h"
#include "core/base/file.h"
#include "core/count/direct.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVENT "instructions:u"
#define NR_ROUNDS 200
#define TURNS 50000
/* The CPU's clock and the kernel's drift apart a little. The counts may not differ at all. */
#define TIME_SLACK_NS (100 * KP_US)
#define BLOCK_WORDS (KP_WORD_VALUES + 1)

/* What the child leaves. Its texts are literals. */
struct trial {
	const char *obstacle;
	uint32_t nr_reads;
	bool differs;
	uint64_t before[BLOCK_WORDS], direct[BLOCK_WORDS], after[BLOCK_WORDS];
};

static bool setting_is(const char *path, const char *value)
{
	char text[32];

	return kp_read_text(text, sizeof(text), "%s", path) > 0 && kp_equal(text, value);
}

static const char *find_obstacle(const struct kp_group *group, kp_page page)
{
	if (group->nr_legs > 1)
		return "on a hybrid CPU, regions read each core type's counter by a system call";
#ifdef __aarch64__
	if (access("/proc/sys/kernel/perf_user_access", F_OK))
		return "on arm64, that needs Linux 5.17";
#endif
	if (setting_is("/proc/sys/kernel/perf_user_access", "0"))
		return "it is switched off: 'sysctl kernel.perf_user_access=1'";
	if (setting_is(KP_SYSFS_PMUS "/cpu/rdpmc", "0"))
		return "it is switched off: 'echo 1 >" KP_SYSFS_PMUS "/cpu/rdpmc'";
	if (!page)
		return "the kernel does not offer the counter to user space";
	if (!page->cap_user_time)
		return "the kernel does not offer its clock to user space, as in many VMs";
	return "the event never got a counter that user space may read";
}

static bool is_between(const struct trial *trial, size_t word, uint64_t slack)
{
	return trial->before[word] <= trial->direct[word] + slack &&
	       trial->direct[word] <= trial->after[word] + slack;
}

static void read_both_ways(const struct kp_counters *counters, const kp_page *pages,
			   struct trial *trial)
{
	kp_known_loop(TURNS);
	kp_group_read(counters, 0, trial->before);
	if (!kp_direct_read(pages, 1, trial->direct))
		return;
	kp_group_read(counters, 0, trial->after);
	if (trial->before[KP_WORD_FAULT] || trial->after[KP_WORD_FAULT])
		return;

	const uint64_t slack_ns = TIME_SLACK_NS + trial->after[KP_WORD_ENABLED] / 100;

	trial->nr_reads++;
	trial->differs = !is_between(trial, KP_WORD_VALUES, 0) ||
			 !is_between(trial, KP_WORD_ENABLED, slack_ns) ||
			 !is_between(trial, KP_WORD_RUNNING, slack_ns);
}

static void make_reads(struct trial *trial)
{
	struct kp_plan_options options = { .target = { .cpu = -1, .user_reads = true },
					   .source = KP_SOURCE_PERF };
	kp_page pages[KP_MAX_CORE_TYPES] = { 0 };
	struct kp_strings unsaid = { 0 };
	struct kp_counters counters;
	struct kp_events events;
	struct kp_plan plan;

	kp_events_parse(EVENT, &(struct kp_event_sources){ 0 }, &kp_scratch, &events, &unsaid);
	if (kp_plan_make(&plan, &events, &options, &kp_scratch, &counters, &unsaid) ||
	    !plan.nr_groups) {
		trial->obstacle = "the kernel refuses a counter that user space may read";
		return;
	}
	kp_direct_map(&counters, false, pages);
	kp_counters_switch(&counters, true);
	for (int i = 0; *pages && i < NR_ROUNDS && !trial->differs; i++)
		read_both_ways(&counters, pages, trial);
	if (!trial->nr_reads)
		trial->obstacle = find_obstacle(plan.groups, *pages);
}

/* A hypervisor may offer the instruction and then trap it, so a child tries. Gives its status. */
static int try_in_child(struct trial *result)
{
	struct trial *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status = 0;

	signal(SIGCHLD, SIG_DFL);

	const pid_t pid = shared == MAP_FAILED ? -1 : fork();

	if (!pid) {
		prctl(PR_SET_DUMPABLE, 0);
		make_reads(shared);
		_exit(0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		kp_die("cannot start a process: %s", strerror(errno));
	*result = *shared;
	munmap(shared, sizeof(*shared));
	return status;
}

static void add_block(struct kp_ruling *ruling, const char *how, const uint64_t *block)
{
	kp_strings_addf(&kp_scratch, &ruling->evidence, "%s: %lu, enabled %lu ns, running %lu ns",
			how, block[KP_WORD_VALUES], block[KP_WORD_ENABLED], block[KP_WORD_RUNNING]);
}

struct kp_ruling kp_try_user_reads(void)
{
	const char *lack =
		kp_availability(&kp_scratch, EVENT, KP_THIS_THREAD, KP_SOURCE_PERF).reason;
	struct kp_ruling ruling = { 0 };
	struct trial trial = { .obstacle = lack };
	const int status = lack ? 0 : try_in_child(&trial);

	if (status) {
		kp_ruling_note(&ruling, KP_FOUND_WRONG,
			       kp_print(&kp_scratch, "the read ended its process: %s",
					strsignal(WTERMSIG(status))));
	} else if (trial.obstacle) {
		kp_ruling_note(&ruling, KP_FOUND_NOTHING, trial.obstacle);
	} else if (trial.differs) {
		kp_ruling_note(&ruling, KP_FOUND_WRONG,
			       "a read in user space disagrees with the kernel's");
		add_block(&ruling, "read() before", trial.before);
		add_block(&ruling, "in user space", trial.direct);
		add_block(&ruling, "read() after", trial.after);
	} else {
		ruling.summary = kp_print(&kp_scratch, "%u reads agree", trial.nr_reads);
	}
	return ruling;
}

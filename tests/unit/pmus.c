/* Plans on made-up PMUs. A seccomp trap answers perf_event_open by the rules of Intel's driver. */
#include "core/base/sys.h"
#include "core/count/direct.h"
#include "core/events/pfm.h"
#include "tests/support/support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __x86_64__
#define FIRST_ARGUMENT(machine) (machine).gregs[REG_RDI]
#define FOURTH_ARGUMENT(machine) (machine).gregs[REG_R10]
#define RESULT(machine) (machine).gregs[REG_RAX]
#else
#define FIRST_ARGUMENT(machine) (machine).regs[0]
#define FOURTH_ARGUMENT(machine) (machine).regs[3]
#define RESULT(machine) (machine).regs[0]
#endif

#define CORE 4
#define ATOM 10
#define SLOTS 0x400

static struct kp_arena arena;
static struct kp_plan plan;
static struct kp_counters counters;
static struct kp_strings warnings;
static char root[] = "/tmp/kpshim-pmus-XXXXXX";

static struct opened {
	struct perf_event_attr attr;
	uint32_t pmu;
	int leader;
} opened[1024];
static bool wants_no_guests, is_paranoid;

static int answer(const struct perf_event_attr *attr, int leader)
{
	const bool is_generic = attr->type == PERF_TYPE_HARDWARE;
	const uint32_t pmu = !is_generic	  ? attr->type
			     : attr->config >> 32 ? (uint32_t)(attr->config >> 32)
						  : CORE;

	if (is_paranoid && (!attr->exclude_kernel || (!is_generic && attr->config & 1 << 21)))
		return -EACCES;
	if (wants_no_guests && !attr->exclude_guest)
		return -EOPNOTSUPP;
	if (leader >= 0 && opened[leader].pmu != pmu)
		return -EINVAL;
	if (attr->type == CORE && attr->config >= 0x8000 && !(attr->config & ~0x8700ULL) &&
	    (leader < 0 || opened[leader].attr.config != SLOTS))
		return -EINVAL;
	if (attr->type == CORE && attr->config == 0xff)
		return -EINVAL;

	const int fd = memfd_create("event", 0);

	opened[fd] = (struct opened){ *attr, pmu, leader < 0 ? fd : leader };
	return fd;
}

static void on_call(KP_UNUSED int number, KP_UNUSED siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	RESULT(*machine) = answer((void *)FIRST_ARGUMENT(*machine), (int)FOURTH_ARGUMENT(*machine));
}

/* `files` is a list of PATH:TEXT. */
static void add_pmu(const char *name, int type, const char *files)
{
	cr_assert(!system(kp_arena_format(
		&arena,
		"mkdir -p %s/%s/events %s/%s/format && cd %s/%s && echo %d >type && "
		"echo config:0-7 >format/event && echo config:8-15 >format/umask && "
		"for f in %s; do echo ${f#*:} >${f%%%%:*}; done",
		root, name, root, name, root, name, type, files)));
}

#define PACKED                                                                   \
	"events/slots:umask=4 events/topdown-retiring:umask=0x80 "               \
	"events/topdown-bad-spec:umask=0x81 events/topdown-fe-bound:umask=0x82 " \
	"events/topdown-be-bound:umask=0x83"

static void add_hybrid(void)
{
	add_pmu("cpu_core", CORE, "cpus:0-3 events/instructions:event=0xc0 " PACKED);
	add_pmu("cpu_atom", ATOM,
		"cpus:4-7 events/topdown-retiring:event=0xc2 events/topdown-bad-spec:event=0x73 "
		"events/topdown-fe-bound:event=0x71 events/topdown-be-bound:event=0x74");
}

static void set_up(void)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	cr_assert(mkdtemp(root));
	sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = on_call, .sa_flags = SA_SIGINFO },
		  NULL);
	cr_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	cr_assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			 &(struct sock_fprog){ LENGTH(program), program }));
}

static void tear_down(void)
{
	cr_assert(!system(kp_arena_format(&arena, "rm -r %s", root)));
}

TestSuite(pmus, .init = set_up, .fini = tear_down);

static void answer_as_libpfm(struct kp_pfm_query *queries, size_t nr_queries)
{
	kp_each_in(query, queries, nr_queries) {
		query->found = kp_after(query->name, "rapl::");
		query->attr = (struct perf_event_attr){ .type = 23, .config = 2 };
	}
}

static struct kp_events parse(const char *list)
{
	struct kp_events events;

	warnings = (struct kp_strings){ 0 };
	kp_events_parse(list,
			&(struct kp_event_sources){ .pmus = root, .ask_pfm = answer_as_libpfm },
			&arena, &events, &warnings);
	return events;
}

static void make_plan(const char *list)
{
	struct kp_plan_options options = { .target = { .cpu = -1 }, .pmus = root };
	const struct kp_events events = parse(list);

	if (counters.plan)
		kp_counters_close(&counters);
	memset(opened, 0, sizeof(opened));
	cr_assert(!kp_plan_make(&plan, &events, &options, &arena, &counters, &warnings));
}

static void make_clean_plan(const char *list)
{
	make_plan(list);
	cr_assert(!warnings.length, "%s: %s", list, *warnings.items);
}

/* A thread's time on each core type, of which groups that are not pinned get a share. */
static struct kp_count run(size_t event, uint64_t core_ns, uint64_t atom_ns, uint64_t percent)
{
	uint64_t reading[KP_MAX_WORDS] = { 0 };

	for (int fd = 1; fd < (int)LENGTH(opened); fd++) {
		const uint64_t there_ns = opened[fd].pmu == CORE ? core_ns : atom_ns;
		uint64_t words[16] = { 0, core_ns + atom_ns,
				       opened[fd].attr.pinned ? there_ns
							      : there_ns * percent / 100 };

		/* Every event counts 3 a nanosecond. */
		kp_each_in(member, opened, LENGTH(opened))
			if (member->leader == fd)
				words[3 + words[0]++] =
					member->attr.exclude_user ? 0 : 3 * words[2];
		if (words[0])
			cr_assert(pwrite(fd, words, sizeof(words), 0) > 0 &&
				  !lseek(fd, 0, SEEK_SET));
	}
	cr_assert(kp_counters_read(&counters, reading));
	return kp_plan_count(&plan, event, reading);
}

Test(pmus, a_core_type_counts_only_itself)
{
	add_hybrid();
	make_clean_plan("{cpu_core/cycles/,cpu_core/instructions/},cpu_atom/cycles/,cycles");
	cr_expect_eq(plan.placements[0].group, plan.placements[1].group);
	cr_expect_eq(run(0, 1000, 500, 100).value, 3000);
	cr_expect(!run(0, 1000, 500, 100).partial);
	cr_expect_eq(run(2, 1000, 500, 100).value, 1500);
	cr_expect_eq(run(3, 1000, 500, 100).value, 4500);
	make_plan("{cpu_core/cycles/,cpu_atom/cycles/}");
	cr_assert_eq(warnings.length, 1);
	expect_in(*warnings.items, "different core types");
}

Test(pmus, a_core_type_is_scaled_by_its_own_time)
{
	add_hybrid();
	make_clean_plan("cpu_core/cycles/");
	cr_expect_eq(run(0, 1000, 0, 25).value, 3000);
	cr_expect_eq(run(0, 1000, 9000, 25).value, 3000);

	struct kp_count sum = run(0, 0, 1000, 100);
	const struct kp_count ran = run(0, 1000, 0, 100), starved = run(0, 1000, 1000, 0);

	cr_assert(!sum.known && !starved.known);
	expect_in(sum.reason, "never ran on this core type");
	expect_in(starved.reason, "never got a hardware counter");
	kp_count_add(&sum, &ran);
	cr_expect(sum.value == 3000 && !sum.partial, "a thread on the other type costs nothing");
}

Test(pmus, the_only_core_pmu_is_not_named_to_the_kernel)
{
	add_pmu("armv8_pmuv3_0", 8, "cpus:0-3");
	cr_expect_eq(parse("armv8_pmuv3_0/instructions/").items->attr.config, 1);
}

Test(pmus, a_name_means_all_its_pmus)
{
	static const struct {
		const char *name;
		size_t nr_parts;
	} cases[] = { { "cas", 3 },
		      { "uncore_imc/cas/", 3 },
		      { "IMC/event=1/", 3 },
		      { "uncore_imc*/event=1/", 4 },
		      { "uncore_imc_1/cas/", 0 },
		      { "imc_1/cas/", 0 },
		      { "shared", 0 } };

	add_pmu("uncore_imc_0", 20, "cpumask:0 events/cas:event=5 events/data:event=1");
	add_pmu("uncore_imc_1", 21, "cpumask:0 events/cas:event=5 events/shared:event=1");
	add_pmu("uncore_imc_10", 22, "cpumask:0 events/cas:event=6");
	add_pmu("uncore_imc_free_running_0", 23,
		"cpumask:0 events/data:event=1 events/data.unit:MiB");
	add_pmu("cpu", CORE, "events/shared:event=1");
	kp_each_in(one, cases, LENGTH(cases)) {
		const struct kp_event *event = parse(one->name).items;

		cr_expect(!event->problem && event->parts.length == one->nr_parts, "%s", one->name);
	}
	cr_expect_eq(kp_part_for(parse("cas").items, 22)->config, 6);
	cr_expect(parse("shared").items->on_core);
	expect_in(parse("data").items->problem, "do not add up");
	expect_in(parse("imc/cax/").items->problem, "did you mean 'cas'");
	expect_in(parse("uncore_im/cas/").items->problem, "no PMU");
}

Test(pmus, a_name_of_libpfm_finds_its_cpumask)
{
	add_pmu("power", 23, "cpumask:0");

	const struct kp_event *event = parse("rapl::RAPL_ENERGY_PKG").items;

	cr_expect(event->machine_wide && kp_equal(event->pmu, "power"));
}

Test(pmus, slots_leads_however_the_list_is_written)
{
	static const struct {
		const char *list;
		uint32_t nr_events, nr_groups;
	} cases[] = { { "@topdown", 5, 1 },
		      { "{@topdown}:u", 5, 1 },
		      { "slots,@topdown,cycles", 6, 2 },
		      { "topdown-retiring,cycles,topdown-be-bound,slots", 4, 2 },
		      { "{cycles,topdown-retiring,slots}", 3, 1 },
		      { "cpu/event=0,umask=0x81/,r8000", 3, 1 },
		      { "{slots,topdown-retiring},{topdown-be-bound}", 4, 2 },
		      { "topdown-retiring:u,topdown-retiring", 4, 2 } };

	add_pmu("cpu", CORE, PACKED);
	for (int round = 0; round < 2; round++, is_paranoid = true) {
		kp_each_in(one, cases, LENGTH(cases)) {
			make_clean_plan(one->list);
			cr_expect(plan.nr_members == one->nr_events &&
					  plan.nr_groups == one->nr_groups,
				  "%s: %u in %u", one->list, plan.nr_members, plan.nr_groups);
		}
	}
	make_plan("cpu/event=0xff/");
	expect_in(plan.events.items->problem, "does not support it");
}

Test(pmus, topdown_adds_up_the_core_types)
{
	add_hybrid();
	make_clean_plan("@topdown");
	cr_assert(plan.events.length == 5 && plan.nr_groups == 1);
	cr_expect_eq(run(0, 1000, 500, 100).value, 4500);
	cr_expect_eq(run(4, 1000, 500, 100).value, 3000, "only one type has slots");
	cr_expect_eq(opened[counters.fds[2].number].attr.config +
			     opened[counters.fds[3].number].attr.config,
		     0x8000 + 0xc2);
	make_clean_plan("cpu_core/topdown-retiring/,cpu_atom/topdown-retiring/,topdown-be-bound");
	cr_expect_eq(run(0, 1000, 500, 50).value, 3000);
	cr_expect_eq(run(1, 1000, 500, 50).value, 1500);
	cr_expect_eq(run(2, 1000, 500, 50).value, 4500);
}

Test(pmus, topdown_of_older_cpus_and_of_none)
{
	make_plan("@topdown");
	expect_in(plan.events.items->problem, "@topdown is not available");
	add_pmu("cpu", CORE,
		"format/any:config:21 events/topdown-total-slots:event=0x3c,any=1 "
		"events/topdown-slots-issued:event=0xe events/topdown-slots-retired:event=0xc2 "
		"events/topdown-fetch-bubbles:event=0x9c "
		"events/topdown-recovery-bubbles:event=0xd");
	make_plan("@topdown");
	cr_assert(plan.nr_members == 5 && plan.nr_groups == 1 && warnings.length == 1);
	expect_in(*warnings.items, "both hardware threads");
}

Test(pmus, guests_are_left_out_where_they_must_be)
{
	add_hybrid();
	make_clean_plan("cycles");
	cr_expect(!plan.events.items->attr.exclude_guest);
	wants_no_guests = is_paranoid = true;
	make_clean_plan("cycles,instructions,cpu_atom/cycles/");
	cr_expect_eq(plan.placements[0].group, plan.placements[1].group);
	cr_expect_eq(run(1, 1000, 500, 100).value, 4500);
	cr_expect_eq(run(2, 1000, 500, 50).value, 1500);
	make_plan("cycles:G");
	cr_expect_eq(plan.nr_groups, 0);
}

Test(pmus, the_packed_register_is_not_read_in_user_space)
{
	const struct perf_event_mmap_page page = { .index = (1 << 29) + 1, .cap_user_time = 1 };
	uint64_t block[4];

	cr_expect(!kp_direct_read(&(kp_page){ &page }, 1, block));
}

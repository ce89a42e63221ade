/* The names that the kernel maps to each CPU's own events, and its software events. */
#include "core/events/names.h"

#include <errno.h>

/* Arrays rather than pointers: the shim then loads without relocating them. */
static const struct {
	char name[24];
	char alias[24];
	uint32_t type;
	uint8_t config;
	char description[46];
} simple[] = {
#define SW(name, alias, config, text)                                         \
	{                                                                     \
		name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, text \
	}
#define HW(name, alias, config, text)                                         \
	{                                                                     \
		name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, text \
	}
#define WAIT(name, alias, config, text)                           \
	{                                                         \
		name, alias, KP_TYPE_WAIT, KP_WAIT_##config, text \
	}
	SW("task-clock", "", TASK_CLOCK, "CPU time of the task"),
	SW("page-faults", "faults", PAGE_FAULTS, "page faults of any kind"),
	SW("context-switches", "cs", CONTEXT_SWITCHES, "times the task left a CPU"),
	SW("cpu-migrations", "migrations", CPU_MIGRATIONS, "moves to another CPU"),
	HW("cycles", "cpu-cycles", CPU_CYCLES, "core clock cycles"),
	HW("instructions", "", INSTRUCTIONS, "instructions retired"),
	HW("branches", "branch-instructions", BRANCH_INSTRUCTIONS, "branches retired"),
	HW("branch-misses", "", BRANCH_MISSES, "mispredicted branches"),
	WAIT("user-time", "user_time", USER_TIME, "CPU time in the program"),
	WAIT("system-time", "system_time", SYSTEM_TIME, "CPU time in the kernel"),
	WAIT("run-queue-time", "", RUN_QUEUE_TIME, "time ready to run, waiting for a CPU"),
	WAIT("blocked-time", "", BLOCKED_TIME, "the rest of the thread's life"),
	WAIT("voluntary-switches", "", VOLUNTARY_SWITCHES, "times the task blocked"),
	WAIT("involuntary-switches", "", INVOLUNTARY_SWITCHES, "times the task was preempted"),
	WAIT("read-bytes", "", READ_BYTES, "bytes through read calls"),
	WAIT("write-bytes", "", WRITE_BYTES, "bytes through write calls"),
	HW("cache-references", "", CACHE_REFERENCES, "accesses, mostly of the last-level cache"),
	HW("cache-misses", "", CACHE_MISSES, "misses, mostly of the last-level cache"),
	HW("bus-cycles", "", BUS_CYCLES, "bus clock cycles"),
	HW("ref-cycles", "", REF_CPU_CYCLES, "cycles at a fixed reference frequency"),
	HW("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND,
	   "cycles waiting to fetch or decode"),
	HW("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND,
	   "cycles waiting to execute or retire"),
	SW("cpu-clock", "", CPU_CLOCK, "time by the CPU's timer"),
	SW("minor-faults", "", PAGE_FAULTS_MIN, "page faults served from memory"),
	SW("major-faults", "", PAGE_FAULTS_MAJ, "page faults that waited for I/O"),
	SW("alignment-faults", "", ALIGNMENT_FAULTS, "unaligned accesses fixed by the kernel"),
	SW("emulation-faults", "", EMULATION_FAULTS, "instructions emulated by the kernel"),
	SW("cgroup-switches", "", CGROUP_SWITCHES, "switches to a task of another cgroup"),
	SW("dummy", "", DUMMY, "counts nothing"),
	SW("bpf-output", "", BPF_OUTPUT, "carries the output of BPF programs"),
};

/* Spellings between bars, the usual one first, in the order of the kernel's numbers. */
static const char caches[][48] = {
	"L1-dcache|l1-d|l1d|L1-data",
	"L1-icache|l1-i|l1i|L1-instruction",
	"LLC|L2",
	"dTLB|d-tlb|Data-TLB",
	"iTLB|i-tlb|Instruction-TLB",
	"branch|bpu|btb|bpc",
	"node",
};
static const char operations[][56] = {
	"load|loads|read",
	"store|stores|write",
	"prefetch|prefetches|speculative-read|speculative-load",
};
static const char results[][32] = { "refs|reference|ops|access", "misses|miss" };

/* If `*text` starts with one of the spellings as a whole word, steps over it and its dash. */
static bool take_word(const char **text, const char *spellings)
{
	char words[64], *rest = words;

	kp_format(words, sizeof(words), "%s", spellings);
	for (const char *word; (word = kp_next_item(&rest, '|'));) {
		const char *end = kp_after(*text, word);

		if (end && (!*end || (*end == '-' && end[1]))) {
			*text = end + (*end == '-');
			return true;
		}
	}
	return false;
}

static int resolve_cache(const char *name, struct perf_event_attr *attr)
{
	uint64_t cache = 0, operation = 0, result = 0;

	while (cache < KP_LENGTH(caches) && !take_word(&name, caches[cache]))
		cache++;
	while (operation < KP_LENGTH(operations) && !take_word(&name, operations[operation]))
		operation++;
	while (result < KP_LENGTH(results) && !take_word(&name, results[result]))
		result++;
	if (cache == KP_LENGTH(caches) || *name)
		return -ENOENT;
	/* A part that is left out means loads, and accesses. */
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config =
		cache | operation % KP_LENGTH(operations) << 8 | result % KP_LENGTH(results) << 16;
	return 0;
}

int kp_generic_resolve(const char *name, struct perf_event_attr *attr)
{
	uint64_t raw;

	kp_each_in(event, simple, KP_LENGTH(simple)) {
		if (kp_equal_any_case(name, event->name) ||
		    (*event->alias && kp_equal_any_case(name, event->alias))) {
			attr->type = event->type;
			attr->config = event->config;
			return 0;
		}
	}
	if (kp_lower(name[0]) == 'r' && kp_parse_number(name + 1, 16, &raw)) {
		attr->type = PERF_TYPE_RAW;
		attr->config = raw;
		return 0;
	}
	return resolve_cache(name, attr);
}

static int first_spelling_length(const char *spellings)
{
	int length = 0;

	while (spellings[length] && spellings[length] != '|')
		length++;
	return length;
}

bool kp_generic_at(size_t index, struct kp_generic *generic)
{
	static const char endings[][16] = { "loads",	    "load-misses", "stores",
					    "store-misses", "prefetches",  "prefetch-misses" };

	if (index < KP_LENGTH(simple)) {
		*generic = (struct kp_generic){ "", simple[index].alias, simple[index].description,
						simple[index].type, simple[index].config };
		return kp_append(generic->name, sizeof(generic->name), "%s", simple[index].name);
	}

	size_t cache = (index - KP_LENGTH(simple)) / KP_LENGTH(endings);
	size_t ending = (index - KP_LENGTH(simple)) % KP_LENGTH(endings);

	if (cache >= KP_LENGTH(caches))
		return false;
	*generic = (struct kp_generic){ "", "", ending % 2 ? "cache misses" : "cache accesses",
					PERF_TYPE_HW_CACHE,
					cache | ending / 2 << 8 | ending % 2 << 16 };
	return kp_append(generic->name, sizeof(generic->name), "%.*s-%s",
			 first_spelling_length(caches[cache]), caches[cache], endings[ending]);
}

#include "core/report/run.h"

#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/report/report.h"

#include <signal.h>
#include <string.h>

uint64_t kp_random(void)
{
	uint64_t number = 0;

	/* Early in a boot, there is none yet. */
	if (kp_sys(SYS_getrandom, &number, sizeof(number), KP_GRND_NONBLOCK) > 0)
		return number;
	return kp_hash((uint64_t)kp_clock_ns(CLOCK_REALTIME), &(long){ kp_sys_long(SYS_getpid) },
		       sizeof(long));
}

uint64_t kp_hash_setting(uint64_t seed, const char *value)
{
	return kp_hash(seed, value ? value : "", value ? strlen(value) + 1 : 1);
}

uint64_t kp_run_hash(const char *output, const char *name)
{
	return kp_hash_setting(name ? kp_hash_setting(0, name) : 0, output);
}

void kp_run_format_id(uint64_t id, char text[KP_RUN_ID_SIZE])
{
	kp_format(text, KP_RUN_ID_SIZE, "%016lx", id);
}

bool kp_run_parse(const char *value, struct kp_run *run)
{
	uint64_t *const fields[] = { &run->id, &run->root_pid, &run->root_namespace,
				     &run->output_hash, &run->settings_hash };

	kp_each_in(field, fields, KP_LENGTH(fields)) {
		value = value ? kp_scan_number(value, 16, *field) : NULL;
		if (!value || *value++ != ':')
			return false;
	}
	run->output = value;
	return *value;
}

const char *kp_run_format(struct kp_arena *arena, const struct kp_run *run)
{
	return kp_arena_format(arena, "KPSHIM_RUN=%016lx:%lx:%lx:%lx:%lx:%s", run->id,
			       run->root_pid, run->root_namespace, run->output_hash,
			       run->settings_hash, run->output);
}

size_t kp_environment_find(char *const *envp, const char *name)
{
	const size_t length = strlen(name);
	size_t i = 0;

	while (envp[i] &&
	       (*envp[i] != *name || strncmp(envp[i], name, length) != 0 || envp[i][length] != '='))
		i++;
	return i;
}

/* MPI launchers come first: under Slurm, all ranks of a node may share one SLURM_PROCID. */
int64_t kp_find_rank(char *const *envp)
{
	static const char names[][24] = { "OMPI_COMM_WORLD_RANK", "PMIX_RANK",	 "PMI_RANK",
					  "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID" };
	uint64_t rank;

	kp_each_in(name, names, KP_LENGTH(names)) {
		const char *entry = envp[kp_environment_find(envp, *name)];

		if (entry && kp_parse_number(entry + strlen(*name) + 1, 10, &rank) &&
		    rank <= INT32_MAX)
			return (int64_t)rank;
	}
	return KP_NONE;
}

static int parse_realtime(const char *offset, int base, char sign)
{
	uint64_t distance = 0;

	if (*offset && (*offset != sign || !kp_parse_number(offset + 1, 10, &distance)))
		return -1;
	if (distance > (uint64_t)(SIGRTMAX - SIGRTMIN))
		return -1;
	return sign == '+' ? base + (int)distance : base - (int)distance;
}

int kp_signal_parse(const char *text)
{
	/* Only glibc 2.32 and later can name them. */
	static const char names[SIGSYS][7] = { "HUP",  "INT",	 "QUIT", "ILL",	   "TRAP", "ABRT",
					       "BUS",  "FPE",	 "KILL", "USR1",   "SEGV", "USR2",
					       "PIPE", "ALRM",	 "TERM", "STKFLT", "CHLD", "CONT",
					       "STOP", "TSTP",	 "TTIN", "TTOU",   "URG",  "XCPU",
					       "XFSZ", "VTALRM", "PROF", "WINCH",  "POLL", "PWR",
					       "SYS" };
	const char *name = kp_after(text, "SIG") ? text + 3 : text;
	uint64_t number;

	if (kp_equal_any_case(text, "none"))
		return 0;
	if (kp_parse_number(text, 10, &number))
		return number < NSIG ? (int)number : -1;
	if (kp_after(name, "RTMIN"))
		return parse_realtime(name + 5, SIGRTMIN, '+');
	if (kp_after(name, "RTMAX"))
		return parse_realtime(name + 5, SIGRTMAX, '-');
	for (int i = 1; i <= SIGSYS; i++)
		if (kp_equal_any_case(name, names[i - 1]))
			return i;
	return kp_equal_any_case(name, "IO") ? SIGIO : -1;
}

bool kp_signal_can_snapshot(int number)
{
	static const uint8_t unfit[] = { SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL,
					 SIGFPE,  SIGTRAP, SIGABRT, SIGSYS };

	return number > 0 && !memchr(unfit, number, sizeof(unfit)) &&
	       (number <= SIGSYS || number >= SIGRTMIN);
}

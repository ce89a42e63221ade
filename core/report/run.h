/* KPSHIM_RUN: what a process tells its descendants about their run. */
#pragma once

#include "core/base/arena.h"

#define KP_RUN_ID_SIZE 17
/*
 * The shim holds a memfd of this name and its snapshot signal's number, for `kpshim snap`. The
 * directory of its reports follows in the name or, if too long for that, is in the file. It has
 * KP_MARK_PID in place of the pid.
 */
#define KP_MARK "kpshim-signal-"
#define KP_MARK_PID "\1"
/* What the shim's short-lived tasks call themselves, for those who look from outside. */
#define KP_HELPER_NAME "kpshim-helper"
/* The value that `kpshim snap` sends with its signal. */
#define KP_SNAP_VALUE 0x6b70736e

struct kp_run {
	uint64_t id;
	uint64_t root_pid;
	uint64_t root_namespace;
	uint64_t output_hash;	/* another output or name starts another run */
	uint64_t settings_hash; /* of the settings whose faults have been said */
	const char *output;	/* absolute, with its placeholders */
};

uint64_t kp_random(void);
/* Of a variable's value, which may be NULL. */
uint64_t kp_hash_setting(uint64_t seed, const char *value);
/* Of KPSHIM_OUTPUT and KPSHIM_NAME. */
uint64_t kp_run_hash(const char *output, const char *name);
void kp_run_format_id(uint64_t id, char text[KP_RUN_ID_SIZE]);
/* `run->output` then points into `value`. */
bool kp_run_parse(const char *value, struct kp_run *run);
/* Gives "KPSHIM_RUN=...". */
const char *kp_run_format(struct kp_arena *arena, const struct kp_run *run);

/* The index of the entry for `name`, or of the NULL that ends the environment. */
size_t kp_environment_find(char *const *envp, const char *name);
/* The MPI or Slurm rank, or KP_NONE. */
int64_t kp_find_rank(char *const *envp);

/* Takes USR1, SIGUSR2, RTMIN+3 or a number. 0 for "none", and -1 for what is no signal. */
int kp_signal_parse(const char *text);
/* False for the signals that cannot be caught, mean a fault, or belong to libc. */
bool kp_signal_can_snapshot(int number);

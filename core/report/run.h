/* KPSHIM_RUN: what a process tells its descendants about their run. */
#pragma once

#include "core/base/arena.h"

#define KP_RUN_ID_SIZE 17

struct kp_run {
	uint64_t id;
	uint64_t root_pid;
	uint64_t root_namespace;
	uint64_t output_hash;	/* of KPSHIM_OUTPUT: another value starts another run */
	uint64_t settings_hash; /* of the settings whose faults have been said */
	const char *output;	/* absolute, with its placeholders */
};

uint64_t kp_random(void);
/* Of a variable's value, which may be NULL. */
uint64_t kp_hash_setting(uint64_t seed, const char *value);
void kp_run_format_id(uint64_t id, char text[KP_RUN_ID_SIZE]);
/* `run->output` then points into `value`. */
bool kp_run_parse(const char *value, struct kp_run *run);
/* Gives "KPSHIM_RUN=...". */
const char *kp_run_format(struct kp_arena *arena, const struct kp_run *run);

/* Takes USR1, SIGUSR2, RTMIN+3 or a number. 0 for "none", and -1 for what is no signal. */
int kp_signal_parse(const char *text);
/* False for the signals that cannot be caught, mean a fault, or belong to libc. */
bool kp_signal_can_snapshot(int number);

/* What /proc says of other processes: their descendants and their command lines. */
#pragma once

#include "core/report/model.h"

#include <sys/types.h>

struct kp_numbers {
	int32_t *items;
	size_t length, capacity;
};

bool kp_numbers_have(const struct kp_numbers *numbers, int32_t number);
/* Appends the living descendants of `pids` that are not among them, and never the caller. */
void kp_add_descendants(struct kp_arena *arena, struct kp_numbers *pids);
/* The present command line, with blanks between its words. Gives whether it is a title. */
bool kp_read_command(pid_t pid, char text[KP_COMMAND_SIZE]);

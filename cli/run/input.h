/* Gives each repeat of a command the same standard input, or says that it cannot. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct kp_repeated_input {
	off_t offset; /* negative if it cannot be rewound */
	bool may_have_data, has_data;
};

struct kp_repeated_input kp_repeated_input_begin(void);
void kp_repeated_input_rewind(struct kp_repeated_input *input);

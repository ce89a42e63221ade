/* What `compare` and `bench` share: limits as they are typed, and showing the outcome. */
#pragma once

#include "cli/inputs.h"
#include "core/gate/gate.h"

struct kp_showing {
	int format; /* the letter of its option, or 0 for a terminal */
	bool is_strict;
	bool is_suite; /* a row for each benchmark, even if there is only one */
};

#define KP_VERDICT_OPTIONS                                                                  \
	{ "strict", no_argument, NULL, 's' }, { "json", no_argument, NULL, 'J' },           \
		{ "markdown", no_argument, NULL, 'm' }, { "html", no_argument, NULL, 'w' }, \
		{ "by", required_argument, NULL, 'b' },                                     \
	{                                                                                   \
		"top", required_argument, NULL, 't'                                         \
	}

/* Takes one of KP_VERDICT_OPTIONS. */
void kp_verdict_option(int option, struct kp_showing *showing, struct kp_terms *terms);
int kp_parse_limit(const char *subject, const char *text, struct kp_limit *limit,
		   struct kp_error *err);
/* The benchmarks under a path, each with its repeats. */
struct kp_reports kp_read_side(struct kp_inputs *inputs, const char *path, const char *label);
/* Gives the exit status. */
int kp_show_verdict(const struct kp_gate *gate, const struct kp_showing *showing);

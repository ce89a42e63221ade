/* Text for people. Whatever passes through here cannot steer a terminal. */
#pragma once

#include "core/base/arena.h"

#include <stdio.h>

enum kp_style {
	KP_NORMAL,
	KP_BOLD,
	KP_DIM,
	KP_ACCENT,
	KP_GOOD,
	KP_UNSURE,
	KP_BAD
};

struct kp_terminal {
	FILE *file;
	size_t width; /* SIZE_MAX where there is no limit */
	size_t height;
	bool has_color;
	bool has_unicode;
};

/* Spells out control characters and bytes that are not UTF-8, as \x1b. */
const char *kp_printable(struct kp_arena *arena, const char *text);
/* These two take printable text, and need a UTF-8 LC_CTYPE. */
size_t kp_text_width(const char *text);
const char *kp_text_cut(struct kp_arena *arena, const char *text, size_t width);

void kp_put_styled(const struct kp_terminal *terminal, enum kp_style style, const char *printable);
/* A paragraph, broken between words to fit. Later lines are indented. */
void kp_put_line(const struct kp_terminal *terminal, enum kp_style style, const char *format, ...)
	KP_PRINTF(3, 4);

const char *kp_bar(const struct kp_terminal *terminal, struct kp_arena *arena, double share,
		   size_t width);
/* The mark of each of four parts, from the most solid. */
const char *kp_stack_mark(const struct kp_terminal *terminal, size_t part);
/* Four shares that add up to 1, one after another. */
const char *kp_stacked_bar(const struct kp_terminal *terminal, struct kp_arena *arena,
			   const double shares[4], size_t width);
/* One character for each value, NaN being a gap. */
const char *kp_sparkline(const struct kp_terminal *terminal, struct kp_arena *arena,
			 const double *values, size_t length);

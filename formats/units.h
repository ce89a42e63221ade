/* Numbers as people read and type them. Texts come from `arena`. */
#pragma once

#include "core/report/model.h"

/* The whole of printf, floating point included. */
char *kp_print(struct kp_arena *arena, const char *format, ...) KP_PRINTF(2, 3);
char *kp_vprint(struct kp_arena *arena, const char *format, va_list args) KP_PRINTF(2, 0);

/* What tables call the code of a module that has no name of its own. */
#define KP_NO_SYMBOL "(no symbol)"

/* 1,234,567 */
const char *kp_show_exact(struct kp_arena *arena, uint64_t number);
/* By its unit: 1.52 s, 12,345, 4.10 G, 5.0 MiB, 3.20 Joules. */
const char *kp_show_amount(struct kp_arena *arena, double amount, const char *unit);
/* ">=" if it is partial, or else "~" if a part of it is an estimate. */
const char *kp_count_prefix(const struct kp_count *count);
/* An amount after its prefix; "n/a" if unknown, in full if simulated. */
const char *kp_show_count(struct kp_arena *arena, const struct kp_column *event,
			  const struct kp_count *count);
/* `unit` is as Intel's definitions spell it, or NULL. */
const char *kp_show_metric(struct kp_arena *arena, const struct kp_metric *metric,
			   const char *unit);
/* "1 run", "2 runs" */
const char *kp_show_number_of(struct kp_arena *arena, size_t number, const char *noun);

/* A number that is not negative, then maybe a suffix: 100ms, 1.5 s, 10k, 5%. */
enum kp_quantity {
	KP_NO_QUANTITY,
	KP_BARE,
	KP_MULTIPLE,
	KP_DURATION,
	KP_PERCENT
};
/* A duration comes in nanoseconds. */
enum kp_quantity kp_parse_quantity(const char *text, double *value);

/* Checks that need hardware counters run in the emulated guest, and on a real PMU if there is one.
 */
#pragma once

#include "tests/support/support.h"

#include <stdbool.h>
#include <stdlib.h>

static inline void need_guest(void)
{
	need("$ROOT/scripts/pmu-guest --prepare",
	     "the emulated guest cannot be built here: try scripts/pmu-guest --prepare");
}

/* Runs a shell job. Its files are then in the test's folder. */
static inline void on_pmu(bool emulated, const char *job)
{
	if (emulated)
		need_guest();
	else
		need("has_pmu", "this machine has no hardware counters");
	setenv("JOB", job, 1);
	must("%s \"$JOB\"", emulated ? "in_guest" : "natively");
}

#define PMU_TEST(suite, name)                    \
	static void check_##name(bool emulated); \
	Test(suite, name##_emulated)             \
	{                                        \
		check_##name(true);              \
	}                                        \
	Test(suite, name##_native)               \
	{                                        \
		check_##name(false);             \
	}                                        \
	static void check_##name(bool emulated)

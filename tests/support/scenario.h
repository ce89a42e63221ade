/* The build writes one SCENARIO for each function test_NAME of tests/scenarios/SUITE.sh. */
#pragma once

#include <criterion/criterion.h>

void run_scenario(const char *suite, const char *name);

#define SCENARIO(suite, name)                \
	Test(suite, name)                    \
	{                                    \
		run_scenario(#suite, #name); \
	}

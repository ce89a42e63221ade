/* End-to-end tests run shell commands in a folder of their own, and judge reports with jq. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#define PRINTF(string) __attribute__((format(printf, string, string + 1)))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define E2E_SUITE(name) \
	TestSuite(name, .init = enter_sandbox, .fini = leave_sandbox, .timeout = 600)

struct result {
	char *out;
	char *err;
	int status; /* as the shell has it */
};

void enter_sandbox(void);
void leave_sandbox(void);

/* bash, with the hosts and kpshim on PATH and the functions of prelude.sh. */
struct result run(const char *format, ...) PRINTF(1);
/* The same, and it must succeed. Gives its output. */
char *must(const char *format, ...) PRINTF(1);
/* It must exit with `status` and say `words` on stderr. */
void must_fail(int status, const char *words, const char *format, ...) PRINTF(3);
/* Skips the test unless the command succeeds. */
void need(const char *command, const char *why);
void need_perf(void);
void need_root(void);

/* The jq filter must give true for the one file, or for the array of all that match. */
void expect(const char *file, const char *format, ...) PRINTF(2);
void expect_all(const char *glob, const char *format, ...) PRINTF(2);
/* Every report under the test's folder fits the schema and adds up. */
void expect_valid_reports(void);

#define expect_in(text, words) cr_expect(strstr(text, words), "no '%s' in:\n%s", words, text)
#define expect_not_in(text, words) cr_expect(!strstr(text, words), "'%s' in:\n%s", words, text)

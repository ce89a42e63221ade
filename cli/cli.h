/* What the subcommands share. Errors end the command here, with exit status 2. */
#pragma once

#include "core/base/error.h"
#include "core/report/merge.h"
#include "formats/terminal.h"
#include "formats/units.h"

#include <getopt.h>
#include <jansson.h>

#define KP_EXIT_EXCEEDED 1
#define KP_EXIT_MISUSE 2

struct kp_command {
	const char *name;
	const char *purpose;
	const char *help; /* from what follows the name in its usage line */
	int (*run)(int argc, char **argv);
};

extern const struct kp_command kp_run_command, kp_watch_command, kp_snap_command, kp_report_command,
	kp_compare_command, kp_export_command, kp_import_command, kp_list_command, kp_trend_command,
	kp_doctor_command, kp_bench_command;

/* messages.c */
extern struct kp_arena kp_scratch; /* lasts as long as the command */
void kp_tell(const char *format, ...) KP_PRINTF(1, 2);
_Noreturn void kp_die(const char *format, ...) KP_PRINTF(1, 2);
/* Gives `status`, unless stdout could not be written. A reader may leave early. */
int kp_finish_stdout(int status);

/* options.c */
/* The functions below take their help from this command. */
int kp_command_run(const struct kp_command *command, int argc, char **argv);
/* As kp_die(), and points to the help. */
_Noreturn void kp_misuse(const char *format, ...) KP_PRINTF(1, 2);
/* As getopt_long(), which `letters` must start with "+" to stop at the first operand. */
int kp_next_option(int argc, char **argv, const char *letters, const struct option *options);
#define KP_END_OF_OPTIONS                   \
	{ "help", no_argument, NULL, 'h' }, \
	{                                   \
		NULL, 0, NULL, 0            \
	}
uint64_t kp_option_number(const char *option, const char *text, uint64_t lowest, uint64_t highest);
/* A bare number is in `bare_unit_ns`. The first gives 0 for what is no time of at least 1 ms. */
int64_t kp_parse_duration(const char *text, int64_t bare_unit_ns);
int64_t kp_option_duration(const char *option, const char *text, int64_t bare_unit_ns);
/* As in "a, b or c". */
const char *kp_join_words(const char *const *words, size_t nr_words, const char *conjunction);
size_t kp_option_choice(const char *option, const char *text, const char *const *choices,
			size_t nr_choices);
enum kp_grouping kp_option_grouping(const char *text);
/* The name of a benchmark, without blanks around it. */
const char *kp_option_name(const char *text);
/* A number of rows; SIZE_MAX for "all". */
size_t kp_option_top(const char *text);
size_t kp_option_event(const char *option, const char *text, const struct kp_report *report);
/* A variable's value without blanks around it; NULL if unset or empty. */
const char *kp_setting(const char *name);

/* terminal.c */
void kp_locale_init(void);
struct kp_terminal kp_terminal_of(FILE *file);

/* files.c */
struct kp_file {
	FILE *stream;
	const char *path;
	bool is_temporary; /* it becomes `path` at the end */
};

/* Makes the file size limit an error like any other, and lets us read back what we write. */
void kp_files_init(void);
/* In a child, before exec. */
void kp_files_undo(void);
void kp_make_directories(const char *path);
/* NULL or "-" is stdout. A regular file is replaced whole, or not at all; one at a time. */
struct kp_file kp_file_create(const char *path);
void kp_file_finish(struct kp_file *file);
void kp_save_report(const char *path, const struct kp_report *report);
/* Consumes `lists`, which kp_json_output explains. */
void kp_save_report_with(const char *path, const struct kp_report *report, json_t *lists);
/* Refuses an output that is this input. */
void kp_refuse_overwrite(const char *output, const char *input);
/* The library or helper of this name that belongs to this command, or NULL. */
const char *kp_find_part(const char *name);

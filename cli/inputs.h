/* The reports under some paths: found, sorted into runs, and merged. */
#pragma once

#include "cli/cli.h"
#include "core/report/catalog.h"
#include "core/report/overlaps.h"
#include "formats/json/json.h"

struct kp_input_file {
	const char *path;
	uint32_t directory;
	const char *copy; /* of a pipe */
};

struct kp_location {
	uint32_t file;
	uint32_t member : 31; /* of a document with several benchmarks, from 1 */
	bool is_merged : 1;
	uint32_t pid, ppid;
	int64_t offset;
};

/* A document's benchmarks are asked for one after another, so it is parsed once. */
struct kp_last_document {
	struct kp_json_input json;
	const struct kp_location *first;
};

/* All zero is empty. The catalog's options may be set until the files are read. */
struct kp_inputs {
	struct kp_arena arena;
	KP_LIST(struct kp_input_file) files;
	KP_LIST(struct kp_location) locations; /* of the catalog's entries */
	struct kp_last_document *last;
	struct kp_index paths;
	uint32_t nr_directories;
	struct kp_catalog catalog;
	struct kp_overlaps overlaps; /* among the catalog's entries */
	struct kp_merge merge;
	bool skims;	     /* only totals are wanted */
	bool has_open_watch; /* a log stands in for its report */
	bool is_merging;     /* as the files are read */
	KP_LIST(struct kp_merge *) parts;
};

/* A file, a directory of them, or "-" for stdin. */
void kp_inputs_add(struct kp_inputs *inputs, const char *path);
/* Reads all files into the catalog. */
void kp_inputs_scan(struct kp_inputs *inputs);
/* Then has the catalog choose. Ends the command if nothing is left. */
void kp_inputs_choose(struct kp_inputs *inputs);
/* Does both, and merges the chosen reports. */
struct kp_report *kp_inputs_merge(struct kp_inputs *inputs, enum kp_grouping by);
/* Once more, with series for rows too. Those cost memory, and only repeats need them. */
struct kp_report *kp_inputs_merge_with_rows(struct kp_inputs *inputs);
/* After that, a merge of each benchmark by itself, with its repeats. */
struct kp_reports kp_inputs_benchmarks(struct kp_inputs *inputs);
/* Releases those reports too. */
void kp_inputs_deinit(struct kp_inputs *inputs);
/* Says on stderr how many runs and processes there are, and what was left out. */
void kp_inputs_describe(const struct kp_inputs *inputs, const char *label);
/* The last of that alone. */
void kp_inputs_tell_left_out(const struct kp_inputs *inputs, const char *label);
/* If the run still goes on, says so and takes the exit status from `merged`, unless NULL. */
void kp_inputs_note_ongoing(const struct kp_inputs *inputs, struct kp_report *merged);
/* A living process whose shim reports to this directory, or 0. */
pid_t kp_writer_of(const char *directory);
/* Ends the command unless there are counts for functions: of `event`, unless KP_NOT_FOUND. */
void kp_require_functions(const struct kp_report *report, size_t event);
void kp_inputs_add_to_merge(struct kp_merge *merge, const struct kp_report *report);
/* Reads one entry again. The caller releases the report. */
void kp_inputs_load(const struct kp_inputs *inputs, size_t entry, struct kp_report *report);

/* Takes each change from one snapshot of a process to the next, or to its end. */
typedef void kp_step_handler(void *context, const struct kp_report *change, int64_t start_ns,
			     int64_t end_ns, int64_t from_sequence);
struct kp_history {
	size_t *items; /* entries of one process, in order */
	size_t length, capacity;
};

/* By the catalog's images. */
struct kp_history *kp_inputs_histories(const struct kp_inputs *inputs);
/* The first step starts at the process's start, with a `from_sequence` of 0. */
void kp_inputs_steps(const struct kp_inputs *inputs, const struct kp_history *history,
		     kp_step_handler *handle, void *context);

/* False if it is no report; the caller releases the report either way. */
bool kp_try_report(const char *path, struct kp_report *report);
/* Where the intervals of a watch with this output go. */
const char *kp_log_path(const char *output);

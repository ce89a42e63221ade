#include "cli/inputs.h"

#include "core/report/graft.h"
#include "formats/json/json.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_DEPTH 8
#define MAX_FILE_SIZE (INT64_C(1) << 30)

static void add_file(struct kp_inputs *inputs, const char *path, uint32_t directory)
{
	const size_t at = kp_index_add_text(&inputs->arena, &inputs->paths, path);

	if (at == inputs->files.length)
		*kp_push(&inputs->arena, &inputs->files) =
			(struct kp_input_file){ inputs->paths.keys.items[at].bytes, directory,
						NULL };
}

static bool is_report_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && (kp_equal_any_case(dot, ".json") || kp_equal_any_case(dot, ".jsonl"));
}

static int is_visible(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

/* Only a directory without reports of its own is searched deeper. */
static bool add_directory(struct kp_inputs *inputs, const char *root)
{
	KP_LIST(struct {
		const char *path;
		int depth;
	})
	queue = { 0 };
	char path[PATH_MAX];
	struct stat status;

	bool has_any = false;

	kp_push(&kp_scratch, &queue)->path = root;
	for (size_t next = 0; next < queue.length; next++) {
		const char *directory = queue.items[next].path;
		const size_t nr_queued = queue.length;
		struct dirent **entries = NULL;
		const int nr_entries = scandir(directory, &entries, is_visible, versionsort),
			  depth = queue.items[next].depth;
		bool has_reports = false;

		if (nr_entries < 0)
			kp_die("%s: %s", directory, strerror(errno));
		inputs->nr_directories++;
		for (int i = 0; i < nr_entries; free(entries[i++])) {
			kp_format(path, sizeof(path), "%s%s%s", directory,
				  kp_ends_with(directory, "/") ? "" : "/", entries[i]->d_name);
			if (is_report_name(path) &&
			    (entries[i]->d_type == DT_REG ||
			     (!stat(path, &status) && S_ISREG(status.st_mode)))) {
				add_file(inputs, path, inputs->nr_directories);
				has_any = has_reports = true;
			} else if (depth < MAX_DEPTH && !lstat(path, &status) &&
				   S_ISDIR(status.st_mode)) {
				kp_push(&kp_scratch, &queue)->path =
					kp_arena_copy(&kp_scratch, path);
				queue.items[queue.length - 1].depth = depth + 1;
			}
		}
		free(entries);
		queue.length = has_reports ? nr_queued : queue.length;
	}
	return has_any;
}

/* Reports are read twice, and a pipe cannot be. The copy stays open, and so in being. */
static const char *spool(const char *path)
{
	FILE *from = kp_equal(path, "-") ? stdin : fopen(path, "re"), *to = tmpfile();
	struct kp_error err;
	char block[1 << 16];

	if (!from || !to)
		kp_die("%s: %s", path, strerror(errno));
	if (kp_json_begin(from, &err))
		kp_die("%s: %s", path, err.text);
	for (size_t size;
	     ftell(to) <= MAX_FILE_SIZE && (size = fread(block, 1, sizeof(block), from));)
		if (fwrite(block, 1, size, to) != size || fflush(to))
			kp_die("%s: cannot keep a copy: %s", path, strerror(errno));
	return kp_print(&kp_scratch, "/proc/self/fd/%d", fileno(to));
}

static void refuse_empty(const char *directory)
{
	const pid_t writer = kp_writer_of(directory);

	if (writer)
		kp_die("%s: there is no report yet, as the run still goes on; 'kpshim snap --tree "
		       "%d' asks for snapshots",
		       directory, writer);
	kp_die("%s: there is no report (*.json) in it", directory);
}

void kp_inputs_add(struct kp_inputs *inputs, const char *path)
{

	struct stat status = { 0 };

	if (!kp_equal(path, "-") && stat(path, &status))
		kp_die("%s: %s", path, strerror(errno));
	if (S_ISDIR(status.st_mode)) {
		if (!add_directory(inputs, path))
			refuse_empty(path);
	} else {
		add_file(inputs, path, 0);
		if (!S_ISREG(status.st_mode) && !inputs->files.items[inputs->files.length - 1].copy)
			inputs->files.items[inputs->files.length - 1].copy = spool(path);
	}
}

static FILE *open_file(const struct kp_input_file *input)
{
	FILE *file = fopen(input->copy ? input->copy : input->path, "re");
	struct stat status;

	if (!file || fstat(fileno(file), &status))
		kp_die("%s: %s", input->path, strerror(errno));
	/* An interval log is read line by line. */
	if (status.st_size > MAX_FILE_SIZE && !kp_ends_with(input->path, ".jsonl"))
		kp_die("%s: it is larger than 1 GiB, the limit for a report", input->path);
	__fsetlocking(file, FSETLOCKING_BYCALLER);
	return file;
}

bool kp_try_report(const char *path, struct kp_report *report)
{
	FILE *file = fopen(path, "re");
	struct kp_error err;

	kp_report_init(report, NULL);
	if (!file)
		return false;

	const bool is_report = !kp_json_begin(file, &err) && kp_json_read(file, report, &err) > 0;

	fclose(file);
	return is_report;
}

static void load(const struct kp_inputs *inputs, size_t entry, struct kp_report *report)
{
	struct kp_last_document *last = inputs->last;
	const struct kp_location *location = &inputs->locations.items[entry];
	const struct kp_location *first = location - KP_MAX((uint32_t)location->member, 1) + 1;
	const struct kp_input_file *input = &inputs->files.items[location->file];
	struct kp_error err;
	int ret = 1;

	last->json.file = open_file(input);
	if (location->member <= 1 || last->first != first) {
		kp_json_input_deinit(&last->json);
		fseek(last->json.file, first->offset, SEEK_SET);
		ret = kp_json_next(&last->json, report, &err);
		last->first = first;
		if (location->member > 1)
			kp_report_deinit(report);
	}
	if (ret > 0 && location->member > 1) {
		last->json.next = location->member - 1U;
		ret = kp_json_next(&last->json, report, &err);
	}
	if (ret <= 0)
		kp_die("%s: it changed while it was being read", input->path);
	fclose(last->json.file);
}

void kp_inputs_load(const struct kp_inputs *inputs, size_t entry, struct kp_report *report)
{
	const struct kp_outsider *outsider = inputs->overlaps.sightings.items[entry].outsider;
	struct kp_graft graft = { .outside = report };
	struct kp_report inside;

	load(inputs, entry, report);
	if (!outsider || !outsider->insiders.length)
		return;
	kp_each(insider, &outsider->insiders) {
		load(inputs, *insider, &inside);
		kp_graft_add(&graft, &inside);
		kp_report_deinit(&inside);
	}
	kp_graft_finish(&graft);
}

const char *kp_log_path(const char *output)
{
	return kp_print(&kp_scratch, "%s%s", output,
			kp_ends_with(output, ".json") ? "l" : ".jsonl");
}

void kp_inputs_add_to_merge(struct kp_merge *merge, const struct kp_report *report)
{
	if (kp_merge_add(merge, report))
		kp_die("these reports have more than %d different events", KP_MAX_REPORT_EVENTS);
}

/* Merges as it goes while that may be the whole answer, which saves the second reading. */
static void catalog_file(struct kp_inputs *inputs, uint32_t number)
{
	const struct kp_input_file input = inputs->files.items[number];
	FILE *file = open_file(&input);
	struct kp_json_input json = { .file = file, .skims = inputs->skims };
	struct kp_report report;
	struct kp_error err;
	struct stat status;
	int ret = kp_json_begin(file, &err);

	for (int64_t offset = ftell(file);
	     ret >= 0 && (ret = kp_json_next(&json, &report, &err)) > 0; offset = ftell(file)) {
		const struct kp_entry *entry =
			kp_catalog_add(&inputs->catalog, &report, input.directory);
		const bool is_merged = inputs->is_merging && entry->final && !entry->is_copy &&
				       !inputs->catalog.may_have_repeats;

		*kp_push(&inputs->arena, &inputs->locations) =
			(struct kp_location){ number,
					      json.next & INT32_MAX,
					      is_merged,
					      (uint32_t)report.process.pid,
					      (uint32_t)report.process.ppid,
					      offset };
		kp_overlaps_note(&inputs->arena, &inputs->overlaps, &report, entry->is_copy);
		if (is_merged)
			kp_inputs_add_to_merge(&inputs->merge, &report);
		/* A watch that was killed, or still runs, has its intervals in its log. */
		if (!report.final && kp_equal(report.trigger, "watch") &&
		    !stat(kp_log_path(input.path), &status) && status.st_size) {
			add_file(inputs, kp_log_path(input.path), input.directory);
			inputs->has_open_watch = true;
		}
		kp_report_deinit(&report);
	}
	if (ret < 0)
		kp_die("%s: %s", input.path, err.text);
	fclose(file);
}

/* For out.4711.json or out.exec-1.json, the position of out.json among the files. */
static size_t root_file_of(const struct kp_inputs *inputs, const struct kp_location *location)
{
	char marks[][24] = { "", ".exec-", ".snapshot-" }, root[PATH_MAX];
	const char *path = inputs->files.items[location->file].path;

	kp_format(marks[0], sizeof(marks[0]), ".%u.", location->pid);
	kp_each_in(mark, marks, KP_LENGTH(marks)) {
		const char *found = strstr(kp_basename(path), *mark);

		if (found)
			return kp_index_find(&inputs->paths, root,
					     KP_MIN(kp_format(root, sizeof(root), "%.*s.json",
							      (int)(found - path), path),
						    sizeof(root) - 1));
	}
	return KP_NOT_FOUND;
}

/* A later run replaces out.json, but not the files of the earlier run's descendants. */
static void mark_stale(struct kp_inputs *inputs)
{
	struct kp_catalog *catalog = &inputs->catalog;
	uint32_t *launches =
		kp_arena_alloc(&inputs->arena, inputs->files.length * sizeof(*launches));

	for (size_t i = 0; i < catalog->entries.length; i++)
		launches[inputs->locations.items[i].file] = catalog->entries.items[i].launch;
	kp_each(location, &inputs->locations) {
		const bool is_left_out =
			inputs->overlaps.sightings.items[location - inputs->locations.items]
				.is_left_out;
		const size_t root = inputs->files.items[location->file].directory && !is_left_out
					    ? root_file_of(inputs, location)
					    : KP_NOT_FOUND;

		if (root != KP_NOT_FOUND && launches[root] != launches[location->file])
			catalog->launches.items[launches[location->file]].is_stale = true;
	}
}

/* Sorts the reports anew, with those whose work another one holds as copies. */
static void catalog_without_overlaps(struct kp_inputs *inputs)
{
	struct kp_catalog *catalog = &inputs->catalog;
	struct kp_report report;

	kp_arena_deinit(&catalog->arena);
	*catalog = (struct kp_catalog){ .tag = catalog->tag,
					.splits_commands = catalog->splits_commands,
					.keeps_rows = catalog->keeps_rows };
	for (size_t i = 0; i < inputs->locations.length; i++) {
		struct kp_location *location = &inputs->locations.items[i];

		if (inputs->overlaps.sightings.items[i].is_left_out) {
			kp_push(&catalog->arena, &catalog->entries)->is_copy = true;
			/* It will not be chosen, so the merge made on the way is made again. */
			location->is_merged = true;
			continue;
		}
		kp_inputs_load(inputs, i, &report);
		kp_catalog_add(catalog, &report, inputs->files.items[location->file].directory);
		kp_report_deinit(&report);
	}
}

void kp_inputs_scan(struct kp_inputs *inputs)
{
	inputs->overlaps = (struct kp_overlaps){ 0 };
	inputs->last = kp_arena_alloc(&inputs->arena, sizeof(*inputs->last));
	for (uint32_t i = 0; i < inputs->files.length; i++)
		catalog_file(inputs, i);
	if (kp_overlaps_find(&inputs->arena, &inputs->overlaps))
		catalog_without_overlaps(inputs);
	mark_stale(inputs);
}

void kp_inputs_choose(struct kp_inputs *inputs)
{
	kp_catalog_choose(&inputs->catalog);
	if (!inputs->catalog.nr_runs)
		kp_die("%s: these reports are all left over from earlier runs",
		       inputs->files.items->path);
}

/* Reads reports, refusing what has a wrong type and ignoring what is unknown. */
#include "core/report/model.h"
#include "core/report/topdown.h"
#include "formats/json/fields.h"
#include "formats/json/reading.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A log's intervals past this many keep their sums, but not their CPUs and threads. */
#define MAX_DETAILED_INTERVALS 10000

struct reader {
	struct kp_report *report;
	struct kp_error *err;
	bool failed;
};

int kp_json_file_sink(const char *bytes, size_t size, void *file)
{
	return fwrite_unlocked(bytes, 1, size, file) == size ? 0 : -errno;
}

static void refuse(struct reader *reader, const char *key, const char *wanted)
{
	if (!reader->failed)
		kp_describe(reader->err, "the report is damaged: '%.*s' must be %s", 100, key,
			    wanted);
	reader->failed = true;
}

/* NULL if it is missing or null, which is a fault only if it is `required`. */
static json_t *member(struct reader *reader, const json_t *object, const char *key, json_type type,
		      bool required)
{
	json_t *value = json_object_get(object, key);

	if (value && json_typeof(value) == type)
		return value;
	if (required || (value && !json_is_null(value)))
		refuse(reader, key,
		       type == JSON_OBJECT  ? "an object"
		       : type == JSON_ARRAY ? "an array"
					    : "a string");
	return NULL;
}

static const char *text_member(struct reader *reader, const json_t *object, const char *key,
			       bool required)
{
	const json_t *value = member(reader, object, key, JSON_STRING, required);

	return value ? kp_arena_copy(&reader->report->arena, json_string_value(value)) : NULL;
}

/* Tools that rewrite JSON turn large integers into 1e+17 and the like. */
static int64_t number_member(struct reader *reader, const json_t *object, const char *key,
			     int64_t lowest, int64_t missing)
{
	const json_t *value = json_object_get(object, key);
	const double real = json_real_value(value);

	if (!value || json_is_null(value))
		return missing;
	if (json_is_integer(value) && json_integer_value(value) >= lowest)
		return json_integer_value(value);
	if (json_is_real(value) && real == floor(real) && real >= (double)lowest && real < 0x1p63)
		return (int64_t)real;
	refuse(reader, key, lowest ? "a whole number" : "a whole number, and not negative");
	return missing;
}

static void read_texts(struct reader *reader, const json_t *array, const char *key,
		       struct kp_strings *texts)
{
	const json_t *item;
	size_t i;

	json_array_foreach(array, i, item) {
		if (json_is_string(item))
			kp_strings_add(
				&reader->report->arena, texts,
				kp_arena_copy(&reader->report->arena, json_string_value(item)));
		else
			refuse(reader, key, "a list of strings");
	}
}

static void read_fields(struct reader *reader, const json_t *object, const struct kp_field *field,
			void *owner)
{
	for (; field->type; field++) {
		void *place = (char *)owner + field->offset;

		if (field->type == KP_FIELD_TEXT)
			*(const char **)place = text_member(reader, object, field->key, false);
		else if (field->type == KP_FIELD_TEXTS)
			read_texts(reader, member(reader, object, field->key, JSON_ARRAY, false),
				   field->key, place);
		else if (field->type == KP_FIELD_LEVEL)
			*(int64_t *)place =
				number_member(reader, object, field->key, INT32_MIN, INT64_MIN);
		else
			*(int64_t *)place = number_member(reader, object, field->key, 0, KP_NONE);
	}
}

static uint64_t optional_number(struct reader *reader, const json_t *object, const char *key,
				bool *present)
{
	const int64_t number = number_member(reader, object, key, 0, KP_NONE);

	*present = number != KP_NONE;
	return (uint64_t)KP_MAX(number, 0);
}

static void read_counts(struct reader *reader, const json_t *counters, struct kp_count *count)
{
	kp_each(event, &reader->report->events) {
		const json_t *object = member(reader, counters, event->name, JSON_OBJECT, false);

		if (object) {
			*count = (struct kp_count){
				.partial = json_is_true(json_object_get(object, "partial")),
				.source = text_member(reader, object, "source", false),
				.reason = text_member(reader, object, "reason", false)
			};
			count->value = optional_number(reader, object, "value", &count->known);
			count->raw = optional_number(reader, object, "raw", &count->has_raw);
			count->enabled_ns =
				optional_number(reader, object, "enabled_ns", &count->has_times);
			count->running_ns =
				optional_number(reader, object, "running_ns", &count->has_times);
			count->samples =
				optional_number(reader, object, "samples", &count->has_samples);
			count->estimated =
				optional_number(reader, object, "estimated", &(bool){ 0 });
			count->starved_ns =
				optional_number(reader, object, "starved_ns", &(bool){ 0 });
		}
		count++;
	}
}

static struct kp_row *read_leaf(struct reader *reader, const json_t *object, struct kp_rows *rows)
{
	struct kp_row *row = kp_row_add(reader->report, rows);
	json_t *metrics = member(reader, object, "metrics", JSON_OBJECT, false), *value;
	const char *name;

	read_fields(reader, object, kp_row_fields, row);
	read_counts(reader, member(reader, object, "counters", JSON_OBJECT, true), row->counts);
	if (row->created_at >= (int64_t)reader->report->stacks.length)
		refuse(reader, "created_at", "the position of a stack");
	json_object_foreach(metrics, name, value) {
		if (!json_is_number(value))
			refuse(reader, name, "a number");
		if (kp_is_share_metric(name))
			continue;
		*kp_push(&reader->report->arena, &row->metrics) =
			(struct kp_metric){ kp_arena_copy(&reader->report->arena, name),
					    json_number_value(value), json_integer_value(value),
					    json_is_integer(value) };
	}
	return row;
}

static void read_tags(struct reader *reader, const json_t *owner, const char *key,
		      struct kp_tags *tags)
{
	json_t *object = member(reader, owner, key, JSON_OBJECT, false), *value;
	struct kp_arena *arena = &reader->report->arena;
	const char *name;

	json_object_foreach(object, name, value)
		*kp_push(arena, tags) = (struct kp_tag){ kp_arena_copy(arena, name),
							 text_member(reader, object, name, true) };
}

static void read_leaves(struct reader *reader, const json_t *owner, const char *key,
			struct kp_rows *rows)
{
	const json_t *array = member(reader, owner, key, JSON_ARRAY, false);

	for (size_t i = 0; i < json_array_size(array) && !reader->failed; i++)
		read_leaf(reader, json_array_get(array, i), rows);
}

static void read_profile(struct reader *reader, const json_t *array, struct kp_row *row)
{
	const json_t *item;
	size_t i;

	json_array_foreach(array, i, item) {
		struct kp_weight *weight = kp_push(&reader->report->arena, &row->profile);

		read_fields(reader, item, kp_weight_fields, weight);
		if ((size_t)weight->stack >= reader->report->stacks.length ||
		    (size_t)weight->event >= reader->report->events.length || weight->value < 0 ||
		    weight->samples < 0)
			refuse(reader, "profile",
			       "a list of known stacks and events with their counts");
	}
}

static void read_rows(struct reader *reader, const json_t *owner, const char *key,
		      struct kp_rows *rows)
{
	const json_t *array = member(reader, owner, key, JSON_ARRAY, false);

	for (size_t i = 0; i < json_array_size(array) && !reader->failed; i++) {
		const json_t *object = json_array_get(array, i);
		struct kp_row *row = read_leaf(reader, object, rows);

		read_leaves(reader, object, "regions", &row->regions);
		read_leaves(reader, object, "cpus", &row->cpus);
		read_leaves(reader, object, "threads", &row->threads);
		read_profile(reader, member(reader, object, "profile", JSON_ARRAY, false), row);
		if (!kp_moments_read(member(reader, object, "moments", JSON_ARRAY, false),
				     reader->report, row))
			refuse(reader, "moments", "a list of times with known stacks and events");
	}
}

static void read_events(struct reader *reader, const json_t *array)
{
	if (json_array_size(array) > KP_MAX_REPORT_EVENTS)
		refuse(reader, "events", "a list of at most 1024");
	for (size_t i = 0; i < json_array_size(array) && !reader->failed; i++) {
		struct kp_column event = { 0 };

		read_fields(reader, json_array_get(array, i), kp_column_fields, &event);
		if (!event.name || !event.status)
			refuse(reader, "events",
			       "a list of objects, each with a name and a status");
		else if (event.scale && !(fabs(strtod(event.scale, NULL)) < 1e100))
			refuse(reader, "scale", "a number in a string");

		const size_t same = event.name ? kp_report_find_event(reader->report, event.name)
					       : KP_NOT_FOUND;

		/* An event that was named twice has one key. */
		if (!reader->failed &&
		    (same == KP_NOT_FOUND ||
		     !kp_equal(reader->report->events.items[same].name, event.name)))
			kp_report_add_event(reader->report, &event);
	}
}

static int read_head(struct reader *reader, const json_t *document)
{
	struct kp_report *report = reader->report;

	if (!kp_equal(json_string_value(json_object_get(document, "format")), KP_FORMAT_NAME))
		return kp_fail(reader->err, -EINVAL,
			       "this is JSON, but no kpshim report: its \"format\" is not "
			       "\"" KP_FORMAT_NAME "\"");

	const int64_t version = number_member(reader, document, "version", 0, 0);

	if (version > KP_FORMAT_VERSION)
		return kp_fail(reader->err, -EINVAL,
			       "its format version is %ld, and this kpshim reads up to %d: use a "
			       "newer kpshim",
			       version, KP_FORMAT_VERSION);
	if (!version)
		refuse(reader, "version", "a number from 1");
	if (!json_is_boolean(json_object_get(document, "final")))
		refuse(reader, "final", "true or false");
	report->final = json_is_true(json_object_get(document, "final"));
	read_fields(reader, document, kp_report_fields, report);
	read_fields(reader, member(reader, document, "process", JSON_OBJECT, false),
		    kp_process_fields, &report->process);
	read_fields(reader, member(reader, document, "host", JSON_OBJECT, false), kp_host_fields,
		    &report->host);
	read_tags(reader, document, "tags", &report->tags);
	read_tags(reader, document, "metric_units", &report->metric_units);
	read_events(reader, member(reader, document, "events", JSON_ARRAY, true));
	report->totals = kp_counts_new(report);
	return 0;
}

static void read_body(struct reader *reader, const json_t *document)
{
	struct kp_report *report = reader->report;
	const json_t *stacks = member(reader, document, "stacks", JSON_ARRAY, false), *stack;
	const json_t *unattributed = member(reader, document, "unattributed", JSON_OBJECT, false);
	size_t i;

	json_array_foreach(stacks, i, stack)
		read_texts(reader, stack, "stacks", kp_push(&report->arena, &report->stacks));
	read_counts(reader, member(reader, document, "totals", JSON_OBJECT, true), report->totals);
	if (unattributed)
		read_counts(reader, unattributed, report->unattributed = kp_counts_new(report));
	read_rows(reader, document, "threads", &report->threads);
	read_leaves(reader, document, "cpus", &report->cpus);
	read_rows(reader, document, "intervals", &report->intervals);
	read_leaves(reader, document, "contexts", &report->contexts);
	read_texts(reader, member(reader, document, "warnings", JSON_ARRAY, false), "warnings",
		   &report->warnings);

	const char *damaged = kp_repeats_read(document, report);

	if (damaged)
		refuse(reader, damaged, "as kpshim wrote it");
}

static void add_log_line(struct reader *reader, const json_t *line, struct kp_row *spare)
{
	struct kp_report *report = reader->report;
	struct kp_row *interval = read_leaf(reader, line, &report->intervals);
	const json_t *cpus = member(reader, line, "cpus", JSON_ARRAY, false), *object;
	size_t i;

	kp_counts_add(report, report->totals, interval->counts);
	report->process.elapsed_ns = interval->end_ns;
	json_array_foreach(cpus, i, object) {
		struct kp_row *sum = i < report->cpus.length ? &report->cpus.items[i]
							     : kp_row_add(report, &report->cpus);

		sum->cpu = number_member(reader, object, "cpu", 0, KP_NONE);
		kp_each_in(count, spare->counts, report->events.length)
			*count = KP_EMPTY_SUM;
		read_counts(reader, member(reader, object, "counters", JSON_OBJECT, true),
			    spare->counts);
		kp_counts_add(report, sum->counts, spare->counts);
	}
	if (report->intervals.length > MAX_DETAILED_INTERVALS)
		return;
	read_leaves(reader, line, "cpus", &interval->cpus);
	read_leaves(reader, line, "threads", &interval->threads);
}

/* A watch that was killed may have left half a line. */
static int read_log(struct reader *reader, const json_t *first, FILE *file)
{
	struct kp_row spare = { .counts = kp_counts_new(reader->report) };

	add_log_line(reader, first, &spare);
	while (!reader->failed && kp_json_peek(file) != EOF) {
		json_t *line = kp_json_parse(file, false, reader->err);

		if (!line && !feof(file))
			return -EINVAL;
		if (line)
			add_log_line(reader, line, &spare);
		else
			kp_report_warn(
				reader->report,
				"the last line of the interval log is cut short, and left out");
		json_decref(line);
	}
	reader->report->final = true;
	return 0;
}

int kp_json_read_document(const json_t *document, FILE *file, struct kp_report *report,
			  struct kp_error *err)
{
	struct reader reader = { report, err, false };
	const json_t *head = json_object_get(document, "format") || !file
				     ? NULL
				     : json_object_get(document, "report");
	int ret = read_head(&reader, head ? head : document);

	if (!ret && !reader.failed && head)
		ret = read_log(&reader, document, file);
	else if (!ret && !reader.failed)
		read_body(&reader, document);
	return ret || reader.failed ? -EINVAL : 1;
}

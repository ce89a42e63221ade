#include "core/base/text.h"
#include "formats/json/fields.h"
#include "formats/json/json.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

struct writer {
	const struct kp_report *report;
	const struct kp_json_output *output;
	int error; /* the first; after it nothing is written */
	bool started;
};

/* jansson refuses text that is not UTF-8, so each stray byte becomes U+FFFD. */
static json_t *text_value(const char *text)
{
	json_t *value = json_string(text);
	json_malloc_t allocate;
	json_free_t release;

	if (value)
		return value;
	json_get_alloc_funcs(&allocate, &release);

	char *mended = allocate(strlen(text) * strlen(REPLACEMENT) + 1), *end = mended;

	if (!mended)
		return NULL;
	while (*text) {
		size_t length = kp_utf8_length(text);

		end = length ? mempcpy(end, text, length)
			     : mempcpy(end, REPLACEMENT, strlen(REPLACEMENT));
		text += KP_MAX(length, 1);
	}
	value = json_stringn(mended, (size_t)(end - mended));
	release(mended);
	return value;
}

static void check(struct writer *writer, int failed)
{
	if (failed && !writer->error)
		writer->error = -ENOMEM;
}

static void set(struct writer *writer, json_t *object, const char *key, json_t *value)
{
	check(writer, json_object_set_new_nocheck(object, key, value));
}

static void set_number(struct writer *writer, json_t *object, const char *key, uint64_t number)
{
	set(writer, object, key, json_integer((json_int_t)KP_MIN(number, INT64_MAX)));
}

/* For keys that users chose. */
static void set_named(struct writer *writer, json_t *object, const char *name, json_t *value)
{
	const char *c = name;

	while (*c && !(*c & 0x80))
		c++;
	if (!*c) {
		set(writer, object, name, value);
		return;
	}

	json_t *key = text_value(name);

	set(writer, object, json_string_value(key), value);
	json_decref(key);
}

static json_t *texts_value(struct writer *writer, const struct kp_strings *texts)
{
	json_t *array = json_array();

	kp_each(text, texts)
		check(writer, json_array_append_new(array, text_value(*text)));
	return array;
}

static bool is_set(const struct kp_field *field, const void *member)
{
	switch (field->type) {
	case KP_FIELD_TEXT:
		return *(const char *const *)member;
	case KP_FIELD_TEXTS:
		return ((const struct kp_strings *)member)->length;
	case KP_FIELD_LEVEL:
		return *(const int64_t *)member != INT64_MIN;
	default:
		return *(const int64_t *)member != KP_NONE;
	}
}

static json_t *field_value(struct writer *writer, const struct kp_field *field, const void *member)
{
	if (!is_set(field, member))
		return json_null();
	if (field->type == KP_FIELD_TEXT)
		return text_value(*(const char *const *)member);
	if (field->type == KP_FIELD_TEXTS)
		return texts_value(writer, member);
	return json_integer(*(const int64_t *)member);
}

static json_t *fields_value(struct writer *writer, const struct kp_field *fields, const void *owner)
{
	json_t *object = json_object();

	for (const struct kp_field *field = fields; field->type; field++) {
		const void *member = (const char *)owner + field->offset;

		if (is_set(field, member) || field->type == KP_FIELD_NULLABLE)
			set(writer, object, field->key, field_value(writer, field, member));
	}
	return object;
}

static json_t *count_value(struct writer *writer, const struct kp_column *event,
			   const struct kp_count *count)
{
	json_t *object = json_object();

	if (count->known)
		set_number(writer, object, "value", count->value);
	else
		set(writer, object, "value", json_null());
	if (count->has_raw)
		set_number(writer, object, "raw", count->raw);
	if (count->has_times) {
		set_number(writer, object, "enabled_ns", count->enabled_ns);
		set_number(writer, object, "running_ns", count->running_ns);
	}
	if (count->has_samples)
		set_number(writer, object, "samples", count->samples);
	if (count->estimated)
		set_number(writer, object, "estimated", count->estimated);
	if (kp_count_unestimated_ns(count))
		set_number(writer, object, "starved_ns", count->starved_ns);
	if (count->partial)
		set(writer, object, "partial", json_true());
	if (count->source && !kp_equal(count->source, event->source))
		set(writer, object, "source", text_value(count->source));
	if (count->reason && !kp_equal(count->reason, event->reason))
		set(writer, object, "reason", text_value(count->reason));
	return object;
}

static json_t *counts_value(struct writer *writer, const struct kp_count *counts)
{
	json_t *object = json_object();

	kp_each(event, &writer->report->events) {
		if (!counts->absent)
			set_named(writer, object, event->name, count_value(writer, event, counts));
		counts++;
	}
	return object;
}

static json_t *leaf_value(struct writer *writer, const struct kp_row *row)
{
	json_t *object = fields_value(writer, kp_row_fields, row);

	set(writer, object, "counters", counts_value(writer, row->counts));
	if (row->metrics.length) {
		json_t *metrics = json_object();

		kp_each(metric, &row->metrics)
			set_named(writer, metrics, metric->name,
				  metric->is_integer ? json_integer(metric->integer)
						     : json_real(metric->real));
		set(writer, object, "metrics", metrics);
	}
	return object;
}

static void set_inner_rows(struct writer *writer, json_t *object, const char *key,
			   const struct kp_rows *rows)
{
	if (!rows->length)
		return;

	json_t *array = json_array();

	kp_each(row, rows)
		check(writer, json_array_append_new(array, leaf_value(writer, row)));
	set(writer, object, key, array);
}

/* Lists of numbers, as keys would make them three times as long. */
static json_t *moments_value(struct writer *writer, const struct kp_row *row)
{
	json_t *array = json_array();

	kp_each(moment, &row->moments) {
		const int64_t numbers[] = { moment->at_ns, moment->stack, moment->event,
					    moment->length_ns };
		json_t *item = json_array();

		kp_each_in(number, numbers, KP_LENGTH(numbers) - (moment->length_ns == KP_NONE))
			check(writer, json_array_append_new(item, json_integer(*number)));
		check(writer, json_array_append_new(array, item));
	}
	return array;
}

static json_t *row_value(struct writer *writer, const struct kp_row *row)
{
	json_t *object = leaf_value(writer, row);

	set_inner_rows(writer, object, "regions", &row->regions);
	set_inner_rows(writer, object, "cpus", &row->cpus);
	set_inner_rows(writer, object, "threads", &row->threads);
	if (row->profile.length) {
		json_t *array = json_array();

		kp_each(weight, &row->profile)
			check(writer,
			      json_array_append_new(
				      array, fields_value(writer, kp_weight_fields, weight)));
		set(writer, object, "profile", array);
	}
	if (row->moments.length)
		set(writer, object, "moments", moments_value(writer, row));
	return object;
}

static int pass_on(const char *bytes, size_t size, void *context)
{
	struct writer *writer = context;

	if (!writer->error)
		writer->error = writer->output->sink(bytes, size, writer->output->context);
	return writer->error;
}

static void put(struct writer *writer, const char *text)
{
	pass_on(text, strlen(text), writer);
}

static void put_break(struct writer *writer, const char *before, const char *indented_break)
{
	put(writer, before);
	if (!writer->output->one_line)
		put(writer, indented_break);
}

/* Consumes `value`. */
static void put_value(struct writer *writer, json_t *value)
{
	check(writer, !value || json_dump_callback(value, pass_on, writer, JSON_ENCODE_ANY));
	json_decref(value);
}

static void put_key(struct writer *writer, const char *key)
{
	put_break(writer, writer->started ? "," : "{", "\n  ");
	writer->started = true;
	put(writer, "\"");
	put(writer, key);
	put(writer, "\": ");
}

static void put_member(struct writer *writer, const char *key, json_t *value)
{
	put_key(writer, key);
	put_value(writer, value);
}

static void put_item(struct writer *writer, size_t index, json_t *value)
{
	put_break(writer, index ? "," : "[", "\n    ");
	put_value(writer, value);
}

static void end_items(struct writer *writer, size_t length)
{
	put_break(writer, length ? "" : "[", length ? "\n  " : "");
	put(writer, "]");
}

static void put_rows(struct writer *writer, const char *key, const struct kp_rows *rows)
{
	if (!rows->length)
		return;
	put_key(writer, key);
	for (size_t i = 0; i < rows->length; i++) {
		json_t *object = row_value(writer, &rows->items[i]);

		if (rows == &writer->report->contexts && rows->items[i].id == KP_NONE)
			set(writer, object, "id", json_null());
		put_item(writer, i, object);
	}
	end_items(writer, rows->length);
}

static void put_threads(struct writer *writer)
{
	const struct kp_json_output *output = writer->output;
	size_t length = 0;

	if (!output->next_thread && writer->report->threads.length) {
		put_rows(writer, "threads", &writer->report->threads);
		return;
	}
	put_key(writer, "threads");
	for (const struct kp_row *row;
	     output->next_thread && !writer->error && (row = output->next_thread(output->context));)
		put_item(writer, length++, row_value(writer, row));
	end_items(writer, length);
}

static void put_tags(struct writer *writer, const char *key, const struct kp_tags *tags)
{
	json_t *object = json_object();

	kp_each(tag, tags)
		set_named(writer, object, tag->key, text_value(tag->value));
	put_member(writer, key, object);
}

static void put_head(struct writer *writer)
{
	const struct kp_report *report = writer->report;

	put_member(writer, "format", json_string(KP_FORMAT_NAME));
	put_member(writer, "version", json_integer(KP_FORMAT_VERSION));
	for (const struct kp_field *field = kp_report_fields; field->type; field++) {
		const void *member = (const char *)report + field->offset;

		if (is_set(field, member))
			put_member(writer, field->key, field_value(writer, field, member));
	}
	put_member(writer, "final", json_boolean(report->final));
	put_member(writer, "process", fields_value(writer, kp_process_fields, &report->process));
	put_member(writer, "host", fields_value(writer, kp_host_fields, &report->host));
	put_tags(writer, "tags", &report->tags);
	if (report->metric_units.length)
		put_tags(writer, "metric_units", &report->metric_units);
	put_key(writer, "events");
	for (size_t i = 0; i < report->events.length; i++)
		put_item(writer, i,
			 fields_value(writer, kp_column_fields, &report->events.items[i]));
	end_items(writer, report->events.length);
}

static void put_lists(struct writer *writer)
{
	const json_t *list;
	const char *key;

	json_object_foreach(writer->output->lists, key, list) {
		put_key(writer, key);
		for (size_t i = 0; i < json_array_size(list); i++)
			put_item(writer, i, json_incref(json_array_get(list, i)));
		end_items(writer, json_array_size(list));
	}
}

int kp_json_write(const struct kp_report *report, const struct kp_json_output *output)
{
	struct writer writer = { .report = report, .output = output };

	put_head(&writer);
	put_member(&writer, "totals", counts_value(&writer, report->totals));
	put_threads(&writer);
	if (report->unattributed)
		put_member(&writer, "unattributed", counts_value(&writer, report->unattributed));
	put_rows(&writer, "cpus", &report->cpus);
	put_rows(&writer, "intervals", &report->intervals);
	put_rows(&writer, "contexts", &report->contexts);
	put_lists(&writer);
	if (report->stacks.length) {
		put_key(&writer, "stacks");
		for (size_t i = 0; i < report->stacks.length; i++)
			put_item(&writer, i, texts_value(&writer, &report->stacks.items[i]));
		end_items(&writer, report->stacks.length);
	}
	put_member(&writer, "warnings", texts_value(&writer, &report->warnings));
	put_break(&writer, "", "\n");
	put(&writer, "}\n");
	return writer.error;
}

int kp_json_write_interval(const struct kp_report *report, const struct kp_row *row, bool is_first,
			   const struct kp_json_output *output)
{
	struct writer writer = { .report = report, .output = output };
	json_t *object = row_value(&writer, row), *value;
	const char *key;

	json_object_foreach(object, key, value)
		put_member(&writer, key, json_incref(value));
	json_decref(object);
	if (is_first) {
		put_key(&writer, "report");
		writer.started = false;
		put_head(&writer);
		put(&writer, "}");
	}
	put(&writer, "}\n");
	return writer.error;
}

json_t *kp_row_json(const struct kp_report *report, const struct kp_row *row)
{
	return row_value(&(struct writer){ .report = report }, row);
}

json_t *kp_json_text(const char *text)
{
	return text ? text_value(text) : json_null();
}

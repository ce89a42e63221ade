/* The text format of node_exporter's textfile collector. An unknown count has no sample. */
#include "formats/exports.h"
#include "formats/summary/summary.h"

#include <ctype.h>

static void put_label(FILE *file, const char *key, const char *text)
{
	fprintf(file, "%s=\"", key);
	for (size_t length; *text; text += KP_MAX(length, 1)) {
		length = kp_utf8_length(text);
		if (*text == '\n' || *text == '"' || *text == '\\')
			fprintf(file, "\\%c", *text == '\n' ? 'n' : *text);
		else if (!length || (uint8_t)*text < ' ')
			fputs("\xef\xbf\xbd", file);
		else
			fwrite(text, 1, length, file);
	}
	fputc('"', file);
}

/* The labels that every sample has: the name, and each tag whose key stays distinct. */
static void start_sample(FILE *file, const struct kp_result *result, const char *metric)
{
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena;
	struct kp_strings keys = { 0 };

	kp_arena_init(&arena, memory, sizeof(memory));
	fprintf(file, "%s{", metric);
	put_label(file, "command", result->name);
	if (result->report->benchmark)
		put_label(file, ",benchmark", result->report->benchmark);
	if (result->failure)
		put_label(file, ",failed", result->failure);
	kp_each(tag, &result->report->tags) {
		char *key = kp_print(&arena, "tag_%s", tag->key);

		for (char *c = key; *c; c++)
			*c = (char)(isascii(*c) && isalnum(*c) ? kp_lower(*c) : '_');
		if (kp_strings_have(&keys, key))
			continue;
		kp_strings_add(&arena, &keys, key);
		fputc(',', file);
		put_label(file, key, tag->value);
	}
}

/* A metric's samples must come together. Times and other counts are two, as each has one unit. */
struct family {
	FILE *file;
	const char *metric, *kind;
	bool of_time, has_begun;
};

static void put_sample(struct family *family, const struct kp_result *result,
		       const struct kp_row *row, size_t position)
{
	const struct kp_column *event = &result->report->events.items[position];
	const struct kp_count *count = &row->counts[position];
	FILE *file = family->file;
	char key[16], cpu[24];

	if (!count->known || kp_equal(event->unit, "ns") != family->of_time)
		return;
	if (!family->has_begun)
		fprintf(file, "# HELP %s %s, by event%s%s.\n# TYPE %s counter\n", family->metric,
			family->of_time ? "CPU time" : "Counts", *family->kind ? " and " : "",
			family->kind, family->metric);
	family->has_begun = true;
	start_sample(file, result, family->metric);
	put_label(file, ",event", event->name);
	kp_format(key, sizeof(key), ",%s", family->kind);
	kp_format(cpu, sizeof(cpu), "%ld", row->cpu);
	if (*family->kind)
		put_label(file, key, row->cpu != KP_NONE ? cpu : row->name ? row->name : "");
	if (*family->kind ? count->partial : kp_result_is_partial(result, position))
		put_label(file, ",partial", "true");
	if (family->of_time || event->scale)
		fprintf(file, "} %.9f\n",
			kp_count_real(event, count) / (family->of_time ? 1e9 : 1));
	else
		fprintf(file, "} %lu\n", count->value);
}

static void put_result(struct family *family, const struct kp_result *result, enum kp_grouping by)
{
	const struct kp_report *report = result->report;
	struct kp_row whole = { .counts = report->totals };
	const struct kp_rows *rows =
		by == KP_BY_CPU ? &report->cpus : &(struct kp_rows){ &whole, 1, 1 };
	struct kp_merge merge = { 0 };

	if (by == KP_BY_NAME || by == KP_BY_REGION)
		rows = &kp_regroup(&merge, report, by)->threads;
	if (by == KP_BY_REGION && rows->length)
		rows = &rows->items->regions;
	kp_each(row, rows)
		for (size_t i = 0; i < report->events.length; i++)
			put_sample(family, result, row, i);
	kp_report_deinit(&merge.report);
}

static void put_families(const struct kp_export *export, const char *kind, enum kp_grouping by)
{
	for (int of_time = 0; of_time < 2; of_time++) {
		char metric[64];
		struct family family = { export->file, metric, kind, of_time, false };

		kp_format(metric, sizeof(metric), "kpshim_%s%s%s_total", kind, *kind ? "_" : "",
			  of_time ? "clock_seconds" : "events");
		kp_each(result, &export->results)
			put_result(&family, result, by);
	}
}

/* A label would start another series whenever an estimate comes or goes. */
static void put_estimates(const struct kp_export *export)
{
	const char *heading = "# HELP kpshim_estimated_ratio The share of a total that stands for "
			      "threads without a counter.\n# TYPE kpshim_estimated_ratio gauge\n";

	kp_each(result, &export->results) {
		for (size_t i = 0; i < result->report->events.length; i++) {
			const struct kp_count *total = &result->report->totals[i];

			if (!total->estimated || !total->value)
				continue;
			fputs(heading, export->file);
			heading = "";
			start_sample(export->file, result, "kpshim_estimated_ratio");
			put_label(export->file, ",event", result->report->events.items[i].name);
			fprintf(export->file, "} %.9f\n",
				(double)total->estimated / (double)total->value);
		}
	}
}

void kp_write_prometheus(const struct kp_export *export)
{
	const char *heading =
		"# HELP kpshim_elapsed_seconds Wall time.\n# TYPE kpshim_elapsed_seconds gauge\n";

	put_families(export, "", KP_TOTAL);
	put_families(export, "cpu", KP_BY_CPU);
	put_families(export, "thread", KP_BY_NAME);
	put_families(export, "region", KP_BY_REGION);
	put_estimates(export);
	kp_each(result, &export->results) {
		if (result->report->process.elapsed_ns == KP_NONE)
			continue;
		fputs(heading, export->file);
		heading = "";
		start_sample(export->file, result, "kpshim_elapsed_seconds");
		fprintf(export->file, "} %.9f\n", (double)result->report->process.elapsed_ns / 1e9);
	}
}

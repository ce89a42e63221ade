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
static void start_sample(const struct kp_export *export, const char *metric)
{
	char memory[4096] __attribute__((aligned(16)));
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena;
	struct kp_strings keys = { 0 };

	kp_arena_init(&arena, memory, sizeof(memory));
	fprintf(export->file, "%s{", metric);
	put_label(export->file, "command", export->name);
	kp_each(tag, &export->report->tags) {
		char *key = kp_print(&arena, "tag_%s", tag->key);

		for (char *c = key; *c; c++)
			*c = (char)(isascii(*c) && isalnum(*c) ? kp_lower(*c) : '_');
		if (kp_strings_have(&keys, key))
			continue;
		kp_strings_add(&arena, &keys, key);
		fputc(',', export->file);
		put_label(export->file, key, tag->value);
	}
}

/* Times and other counts are two families, since a metric has one unit. */
static void put_family(const struct kp_export *export, const char *kind, const struct kp_rows *rows,
		       bool of_time)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const char *metric = kp_print(&arena, "kpshim_%s%s%s_total", kind, *kind ? "_" : "",
				      of_time ? "clock_seconds" : "events");
	FILE *file = export->file;
	bool is_first = true;

	kp_each(row, rows) {
		for (size_t i = 0; i < export->report->events.length; i++) {
			const struct kp_column *event = &export->report->events.items[i];

			if (!row->counts[i].known || kp_equal(event->unit, "ns") != of_time)
				continue;
			if (is_first)
				fprintf(file, "# HELP %s %s, by event%s%s.\n# TYPE %s counter\n",
					metric, of_time ? "CPU time" : "Counts",
					*kind ? " and " : "", kind, metric);
			is_first = false;
			start_sample(export, metric);
			put_label(file, ",event", event->name);
			if (*kind)
				put_label(file, kp_print(&arena, ",%s", kind),
					  row->cpu != KP_NONE ? kp_print(&arena, "%ld", row->cpu)
					  : row->name	      ? row->name
							      : "");
			if (of_time || event->scale)
				fprintf(file, "} %.9f\n",
					kp_count_real(event, &row->counts[i]) /
						(of_time ? 1e9 : 1));
			else
				fprintf(file, "} %lu\n", row->counts[i].value);
		}
	}
}

static void put_families(const struct kp_export *export, const char *kind,
			 const struct kp_rows *rows)
{
	put_family(export, kind, rows, false);
	put_family(export, kind, rows, true);
}

void kp_write_prometheus(const struct kp_export *export)
{
	const struct kp_report *report = export->report;
	struct kp_row whole = { .counts = report->totals };
	struct kp_merge merge;

	put_families(export, "", &(struct kp_rows){ &whole, 1, 1 });
	put_families(export, "cpu", &report->cpus);
	if (report->threads.length) {
		put_families(export, "thread", &kp_regroup(&merge, report, KP_BY_NAME)->threads);
		kp_report_deinit(&merge.report);
		put_families(export, "region",
			     &kp_regroup(&merge, report, KP_BY_REGION)->threads.items->regions);
		kp_report_deinit(&merge.report);
	}
	if (report->process.elapsed_ns == KP_NONE)
		return;
	fputs("# HELP kpshim_elapsed_seconds Wall time.\n# TYPE kpshim_elapsed_seconds gauge\n",
	      export->file);
	start_sample(export, "kpshim_elapsed_seconds");
	fprintf(export->file, "} %.9f\n", (double)report->process.elapsed_ns / 1e9);
}

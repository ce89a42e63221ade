/* The text format of node_exporter's textfile collector. An unknown count has no sample. */
#include "formats/exports.h"
#include "formats/labels.h"
#include "formats/summary/summary.h"

/* One result, with the labels that tell its series from all others. */
struct source {
	const struct kp_result *result;
	const char *command, *benchmark, *failure;
	const char **tag_names, **events;
	struct kp_strings tag_values;
};

struct sources {
	struct source *items;
	size_t length, capacity;
};

static void put_label(FILE *file, const char *key, const char *value)
{
	fprintf(file, "%s=\"", key);
	for (; *value; value++)
		if (*value == '\n' || *value == '"' || *value == '\\')
			fprintf(file, "\\%c", *value == '\n' ? 'n' : *value);
		else
			fputc(*value, file);
	fputc('"', file);
}

static struct source describe(struct kp_arena *arena, const struct kp_result *result,
			      const char *command)
{
	const struct kp_report *report = result->report;
	struct kp_strings events = { 0 };
	struct source source = {
		.result = result,
		.command = command,
		.benchmark = report->benchmark ? kp_label_value(arena, report->benchmark) : NULL,
		.failure = result->failure ? kp_label_value(arena, result->failure) : NULL,
		.tag_names = kp_tag_labels(arena, &report->tags),
	};

	kp_each(tag, &report->tags)
		kp_strings_add(arena, &source.tag_values, kp_label_value(arena, tag->value));
	kp_each(event, &report->events)
		kp_strings_add(arena, &events, event->name);
	source.events = kp_label_values(arena, &events);
	return source;
}

static struct sources describe_all(struct kp_arena *arena, const struct kp_export *export)
{
	struct kp_strings names = { 0 };
	struct sources sources = { 0 };

	kp_each(result, &export->results)
		*kp_push(arena, &names) = result->name;

	const char **commands = kp_label_values(arena, &names);

	for (size_t i = 0; i < export->results.length; i++)
		*kp_push(arena, &sources) = describe(arena, &export->results.items[i], commands[i]);
	return sources;
}

/* The labels that every sample has. */
static void start_sample(FILE *file, const struct source *source, const char *metric)
{
	fprintf(file, "%s{", metric);
	put_label(file, "command", source->command);
	if (source->benchmark)
		put_label(file, ",benchmark", source->benchmark);
	if (source->failure)
		put_label(file, ",failed", source->failure);
	for (size_t i = 0; i < source->tag_values.length; i++) {
		fputc(',', file);
		put_label(file, source->tag_names[i], source->tag_values.items[i]);
	}
}

/* A metric's samples must come together. Times and other counts are two, as each has one unit. */
struct family {
	FILE *file;
	const char *metric, *kind;
	bool of_time, has_begun;
};

static void put_sample(struct family *family, const struct source *source, const struct kp_row *row,
		       const char *name, size_t position)
{
	const struct kp_result *result = source->result;
	const struct kp_column *event = &result->report->events.items[position];
	const struct kp_count *count = &row->counts[position];
	FILE *file = family->file;
	char key[16];

	if (!count->known || kp_equal(event->unit, "ns") != family->of_time)
		return;
	if (!family->has_begun)
		fprintf(file, "# HELP %s %s, by event%s%s.\n# TYPE %s counter\n", family->metric,
			family->of_time ? "CPU time" : "Counts", *family->kind ? " and " : "",
			family->kind, family->metric);
	family->has_begun = true;
	start_sample(file, source, family->metric);
	put_label(file, ",event", source->events[position]);
	kp_format(key, sizeof(key), ",%s", family->kind);
	if (*family->kind)
		put_label(file, key, name);
	if (*family->kind ? count->partial : kp_result_is_partial(result, position))
		put_label(file, ",partial", "true");
	if (family->of_time || event->scale)
		fprintf(file, "} %.9f\n",
			kp_count_real(event, count) / (family->of_time ? 1e9 : 1));
	else
		fprintf(file, "} %lu\n", count->value);
}

static void put_result(struct family *family, const struct source *source, enum kp_grouping by)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_report *report = source->result->report;
	struct kp_strings texts = { 0 };
	struct kp_row whole = { .counts = report->totals };
	const struct kp_rows *rows =
		by == KP_BY_CPU ? &report->cpus : &(struct kp_rows){ &whole, 1, 1 };
	struct kp_merge merge = { 0 };

	if (by == KP_BY_NAME || by == KP_BY_REGION)
		rows = &kp_regroup(&merge, report, by)->threads;
	if (by == KP_BY_REGION && rows->length)
		rows = &rows->items->regions;
	kp_each(row, rows)
		*kp_push(&arena, &texts) =
			by == KP_BY_CPU ? kp_arena_format(&arena, "%ld", row->cpu) : row->name;

	const char **names = kp_label_values(&arena, &texts);

	for (size_t at = 0; at < rows->length; at++)
		for (size_t i = 0; i < report->events.length; i++)
			put_sample(family, source, &rows->items[at], names[at], i);
	kp_report_deinit(&merge.report);
}

static void put_families(FILE *file, const struct sources *sources, const char *kind,
			 enum kp_grouping by)
{
	for (int of_time = 0; of_time < 2; of_time++) {
		char metric[64];
		struct family family = { file, metric, kind, of_time, false };

		kp_format(metric, sizeof(metric), "kpshim_%s%s%s_total", kind, *kind ? "_" : "",
			  of_time ? "clock_seconds" : "events");
		kp_each(source, sources)
			put_result(&family, source, by);
	}
}

/* A label would start another series whenever an estimate comes or goes. */
static void put_estimates(FILE *file, const struct sources *sources)
{
	const char *heading = "# HELP kpshim_estimated_ratio The share of a total that stands for "
			      "threads without a counter.\n# TYPE kpshim_estimated_ratio gauge\n";

	kp_each(source, sources) {
		const struct kp_report *report = source->result->report;

		for (size_t i = 0; i < report->events.length; i++) {
			const struct kp_count *total = &report->totals[i];

			if (!total->estimated || !total->value)
				continue;
			fputs(heading, file);
			heading = "";
			start_sample(file, source, "kpshim_estimated_ratio");
			put_label(file, ",event", source->events[i]);
			fprintf(file, "} %.9f\n", (double)total->estimated / (double)total->value);
		}
	}
}

void kp_write_prometheus(const struct kp_export *export)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct sources sources = describe_all(&arena, export);
	FILE *file = export->file;
	const char *heading =
		"# HELP kpshim_elapsed_seconds Wall time.\n# TYPE kpshim_elapsed_seconds gauge\n";

	put_families(file, &sources, "", KP_TOTAL);
	put_families(file, &sources, "cpu", KP_BY_CPU);
	put_families(file, &sources, "thread", KP_BY_NAME);
	put_families(file, &sources, "region", KP_BY_REGION);
	put_estimates(file, &sources);
	kp_each(source, &sources) {
		const int64_t elapsed_ns = source->result->report->process.elapsed_ns;

		if (elapsed_ns == KP_NONE)
			continue;
		fputs(heading, file);
		heading = "";
		start_sample(file, source, "kpshim_elapsed_seconds");
		fprintf(file, "} %.9f\n", (double)elapsed_ns / 1e9);
	}
}

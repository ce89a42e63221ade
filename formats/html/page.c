#include "formats/html/page.h"

#include "formats/html/hints.h"
#include "formats/json/json.h"

#include <string.h>

/* A browser would take too long over more threads, so the page gets groups in their place. */
#define MOST_THREADS 50000

#define INCLUDE(file) ".incbin \"formats/html/" file "\"\n"
/* Global, as LTO may put the assembly and its users in different objects. */
#define EMBED(name, files)                                                                      \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files \
		".byte 0\n.popsection");                                                        \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(kp_page_markup, INCLUDE("page.html"));
EMBED(kp_page_style,
      INCLUDE("page.css") INCLUDE("cards.css") INCLUDE("tables.css") INCLUDE("charts.css"));
/* clang-format off */
EMBED(kp_page_script,
      INCLUDE("parts/dom.js")
      INCLUDE("parts/numbers.js")
      INCLUDE("parts/counts.js")
      INCLUDE("parts/escape.js")
      INCLUDE("parts/labels.js")
      INCLUDE("parts/view.js")
      INCLUDE("parts/fit.js")
      INCLUDE("parts/table.js")
      INCLUDE("parts/columns.js")
      INCLUDE("parts/ticks.js")
      INCLUDE("parts/plot.js")
      INCLUDE("parts/steps.js")
      INCLUDE("parts/stacks.js")
      INCLUDE("parts/flame.js")
      INCLUDE("views/heading.js")
      INCLUDE("views/totals.js")
      INCLUDE("views/life.js")
      INCLUDE("views/functions.js")
      INCLUDE("views/profile.js")
      INCLUDE("views/waits.js")
      INCLUDE("views/threads.js")
      INCLUDE("views/regions.js")
      INCLUDE("views/cpus.js")
      INCLUDE("views/rates.js")
      INCLUDE("views/lifetimes.js")
      INCLUDE("views/gpu.js")
      INCLUDE("views/notes.js")
      INCLUDE("views/report.js")
      INCLUDE("views/spread.js")
      INCLUDE("views/difference.js")
      INCLUDE("views/comparison.js")
      INCLUDE("views/suite.js")
      INCLUDE("views/trend.js")
      INCLUDE("main.js"));
/* clang-format on */

/* With no "<" in it, the data cannot end its script element. */
static int put_data(const char *bytes, size_t size, void *file)
{
	kp_each_in(byte, bytes, size) {
		if (*byte == '<')
			fputs("\\u003c", file);
		else
			fputc_unlocked(*byte, file);
	}
	return 0;
}

/* Writes the markup up to `mark`, and gives what follows that. */
static const char *put_until(FILE *file, const char *markup, const char *mark)
{
	const char *end = strstr(markup, mark);

	fwrite(markup, 1, (size_t)(end - markup), file);
	return end + strlen(mark);
}

static void put_value(FILE *file, json_t *value)
{
	json_dump_callback(value, put_data, file, JSON_ENCODE_ANY);
	json_decref(value);
}

/* The files become one module, in which none has to import another's names. */
static void put_script(FILE *file)
{
	const char *rest = kp_page_script;

	while (strstr(rest, "\nimport "))
		rest = strchr(put_until(file, rest, "\nimport "), ';') + 1;
	fputs(rest, file);
}

static void put_side(FILE *file, const struct kp_report *report, enum kp_grouping by, bool is_first)
{
	const bool folds = report->threads.length > MOST_THREADS && by != KP_BY_THREAD;
	const enum kp_grouping rows_by = !folds ? KP_BY_THREAD : by <= KP_BY_RANK ? by : KP_BY_NAME;
	struct kp_report shown = *report;
	struct kp_merge merge;

	if (folds) {
		shown.threads = kp_regroup(&merge, report, rows_by)->threads;
		shown.stacks = merge.report.stacks;
	}
	fputs(is_first ? "{\"hints\": " : ", {\"hints\": ", file);
	put_value(file, kp_report_hints(&shown, rows_by));
	fputs(", \"report\": ", file);
	kp_json_write(&shown, &(struct kp_json_output){
				      .sink = put_data, .context = file, .one_line = true });
	fputs("}", file);
	if (folds)
		kp_report_deinit(&merge.report);
}

/* Gives the markup that follows the data. */
static const char *begin_page(FILE *file)
{
	const char *rest = put_until(file, kp_page_markup, "/*style*/");

	fputs(kp_page_style, file);
	rest = put_until(file, rest, "/*data*/");
	fputs("{\"sides\": [", file);
	return rest;
}

static void end_page(FILE *file, const char *rest, const char *key, json_t *value)
{
	fprintf(file, "], \"%s\": ", key);
	put_value(file, value);
	fputs("}", file);
	rest = put_until(file, rest, "/*script*/");
	put_script(file);
	fputs(rest, file);
}

void kp_write_report_page(const struct kp_export *export)
{
	const char *rest = begin_page(export->file);

	kp_each(result, &export->results)
		put_side(export->file, result->report, export->by, result == export->results.items);
	end_page(export->file, rest, "by",
		 kp_json_text(export->by < KP_NR_GROUPINGS ? kp_grouping_names[export->by] : NULL));
}

void kp_write_gate_page(FILE *file, const struct kp_gate *gate, bool is_suite)
{
	const char *rest = begin_page(file);

	for (size_t side = 0; !is_suite && side < 2; side++)
		put_side(file, gate->benchmarks.items->reports[side], KP_NR_GROUPINGS, !side);
	end_page(file, rest, "gate", kp_gate_hints(gate));
}

void kp_write_trend_page(FILE *file, json_t *trend)
{
	end_page(file, begin_page(file), "trend", trend);
}

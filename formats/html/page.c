#include "formats/html/page.h"

#include "core/report/derived.h"
#include "core/sample/demangle.h"
#include "formats/json/json.h"

#include <string.h>

#define INCLUDE(file) ".incbin \"formats/html/" file "\"\n"
/* Global, as LTO may put the assembly and its users in different objects. */
#define EMBED(name, files)                                                                      \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files \
		".byte 0\n.popsection");                                                        \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(kp_page_markup, INCLUDE("page.html"));
EMBED(kp_page_style, INCLUDE("page.css"));
EMBED(kp_page_script,
      INCLUDE("base.js") INCLUDE("table.js") INCLUDE("charts.js") INCLUDE("flame.js")
	      INCLUDE("comparison.js") INCLUDE("trend.js") INCLUDE("main.js"));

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

static json_t *terms_of(const struct kp_share *share)
{
	json_t *terms = json_array();

	kp_each_in(term, share->terms, share->nr_terms)
		json_array_append_new(terms, json_pack("[Iff]", (json_int_t)term->event,
						       term->above, term->below));
	return terms;
}

/* What the page would otherwise have to work out a second way. */
static json_t *hints_for(const struct kp_report *report)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	json_t *ratios = json_array(), *names = json_object();

	for (size_t i = 0; i < report->events.length; i++) {
		const struct kp_ratio ratio = kp_ratio_for(report, i);

		json_array_append_new(ratios,
				      ratio.label ? json_pack("{sssIsfsbso}", "label", ratio.label,
							      "divisor", (json_int_t)ratio.divisor,
							      "factor", ratio.factor, "percent",
							      ratio.is_percent, "terms",
							      terms_of(&ratio.share))
						  : json_null());
	}
	kp_each(row, &report->threads)
		if (row->start_routine && !json_object_get(names, row->start_routine))
			json_object_set_new(names, row->start_routine,
					    kp_json_text(kp_demangle(&arena, row->start_routine)));
	return json_pack("{sosIsoso}", "title", kp_json_text(kp_report_name(report, &arena)),
			 "lead", (json_int_t)kp_report_lead_event(report), "ratios", ratios,
			 "routines", names);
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

static void put_report(FILE *file, const struct kp_report *report)
{
	json_t *lists = kp_report_is_simulated(report)
				? json_pack("{so}", "functions",
					    kp_functions_json(report, KP_NOT_FOUND, SIZE_MAX))
				: NULL;

	kp_json_write(report, &(struct kp_json_output){ .sink = put_data,
							.context = file,
							.one_line = true,
							.lists = lists });
	json_decref(lists);
}

void kp_write_page(FILE *file, const struct kp_report *const *reports, size_t nr_reports,
		   json_t *more)
{
	const char *rest = put_until(file, kp_page_markup, "/*style*/");

	fputs(kp_page_style, file);
	rest = put_until(file, rest, "/*data*/");
	fputs("{\"sides\": [", file);
	for (size_t i = 0; i < nr_reports; i++) {
		fputs(i ? ", {\"hints\": " : "{\"hints\": ", file);
		put_value(file, hints_for(reports[i]));
		fputs(", \"report\": ", file);
		put_report(file, reports[i]);
		fputs("}", file);
	}
	fputs("], \"more\": ", file);
	put_value(file, more ? more : json_object());
	fputs("}", file);
	rest = put_until(file, rest, "/*script*/");
	fputs(kp_page_script, file);
	fputs(rest, file);
}

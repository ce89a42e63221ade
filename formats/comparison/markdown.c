/* A suite's outcome as a pull request's comment: the worst first, and the rest folded away. */
#include "formats/comparison/cells.h"

#include <stdlib.h>
#include <string.h>

/* GitHub takes 65,536 characters, and whoever posts it may add some. */
#define MOST_BYTES 60000
#define MOST_MOVERS 15

struct page {
	const struct kp_gate *gate;
	struct kp_terminal terminal;
	const struct kp_comparison **sorted;
	size_t nr_urgent; /* the first of `sorted` */
	size_t most_rows, most_details;
};

static int urgency_of(const struct kp_comparison *comparison)
{
	if (comparison->standing == KP_COMPARED)
		return comparison->verdict == KP_EXCEEDED	? 4
		       : comparison->verdict == KP_INCONCLUSIVE ? 2
								: 0;
	return comparison->standing == KP_FAILED     ? 5
	       : comparison->standing == KP_NEW	     ? 1
	       : comparison->standing == KP_MEASURED ? 0
						     : 3;
}

static int most_urgent_first(const void *a, const void *b)
{
	const struct kp_comparison *left = *(const struct kp_comparison *const *)a,
				   *right = *(const struct kp_comparison *const *)b;

	return urgency_of(left) != urgency_of(right) ? urgency_of(right) - urgency_of(left)
						     : (left > right) - (left < right);
}

static void put_rows(const struct page *page, size_t first, size_t end)
{
	KP_AUTO_TABLE table = { 0 };
	const size_t shown_end = KP_MIN(end, KP_MAX(page->most_rows, first));

	kp_benchmark_columns(&table, page->gate);
	for (size_t i = first; i < shown_end; i++)
		kp_benchmark_cells(&table, page->sorted[i]);
	kp_table_markdown(&table, page->terminal.file);
	if (shown_end < end)
		fprintf(page->terminal.file, "\n%zu more do not fit here; `--json` has them all.\n",
			end - shown_end);
}

/* A summary is HTML, in which backslashes escape nothing. Code makes no links or mentions. */
static void put_summary_text(FILE *file, const char *text)
{
	fputs("<code>", file);
	for (; *text; text++)
		fprintf(file, strchr("<>&|`@#[]*_\\", *text) ? "&#%d;" : "%c", *text);
	fputs("</code>", file);
}

static void put_details(const struct page *page, const struct kp_comparison *comparison)
{
	KP_AUTO_TABLE findings = { 0 };
	KP_AUTO_TABLE movers = { 0 };
	FILE *file = page->terminal.file;

	if (comparison->standing != KP_COMPARED && !comparison->failure)
		return;
	fprintf(file, "\n<details%s><summary>", urgency_of(comparison) > 3 ? " open" : "");
	put_summary_text(file,
			 kp_printable(&findings.arena, kp_print(&findings.arena, "%.200s",
								kp_benchmark_label(comparison))));
	fprintf(file, ": %s</summary>\n\n", kp_standing_name(comparison));
	kp_put_remarks(comparison, &page->terminal, true);
	kp_fill_movers(&movers, comparison, MOST_MOVERS);
	kp_fill_findings(&findings, comparison);
	kp_table_markdown(&movers, file);
	kp_table_markdown(&findings, file);
	fputs("\n</details>\n", file);
}

static void put_warnings(const struct page *page, struct kp_arena *arena)
{
	struct kp_strings said = { 0 };

	for (size_t i = page->nr_urgent; i < page->gate->benchmarks.length; i++) {
		kp_each(warning, &page->sorted[i]->warnings) {
			if (said.length >= page->most_details || kp_strings_have(&said, *warning))
				continue;
			kp_strings_add(arena, &said, *warning);
			kp_put_sentence(&page->terminal, true, KP_UNSURE,
					kp_print(arena, "Warning: %.200s: %s",
						 kp_benchmark_label(page->sorted[i]), *warning));
		}
	}
}

static void put_page(const struct page *page)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const struct kp_gate *gate = page->gate;
	const size_t nr_calm = gate->benchmarks.length - page->nr_urgent;
	FILE *file = page->terminal.file;
	enum kp_style style;

	fprintf(file, "### kpshim: %s\n", kp_gate_outcome(&arena, gate, &style));
	put_rows(page, 0, page->nr_urgent);
	for (size_t i = 0; i < KP_MIN(page->nr_urgent, page->most_details); i++)
		put_details(page, page->sorted[i]);
	if (nr_calm) {
		fprintf(file, "\n<details%s><summary>%s%s</summary>\n",
			gate->has_verdict ? "" : " open",
			kp_show_number_of(&arena, nr_calm,
					  page->nr_urgent ? "other benchmark" : "benchmark"),
			gate->has_verdict ? ", with no limit exceeded" : "");
		put_rows(page, page->nr_urgent, gate->benchmarks.length);
		fputs("\n</details>\n", file);
	}
	fputc('\n', file);
	if (gate->failure)
		kp_put_sentence(&page->terminal, true, KP_BAD, gate->failure);
	kp_put_sentence(&page->terminal, true, KP_DIM, kp_gate_method(&arena, gate));
	put_warnings(page, &arena);
}

void kp_suite_markdown(const struct kp_gate *gate, FILE *file)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const size_t length = gate->benchmarks.length;
	struct page page = { .gate = gate,
			     .sorted =
				     kp_arena_take(&arena, length * sizeof(struct kp_comparison *)),
			     .most_rows = length,
			     .most_details = 20 };

	for (size_t i = 0; i < length; i++) {
		page.sorted[i] = &gate->benchmarks.items[i];
		page.nr_urgent += kp_needs_a_look(page.sorted[i]);
	}
	qsort(page.sorted, length, sizeof(struct kp_comparison *), most_urgent_first);
	for (bool fits = false; !fits;) {
		char *text = NULL;
		size_t size = 0;

		page.terminal.file = open_memstream(&text, &size);
		if (!page.terminal.file)
			kp_out_of_memory();
		put_page(&page);
		fclose(page.terminal.file);
		fits = size <= MOST_BYTES || !(page.most_rows || page.most_details);
		if (fits)
			fwrite(text, 1, size, file);
		free(text);
		/* The calm rows go first, then details, and the urgent rows last. */
		if (page.most_rows > page.nr_urgent || page.most_details <= 3)
			page.most_rows = page.most_rows > page.nr_urgent
						 ? KP_MAX(page.most_rows * 3 / 4, page.nr_urgent)
						 : page.most_rows * 3 / 4;
		else
			page.most_details /= 2;
		page.most_details = KP_MIN(page.most_details,
					   page.most_rows ? SIZE_MAX : page.most_details / 2);
	}
}

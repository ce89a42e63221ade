/* Several benchmarks' merged reports in one document. */
#include "formats/json/json.h"

#include <stdlib.h>

static void put_report(FILE *file, const struct kp_report *report)
{
	json_t *lists = kp_repeats_json(report);

	kp_json_write(report, &(struct kp_json_output){
				      .sink = kp_json_file_sink, .context = file, .lists = lists });
	json_decref(lists);
}

static void put_reports(FILE *file, const struct kp_reports *reports)
{
	kp_each(report, reports) {
		fputs(report == reports->items ? "[\n" : ",\n", file);
		put_report(file, *report);
	}
	fputs("]", file);
}

json_t *kp_benchmarks_json(const struct kp_reports *reports)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		kp_out_of_memory();
	put_reports(file, reports);
	fclose(file);

	json_t *array = json_loadb(text, size, 0, NULL);

	free(text);
	return array;
}

void kp_write_baseline(FILE *file, const struct kp_reports *reports)
{
	fprintf(file, "{\"format\": \"" KP_BASELINE_FORMAT "\", \"version\": %d, \"benchmarks\": ",
		KP_FORMAT_VERSION);
	put_reports(file, reports);
	fputs("}\n", file);
}

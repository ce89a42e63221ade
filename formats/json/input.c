/* The reports of a file, of which one document may hold several. */
#include "formats/json/reading.h"

#include <errno.h>

static const json_t *benchmarks_in(const json_t *document)
{
	const char *format = json_string_value(json_object_get(document, "format"));

	return kp_equal(format, KP_BASELINE_FORMAT) || kp_equal(format, KP_FORMAT_NAME)
		       ? json_object_get(document, "benchmarks")
		       : NULL;
}

void kp_json_input_deinit(struct kp_json_input *input)
{
	json_decref(input->document);
	input->document = NULL;
	input->next = 0;
}

int kp_json_next(struct kp_json_input *input, struct kp_report *report, struct kp_error *err)
{
	kp_report_init(report, NULL);
	if (input->next >= json_array_size(benchmarks_in(input->document))) {
		kp_json_input_deinit(input);
		if (kp_json_peek(input->file) == EOF)
			return 0;
		input->document = kp_json_parse(input->file, input->skims, err);
	}
	if (!input->document)
		return -EINVAL;
	if (json_array_size(benchmarks_in(input->document)))
		return kp_json_read_document(
			json_array_get(benchmarks_in(input->document), input->next++), NULL, report,
			err);

	const int ret = kp_json_read_document(input->document, input->file, report, err);

	kp_json_input_deinit(input);
	return ret;
}

int kp_json_read(FILE *file, struct kp_report *report, struct kp_error *err)
{
	KP_CLEANUP(kp_json_input_deinit) struct kp_json_input input = { .file = file };

	return kp_json_next(&input, report, err);
}

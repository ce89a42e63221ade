/* Finds a recording's metric set in Intel's XML. */
#include "formats/i915/i915.h"

#include <expat.h>

#define MAX_XML_SIZE (64 << 20)
#define MAX_METRICS 4096

struct search {
	struct kp_arena *arena;
	const struct kp_gpu *gpu;
	struct kp_gpu_metrics *metrics;
	enum {
		NOT_FOUND,
		OTHER_CHIPSET,
		BY_NAME,
		BY_UUID
	} found;
	bool is_inside;
};

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (kp_equal(*attributes, name))
			return attributes[1];
	return "";
}

static void start_set(struct search *search, const char **attributes)
{
	const struct kp_gpu *gpu = search->gpu;
	__typeof__(search->found) match = NOT_FOUND;

	if (kp_equal(attribute(attributes, "symbol_name"), gpu->metric_set))
		match = kp_equal_any_case(attribute(attributes, "hw_config_guid"), gpu->uuid)
				? BY_UUID
			: kp_after(attribute(attributes, "chipset"), gpu->platform->chipset)
				? BY_NAME
				: OTHER_CHIPSET;
	search->is_inside = match > search->found;
	if (search->is_inside) {
		search->found = match;
		search->metrics->length = 0;
	}
}

static void start_element(void *context, const char *name, const char **attributes)
{
	struct search *search = context;

	if (kp_equal(name, "set"))
		start_set(search, attributes);
	else if (kp_equal(name, "counter") && search->is_inside &&
		 search->metrics->length <= MAX_METRICS)
		*kp_push(search->arena, search->metrics) = (struct kp_gpu_metric){
			kp_arena_copy(search->arena, attribute(attributes, "symbol_name")),
			kp_arena_copy(search->arena, attribute(attributes, "equation")),
			kp_arena_copy(search->arena, attribute(attributes, "availability")),
			kp_equal_any_case(attribute(attributes, "data_type"), "float"),
			kp_arena_copy(search->arena, attribute(attributes, "units"))
		};
}

static int parse(struct kp_import *import, XML_Parser parser)
{
	char block[1 << 16];

	for (size_t total = 0, size = 1; size; total += size) {
		size = fread(block, 1, sizeof(block), import->metrics);
		if (total > MAX_XML_SIZE)
			return kp_fail(&import->err, -E2BIG,
				       "the metrics file is larger than 64 MiB");
		if (XML_Parse(parser, block, (int)size, !size) != XML_STATUS_OK)
			return kp_fail(&import->err, -EINVAL,
				       "the metrics file is not valid XML at line %lu: %s",
				       XML_GetCurrentLineNumber(parser),
				       XML_ErrorString(XML_GetErrorCode(parser)));
	}
	return 0;
}

int kp_gpu_read_metrics(struct kp_import *import, const struct kp_gpu *gpu,
			struct kp_gpu_metrics *metrics)
{
	struct search search = { &import->report.arena, gpu, metrics, NOT_FOUND, false };
	XML_Parser parser = XML_ParserCreate(NULL);

	if (!parser)
		return kp_fail(&import->err, -ENOMEM, "out of memory");
	XML_SetUserData(parser, &search);
	XML_SetStartElementHandler(parser, start_element);

	const int ret = parse(import, parser);

	XML_ParserFree(parser);
	if (ret)
		return ret;
	if (search.found < BY_NAME)
		return kp_fail(&import->err, -ENOENT,
			       "the metrics file has no set '%s' for this GPU (%s, uuid %s)",
			       gpu->metric_set, gpu->platform->chipset, gpu->uuid);
	if (metrics->length > MAX_METRICS)
		return kp_fail(&import->err, -E2BIG, "the metric set has more than %d counters",
			       MAX_METRICS);
	kp_each(metric, metrics)
		if (*metric->unit)
			*kp_push(search.arena, &import->report.metric_units) =
				(struct kp_tag){ metric->name, metric->unit };
	if (search.found == BY_NAME)
		kp_report_warn(&import->report, "the metric set's uuid differs from the "
						"recording's, so its equations may not fit");
	return 0;
}

/* Hands each record to what reads it. */
#include "formats/perfdata/perfdata.h"

enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
	UPDATE_CPUS
};

static int take_attr(struct kp_perf_data *data, struct kp_bytes body)
{
	struct kp_bytes start = body;
	const uint32_t size = (uint32_t)(kp_take_u64(&start) >> 32);
	const struct kp_bytes attr = kp_take(&body, size ? size : PERF_ATTR_SIZE_VER0);

	return kp_perf_add_event(data, attr, body);
}

static void take_update(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;
	const uint64_t what = kp_take_u64(&body), id = kp_take_u64(&body);
	const size_t event = kp_perf_event_by_id(data, id);

	if (!id && data->has_anonymous)
		return;
	if (what == UPDATE_NAME)
		kp_perf_add_name(data, KP_NAME_UPDATED, id, KP_NOT_FOUND, body);
	else if (what > UPDATE_CPUS || event == KP_NOT_FOUND)
		kp_perf_pass_over(data, record->type);
	else if (what == UPDATE_UNIT)
		kp_perf_take_unit(data, event, body);
	else if (what == UPDATE_SCALE)
		kp_perf_take_scale(data, event, body);
	else
		data->facts.items[event].cpu_map = kp_perf_keep(&data->report->arena, body);
}

static void take_tracing_data(struct kp_perf_data *data, struct kp_perf_reader *reader)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };

	kp_perf_name_tracepoints(data, kp_perf_payload(reader, &arena));
}

static void take_event_ids(struct kp_perf_data *data, struct kp_bytes body)
{
	for (kp_take_u64(&body); body.left;) {
		const uint64_t event = kp_take_u64(&body);

		kp_perf_add_id(data, kp_take_u64(&body), event);
	}
}

static int take_tool_record(struct kp_perf_data *data, struct kp_perf_reader *reader,
			    const struct kp_perf_record *record)
{
	struct kp_bytes body = record->body;
	uint64_t feature;

	switch (record->type) {
	case KP_RECORD_FINISHED_ROUND:
		kp_scene_end_round(&data->scene);
		return kp_perf_end_round(data);
	case KP_RECORD_ATTR:
		return take_attr(data, body);
	case KP_RECORD_THREAD_MAP:
	case KP_RECORD_CPU_MAP:
	case KP_RECORD_STAT_CONFIG:
	case KP_RECORD_STAT:
	case KP_RECORD_STAT_ROUND:
		return kp_perf_take_stat_record(data, record);
	case KP_RECORD_FEATURE:
		feature = kp_take_u64(&body);
		kp_perf_take_feature(data, feature, body);
		break;
	case KP_RECORD_EVENT_TYPE:
		kp_perf_take_event_type(data, body);
		break;
	case KP_RECORD_TRACING_DATA:
		take_tracing_data(data, reader);
		break;
	case KP_SIMPLEPERF_TRACING_DATA:
		kp_perf_name_tracepoints(data, kp_take(&body, kp_take_u32(&body)));
		break;
	case KP_RECORD_BUILD_ID:
		kp_perf_take_build_id(data, record);
		break;
	case KP_RECORD_EVENT_UPDATE:
		take_update(data, record);
		break;
	case KP_SIMPLEPERF_EVENT_ID:
		take_event_ids(data, body);
		break;
	default:
		kp_perf_pass_over(data, record->type);
		break;
	}
	return 0;
}

int kp_perf_take_record(struct kp_perf_data *data, struct kp_perf_reader *reader,
			const struct kp_perf_record *record)
{
	if (record->type >= KP_RECORD_ATTR)
		return take_tool_record(data, reader, record);

	const bool must_delay = kp_perf_must_delay(data, record);

	if ((must_delay || reader->damage_follows) &&
	    kp_perf_check_sample(data, record, reader->damage_follows))
		return -EINVAL;
	return must_delay ? kp_perf_delay(data, record) : kp_perf_take_kernel_record(data, record);
}

int kp_perf_read_records(struct kp_perf_data *data, uint64_t end)
{
	struct kp_import *import = data->import;
	struct kp_perf_reader reader = {
		.import = import, .name = import->name, .stream = &import->stream, .end = end
	};
	struct kp_perf_record record;
	int ret;

	do
		ret = kp_perf_next(&reader, &record);
	while (ret > 0 && !(ret = kp_perf_take_record(data, &reader, &record)));
	kp_perf_reader_deinit(&reader);
	data->is_cut |= reader.is_cut;
	if (!ret)
		return 0;
	/* Before the first count, the tail is all that there is. */
	if (!data->has_samples && !data->stat.readings.length &&
	    !(import->parts.length && data->attrs.length))
		return ret;
	data->is_cut = data->has_bad_feature = false;
	data->stat.is_damaged = true;
	return kp_import_drop_tail(import, import->name, &import->stream);
}

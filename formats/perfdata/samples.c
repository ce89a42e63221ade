/* The kernel's records in a recording. */
#include "formats/perfdata/perfdata.h"

#define MAX_CPUS 8192
/* Threads times events: some 500 MB. */
#define MAX_COUNTS (8 << 20)

static void add_sample(struct kp_perf_data *data, const struct kp_sample *sample, size_t event,
		       uint64_t period)
{
	kp_count_add_sample(&data->report->totals[event], period);
	kp_scene_sample(&data->scene, sample, event, period);
	kp_timeline_add(&data->timeline, sample, event, period);
}

/* A sample that holds counter values is one for each counter that has moved, by that much. */
static void add_counters(struct kp_perf_data *data, const struct perf_event_attr *attr,
			 struct kp_sample *sample)
{
	uint64_t value, id;

	while (kp_counter_next(attr, &sample->counters, &value, &id)) {
		const size_t event = data->attrs.length == 1 ? 0 : kp_perf_event_by_id(data, id);
		const uint64_t key[] = { id, attr->inherit ? sample->tid : 0 };

		if (event == KP_NOT_FOUND)
			continue;

		const size_t at =
			kp_index_add(&data->report->arena, &data->counters, key, sizeof(key));
		uint64_t *last = at < data->last_values.length
					 ? &data->last_values.items[at]
					 : kp_push(&data->report->arena, &data->last_values);

		if (value > *last)
			add_sample(data, sample, event, value - *last);
		*last = value;
	}
}

static int take_sample(struct kp_perf_data *data, const struct kp_perf_record *record, size_t event)
{
	const struct perf_event_attr *attr = &data->attrs.items[event];
	struct kp_sample sample;

	if (!kp_sample_decode(attr, record, &sample))
		return kp_import_corrupt(data->import,
					 "a sample is too short for its event's layout");
	if (sample.cpu >= MAX_CPUS && sample.cpu != KP_NO_ID)
		return kp_import_corrupt(data->import, "a sample's CPU is past 8191");
	sample.time = sample.time > INT64_MAX / 2 ? 0 : sample.time;
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		add_counters(data, attr, &sample);
	else
		add_sample(data, &sample, event, sample.period);
	return 0;
}

int kp_perf_take_kernel_record(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	struct kp_perf_record rest = *record;
	struct kp_sample trailer = { 0 };
	size_t event = 0;
	uint64_t id;

	if (!data->attrs.length)
		return kp_import_corrupt(data->import, "a record comes before any event");
	if (data->report->threads.length * data->attrs.length > MAX_COUNTS)
		return kp_fail(&data->import->err, -E2BIG,
			       "its threads times its events are more than %d", MAX_COUNTS);
	/* All events keep their id in one place. perf gives id 0 to records of its own making. */
	if (data->attrs.length > 1 && kp_record_id(data->attrs.items, record, &id) && id)
		event = kp_perf_event_by_id(data, id);
	if (record->type == PERF_RECORD_SAMPLE) {
		data->nr_strays += event == KP_NOT_FOUND;
		return event == KP_NOT_FOUND ? 0 : take_sample(data, record, event);
	}

	const struct perf_event_attr *attr = &data->attrs.items[event == KP_NOT_FOUND ? 0 : event];

	/* The trailer stays on: some writers leave it out, and no field depends on the end. */
	kp_trailer_decode(attr, &rest, &trailer);
	if (record->type == PERF_RECORD_LOST_SAMPLES && attr->read_format & KP_FORMAT_LOST)
		data->nr_lost_by_event += kp_take_u64(&rest.body);
	else if (!kp_scene_note(&data->scene, record,
				trailer.time > INT64_MAX / 2 ? 0 : trailer.time))
		return kp_import_corrupt(data->import, "a record is too short for its type");
	return 0;
}

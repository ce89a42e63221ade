/* The kernel's records in a recording. */
#include "formats/perfdata/perfdata.h"

/* Text or noise in place of a period is more, and in place of a time is farther off. */
#define MAX_LIKELY_PERIOD (UINT64_C(1) << 40)
#define MAX_LIKELY_GAP_NS (3600 * KP_SECOND)

static uint64_t usable_time(uint64_t time)
{
	return time > INT64_MAX / 2 ? 0 : time;
}

static void add_sample(struct kp_perf_data *data, const struct perf_event_attr *attr,
		       const struct kp_sample *sample, size_t event, uint64_t period)
{
	kp_count_add_sample(&data->report->totals[event], period);
	kp_perf_charge_stack(data, attr, sample, event, period);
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

		data->nr_strays += event == KP_NOT_FOUND;
		if (event == KP_NOT_FOUND)
			continue;
		data->facts.items[event].was_read = true;

		const size_t at =
			kp_index_add(&data->report->arena, &data->counters, key, sizeof(key));
		uint64_t *last = at < data->last_values.length
					 ? &data->last_values.items[at]
					 : kp_push(&data->report->arena, &data->last_values);

		if (value > *last)
			add_sample(data, attr, sample, event, value - *last);
		*last = value;
	}
}

/* KP_NOT_FOUND if its id is unknown. */
static size_t event_of(const struct kp_perf_data *data, const struct kp_perf_record *record)
{
	uint64_t id;

	if (data->attrs.length <= 1)
		return data->attrs.length ? 0 : KP_NOT_FOUND;
	/* All events keep their id in one place. perf gives id 0 to records of its own making. */
	return kp_record_id(data->attrs.items, record, &id) && id ? kp_perf_event_by_id(data, id)
								  : 0;
}

static int decode(struct kp_perf_data *data, const struct kp_perf_record *record, size_t event,
		  struct kp_sample *sample)
{
	if (!kp_sample_decode(&data->attrs.items[event], record, sample))
		return kp_import_corrupt(data->import,
					 "a sample is too short for its event's layout");
	if (sample->cpu >= KP_MAX_PERF_CPUS && sample->cpu != KP_NO_ID)
		return kp_import_corrupt(data->import, "a sample's CPU is past 8191");
	return 0;
}

static bool looks_overwritten(const struct kp_perf_data *data, const struct perf_event_attr *attr,
			      const struct kp_sample *sample)
{
	const uint64_t time = KP_MAX(data->last_time, data->timeline.last_ns);
	struct kp_bytes counters = sample->counters;

	/* Counter values come last, each before its id. */
	for (uint64_t value, id;
	     attr->read_format & PERF_FORMAT_ID && kp_counter_next(attr, &counters, &value, &id);)
		if (data->ids.keys.length && kp_perf_event_by_id(data, id) == KP_NOT_FOUND)
			return true;
	return (attr->sample_type & PERF_SAMPLE_PERIOD &&
		(!sample->period || sample->period > MAX_LIKELY_PERIOD)) ||
	       (attr->sample_type & PERF_SAMPLE_TIME && time &&
		(!sample->time ||
		 KP_MAX(time, sample->time) - KP_MIN(time, sample->time) > MAX_LIKELY_GAP_NS));
}

int kp_perf_check_sample(struct kp_perf_data *data, const struct kp_perf_record *record,
			 bool is_suspect)
{
	const size_t event = event_of(data, record);
	struct kp_sample sample;

	if (record->type != PERF_RECORD_SAMPLE || event == KP_NOT_FOUND)
		return 0;
	if (decode(data, record, event, &sample))
		return -EINVAL;
	if (is_suspect && looks_overwritten(data, &data->attrs.items[event], &sample))
		return kp_import_corrupt(data->import, "a sample runs into what is no record");
	data->last_time = sample.time;
	data->has_samples = true;
	return 0;
}

/* Leaves it on the record: some writers have none, and no field depends on the end. */
static struct kp_sample trailer_of(const struct kp_perf_data *data, struct kp_perf_record record,
				   size_t event)
{
	struct kp_sample trailer = { .tid = KP_NO_ID };

	kp_trailer_decode(&data->attrs.items[event == KP_NOT_FOUND ? 0 : event], &record, &trailer);
	return trailer;
}

uint64_t kp_perf_time_of(const struct kp_perf_data *data, const struct kp_perf_record *record)
{
	const size_t event = event_of(data, record);
	struct kp_sample sample;

	if (record->type >= KP_RECORD_ATTR || event == KP_NOT_FOUND)
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		kp_sample_decode(&data->attrs.items[event], record, &sample);
	else
		sample = trailer_of(data, *record, event);
	return usable_time(sample.time);
}

static int take_sample(struct kp_perf_data *data, const struct kp_perf_record *record, size_t event)
{
	const struct perf_event_attr *attr = &data->attrs.items[event];
	struct kp_sample sample;

	if (decode(data, record, event, &sample))
		return -EINVAL;
	sample.time = usable_time(sample.time);
	data->has_samples = data->facts.items[event].has_samples = true;
	data->unread.nr_stack_copies += sample.stack.left && !data->scene.can_unwind;
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		add_counters(data, attr, &sample);
	else
		add_sample(data, attr, &sample, event, sample.period);
	return 0;
}

/* False if it is too short. */
static bool take_other(struct kp_perf_data *data, const struct kp_perf_record *record, size_t event)
{
	const struct kp_sample trailer = trailer_of(data, *record, event);
	const struct perf_event_attr *attr = &data->attrs.items[event == KP_NOT_FOUND ? 0 : event];
	struct kp_bytes body = record->body;

	if (record->type == KP_RECORD_DEFERRED_CHAIN)
		return kp_perf_take_user_part(data, body, trailer.tid);
	if (record->type == PERF_RECORD_LOST_SAMPLES && attr->read_format & KP_FORMAT_LOST) {
		data->nr_lost_by_event += kp_take_u64(&body);
		return true;
	}
	if (record->type == PERF_RECORD_AUX && event != KP_NOT_FOUND && trailer.id)
		data->facts.items[event].has_trace = true;
	if (record->type == PERF_RECORD_READ ||
	    (record->type > PERF_RECORD_MMAP2 && record->type != PERF_RECORD_LOST_SAMPLES))
		kp_perf_pass_over(data, record->type);
	return kp_scene_note(&data->scene, record, usable_time(trailer.time));
}

int kp_perf_take_kernel_record(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	const size_t event = event_of(data, record);

	if (!data->attrs.length)
		return kp_import_corrupt(data->import, "a record comes before any event");
	if (data->report->threads.length * data->attrs.length > KP_MAX_PERF_COUNTS)
		return kp_fail(&data->import->err, -E2BIG,
			       "its threads times its events are more than %d", KP_MAX_PERF_COUNTS);
	if (record->type != PERF_RECORD_SAMPLE)
		return take_other(data, record, event)
			       ? 0
			       : kp_import_corrupt(data->import,
						   "a record is too short for its type");
	data->nr_strays += event == KP_NOT_FOUND;
	return event == KP_NOT_FOUND ? 0 : take_sample(data, record, event);
}

/* The records of 'perf stat record', and the threads and CPUs that they are about. */
#include "formats/perfdata/perfdata.h"

#include <stdlib.h>

#define ROUND_OF_INTERVAL 0
#define MAX_READINGS (8 << 20)
#define ANY_CPU UINT16_MAX
#define NAME_SIZE 16

enum {
	MAP_LIST,
	MAP_MASK,
	MAP_RANGE
};

struct cpu_map {
	uint16_t *items;
	size_t length, capacity;
	bool is_by_position;
};

static int take_reading(struct kp_perf_data *data, struct kp_bytes body)
{
	struct kp_stat *stat = &data->stat;
	struct kp_arena *arena = &data->report->arena;
	const uint64_t id = kp_take_u64(&body), place = kp_take_u64(&body);
	const uint64_t key[] = { data->attrs.length == 1 ? 0 : kp_perf_event_by_id(data, id),
				 place };
	struct kp_stat_reading reading = { .value = kp_take_u64(&body) };

	reading.enabled_ns = kp_take_u64(&body);
	reading.running_ns = kp_take_u64(&body);
	if (body.overrun || reading.enabled_ns > INT64_MAX / 64 ||
	    reading.running_ns > INT64_MAX / 64)
		return kp_import_corrupt(data->import,
					 "a count is too short, or its times impossible");
	if (stat->readings.length == MAX_READINGS)
		return kp_fail(&data->import->err, -E2BIG, "it has more than %d counts",
			       MAX_READINGS);
	if (!id && data->has_anonymous)
		return 0;
	if (key[0] == KP_NOT_FOUND) {
		data->nr_strays++;
		return 0;
	}
	reading.counter = kp_index_add(arena, &stat->keys, key, sizeof(key));
	if (reading.counter == stat->counters.length)
		*kp_push(arena, &stat->counters) =
			(struct kp_stat_counter){ .event = key[0],
						  .cpu = (uint32_t)place,
						  .thread = (uint32_t)(place >> 32),
						  .cpu_row = KP_NOT_FOUND };
	*kp_push(arena, &stat->readings) = reading;
	return 0;
}

static int take_round(struct kp_perf_data *data, struct kp_bytes body)
{
	struct kp_stat *stat = &data->stat;
	const uint64_t type = kp_take_u64(&body), time = kp_take_u64(&body);
	const struct kp_stat_round last = stat->rounds.length
						  ? stat->rounds.items[stat->rounds.length - 1]
						  : (struct kp_stat_round){ 0 };

	if (body.overrun || time > INT64_MAX / 64)
		return kp_import_corrupt(data->import,
					 "a round is too short, or its time impossible");
	if (last.end == stat->readings.length && (stat->rounds.length || type == ROUND_OF_INTERVAL))
		return 0;
	stat->has_intervals |= type == ROUND_OF_INTERVAL;
	*kp_push(&data->report->arena, &stat->rounds) =
		(struct kp_stat_round){ KP_MAX((int64_t)time, last.end_ns), stat->readings.length };
	return 0;
}

int kp_perf_take_stat_record(struct kp_perf_data *data, const struct kp_perf_record *record)
{
	if (record->type == KP_RECORD_STAT)
		return take_reading(data, record->body);
	if (record->type == KP_RECORD_STAT_ROUND)
		return take_round(data, record->body);
	if (record->type == KP_RECORD_STAT_CONFIG)
		data->stat.is_announced = true;
	else
		*(record->type == KP_RECORD_CPU_MAP ? &data->stat.cpu_map
						    : &data->stat.thread_map) =
			kp_perf_keep(&data->report->arena, record->body);
	return 0;
}

static void add_masked_cpus(struct kp_arena *arena, struct cpu_map *map, struct kp_bytes bytes)
{
	const size_t nr_words = kp_take_u16(&bytes), word_size = kp_take_u16(&bytes);

	kp_take(&bytes, word_size == 8 ? 4 : 0);

	const struct kp_bytes mask = kp_take_array(&bytes, nr_words, word_size);

	for (size_t cpu = 0; cpu < KP_MIN(8 * mask.left, KP_MAX_PERF_CPUS); cpu++)
		if (mask.at[cpu / 8] >> cpu % 8 & 1)
			*kp_push(arena, map) = (uint16_t)cpu;
}

static struct cpu_map decode_cpus(struct kp_arena *arena, struct kp_bytes bytes)
{
	const uint16_t type = kp_take_u16(&bytes);
	struct cpu_map map = { 0 };

	if (type == MAP_LIST) {
		for (bytes = kp_take_array(&bytes, kp_take_u16(&bytes), 2); bytes.left;)
			*kp_push(arena, &map) = kp_take_u16(&bytes);
	} else if (type == MAP_MASK) {
		add_masked_cpus(arena, &map, bytes);
	} else if (type == MAP_RANGE) {
		kp_take(&bytes, 2);
		for (uint16_t cpu = kp_take_u16(&bytes), last = kp_take_u16(&bytes);
		     cpu <= last && cpu < KP_MAX_PERF_CPUS; cpu++)
			*kp_push(arena, &map) = cpu;
	}
	return map;
}

static int by_number(const void *a, const void *b)
{
	return *(const uint16_t *)a - *(const uint16_t *)b;
}

/* Positions count from 0, so they give themselves away unless they equal the numbers. */
static void resolve_cpus(struct kp_perf_data *data, struct kp_arena *arena)
{
	struct cpu_map *maps = kp_arena_alloc(arena, data->attrs.length * sizeof(*maps));
	const struct cpu_map whole = decode_cpus(arena, data->stat.cpu_map);
	const bool follows_tasks = whole.length == 1 && *whole.items == ANY_CPU;

	for (size_t i = 0; i < data->attrs.length; i++)
		maps[i] = data->facts.items[i].cpu_map.left
				  ? decode_cpus(arena, data->facts.items[i].cpu_map)
				  : whole;
	kp_each(counter, &data->stat.counters) {
		struct cpu_map *map = &maps[counter->event];

		map->is_by_position |= counter->cpu < map->length &&
				       !bsearch(&(uint16_t){ (uint16_t)counter->cpu }, map->items,
						map->length, sizeof(*map->items), by_number);
	}
	kp_each(counter, &data->stat.counters) {
		const struct cpu_map *map = &maps[counter->event];

		if (follows_tasks || kp_perf_is_tool_time(data, counter->event))
			counter->cpu = KP_NO_ID;
		else if (map->is_by_position && counter->cpu < map->length)
			counter->cpu = map->items[counter->cpu];
	}
}

static void add_cpus(struct kp_perf_data *data)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	size_t *rows = kp_arena_alloc(&arena, KP_MAX_PERF_CPUS * sizeof(*rows));
	struct kp_report *report = data->report;

	resolve_cpus(data, &arena);
	kp_each(counter, &data->stat.counters)
		if (counter->cpu < KP_MAX_PERF_CPUS)
			rows[counter->cpu] = 1;
	for (int64_t cpu = 0; cpu < KP_MAX_PERF_CPUS; cpu++) {
		if (!rows[cpu])
			continue;
		rows[cpu] = report->cpus.length;
		kp_row_add(report, &report->cpus)->cpu = cpu;
	}
	kp_each(counter, &data->stat.counters)
		if (counter->cpu < KP_MAX_PERF_CPUS)
			counter->cpu_row = rows[counter->cpu];
}

/* A command's one nameless entry counts all its threads and children, so it gets no row. */
static bool add_threads(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	struct kp_bytes bytes = data->stat.thread_map;
	struct kp_bytes entries =
		kp_take_array(&bytes, kp_take_u64(&bytes), sizeof(uint64_t) + NAME_SIZE);

	while (entries.left) {
		const int32_t tid = (int32_t)kp_take_u64(&entries);
		const char *name = kp_perf_name_text(&report->arena, kp_take(&entries, NAME_SIZE));

		if (!entries.left && !report->threads.length && (tid < 0 || !name)) {
			report->process.pid = KP_MAX(tid, KP_NONE);
			return tid >= 0;
		}

		struct kp_row *row = kp_row_add(report, &report->threads);

		row->tid = KP_MAX(tid, KP_NONE);
		row->name = name;
	}
	return report->threads.length;
}

void kp_perf_add_stat_rows(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	const bool has_tasks = add_threads(data);

	add_cpus(data);
	report->nr_processes = has_tasks || !report->cpus.length;
	if (!report->nr_processes)
		report->target = kp_arena_format(&report->arena, "CPUs in %s",
						 report->process.command.length
							 ? kp_report_title(report, &report->arena)
							 : "perf stat record");
}

/* Turns the readings of 'perf stat record' into totals, rows and intervals. */
#include "formats/perfdata/perfdata.h"

/* Rows times events, in intervals' own CPUs and threads: some 250 MB. */
#define MAX_DETAILS (2 << 20)
/* After its last interval perf reads once more, which takes it less than this. */
#define CLOSING_NS (50 * KP_MS)

/* As perf scales it, however brief its turn on the hardware was. */
static struct kp_count count_between(const struct kp_stat_reading *earlier,
				     const struct kp_stat_reading *later)
{
	const uint64_t raw = later->value - KP_MIN(earlier->value, later->value),
		       enabled_ns =
			       later->enabled_ns - KP_MIN(earlier->enabled_ns, later->enabled_ns),
		       running_ns =
			       later->running_ns - KP_MIN(earlier->running_ns, later->running_ns);
	struct kp_count count = kp_count_scaled(raw, enabled_ns, running_ns);

	if (!count.known && running_ns) {
		count.value = (uint64_t)KP_MIN((kp_u128)raw * enabled_ns / running_ns, INT64_MAX);
		count.known = true;
		count.reason = NULL;
		count.starved_ns = 0;
	}
	return count;
}

static void charge(struct kp_count *whole, const struct kp_rows *cpus,
		   const struct kp_rows *threads, const struct kp_stat_counter *counter,
		   const struct kp_count *count)
{
	kp_count_add(&whole[counter->event], count);
	if (counter->cpu_row < cpus->length)
		kp_count_add(&cpus->items[counter->cpu_row].counts[counter->event], count);
	if (counter->thread < threads->length)
		kp_count_add(&threads->items[counter->thread].counts[counter->event], count);
}

static void copy_rows(struct kp_report *report, struct kp_rows *into, const struct kp_rows *from)
{
	kp_each(row, from) {
		struct kp_row *copy = kp_row_add(report, into);

		copy->cpu = row->cpu;
		copy->tid = row->tid;
		copy->name = row->name;
	}
}

static struct kp_row *add_interval(struct kp_report *report, int64_t start_ns, int64_t end_ns,
				   bool has_details)
{
	struct kp_row *interval = kp_row_add(report, &report->intervals);

	interval->start_ns = start_ns;
	interval->end_ns = end_ns;
	if (has_details) {
		copy_rows(report, &interval->cpus, &report->cpus);
		copy_rows(report, &interval->threads, &report->threads);
	}
	return interval;
}

static void take_reading(struct kp_perf_data *data, const struct kp_stat_reading *reading,
			 const struct kp_row *interval)
{
	struct kp_stat_counter *counter = &data->stat.counters.items[reading->counter];
	const struct kp_count change = count_between(&counter->last, reading);

	/* perf knows a command's user and system time only at the end. */
	if (interval && !counter->is_copy &&
	    (reading->value || !kp_perf_is_tool_time(data, counter->event)))
		charge(interval->counts, &interval->cpus, &interval->threads, counter, &change);
	counter->last = *reading;
}

static void take_rounds(struct kp_perf_data *data, bool has_details)
{
	const struct kp_stat *stat = &data->stat;
	struct kp_stat_round last = { 0 };

	kp_each(round, &stat->rounds) {
		const struct kp_row *interval = stat->has_intervals
							? add_interval(data->report, last.end_ns,
								       round->end_ns, has_details)
							: NULL;

		for (size_t i = last.end; i < round->end; i++)
			take_reading(data, &stat->readings.items[i], interval);
		data->report->process.elapsed_ns = round->end_ns;
		last = *round;
	}
}

/* Readings that no round closes: perf's closing ones, or those of an interval that it left open. */
static void take_rest(struct kp_perf_data *data, bool has_details)
{
	struct kp_stat *stat = &data->stat;
	const struct kp_stat_round last = stat->rounds.length
						  ? stat->rounds.items[stat->rounds.length - 1]
						  : (struct kp_stat_round){ 0 };
	int64_t length_ns = 0;

	for (size_t i = last.end; i < stat->readings.length; i++) {
		const struct kp_stat_reading *reading = &stat->readings.items[i];
		struct kp_stat_counter *counter = &stat->counters.items[reading->counter];

		if (!kp_perf_is_tool_time(data, counter->event))
			length_ns = KP_MAX(length_ns, (int64_t)reading->enabled_ns -
							      (int64_t)counter->last.enabled_ns);
		if (!stat->has_intervals ||
		    (kp_perf_is_tool_time(data, counter->event) && !counter->last.value))
			counter->last = *reading;
	}
	if (!stat->has_intervals || length_ns < CLOSING_NS)
		return;

	const struct kp_row *interval =
		add_interval(data->report, last.end_ns, last.end_ns + length_ns, has_details);

	for (size_t i = last.end; i < stat->readings.length; i++)
		take_reading(data, &stat->readings.items[i], interval);
	data->report->process.elapsed_ns = interval->end_ns;
}

/* perf repeats the times that it measures itself for each thread or CPU. */
static void detach_tool_times(struct kp_perf_data *data)
{
	bool was_seen[KP_MAX_REPORT_EVENTS] = { false };

	kp_each(counter, &data->stat.counters) {
		if (!kp_perf_is_tool_time(data, counter->event))
			continue;
		counter->thread = KP_NO_ID;
		counter->is_copy = was_seen[counter->event];
		was_seen[counter->event] = true;
	}
}

static void add_totals(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;

	report->totals = kp_counts_new(report);
	kp_each(counter, &data->stat.counters) {
		const struct kp_count count =
			count_between(&(struct kp_stat_reading){ 0 }, &counter->last);

		if (!counter->is_copy)
			charge(report->totals, &report->cpus, &report->threads, counter, &count);
	}
	if (report->threads.length)
		kp_report_balance(report, memcpy(kp_counts_new(report), report->totals,
						 report->events.length * sizeof(struct kp_count)));
}

static void explain_totals(struct kp_perf_data *data, bool ends_early)
{
	bool was_read[KP_MAX_REPORT_EVENTS] = { false };

	kp_each(counter, &data->stat.counters)
		was_read[counter->event] = true;
	for (size_t i = 0; i < data->attrs.length; i++) {
		const struct kp_count *total = &data->report->totals[i];

		data->report->events.items[i].status = "counted";
		if (data->facts.items[i].is_anonymous)
			kp_perf_make_unavailable(
				data, i, "perf measured it itself, and stored it without an id");
		else if (!was_read[i])
			kp_perf_make_unavailable(data, i,
						 ends_early ? "the file ends before its count"
							    : "perf could not count it there");
		else if (!total->enabled_ns && !total->value)
			kp_perf_make_unavailable(
				data, i,
				"perf did not count it: it was never enabled, or nothing ran");
	}
}

int kp_perf_finish_stat(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	const struct kp_stat *stat = &data->stat;
	/* A row itself is as large as a few counts. */
	const size_t width = report->events.length + 4;
	const size_t nr_intervals = stat->has_intervals ? stat->rounds.length : 0;

	if ((nr_intervals + KP_MIN(stat->counters.length, KP_MAX_PERF_CPUS)) * width >
	    KP_MAX_PERF_COUNTS)
		return kp_fail(&data->import->err, -E2BIG,
			       "its intervals and CPUs times its events are more than %d",
			       KP_MAX_PERF_COUNTS);
	kp_perf_add_stat_rows(data);

	const bool has_details =
		nr_intervals * (report->cpus.length + report->threads.length) * width <=
		MAX_DETAILS;

	if (!has_details)
		kp_report_warn(report,
			       "it has too many intervals to keep each one's CPUs and threads");
	data->is_cut |= !stat->rounds.length && !stat->is_damaged;
	report->clock = "elapsed";
	detach_tool_times(data);
	take_rounds(data, has_details);
	take_rest(data, has_details);
	add_totals(data);
	explain_totals(data, !stat->rounds.length);
	return 0;
}

/* What a recording holds and a report does not. */
#include "formats/perfdata/perfdata.h"

#define MAX_LISTED_TYPES 8

enum topic {
	TRACE = 1,
	SWITCHES,
	THREAD_COUNTS,
	STAT_COUNTS,
	NAMESPACES,
	CGROUPS,
	SCHEDULER,
	UPDATES,
	SYMBOLS,
	UNWINDING,
	KERNEL_COPY,
	NR_TOPICS,
	/* These only serve perf in reading other records. */
	BOOKKEEPING,
	UNKNOWN = 0,
};

static const char *const topics[NR_TOPICS] = {
	[TRACE] = "a hardware trace (AUX)",
	[SWITCHES] = "context switches",
	[THREAD_COUNTS] = "the threads' final counts (--stat)",
	[STAT_COUNTS] = "counts from perf stat, beside its samples",
	[NAMESPACES] = "namespaces",
	[CGROUPS] = "cgroups",
	[SCHEDULER] = "scheduler statistics",
	[UPDATES] = "some properties of events",
	[SYMBOLS] = "simpleperf's symbol tables",
	[UNWINDING] = "simpleperf's notes on unwinding",
	[KERNEL_COPY] = "a copy of the kernel (kcore_dir)",
};

static enum topic topic_of(uint32_t type)
{
	static const struct {
		uint32_t first, last;
		enum topic topic;
	} types[] = {
		{ PERF_RECORD_READ, PERF_RECORD_READ, THREAD_COUNTS },
		{ PERF_RECORD_AUX, PERF_RECORD_ITRACE_START, TRACE },
		{ PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE, SWITCHES },
		{ PERF_RECORD_NAMESPACES, PERF_RECORD_NAMESPACES, NAMESPACES },
		{ KP_RECORD_KSYMBOL, KP_RECORD_BPF_EVENT, BOOKKEEPING },
		{ KP_RECORD_CGROUP, KP_RECORD_CGROUP, CGROUPS },
		{ KP_RECORD_TEXT_POKE, KP_RECORD_TEXT_POKE, BOOKKEEPING },
		{ KP_RECORD_AUX_HARDWARE_ID, KP_RECORD_AUX_HARDWARE_ID, TRACE },
		{ KP_RECORD_ID_INDEX, KP_RECORD_ID_INDEX, BOOKKEEPING },
		{ KP_RECORD_AUXTRACE_INFO, KP_RECORD_AUXTRACE_ERROR, TRACE },
		{ KP_RECORD_STAT, KP_RECORD_STAT, STAT_COUNTS },
		{ KP_RECORD_EVENT_UPDATE, KP_RECORD_EVENT_UPDATE, UPDATES },
		{ KP_RECORD_TIME_CONV, KP_RECORD_TIME_CONV, BOOKKEEPING },
		{ KP_RECORD_FINISHED_INIT, KP_RECORD_FINISHED_INIT, BOOKKEEPING },
		{ KP_RECORD_BPF_METADATA, KP_RECORD_BPF_METADATA, BOOKKEEPING },
		{ KP_RECORD_SCHEDSTAT_CPU, KP_RECORD_SCHEDSTAT_DOMAIN, SCHEDULER },
		{ KP_SIMPLEPERF_KERNEL_SYMBOLS, KP_SIMPLEPERF_SPLIT_END, SYMBOLS },
		{ KP_SIMPLEPERF_CHAIN, KP_SIMPLEPERF_UNWINDING, UNWINDING },
		{ KP_SIMPLEPERF_DEBUG, KP_SIMPLEPERF_DEBUG, BOOKKEEPING },
	};

	kp_each_in(known, types, KP_LENGTH(types))
		if (type >= known->first && type <= known->last)
			return known->topic;
	return UNKNOWN;
}

void kp_perf_pass_over(struct kp_perf_data *data, uint32_t type)
{
	struct kp_unread *unread = &data->unread;
	const enum topic topic = topic_of(type);

	unread->topics |= 1U << topic;
	if (topic == UNKNOWN) {
		kp_index_add(&data->report->arena, &unread->unknown_types, &type, sizeof(type));
		unread->nr_unknown++;
	}
}

/* Of PERF_SAMPLE_..., whose later names some systems' headers lack. */
#define BIT(number) (UINT64_C(1) << (number))
#define NR_KNOWN_FIELDS 25

static const struct {
	uint64_t bits;
	const char *name;
} fields[] = {
	{ PERF_SAMPLE_READ, "counter values that have no ids" },
	{ PERF_SAMPLE_RAW, "raw data (such as tracepoints' fields)" },
	{ PERF_SAMPLE_BRANCH_STACK, "branch stacks" },
	{ PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR, "data addresses" },
	{ PERF_SAMPLE_DATA_SRC, "data sources" },
	{ PERF_SAMPLE_WEIGHT | BIT(24), "weights" },
	{ PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR, "registers" },
	{ PERF_SAMPLE_TRANSACTION, "transactions" },
	{ BIT(20), "pieces of a hardware trace (AUX)" },
	{ BIT(21), "cgroups" },
	{ BIT(22) | BIT(23), "page sizes" },
	{ ~(BIT(NR_KNOWN_FIELDS) - 1), "fields of unknown kinds" },
};

static uint64_t unread_fields(const struct perf_event_attr *attr)
{
	uint64_t bits = attr->sample_type;

	if (attr->read_format & PERF_FORMAT_ID)
		bits &= ~(uint64_t)PERF_SAMPLE_READ;
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		bits &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	/* perf adds these to --call-graph by itself. */
	if (bits & PERF_SAMPLE_STACK_USER)
		bits &= ~(uint64_t)(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
	if (bits & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN))
		bits &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	return bits;
}

static void warn_of_fields(struct kp_perf_data *data)
{
	char list[512] = "";
	uint64_t bits = 0;

	for (size_t i = 0; i < data->attrs.length; i++) {
		const struct perf_event_attr *attr = &data->attrs.items[i];

		if (!data->facts.items[i].has_samples)
			continue;
		bits |= unread_fields(attr);
		if (attr->freq && !(attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)))
			kp_report_warn(
				data->report,
				"the samples of %s have no periods; as in perf, its values are "
				"samples times their frequency, and no counts",
				data->report->events.items[i].name);
	}
	kp_each_in(field, fields, KP_LENGTH(fields))
		if (bits & field->bits)
			kp_append(list, sizeof(list), "%s%s", *list ? ", " : "", field->name);
	if (*list)
		kp_report_warn(data->report, "its samples also hold what kpshim does not read: %s",
			       list);
	if (data->unread.nr_stack_copies)
		kp_report_warn(data->report,
			       "the stack copies of %lu samples are not unwound, so their callers "
			       "are missing: %s",
			       data->unread.nr_stack_copies,
			       data->report->host.arch
				       ? "they are from another architecture"
				       : "the file does not say which architecture they are from");
}

static void warn_of_records(struct kp_perf_data *data)
{
	const struct kp_unread *unread = &data->unread;
	const size_t nr_types = unread->unknown_types.keys.length;
	char list[512] = "", types[128] = "";

	for (size_t topic = 0; topic < NR_TOPICS; topic++)
		if (topics[topic] && unread->topics >> topic & 1)
			kp_append(list, sizeof(list), "%s%s", *list ? ", " : "", topics[topic]);
	if (*list)
		kp_report_warn(data->report,
			       "the recording also holds what kpshim does not read: %s", list);
	kp_each_in(key, unread->unknown_types.keys.items, KP_MIN(nr_types, MAX_LISTED_TYPES))
		kp_append(types, sizeof(types), "%s%u", *types ? ", " : "",
			  *(const uint32_t *)key->bytes);
	if (nr_types)
		kp_report_warn(data->report, "%lu records of unknown types are not read: %s%s",
			       unread->nr_unknown, types,
			       nr_types > MAX_LISTED_TYPES ? ", ..." : "");
}

/* Why having no samples says nothing about an event; or NULL, if it does. */
static const char *reason_for_none(const struct kp_perf_data *data, size_t event)
{
	const struct perf_event_attr *attr = &data->attrs.items[event];
	const struct kp_event_facts *facts = &data->facts.items[event];

	if (facts->has_samples || facts->was_read)
		return NULL;
	if (facts->has_trace || (data->unread.topics >> TRACE & 1 && attr->type >= PERF_TYPE_MAX))
		return "it wrote a hardware trace (AUX), which kpshim does not decode; "
		       "'perf inject --itrace' makes samples of it";
	if (!attr->sample_period)
		return "it was counted and not sampled, and no sample has its count";
	if (data->unread.nr_unknown && !data->has_samples)
		return "its samples may be in the records of unknown types";
	return NULL;
}

void kp_perf_tell_unread(struct kp_perf_data *data)
{
	for (size_t i = 0; i < data->attrs.length && !kp_perf_is_stat(data); i++) {
		const char *reason = reason_for_none(data, i);

		if (reason)
			kp_perf_make_unavailable(data, i, reason);
	}
	data->unread.topics |= (uint32_t)data->import->has_kernel_copy << KERNEL_COPY;
	warn_of_records(data);
	warn_of_fields(data);
}

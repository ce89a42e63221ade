/* Events' names. A file has several places for them, which may come before the events do. */
#include "core/count/plan.h"
#include "formats/perfdata/perfdata.h"

void kp_perf_add_name(struct kp_perf_data *data, enum kp_name_source source, uint64_t first,
		      uint64_t second, struct kp_bytes name)
{
	const char *text = kp_perf_name_text(&data->report->arena, name);

	if (text)
		*kp_push(&data->report->arena, &data->names) =
			(struct kp_perf_name){ source, first, second, text };
}

void kp_perf_take_event_type(struct kp_perf_data *data, struct kp_bytes entry)
{
	const uint64_t config = kp_take_u64(&entry);

	kp_perf_add_name(data, KP_NAME_OF_CONFIG, PERF_TYPE_TRACEPOINT, config, entry);
}

/* Takes the text before the next `mark`, and that. */
static struct kp_bytes take_until(struct kp_bytes *bytes, char mark)
{
	const uint8_t *end = bytes->left ? memchr(bytes->at, mark, bytes->left) : NULL;
	const struct kp_bytes part = kp_take(bytes, end ? (size_t)(end - bytes->at) : bytes->left);

	kp_take(bytes, end != NULL);
	return part;
}

#define text_of(bytes) kp_bytes_text(bytes, (char[256]){ 0 }, 256)

/* A format begins "name: sched_switch\nID: 316\n". */
static void take_format(struct kp_perf_data *data, const char *system, struct kp_bytes format)
{
	const char *name = kp_after(text_of(take_until(&format, '\n')), "name: ");
	const char *number = kp_after(text_of(take_until(&format, '\n')), "ID: ");
	char text[KP_PERF_NAME_SIZE];
	uint64_t id;

	if (name && number && kp_parse_number(number, 10, &id))
		kp_perf_add_name(
			data, KP_NAME_OF_CONFIG, PERF_TYPE_TRACEPOINT, id,
			(struct kp_bytes){ (const uint8_t *)text,
					   kp_format(text, sizeof(text), "%s:%s", system, name),
					   false });
}

static void take_formats(struct kp_perf_data *data, const char *system, struct kp_bytes *bytes)
{
	for (uint32_t left = kp_take_u32(bytes); left && !bytes->overrun; left--)
		take_format(data, system, kp_take(bytes, kp_take_u64(bytes)));
}

void kp_perf_name_tracepoints(struct kp_perf_data *data, struct kp_bytes bytes)
{
	/* The magic and version; the byte order and two sizes; two headers' formats. */
	take_until(&bytes, '\0');
	kp_take(&bytes, 6);
	for (int i = 0; i < 2; i++) {
		take_until(&bytes, '\0');
		kp_take(&bytes, kp_take_u64(&bytes));
	}
	take_formats(data, "ftrace", &bytes);
	for (uint32_t left = kp_take_u32(&bytes); left && !bytes.overrun; left--)
		take_formats(data, text_of(take_until(&bytes, '\0')), &bytes);
}

void kp_perf_take_simpleperf_names(struct kp_perf_data *data, struct kp_bytes bytes)
{
	while (bytes.left) {
		const bool has_names =
			kp_equal(text_of(take_until(&bytes, '\0')), "event_type_info");
		struct kp_bytes lines = take_until(&bytes, '\0');

		while (has_names && lines.left) {
			const struct kp_bytes name = take_until(&lines, ',');
			uint64_t type, config;

			if (kp_parse_number(text_of(take_until(&lines, ',')), 10, &type) &&
			    kp_parse_number(text_of(take_until(&lines, '\n')), 10, &config))
				kp_perf_add_name(data, KP_NAME_OF_CONFIG, type, config, name);
		}
	}
}

static const char *pmu_name(const struct kp_perf_data *data, uint64_t type)
{
	kp_each(name, &data->names)
		if (name->source == KP_NAME_OF_PMU && name->first == type)
			return name->text;
	return NULL;
}

static const char *modifiers_of(struct kp_arena *arena, const struct perf_event_attr *attr)
{
	const bool has_scope = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	const bool shows_guest =
		attr->exclude_host || attr->exclude_guest == (has_scope || attr->precise_ip);

	return kp_arena_format(arena, "%s%s%s%.*s%s%s",
			       has_scope && !attr->exclude_kernel ? "k" : "",
			       has_scope && !attr->exclude_user ? "u" : "",
			       has_scope && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip,
			       "ppp", shows_guest && !attr->exclude_host ? "H" : "",
			       shows_guest && !attr->exclude_guest ? "G" : "");
}

/* As perf spells the kernel's own events, whatever other tools called them; or NULL. */
static const char *generic_name(const struct kp_perf_data *data, const struct perf_event_attr *attr)
{
	struct kp_arena *arena = &data->report->arena;
	const char *modifiers = modifiers_of(arena, attr), *colon = *modifiers ? ":" : "";
	const char *core = attr->config >> 32 ? pmu_name(data, attr->config >> 32) : NULL;
	struct kp_generic generic;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		return kp_arena_format(arena, "mem:0x%llx:%s%s%s%s%s", attr->bp_addr,
				       attr->bp_type & 1 ? "r" : "", attr->bp_type & 2 ? "w" : "",
				       attr->bp_type & 4 ? "x" : "", colon, modifiers);
	for (size_t i = 0; attr->type < PERF_TYPE_MAX && kp_generic_at(i, &generic); i++)
		if (generic.type == attr->type &&
		    generic.config == (attr->config & PERF_HW_EVENT_MASK))
			return core ? kp_arena_format(arena, "%s/%s/%s", core, generic.name,
						      modifiers)
				    : kp_arena_format(arena, "%s%s%s", generic.name, colon,
						      modifiers);
	return NULL;
}

static const char *name_from_attr(const struct kp_perf_data *data,
				  const struct perf_event_attr *attr)
{
	struct kp_arena *arena = &data->report->arena;
	static const char *const tool_times[] = { "duration_time", "user_time", "system_time" };
	const char *generic = generic_name(data, attr), *pmu = pmu_name(data, attr->type);
	const char *modifiers = modifiers_of(arena, attr);

	if (generic)
		return generic;
	if (attr->type == KP_PERF_TYPE_TOOL && attr->config - 1 < KP_LENGTH(tool_times))
		return tool_times[attr->config - 1];
	kp_each(name, &data->names)
		if (name->source == KP_NAME_OF_CONFIG && name->first == attr->type &&
		    name->second == attr->config)
			return name->text;
	if (attr->type == PERF_TYPE_RAW)
		return kp_arena_format(arena, "r%llx%s%s", attr->config, *modifiers ? ":" : "",
				       modifiers);
	return kp_arena_format(arena, "%s/config=0x%llx/%s",
			       pmu ? pmu : kp_arena_format(arena, "type=%u", attr->type),
			       attr->config, modifiers);
}

static void give_names(struct kp_perf_data *data, enum kp_name_source source)
{
	kp_each(name, &data->names) {
		const size_t by_id = kp_perf_event_by_id(data, name->first),
			     event = by_id == KP_NOT_FOUND ? name->second : by_id;

		if (name->source == source && event < data->attrs.length)
			data->report->events.items[event].name = name->text;
	}
}

void kp_perf_name_events(struct kp_perf_data *data)
{
	struct kp_report *report = data->report;
	struct kp_index taken = { 0 };

	give_names(data, KP_NAME_DESCRIBED);
	give_names(data, KP_NAME_UPDATED);
	for (size_t i = 0; i < report->events.length; i++) {
		struct kp_column *event = &report->events.items[i];

		event->name =
			event->name ? event->name : name_from_attr(data, &data->attrs.items[i]);
		while (kp_index_add_text(&report->arena, &taken, event->name) < i)
			event->name = kp_arena_format(&report->arena, "%s#%zu", event->name, i + 1);
	}
}

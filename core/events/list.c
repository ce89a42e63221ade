/* The syntax of an event list: commas, {groups} and @presets. */
#include "core/events/names.h"
#include "core/events/pfm.h"

#include <errno.h>
#include <string.h>

#define LIFE "user-time,system-time,run-queue-time,blocked-time"

const struct kp_preset kp_presets[] = {
	{ "@default", "task-clock,page-faults,context-switches,cpu-migrations,"
		      "cycles,instructions,branches,branch-misses," LIFE },
	{ "@software", "task-clock,page-faults,context-switches,cpu-migrations" },
	{ "@cache", "cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses" },
	{ "@branch", "branches,branch-misses" },
	{ "@sched", "task-clock,context-switches,cpu-migrations" },
	{ "@wait", LIFE ",voluntary-switches,involuntary-switches,read-bytes,write-bytes" },
	{ "@memory", "page-faults,minor-faults,major-faults" },
	{ "@tlb", "dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses" },
	{ "@topdown", KP_TOPDOWN_EVENTS },
};
const size_t kp_nr_presets = KP_LENGTH(kp_presets);

struct parser {
	const struct kp_event_sources *sources;
	struct kp_arena *arena;
	struct kp_events *events;
	struct kp_strings *warnings;
	uint32_t nr_braces;
	uint32_t open_braces;
	char modifiers[16]; /* of the open group */
	bool overflowed;
	const char *modifiers_of[KP_MAX_EVENTS];
};

#define warn(parser, ...) kp_strings_addf((parser)->arena, (parser)->warnings, __VA_ARGS__)

static struct kp_event *find(const struct kp_events *events, const char *name, size_t length)
{
	kp_each_in(event, events->items, length)
		if (kp_equal(event->name, name))
			return event;
	return NULL;
}

static void add_event(struct parser *parser, const char *name, bool requested)
{
	struct kp_event *event = find(parser->events, name, parser->events->length);

	if (event && *parser->modifiers) {
		name = kp_arena_format(parser->arena, "%s:%s", name, parser->modifiers);
		event = find(parser->events, name, parser->events->length);
	}
	if (event) {
		event->requested |= requested;
		if (parser->open_braces && event->braces)
			warn(parser, "event '%s' is listed twice and stays in its first group",
			     name);
		else if (parser->open_braces)
			event->braces = parser->open_braces;
		return;
	}
	if (parser->events->length == KP_MAX_EVENTS) {
		if (!parser->overflowed)
			warn(parser,
			     "at most %d events can be counted: '%s' and those after it are left "
			     "out",
			     KP_MAX_EVENTS, name);
		parser->overflowed = true;
		return;
	}
	event = kp_push(parser->arena, parser->events);
	if (!event)
		return;
	*event = (struct kp_event){ .name = name,
				    .braces = parser->open_braces,
				    .requested = requested };
	if (*parser->modifiers)
		parser->modifiers_of[parser->events->length - 1] =
			kp_arena_copy(parser->arena, parser->modifiers);
}

static void add_all(struct parser *parser, const char *list, bool requested)
{
	char *rest = kp_arena_copy(parser->arena, list);

	for (const char *event; (event = kp_next_item(&rest, ','));)
		add_event(parser, event, requested);
}

/* Its events depend on the CPU, and form a group, as their shares must be of the same time. */
static void add_topdown(struct parser *parser)
{
	const char *list = kp_topdown_events(kp_pmus_root(parser->sources), parser->arena);
	const uint32_t outer = parser->open_braces;
	const size_t first = parser->events->length;

	if (!outer && !find(parser->events, "topdown-retiring", first))
		parser->open_braces = ++parser->nr_braces;
	add_all(parser, list ? list : KP_TOPDOWN_EVENTS, true);
	parser->open_braces = outer;
	for (size_t i = first; !list && i < parser->events->length; i++)
		parser->events->items[i].problem =
			"@topdown is not available: the kernel names no top-down events for this "
			"CPU, as on AMD, on Arm and in most VMs";
}

static void add_preset(struct parser *parser, const char *name)
{
	struct kp_nearest nearest;

	if (kp_equal_any_case(name, "@topdown")) {
		add_topdown(parser);
		return;
	}
	kp_each_in(preset, kp_presets, kp_nr_presets) {
		if (kp_equal_any_case(name, preset->name)) {
			add_all(parser, preset->events, preset != kp_presets);
			return;
		}
	}
	kp_nearest_init(&nearest, name);
	nearest.distance = SIZE_MAX;
	kp_each_in(preset, kp_presets, kp_nr_presets)
		kp_nearest_offer(&nearest, preset->name);
	warn(parser, "unknown preset '%.*s'; did you mean '%s'?", KP_MAX_EVENT_NAME, name,
	     nearest.best);
}

static const char *item_end(const char *text)
{
	while (*text && !strchr(",{}\n", *text))
		text++;
	return text;
}

/* Commas between the slashes of pmu/a=1,b=2/ do not end an event, if those slashes do close. */
static const char *event_end(const char *text)
{
	const char *end = item_end(text);
	const char *opening = memchr(text, '/', (size_t)(end - text));
	const char *closing = opening && !kp_after(text, "mem:") ? strchr(opening + 1, '/') : NULL;
	char tail[16];

	if (!closing || closing < end)
		return end;
	kp_format(tail, sizeof(tail), "%.*s", (int)(item_end(closing) - closing - 1), closing + 1);
	return kp_apply_modifiers(&(struct perf_event_attr){ 0 }, kp_trim(tail)) ? item_end(closing)
										 : end;
}

static void open_group(struct parser *parser, const char *text)
{
	const char *closing = strchr(text, '}');

	if (parser->open_braces) {
		warn(parser, "event groups do not nest: an inner '{' is ignored");
		return;
	}
	parser->open_braces = ++parser->nr_braces;
	if (!closing) {
		warn(parser, "an event group lacks its '}': it takes the rest of the list");
		return;
	}
	while (kp_is_blank(closing[1]))
		closing++;
	if (closing[1] == ':')
		kp_format(parser->modifiers, sizeof(parser->modifiers), "%.*s",
			  (int)(item_end(closing + 2) - closing - 2), closing + 2);
	kp_trim(parser->modifiers);
}

static const char *close_group(struct parser *parser, const char *text)
{
	if (!parser->open_braces)
		warn(parser, "a '}' that closes no event group is ignored");
	parser->open_braces = 0;
	parser->modifiers[0] = '\0';
	while (kp_is_blank(*text))
		text++;
	return *text == ':' ? item_end(text) : text;
}

static void split(struct parser *parser, const char *text)
{
	while (*text && !parser->overflowed && parser->warnings->length < KP_MAX_EVENTS) {
		if (*text == ',' || kp_is_blank(*text)) {
			text++;
		} else if (*text == '{') {
			open_group(parser, text++);
		} else if (*text == '}') {
			text = close_group(parser, text + 1);
		} else {
			const char *end = event_end(text);
			int length = (int)(end - text);

			while (kp_is_blank(text[length - 1]))
				length--;

			const char *name = kp_arena_format(parser->arena, "%.*s", length, text);

			if (*name == '@')
				add_preset(parser, name);
			else
				add_event(parser, name, true);
			text = end;
		}
	}
}

/* Everything that no resolver knew goes to libpfm4 at once: loading it is slow. */
static void ask_pfm(struct parser *parser, struct kp_event **unknown, size_t nr_unknown)
{
	struct kp_pfm_query *queries = kp_arena_alloc(parser->arena, nr_unknown * sizeof(*queries));
	struct kp_error err;

	if (!queries)
		return;
	for (size_t i = 0; i < nr_unknown; i++)
		queries[i].name = unknown[i]->name;
	if (parser->sources->ask_pfm)
		parser->sources->ask_pfm(queries, nr_unknown);
	for (size_t i = 0; i < nr_unknown; i++) {
		if (queries[i].found) {
			unknown[i]->attr = queries[i].attr;
			unknown[i]->problem = NULL;
			if (queries[i].attr.type >= PERF_TYPE_MAX)
				kp_pmu_identify(kp_pmus_root(parser->sources), parser->arena,
						unknown[i]);
			continue;
		}
		kp_explain_unknown(queries[i].name, parser->sources, queries[i].nearest,
				   queries[i].problem, &err);
		unknown[i]->problem = kp_arena_format(parser->arena, "%s", err.text);
	}
}

static void resolve_all(struct parser *parser)
{
	struct kp_event *unknown[KP_MAX_EVENTS];
	size_t nr_unknown = 0;
	struct kp_error err;

	kp_each(event, parser->events) {
		if (event->problem)
			continue;

		const char *typed = event->name;
		int ret = kp_event_resolve(event, parser->sources, parser->arena, &err);

		if (ret == -ENOENT) {
			event->problem = "unknown event";
			unknown[nr_unknown++] = event;
		} else if (ret) {
			event->problem = kp_arena_format(parser->arena, "%s", err.text);
		}
		/* A name= term must not take another event's key. */
		kp_each(other, parser->events)
			if (typed != event->name && other != event &&
			    kp_equal(other->name, event->name))
				event->name = typed;
	}
	if (nr_unknown)
		ask_pfm(parser, unknown, nr_unknown);
}

void kp_events_parse(const char *list, const struct kp_event_sources *sources,
		     struct kp_arena *arena, struct kp_events *events, struct kp_strings *warnings)
{
	struct parser parser = {
		.sources = sources, .arena = arena, .events = events, .warnings = warnings
	};

	*events = (struct kp_events){ 0 };
	split(&parser, list ? list : "");
	if (!events->length)
		split(&parser, kp_presets[0].name);
	resolve_all(&parser);
	for (size_t i = 0; i < events->length; i++) {
		const char *modifiers = parser.modifiers_of[i];

		if (modifiers && !kp_apply_modifiers(&events->items[i].attr, modifiers))
			events->items[i].problem = kp_arena_format(
				arena, "its group has an unknown modifier '%s'", modifiers);
	}
	kp_topdown_group(kp_pmus_root(sources), events, parser.nr_braces, arena);
}

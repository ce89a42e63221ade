#include "core/report/report.h"

#include "core/base/text.h"

#include <string.h>

void kp_report_init(struct kp_report *report, const char *trigger)
{
	*report = (struct kp_report){
		.trigger = trigger,
		.final = true,
		.sequence = KP_NONE,
		.nr_runs = KP_NONE,
		.nr_processes = KP_NONE,
		.nr_commands = KP_NONE,
		.nr_ranks = KP_NONE,
		.nr_top_functions = KP_NONE,
		.lost_records = KP_NONE,
		.moment_stride = KP_NONE,
		.shortest_wait_ns = KP_NONE,
		.process = { .pid = KP_NONE,
			     .ppid = KP_NONE,
			     .started_monotonic_ns = KP_NONE,
			     .elapsed_ns = KP_NONE,
			     .exit_code = KP_NONE,
			     .signal = KP_NONE,
			     .rank = KP_NONE,
			     .max_rss_bytes = KP_NONE },
		.host = { .nr_cpus = KP_NONE, .perf_event_paranoid = INT64_MIN },
	};
}

void kp_report_deinit(struct kp_report *report)
{
	kp_arena_deinit(&report->arena);
}

static bool has_stray_bytes(const char *text)
{
	while (*text && kp_utf8_length(text))
		text += kp_utf8_length(text);
	return *text;
}

/* In JSON all stray bytes are alike, so one such key could replace another. */
static const char *distinct_key(struct kp_arena *arena, const struct kp_tags *tags, const char *key)
{
	const char *numbered = NULL;

	kp_each(tag, tags)
		if (!numbered && has_stray_bytes(key) && has_stray_bytes(tag->key) &&
		    !kp_equal(key, tag->key))
			numbered = kp_arena_format(arena, "%s (%zu)", key, tags->length + 1);
	return numbered ? numbered : key;
}

void kp_tags_parse(struct kp_arena *arena, const char *list, struct kp_tags *tags,
		   struct kp_strings *warnings)
{
	char *rest = list ? kp_arena_copy(arena, list) : NULL;

	for (char *item; (item = kp_next_item(&rest, ','));) {
		char *equals = strchr(item, '=');

		if (!equals || equals == item) {
			kp_strings_addf(arena, warnings, "KPSHIM_TAGS: '%s' is not key=value",
					item);
			continue;
		}

		*equals = '\0';

		const char *key = distinct_key(arena, tags, kp_trim(item));
		struct kp_tag *tag = kp_push(arena, tags);

		if (tag)
			*tag = (struct kp_tag){ key, kp_trim(equals + 1) };
	}
}

static int64_t days_in_month(int64_t year, int64_t month)
{
	static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return days[month] + (month == 1 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

/* gmtime_r() takes a lock and may read time zone files, so the shim cannot call it. */
void kp_format_timestamp(int64_t realtime_ns, char text[KP_TIMESTAMP_SIZE])
{
	int64_t seconds = realtime_ns / KP_SECOND, days = seconds / 86400, year = 1970, month = 0;

	while (days >= days_in_month(year, month)) {
		days -= days_in_month(year, month);
		month = (month + 1) % 12;
		year += !month;
	}
	kp_format(text, KP_TIMESTAMP_SIZE, "%04ld-%02ld-%02ldT%02ld:%02ld:%02ld.%03ldZ", year,
		  month + 1, days + 1, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
		  realtime_ns / KP_MS % 1000);
}

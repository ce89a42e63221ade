#include "cli/run/remainder.h"

#include "cli/run/losses.h"
#include "core/base/file.h"
#include "core/base/sys.h"

/*
 * The loader and the writing of a report are outside every row, and are no unseen work. A long
 * report gets more slack: the time that it takes to read, which is about that of writing it.
 */
#define SLACK_PER_REPORT_NS (5 * KP_MS)
#define UNSEEN_SHARE 0.05

struct kp_strings kp_directory_news(struct kp_directory *directory)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	struct kp_strings news = { 0 };

	kp_dir_open(&dir, "%s", directory->path);
	for (const char *name; (name = kp_dir_next(&dir));) {
		const size_t nr_seen = directory->seen.keys.length;

		if (kp_ends_with(name, ".json") &&
		    kp_index_add_text(&kp_scratch, &directory->seen, name) == nr_seen)
			kp_strings_addf(&kp_scratch, &news, "%s%s", directory->path, name);
	}
	return news;
}

/* Notes the events that only the shim counted in `inside`. */
static void subtract(struct kp_report *whole, const struct kp_report *part,
		     struct kp_strings *inside)
{
	for (size_t i = 0; i < part->events.length; i++) {
		const char *name = part->events.items[i].name;
		const size_t at = kp_report_find_event(whole, name);

		if (at != KP_NOT_FOUND)
			whole->totals[at].value -=
				KP_MIN(whole->totals[at].value, part->totals[i].value);
		else if (part->totals[i].known && !kp_strings_have(inside, name))
			kp_strings_add(&whole->arena, inside, kp_arena_copy(&whole->arena, name));
	}
}

static void keep_values(struct kp_report *whole, bool has_survivors)
{
	for (size_t i = 0; i < whole->events.length; i++) {
		struct kp_count *total = &whole->totals[i];
		const bool was_partial = total->partial;

		/* What only the shim can count is not missing from its reports. */
		*total = total->known ? kp_count_exact(has_survivors ? 0 : total->value)
				      : KP_EMPTY_SUM;
		total->partial = total->known && (has_survivors || was_partial);
	}
	if (has_survivors)
		kp_report_warn(whole, "some processes outlived the command; their work is in the "
				      "reports that they write when they end");
}

static void add_unknown(struct kp_report *whole, const char *name)
{
	const size_t event = kp_report_add_event(
		whole,
		&(struct kp_column){
			.name = name,
			.status = "unavailable",
			.group = KP_NONE,
			.reason = "it was counted only where the shim was loaded; use --outside" });

	whole->totals[event] = (struct kp_count){ 0 };
}

void kp_keep_remainder(struct kp_report *whole, struct kp_directory *directory, bool has_survivors,
		       struct kp_inputs *inputs)
{
	const struct kp_strings news = kp_directory_news(directory);
	const bool has_losses = kp_collect_losses(whole, directory->path);
	const size_t clock = kp_report_find_event(whole, "task-clock");
	const double whole_ns = clock == KP_NOT_FOUND ? 0 : (double)whole->totals[clock].value;
	struct kp_strings inside = { 0 };
	struct kp_report part;
	int64_t nr_parts = 0, slack_ns = 0;

	kp_each(path, &news) {
		const int64_t start_ns = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (kp_try_report(*path, &part) && kp_equal(part.run_id, whole->run_id) &&
		    part.final) {
			subtract(whole, &part, &inside);
			kp_inputs_add(inputs, *path);
			nr_parts++;
			slack_ns += SLACK_PER_REPORT_NS + kp_clock_ns(CLOCK_THREAD_CPUTIME_ID) -
				    start_ns;
		}
		kp_report_deinit(&part);
	}
	whole->nr_processes = !nr_parts;
	if (nr_parts)
		keep_values(whole, has_survivors);
	else
		kp_report_warn(whole, "the shim left no final report, so there are only totals of "
				      "software events; --outside gives more");
	if (has_losses ||
	    (whole_ns > 0 && (double)whole->totals[clock].value >
				     KP_MAX(UNSEEN_SHARE * whole_ns, (double)slack_ns)))
		kp_each(name, &inside)
			add_unknown(whole, *name);
	for (size_t i = 0; i < whole->events.length; i++) {
		whole->totals[i].partial |= has_losses && whole->totals[i].known;
		whole->unattributed[i] = (struct kp_count){ .value = whole->totals[i].value,
							    .known = whole->totals[i].known,
							    .absent = whole->totals[i].absent };
	}
}

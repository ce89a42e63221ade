/* Each process's title or command line. The kernel tells of no change, so it is read again. */
#include "core/base/sys.h"
#include "core/watch/family.h"

#include <string.h>

/* Most processes take a title soon after their start. */
#define YOUTH_NS KP_SECOND
#define YOUNG_PAUSE_NS (50 * KP_MS)
#define OLD_PAUSE_NS KP_SECOND

/* A title may change for ever, so its memory is used again. */
static void read_title(struct kp_watch *watch, const struct kp_row *row, struct kp_title *title)
{
	char text[KP_COMMAND_SIZE];
	const bool is_title = kp_read_command((pid_t)row->pid, text);
	const size_t size = strlen(text) + 1;

	/* Of a command's short processes we would catch only some, and others in each repeat. */
	if (!*text || (!is_title && watch->spec.subject != KP_WATCH_PROCESS))
		return;
	if (size > title->room) {
		title->room = KP_MAX(size, 2 * title->room);
		title->text = kp_arena_take(&watch->report.arena, title->room);
	}
	memcpy(title->text, text, size);
	title->program = row->program;
}

void kp_titles_poll(struct kp_watch *watch, struct kp_family *family, bool must)
{
	const int64_t now_ns =
		kp_scene_time(&family->scene, (uint64_t)kp_clock_ns(CLOCK_MONOTONIC));

	if (!watch->spec.keeps_titles || (!must && now_ns < family->titles_due_ns))
		return;
	family->titles_due_ns = now_ns + YOUNG_PAUSE_NS;
	for (size_t i = 0; i < family->members.length; i++) {
		const struct kp_row *row = &watch->report.threads.items[i];
		struct kp_title *title = &family->members.items[i].title;

		if (row->pid != row->tid || *row->state != 'r' || (!must && now_ns < title->due_ns))
			continue;
		read_title(watch, row, title);
		title->due_ns = now_ns - row->start_ns < YOUTH_NS ? 0 : now_ns + OLD_PAUSE_NS;
	}
}

void kp_titles_settle(struct kp_watch *watch, const struct kp_family *family)
{
	struct kp_row *rows = watch->report.threads.items;

	for (size_t i = 0; i < family->members.length; i++) {
		const size_t leader = family->members.items[i].leader;
		const struct kp_title *title = leader < family->members.length
						       ? &family->members.items[leader].title
						       : NULL;

		/* An exec since the last reading has made it stale. */
		rows[i].command = title && kp_equal(title->program, rows[leader].program)
					  ? title->text
					  : NULL;
	}
}

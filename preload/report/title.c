#include "preload/report/title.h"

#include "core/report/model.h"
#include "preload/process/process.h"

/* dirname() and strtok() only cut the name short, which makes no title. */
static bool is_overwritten(const char *now, const char *original)
{
	for (;; now++, original++) {
		if (*now && *now != *original)
			return true;
		if (!*original)
			return false;
	}
}

/* /proc/self/cmdline has the same, and would cost every program three system calls. */
const char *kp_own_title(struct kp_arena *arena)
{
	const char *now = kp_config.title,
		   *original = now ? *kp_config.process.command.items : NULL;

	if (!original || !is_overwritten(now, original))
		return NULL;

	char *title = kp_arena_take(arena, KP_COMMAND_SIZE);
	size_t length = 0;

	if (!title)
		return NULL;
	while (length < KP_COMMAND_SIZE - 1 && (title[length] = now[length]))
		length++;
	while (length && title[length - 1] == ' ')
		length--;
	title[length] = '\0';
	return length ? title : NULL;
}

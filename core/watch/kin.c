#include "core/watch/kin.h"

#include "core/base/file.h"
#include "core/base/sys.h"

#include <string.h>

#define STAT_STATE 3
#define STAT_PARENT 4
#define STAT_NR_THREADS 20

struct link {
	int32_t pid, parent;
};

bool kp_numbers_have(const struct kp_numbers *numbers, int32_t number)
{
	kp_each(item, numbers)
		if (*item == number)
			return true;
	return false;
}

/* 0 for a process that has ended. The process's own file would add up all its threads. */
static int32_t parent_of(const char *pid)
{
	char text[1024];
	uint64_t parent;

	if (kp_read_text(text, sizeof(text), "/proc/%s/task/%s/stat", pid, pid) <= 0)
		return 0;

	const char *nr_threads = kp_find_position(text, STAT_NR_THREADS);

	if (!nr_threads ||
	    (*kp_find_position(text, STAT_STATE) == 'Z' && kp_after(nr_threads, "1 ")))
		return 0;
	return kp_scan_number(kp_find_position(text, STAT_PARENT), 10, &parent) ? (int32_t)parent
										: 0;
}

/* Not every kernel lists a thread's children, and those that do may skip some. */
void kp_add_descendants(struct kp_arena *arena, struct kp_numbers *pids)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch = { 0 };
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;
	KP_LIST(struct link) links = { 0 };
	const int32_t self = kp_sys(SYS_getpid);
	uint64_t pid;

	kp_dir_open(&dir, "/proc");
	for (const char *name; (name = kp_dir_next(&dir));)
		if (kp_parse_number(name, 10, &pid) && (int32_t)pid != self &&
		    !kp_numbers_have(pids, (int32_t)pid))
			*kp_push(&scratch, &links) = (struct link){ (int32_t)pid, parent_of(name) };
	for (size_t i = 0; i < pids->length; i++)
		kp_each(link, &links)
			if (link->parent == pids->items[i])
				*kp_push(arena, pids) = link->pid;
}

/* A title is one text in the place of all the words, with blanks in it or padding after it. */
bool kp_read_command(pid_t pid, char text[KP_COMMAND_SIZE])
{
	const int ret = kp_read_text(text, KP_COMMAND_SIZE, "/proc/%d/cmdline", pid);
	const size_t size = (size_t)KP_MAX(ret, 0), first = strlen(text);
	const bool is_odd = strchr(text, ' ') || size > first + 1;
	size_t length = size;

	while (length && (!text[length - 1] || text[length - 1] == ' '))
		text[--length] = '\0';
	for (size_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return length && length <= first && is_odd;
}

#include "core/sample/jit.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"
#include "core/sample/started.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_MAP_SIZE ((off_t)256 << 20)
/* Both a file's time and a process's start are in ticks. */
#define TICKS_NS (30 * KP_MS)

/* The last number of a line of /proc/PID/status, or 0. */
static uint32_t last_number(const char *status, const char *key)
{
	uint64_t number = 0;

	for (const char *at = kp_find_field(status, key); at && *at != '\n';) {
		at = kp_scan_number(at, 10, &number);
		at = at && *at == '\t' ? at + 1 : NULL;
	}
	return (uint32_t)number;
}

static void locate(struct kp_jit *jit, uint32_t pid)
{
	char text[4096];
	struct stat theirs, ours;
	const int64_t start_ns = kp_started_at(pid);

	if (start_ns < 0 || kp_read_text(text, sizeof(text), "/proc/%u/status", pid) <= 0)
		return;
	jit->is_located = true;
	jit->inner_pid = last_number(text, "NSpid");
	jit->owner = last_number(text, "Uid");
	jit->earliest_ns = kp_wall_time((uint64_t)start_ns);
	kp_format(text, sizeof(text), "/proc/%u/root/tmp", pid);
	if (stat(text, &theirs) ||
	    (!stat("/tmp", &ours) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
		return;
	jit->has_folder = kp_descriptor_borrow();
	if (jit->has_folder)
		jit->folder = kp_open_at(AT_FDCWD, text, O_PATH | O_DIRECTORY);
	else
		jit->inner_pid = 0;
}

/* Anyone can put a file in /tmp, and maps stay there after their processes. */
static int open_map(const struct kp_jit *jit, uint32_t pid)
{
	char path[32];
	struct stat status;

	kp_format(path, sizeof(path), "%sperf-%u.map", jit->has_folder ? "" : "/tmp/",
		  jit->inner_pid ? jit->inner_pid : pid);

	const int fd = kp_open_regular(jit->has_folder ? jit->folder : AT_FDCWD, path, O_NOFOLLOW,
				       &status);

	if (fd >= 0 &&
	    (!status.st_uid || status.st_uid == geteuid() || status.st_uid == jit->owner) &&
	    kp_time_ns(status.st_mtim) >= jit->earliest_ns - TICKS_NS &&
	    (!jit->latest_ns || kp_time_ns(status.st_mtim) <= jit->latest_ns))
		return fd;
	kp_close(fd);
	return -1;
}

void kp_jit_hold(struct kp_jit *jit, uint32_t pid)
{
	if (!jit->is_located)
		locate(jit, pid);
	if (jit->has_file || (jit->file = open_map(jit, pid)) < 0)
		return;
	jit->has_file = kp_descriptor_borrow();
	if (!jit->has_file)
		kp_close(jit->file);
}

/* Of a map that is too long, the end has the code that is in use. */
static char *read_lines(int fd, struct kp_arena *arena)
{
	struct stat status;
	const off_t size = fstat(fd, &status) ? 0 : status.st_size,
		    skipped = size - KP_MIN(size, MOST_MAP_SIZE);
	char *text = kp_arena_take(arena, (size_t)(size - skipped) + 1);
	const ssize_t length = pread(fd, text, (size_t)(size - skipped), skipped);

	text[KP_MAX(length, 0)] = '\0';
	return skipped ? strchrnul(text, '\n') : text;
}

static int by_value(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

/* The stretch from one edge of a line's range to the next edge of any. */
struct stretch {
	uint64_t start;
	const char *name;
	size_t skip; /* how many from here on are known to be named */
};

static struct stretch *first_unnamed(struct stretch *from)
{
	for (; from->skip; from += from->skip)
		from->skip += from[from->skip].skip;
	return from;
}

/* Code is replaced, so a later line wins over all that it covers. */
static void flatten(const struct kp_symbol *lines, size_t nr_lines, struct kp_module *names,
		    struct kp_arena *scratch, struct kp_arena *arena)
{
	struct stretch *all = kp_arena_alloc(scratch, 2 * nr_lines * sizeof(*all));
	size_t length = 1;

	for (size_t i = 0; i < 2 * nr_lines; i++)
		all[i].start = lines[i / 2].start + i % 2 * lines[i / 2].size;
	qsort(all, 2 * nr_lines, sizeof(*all), by_value);
	for (size_t i = 1; i < 2 * nr_lines; i++)
		if (all[i].start != all[length - 1].start)
			all[length++] = all[i];
	for (const struct kp_symbol *line = lines + nr_lines; line-- > lines;) {
		struct stretch *at = bsearch(&line->start, all, length, sizeof(*all), by_value);
		const char *name = NULL;

		while (at && (at = first_unnamed(at))->start < line->start + line->size) {
			at->name = name = name ? name : kp_arena_copy(arena, line->name);
			at->skip = 1;
		}
	}
	kp_each_in(at, all, length)
		if (at->name)
			*kp_push(arena, &names->symbols) =
				(struct kp_symbol){ .start = at->start,
						    .size = at[1].start - at->start,
						    .name = at->name };
}

void kp_read_jit_map(int fd, struct kp_module *names, struct kp_arena *arena)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena scratch = { 0 };
	KP_LIST(struct kp_symbol) lines = { 0 };

	/* A line without its end is still being written. */
	for (char *line = read_lines(fd, &scratch), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';

		const uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
		const char *name = kp_trim(line);

		if (start + size > start && *name)
			*kp_push(&scratch, &lines) =
				(struct kp_symbol){ .start = start, .size = size, .name = name };
	}
	if (lines.length)
		flatten(lines.items, lines.length, names, &scratch, arena);
}

const char *kp_jit_name(struct kp_jit *jit, uint32_t pid, uint64_t address, struct kp_arena *arena)
{
	if (!jit->was_read) {
		KP_AUTO_CLOSE const int newest = open_map(jit, pid);

		if (newest >= 0 || jit->has_file)
			kp_read_jit_map(newest >= 0 ? newest : jit->file, &jit->names, arena);
		jit->was_read = true;
	}
	return kp_symbol_at(&jit->names, address);
}

void kp_jit_close(struct kp_jit *jit)
{
	if (jit->has_folder) {
		kp_close(jit->folder);
		kp_descriptor_return();
	}
	if (jit->has_file) {
		kp_close(jit->file);
		kp_descriptor_return();
	}
	*jit = (struct kp_jit){ 0 };
}

/* The code that processes had mapped before we attached. The kernel tells only of what follows. */
#include "core/base/file.h"
#include "core/watch/family.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Processes share a file's module, whatever path leads to it. */
struct files {
	struct kp_arena arena;
	struct kp_index keys;
	KP_LIST(struct kp_module *) modules;
};

struct line {
	struct kp_mapping mapping;
	uint64_t major, minor, inode;
	const char *path;
};

static const char *take_number(const char *text, uint32_t base, uint64_t *number)
{
	text = text ? kp_scan_number(text, base, number) : NULL;
	return text && *text ? text + 1 : text;
}

/* As in "7f00-7f80 r-xp 00026000 fe:01 1234   /usr/lib/libc.so.6". False unless it is code. */
static bool parse_line(char *text, struct line *line)
{
	uint64_t end = 0;

	*line = (struct line){ 0 };
	*strchrnul(text, '\n') = '\0';

	const char *rest = take_number(take_number(text, 16, &line->mapping.start), 16, &end);

	if (!rest || strlen(rest) < sizeof("r-xp") || rest[2] != 'x')
		return false;
	rest = take_number(rest + sizeof("r-xp"), 16, &line->mapping.offset);
	rest = take_number(take_number(rest, 16, &line->major), 16, &line->minor);
	rest = take_number(rest, 10, &line->inode);
	if (!rest)
		return false;
	rest += strspn(rest, " ");
	line->path = *rest ? rest : "//anon";
	line->mapping.size = end - line->mapping.start;
	return true;
}

/* The file may be in a container, or an upgrade may have replaced it. */
static const char *find_file(struct kp_arena *arena, pid_t tid, const struct line *line)
{
	const char *const paths[] = {
		line->path,
		kp_arena_format(arena, "/proc/%d/root%s", tid, line->path),
		kp_arena_format(arena, "/proc/%d/exe", tid),
		kp_arena_format(arena, "/proc/%d/map_files/%lx-%lx", tid, line->mapping.start,
				line->mapping.start + line->mapping.size),
	};
	struct stat status;

	kp_each_in(path, paths, KP_LENGTH(paths))
		if (!stat(*path, &status) && status.st_ino == line->inode)
			return *path;
	/* An overlay may show other numbers than the file beneath it has. */
	return paths[1];
}

static struct kp_module *module_of(struct kp_spaces *spaces, struct files *files, pid_t tid,
				   const struct line *line)
{
	const uint64_t key[] = { line->major, line->minor, line->inode };

	if (!line->inode)
		return kp_spaces_module(spaces, line->path, 0);

	const size_t at = kp_index_add(&files->arena, &files->keys, key, sizeof(key));

	if (at < files->modules.length)
		return files->modules.items[at];

	const char *path = find_file(&files->arena, tid, line);
	struct kp_module *module = kp_spaces_module(spaces, path, kp_hash(0, key, sizeof(key)));

	module->label = kp_arena_format(spaces->arena, "[%s]", kp_basename(line->path));
	/* A path through /proc goes with its process. */
	if (path != line->path)
		kp_module_open(module, NULL, spaces->arena);
	return *kp_push(&files->arena, &files->modules) = module;
}

static void read_mappings(struct kp_spaces *spaces, struct files *files, const struct kp_root *root)
{
	FILE *file = fopen(kp_arena_format(&files->arena, "/proc/%d/maps", root->tid), "re");
	char *text = NULL;
	struct line line;

	if (!file)
		return;
	for (size_t size = 0; getline(&text, &size, file) > 0;) {
		if (!parse_line(text, &line))
			continue;
		line.mapping.module = module_of(spaces, files, root->tid, &line);
		*kp_push(spaces->arena, &kp_space_of(spaces, (uint32_t)root->pid)->mappings) =
			line.mapping;
	}
	free(text);
	fclose(file);
}

void kp_mappings_read(struct kp_family *family)
{
	struct files files = { 0 };

	kp_each(root, &family->roots)
		if (root == family->roots.items || root->pid != root[-1].pid)
			read_mappings(&family->scene.spaces, &files, root);
	kp_arena_deinit(&files.arena);
}

/* The code that processes had mapped before we attached. The kernel tells only of what follows. */
#include "core/base/file.h"
#include "core/sample/identity.h"
#include "core/watch/family.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static void add_line(struct kp_spaces *spaces, const struct kp_root *root, struct line *line)
{
	const struct kp_mapped_file file = { .path = line->path,
					     .pid = (uint32_t)root->tid,
					     .inode = line->inode,
					     .start = line->mapping.start,
					     .end = line->mapping.start + line->mapping.size };

	line->mapping.module = kp_identify_live(spaces, &file);
	kp_space_map(spaces, (uint32_t)root->pid, &line->mapping);
}

static void read_mappings(struct kp_spaces *spaces, const struct kp_root *root)
{
	char path[32], *text = NULL;
	struct line line;

	kp_format(path, sizeof(path), "/proc/%d/maps", root->tid);

	FILE *file = fopen(path, "re");

	if (!file)
		return;
	for (size_t size = 0; getline(&text, &size, file) > 0;)
		if (parse_line(text, &line))
			add_line(spaces, root, &line);
	free(text);
	fclose(file);
}

void kp_mappings_read(struct kp_family *family)
{
	kp_each(root, &family->roots)
		if (root == family->roots.items || root->pid != root[-1].pid)
			read_mappings(&family->scene.spaces, root);
}

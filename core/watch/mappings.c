/* The code that processes had mapped before we attached. The kernel tells only of what follows. */
#include "core/sample/identity.h"
#include "core/sample/maps.h"
#include "core/watch/family.h"

static void add_line(struct kp_spaces *spaces, const struct kp_root *root,
		     const struct kp_maps_line *line)
{
	const struct kp_mapped_file file = { .path = *line->path ? line->path : "//anon",
					     .pid = (uint32_t)root->tid,
					     .inode = line->inode,
					     .start = line->start,
					     .end = line->end };

	kp_space_map(spaces, (uint32_t)root->pid,
		     &(struct kp_mapping){ .start = line->start,
					   .size = line->end - line->start,
					   .offset = line->offset,
					   .module = kp_identify_live(spaces, &file) });
}

static void read_mappings(struct kp_spaces *spaces, const struct kp_root *root)
{
	KP_CLEANUP(kp_maps_close) struct kp_maps maps;
	struct kp_maps_line line;

	kp_maps_open(&maps, (uint32_t)root->tid);
	while (kp_maps_next(&maps, &line))
		if (line.is_code)
			add_line(spaces, root, &line);
}

void kp_mappings_read(struct kp_family *family)
{
	kp_each(root, &family->roots)
		if (root == family->roots.items || root->pid != root[-1].pid)
			read_mappings(&family->scene.spaces, root);
}

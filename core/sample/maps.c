#include "core/sample/maps.h"

#include "core/base/text.h"

#include <stdlib.h>
#include <string.h>

void kp_maps_open(struct kp_maps *maps, uint32_t pid)
{
	char path[32];

	kp_format(path, sizeof(path), "/proc/%u/maps", pid);
	*maps = (struct kp_maps){ .file = fopen(path, "re") };
}

static const char *take_number(const char *text, uint32_t base, uint64_t *number)
{
	text = text ? kp_scan_number(text, base, number) : NULL;
	return text && *text ? text + 1 : text;
}

/* As in "7f00-7f80 r-xp 00026000 fe:01 1234   /usr/lib/libc.so.6". */
static bool parse_line(char *text, struct kp_maps_line *line)
{
	uint64_t device;

	*strchrnul(text, '\n') = '\0';

	const char *rest = take_number(take_number(text, 16, &line->start), 16, &line->end);

	if (!rest || strlen(rest) < sizeof("r-xp"))
		return false;
	line->is_code = rest[2] == 'x';
	rest = take_number(rest + sizeof("r-xp"), 16, &line->offset);
	rest = take_number(take_number(rest, 16, &device), 16, &device);
	rest = take_number(rest, 10, &line->inode);
	line->path = rest ? rest + strspn(rest, " ") : NULL;
	return rest;
}

bool kp_maps_next(struct kp_maps *maps, struct kp_maps_line *line)
{
	while (maps->file && getline(&maps->text, &maps->size, maps->file) > 0)
		if (parse_line(maps->text, line))
			return true;
	return false;
}

void kp_maps_close(struct kp_maps *maps)
{
	free(maps->text);
	if (maps->file)
		fclose(maps->file);
}

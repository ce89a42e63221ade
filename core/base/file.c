#include "core/base/file.h"

#include "core/base/sys.h"
#include "core/base/text.h"

#include <dirent.h>
#include <string.h>

#define SHORT_PATH_SIZE 512

int kp_read_text_at(int dir, const char *path, char *text, size_t size)
{
	KP_AUTO_CLOSE int fd = kp_open_at(dir, path, O_RDONLY | O_NONBLOCK);
	int length = fd < 0 ? fd : kp_sys(SYS_read, fd, text, size - 1);

	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[KP_MAX(length, 0)] = '\0';
	return length;
}

int kp_read_text(char *text, size_t size, const char *path_format, ...)
{
	char path[SHORT_PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	kp_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	return kp_read_text_at(AT_FDCWD, path, text, size);
}

static const char *skip_spaces(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

const char *kp_find_field(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';

		const char *rest = kp_after(line, key);

		if (rest && *skip_spaces(rest) == ':')
			return skip_spaces(skip_spaces(rest) + 1);
	}
	return NULL;
}

const char *kp_find_position(const char *text, uint32_t position)
{
	const char *name_end = strrchr(text, ')'), *field = name_end ? name_end : text;

	for (uint32_t i = name_end ? 2 : 1; field && i < position; i++)
		field = strchr(field + 1, ' ');
	return field ? field + (*field == ' ') : NULL;
}

int kp_dir_open(struct kp_dir *dir, const char *path_format, ...)
{
	char path[SHORT_PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	kp_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	*dir = (struct kp_dir){ .fd = kp_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY) };
	return KP_MIN(dir->fd, 0);
}

const char *kp_dir_next(struct kp_dir *dir)
{
	while (dir->fd >= 0) {
		if (dir->at == dir->filled) {
			int size =
				kp_sys(SYS_getdents64, dir->fd, dir->entries, sizeof(dir->entries));

			if (size <= 0)
				break;
			dir->at = 0;
			dir->filled = (uint32_t)size;
		}

		const struct dirent64 *entry = (const void *)(dir->entries + dir->at);

		dir->at += entry->d_reclen;
		if (entry->d_name[0] != '.')
			return entry->d_name;
	}
	return NULL;
}

void kp_dir_close(struct kp_dir *dir)
{
	kp_close(dir->fd);
	dir->fd = -1;
}

const char *kp_scan_range(const char *list, uint64_t *first, uint64_t *last)
{
	list = kp_scan_number(skip_spaces(list), 10, first);
	if (!list)
		return NULL;
	*last = *first;
	list = skip_spaces(list);
	if (*list == '-')
		list = kp_scan_number(skip_spaces(list + 1), 10, last);
	if (!list || *last < *first)
		return NULL;
	for (list = skip_spaces(list); *list == ',';)
		list = skip_spaces(list + 1);
	return list;
}

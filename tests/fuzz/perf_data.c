#include "tests/fuzz/fuzz.h"

#define MARK "NEXTPART"
#define MARK_SIZE (sizeof(MARK) - 1)

static const uint8_t *end_of_file(const uint8_t *start, const uint8_t *end)
{
	const uint8_t *mark = memmem(start, (size_t)(end - start), MARK, MARK_SIZE);

	return mark ? mark : end;
}

/* A recording, and maybe the other files of its directory, each after a mark. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size, *main_end = end_of_file(data, end);
	struct kp_import_part parts[4];
	struct kp_import import = { .parts.items = parts };

	for (const uint8_t *at = main_end; at < end && import.parts.length < KP_LENGTH(parts);) {
		const uint8_t *start = at + MARK_SIZE;

		at = end_of_file(start, end);
		parts[import.parts.length++] =
			(struct kp_import_part){ "part", file_of(start, (size_t)(at - start)) };
	}
	import_bytes(&import, data, (size_t)(main_end - data));
	kp_each(part, &import.parts)
		close(part->fd);
	return 0;
}

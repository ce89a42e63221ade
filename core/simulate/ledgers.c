#include "core/simulate/ledgers.h"

#include "core/base/sys.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_ledger(const char *path)
{
	return kp_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

bool kp_ledger_peek(const char *path, struct kp_image_record *image)
{
	KP_AUTO_CLOSE const int fd = open_ledger(path);

	return pread(fd, image, sizeof(*image), sizeof(struct kp_piece)) == sizeof(*image) &&
	       image->piece.kind == KP_RECORD_IMAGE;
}

/* The piece at an offset, if it is whole before `end`. */
static const struct kp_piece *piece_at(const struct kp_ledger *ledger, size_t at, size_t end)
{
	if (at % sizeof(uint64_t) || at > end || end - at < sizeof(struct kp_piece))
		return NULL;

	const struct kp_piece *piece = (const void *)(ledger->bytes + at);

	return piece->size >= sizeof(*piece) && piece->size <= end - at ? piece : NULL;
}

static bool ends_in_text(const struct kp_piece *record, size_t text_at)
{
	return record->size > text_at && !((const char *)record)[record->size - 1];
}

static void add_text(struct kp_ledger *ledger, struct kp_strings *texts,
		     const struct kp_piece *record)
{
	if (ends_in_text(record, offsetof(struct kp_text_record, text)))
		kp_strings_add(&ledger->arena, texts,
			       ((const struct kp_text_record *)record)->text);
}

static bool is_image(const struct kp_piece *record)
{
	const struct kp_image_record *image = (const void *)record;

	return record->kind == KP_RECORD_IMAGE &&
	       ends_in_text(record, offsetof(struct kp_image_record, executable)) &&
	       (image->nr_slots == 1 || image->nr_slots == 1 + KP_NR_MISSES);
}

static bool is_site(const struct kp_piece *record)
{
	const struct kp_site_record *site = (const void *)record;

	return record->size >= sizeof(*site) && site->nr_steps &&
	       record->size >= offsetof(struct kp_site_record, steps) +
				       site->nr_steps * sizeof(*site->steps);
}

static void take_record(struct kp_ledger *ledger, const struct kp_piece *record)
{
#define KEEP_IF(condition, list)                                                \
	if (condition)                                                          \
		*kp_push(&ledger->arena, &ledger->list) = (const void *)record; \
	break
	switch (record->kind) {
	case KP_RECORD_ARGUMENT:
		add_text(ledger, &ledger->arguments, record);
		break;
	case KP_RECORD_NOTE:
		add_text(ledger, &ledger->notes, record);
		break;
	case KP_RECORD_GAP:
		add_text(ledger, &ledger->gaps, record);
		break;
	case KP_RECORD_MODULE:
		KEEP_IF(ends_in_text(record, offsetof(struct kp_module_record, path)), modules);
	case KP_RECORD_SITE:
		KEEP_IF(is_site(record), sites);
	case KP_RECORD_THREAD:
		KEEP_IF(record->size >= sizeof(struct kp_thread_record), threads);
	case KP_RECORD_TALLY:
		KEEP_IF(record->size >= sizeof(struct kp_tally_record) +
						ledger->image->nr_slots * sizeof(uint64_t),
			tallies);
	case KP_RECORD_REGION:
		KEEP_IF(ends_in_text(record, offsetof(struct kp_region_record, path)), regions);
	default:
		break;
	}
}

bool kp_ledger_open(struct kp_ledger *ledger, const char *path)
{
	KP_AUTO_CLOSE const int fd = open_ledger(path);
	struct stat status;

	*ledger = (struct kp_ledger){ 0 };
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;

	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	ledger->bytes = bytes;
	ledger->size = (size_t)status.st_size;

	const struct kp_piece *chunk, *record = piece_at(ledger, sizeof(*chunk), ledger->size);

	if (!record || !is_image(record))
		return false;
	ledger->image = (const void *)record;
	for (size_t start = 0; (chunk = piece_at(ledger, start, ledger->size));
	     start += chunk->size)
		for (size_t at = start + sizeof(*chunk);
		     chunk->kind == KP_CHUNK_OF_RECORDS &&
		     (record = piece_at(ledger, at, start + chunk->size));
		     at += record->size)
			take_record(ledger, record);
	return true;
}

void kp_ledger_close(struct kp_ledger *ledger)
{
	if (ledger->bytes)
		munmap((void *)ledger->bytes, ledger->size);
	kp_arena_deinit(&ledger->arena);
}

const struct kp_counts_chunk *kp_ledger_counts(const struct kp_ledger *ledger,
					       const struct kp_thread_record *thread,
					       size_t *nr_sites)
{
	const struct kp_piece *chunk = piece_at(ledger, thread->counts_at, ledger->size);

	*nr_sites = 0;
	if (!chunk || chunk->kind != KP_CHUNK_OF_COUNTS ||
	    chunk->size < sizeof(struct kp_counts_chunk))
		return NULL;
	*nr_sites =
		KP_MIN(ledger->sites.length, (chunk->size - sizeof(struct kp_counts_chunk)) /
						     sizeof(uint64_t) / ledger->image->nr_slots);
	return (const void *)chunk;
}

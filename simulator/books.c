#include "simulator/books.h"

#include <valgrind/pub_tool_xarray.h>

#define CHUNK_STEP ((size_t)64 << 10)
#define LARGEST_RECORDS_CHUNK ((size_t)4 << 20)
#define MAX_REMARKS 32
#define MAX_MODULES (1 << 20)
#define MAX_ARGUMENT 4096
#define PATH_SIZE 4200
#define AT_ENTRY 9
#define CANNOT_COUNT 126

struct kp_options kp_options = { .fixes_randomness = true };
struct kp_image_record *kp_image;
uint32_t kp_nr_sites;
Addr kp_uncounted_page;

static struct {
	int fd;
	uint64_t size;
	char *next, *end; /* in the latest chunk of records */
	XArray *chunks;	  /* of records */
	const char *remarks[MAX_REMARKS];
	uint32_t nr_remarks;
} file = { .fd = -1 };
static XArray *modules, *sites; /* of pointers to their records */

/* A process that ran on uncounted would look like one that did little. */
static _Noreturn void give_up(const char *what, int64_t error)
{
	VG_(log_output_sink).fd = 2;
	VG_(printf)
	("kpshim: the simulator cannot %s its counts in %s (errno %ld); it needs room there, and "
	 "no limit on file size\n",
	 what, kp_options.folder, -error);
	/* This ledger then promises an image that never comes, which makes the totals partial. */
	if (kp_image && kp_image->pid == VG_(getpid)())
		kp_image->nr_children++;
	VG_(exit)(CANNOT_COUNT);
}

static XArray *new_list(void)
{
	return VG_(newXA)(VG_(malloc), "kp.list", VG_(free), sizeof(void *));
}

static void *item_of(const XArray *list, size_t index)
{
	return *(void **)VG_(indexXA)(list, (Word)index);
}

static size_t length_of(const XArray *list)
{
	return list ? (size_t)VG_(sizeXA)(list) : 0;
}

static void *add_chunk(enum kp_piece_kind kind, size_t size)
{
	size = VG_ROUNDUP(size, CHUNK_STEP);

	const int64_t grown =
		kp_system_call(__NR_ftruncate, (UWord)file.fd, file.size + size, 0, 0);
	const SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
		size, VKI_PROT_READ | VKI_PROT_WRITE, file.fd, (Off64T)file.size);

	if (grown || sr_isError(mapped))
		give_up("extend", grown ? grown : -(int64_t)sr_Err(mapped));

	struct kp_piece *chunk = (struct kp_piece *)sr_Res(mapped);

	*chunk = (struct kp_piece){ kind, (uint32_t)size };
	file.size += size;
	return chunk;
}

struct kp_counts_chunk *kp_counts_add(size_t least_size, uint64_t *place)
{
	*place = file.size;
	return add_chunk(KP_CHUNK_OF_COUNTS, least_size);
}

void kp_counts_unmap(struct kp_counts_chunk *chunk)
{
	VG_(am_munmap_valgrind)((Addr)chunk, chunk->piece.size);
}

void *kp_record_add(size_t size)
{
	size = VG_ROUNDUP(size, sizeof(uint64_t));
	if (size > (size_t)(file.end - file.next)) {
		struct kp_piece *chunk = add_chunk(
			KP_CHUNK_OF_RECORDS,
			KP_MAX(KP_MIN(file.size, LARGEST_RECORDS_CHUNK), size + sizeof(*chunk)));

		VG_(addToXA)(file.chunks, &chunk);
		file.next = (char *)(chunk + 1);
		file.end = (char *)chunk + chunk->size;
	}

	struct kp_piece *record = (struct kp_piece *)file.next;

	record->size = (uint32_t)size;
	file.next += size;
	return record;
}

void kp_record_commit(void *record, enum kp_piece_kind kind)
{
	__atomic_store_n(&((struct kp_piece *)record)->kind, kind, __ATOMIC_RELEASE);
}

static const char *add_text(enum kp_piece_kind kind, const char *text)
{
	const size_t length = KP_MIN(VG_(strlen)(text), MAX_ARGUMENT);
	struct kp_text_record *record = kp_record_add(sizeof(*record) + length + 1);

	VG_(memcpy)(record->text, text, length);
	kp_record_commit(record, kind);
	return record->text;
}

void kp_remark(enum kp_piece_kind kind, const char *format, ...)
{
	char text[768];
	va_list args;

	va_start(args, format);
	VG_(vsnprintf)(text, sizeof(text), format, args);
	va_end(args);
	kp_each_in(remark, file.remarks, file.nr_remarks)
		if (!VG_(strcmp)(*remark, text))
			return;
	if (file.nr_remarks < MAX_REMARKS)
		file.remarks[file.nr_remarks++] = add_text(kind, text);
	else if (kind == KP_RECORD_GAP)
		add_text(kind, text);
}

static int create(const char *path)
{
	const SysRes opened = VG_(open)(path, VKI_O_RDWR | VKI_O_CREAT | VKI_O_EXCL, 0600);

	if (sr_isError(opened))
		return -(int)sr_Err(opened);
	/* Whatever the program's umask. */
	kp_system_call(__NR_fchmod, sr_Res(opened), 0600, 0, 0);
	return (int)sr_Res(opened);
}

/* The file that holds the entry point: for a script, its interpreter. */
static const char *find_executable(void)
{
	static const char *path;

	for (const UWord *entry = VG_(client_auxv); !path && *entry; entry += 2) {
		const NSegment *segment =
			*entry == AT_ENTRY ? VG_(am_find_nsegment)(entry[1]) : NULL;

		if (segment && VG_(am_get_filename)(segment))
			path = VG_(strdup)("kp.executable", VG_(am_get_filename)(segment));
	}
	return path ? path : VG_(args_the_exename);
}

static void add_image(int64_t now_ns)
{
	const char *executable = find_executable();

	kp_image = kp_record_add(sizeof(*kp_image) + VG_(strlen)(executable) + 1);
	kp_image->started_ns = now_ns;
	kp_image->pid = VG_(getpid)();
	kp_image->ppid = VG_(getppid)();
	kp_image->exit_code = kp_image->signal = -1;
	kp_image->nr_slots = 1 + (kp_options.quantities & KP_MISS_BITS ? KP_NR_MISSES : 0);
	VG_(snprintf)(kp_image->engine, sizeof(kp_image->engine), "%s", KP_ENGINE_VERSION);
	VG_(strcpy)(kp_image->executable, executable);
	kp_record_commit(kp_image, KP_RECORD_IMAGE);
	add_text(KP_RECORD_ARGUMENT, VG_(args_the_exename));
	for (size_t i = 0; i < length_of(VG_(args_for_client)); i++)
		add_text(KP_RECORD_ARGUMENT, item_of(VG_(args_for_client), i));
}

static void copy_records(XArray *list)
{
	for (size_t i = 0; i < length_of(list); i++) {
		struct kp_piece **record = VG_(indexXA)(list, (Word)i);

		*record = VG_(memcpy)(kp_record_add((*record)->size), *record, (*record)->size);
	}
}

/* They must not mix with the program's. */
static void divert_messages(const char *ledger)
{
	char path[PATH_SIZE];

	VG_(snprintf)(path, sizeof(path), "%s" KP_LOG_SUFFIX, ledger);

	const int fd = create(path);

	if (fd < 0)
		return;
	VG_(close)(VG_(log_output_sink).fd);
	VG_(log_output_sink).fd = VG_(safe_fd)(fd);
}

void kp_books_open(void)
{
	const int64_t now_ns = kp_now_ns();
	XArray *old_chunks = file.chunks;
	char path[PATH_SIZE];

	if (file.fd >= 0)
		VG_(close)(file.fd);
	VG_(memset)(&file, 0, sizeof(file));
	VG_(snprintf)
	(path, sizeof(path), "%s/%d.%ld" KP_LEDGER_SUFFIX, kp_options.folder, VG_(getpid)(),
	 now_ns);
	file.fd = create(path);
	if (file.fd < 0)
		give_up("keep", file.fd);
	file.fd = VG_(safe_fd)(file.fd);
	divert_messages(path);
	file.chunks = new_list();
	add_image(now_ns);
	modules = modules ? modules : new_list();
	sites = sites ? sites : new_list();
	copy_records(modules);
	kp_image->nr_modules = (uint32_t)length_of(modules);
	copy_records(sites);
	for (size_t i = 0; i < length_of(old_chunks); i++)
		kp_counts_unmap(item_of(old_chunks, i));
	if (old_chunks)
		VG_(deleteXA)(old_chunks);
}

void kp_books_snapshot(bool is_asked)
{
	char path[PATH_SIZE], temporary[PATH_SIZE];
	int64_t copied = 0;

	kp_image->sequence++;
	kp_image->is_asked = is_asked;
	kp_image->ended_ns = kp_now_ns();
	VG_(snprintf)
	(temporary, sizeof(temporary), "%s/%d.%ld", kp_options.folder, kp_image->pid,
	 kp_image->ended_ns);
	VG_(snprintf)(path, sizeof(path), "%s" KP_SNAPSHOT_SUFFIX, temporary);

	const int fd = create(temporary);

	while (fd >= 0 && (uint64_t)copied < file.size &&
	       kp_system_call(__NR_sendfile, (UWord)fd, (UWord)file.fd, (UWord)&copied,
			      file.size - (uint64_t)copied) > 0)
		;
	kp_image->ended_ns = 0;
	if (fd >= 0)
		VG_(close)(fd);
	if ((uint64_t)copied < file.size || VG_(rename)(temporary, path)) {
		VG_(unlink)(temporary);
		kp_remark(KP_RECORD_NOTE, "a snapshot could not be written in %s",
			  kp_options.folder);
	}
}

/* When the file was last written, or 0 if the path does not lead to it. */
static uint64_t changed_ns_of(const char *path, uint64_t inode)
{
	struct vg_stat status;

	return sr_isError(VG_(stat)(path, &status)) || status.ino != inode
		       ? 0
		       : status.mtime * KP_SECOND + status.mtime_nsec;
}

static uint32_t add_module(const char *path, uint64_t inode, const NSegment *segment)
{
	struct kp_module_record *module = kp_record_add(sizeof(*module) + VG_(strlen)(path) + 1);

	module->inode = inode;
	module->changed_ns = changed_ns_of(path, inode);
	module->start = segment->start;
	module->end = segment->end + 1;
	VG_(strcpy)(module->path, path);
	kp_record_commit(module, KP_RECORD_MODULE);
	kp_image->nr_modules++;
	return (uint32_t)VG_(addToXA)(modules, &module);
}

/* The newest record of that file, or -1. */
static Word find_module(const char *path, uint64_t inode)
{
	Word at = (Word)length_of(modules);

	while (at--) {
		const struct kp_module_record *module = item_of(modules, (size_t)at);

		if (module->inode == inode && !VG_(strcmp)(module->path, path))
			break;
	}
	return at;
}

static uint32_t module_number(const char *path, uint64_t inode, const NSegment *segment)
{
	const Word at = find_module(path, inode);

	return at < 0 ? add_module(path, inode, segment) : (uint32_t)at;
}

void kp_note_mapping(Addr start, KP_UNUSED SizeT size, KP_UNUSED Bool reads, KP_UNUSED Bool writes,
		     Bool executes, KP_UNUSED ULong debug_info)
{
	const NSegment *segment = executes ? VG_(am_find_nsegment)(start) : NULL;
	const char *path =
		segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
	const Word at = path ? find_module(path, segment->ino) : -1;

	if (at >= 0 &&
	    ((const struct kp_module_record *)item_of(modules, (size_t)at))->changed_ns !=
		    changed_ns_of(path, segment->ino))
		add_module(path, segment->ino, segment);
}

bool kp_spot_of(Addr address, struct kp_spot *spot)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const char *path =
		segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
	const char *name = path ? VG_(strrchr)(path, '/') : NULL;

	/* The engine has some code of its own for the program, such as the return from a handler.
	 */
	if (!segment || segment->kind == SkFileV || address == kp_uncounted_page)
		return false;
	if (name && (!VG_(strncmp)(name, "/vgpreload_", 11) || !VG_(strcmp)(name, "/libkpshim.so")))
		return false;
	spot->module =
		module_number(path ? path : "", path ? segment->ino : 0, segment) % MAX_MODULES;
	spot->offset = (path ? address - segment->start + (uint64_t)segment->offset : address) &
		       ((UINT64_C(1) << 44) - 1);
	return true;
}

const struct kp_site_record *kp_site_add(struct kp_spot spot, const struct kp_site_step *steps,
					 uint16_t nr_steps)
{
	struct kp_site_record *site = kp_record_add(sizeof(*site) + nr_steps * sizeof(*steps));

	site->spot = spot;
	site->nr_steps = nr_steps;
	for (size_t i = 0; i < nr_steps; i++) {
		site->steps[i] = steps[i];
		for (size_t kind = 0; kind < KP_NR_FIXED; kind++)
			site->amounts[kind] += steps[i].amounts[kind];
	}
	kp_record_commit(site, KP_RECORD_SITE);
	VG_(addToXA)(sites, &site);
	kp_nr_sites++;
	return site;
}

const struct kp_site_record *kp_site(uint32_t number)
{
	return item_of(sites, number);
}

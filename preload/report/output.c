#include "preload/report/output.h"

#include "preload/report/place.h"

#include <string.h>

#define MAX_ATTEMPTS 100000
#define READER_WAIT_MS 200
#define MAX_MOVES 4

static struct kp_fd reserved = { .number = -1 };
KP_PER_PROCESS static struct {
	bool is_reserved;
	char last_name[KP_NAME_SIZE];
} out;

struct errand {
	kp_document *document;
	const struct kp_delivery *delivery;
	struct kp_fd held;
	int result;
};

static void write_to_held(void *context)
{
	struct errand *errand = context;

	if (!kp_fd_is_intact(&errand->held))
		errand->result = -EBADF;
	else if (kp_place.is_stream)
		errand->result = kp_send_to_stream(errand->held.number, errand->document,
						   &errand->delivery->writer);
	else
		errand->result = kp_send_over_file(errand->held.number, errand->document);
}

/* The host may make it move at any time, but not in a table aside. */
static int write_held(struct errand *errand, const struct kp_fd *held)
{
	errand->result = -EBADF;
	for (int i = 0; i < MAX_MOVES && errand->result == -EBADF && held->number >= 0; i++) {
		errand->held = *held;
		kp_out_of_sight(write_to_held, errand,
				(struct kp_span){ errand->held.number, errand->held.number });
	}
	return errand->result;
}

static int write_stream(struct errand *errand)
{
	char name[KP_PATH_SIZE];
	int ret = write_held(errand, &kp_place.stream);

	if (ret != -EBADF || kp_place.is_descriptor)
		return ret;
	/* A FIFO has had no reader yet, or the host took our descriptor. */
	kp_path_expand(kp_place.name_pattern, NULL, name);
	for (int i = 0;
	     (ret = kp_place_hold(name, &kp_place.stream)) == -ENXIO && i < READER_WAIT_MS; i++)
		kp_sleep_ns(KP_MS);
	return ret ? ret : write_held(errand, &kp_place.stream);
}

static bool is_of_this_run(int directory, const char *name)
{
	const int fd = kp_open_at(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
	char head[128] = { 0 }, id[KP_RUN_ID_SIZE];

	kp_sys_long(SYS_pread64, fd, head, sizeof(head) - 1, 0);
	kp_close_sparing_locks(fd);
	kp_run_format_id(kp_config.settings.run.id, id);
	return strstr(head, id);
}

static int rename_to(int at, const char *temporary, const char *name, bool may_replace)
{
	int ret = kp_sys(SYS_renameat2, at, temporary, at, name, RENAME_NOREPLACE);

	/* NFS has no such flag. */
	if (ret && ret != -EEXIST && !(ret = kp_sys(SYS_linkat, at, temporary, at, name, 0)))
		kp_sys_long(SYS_unlinkat, at, temporary, 0);
	if (!ret || (ret == -EEXIST && (!may_replace || is_of_this_run(at, name))))
		return ret;
	return kp_sys(SYS_renameat, at, temporary, at, name) ? ret : 0;
}

static int publish(int directory, const char *temporary, const struct kp_delivery *delivery)
{
	struct kp_name name = { .pattern = kp_place.name_pattern, .number = delivery->sequence };
	int ret = -EEXIST;

	if (delivery->kind == KP_AS_SNAPSHOT || delivery->kind == KP_AS_EXEC)
		name.kind = delivery->kind == KP_AS_EXEC ? "exec" : "snapshot";
	if (delivery->before_publishing)
		delivery->before_publishing();
	for (; ret == -EEXIST && name.attempt < MAX_ATTEMPTS; name.attempt++) {
		const bool may_replace = kp_name_format(&name, out.last_name);

		ret = rename_to(directory, temporary, out.last_name, may_replace);
	}
	return ret;
}

static int write_in(int directory, const struct errand *errand)
{
	char temporary[40];

	kp_format(temporary, sizeof(temporary), ".kpshim-%016lx.tmp", kp_random());

	const int fd = kp_open_at(directory, temporary, O_WRONLY | O_CREAT | O_EXCL);

	if (fd < 0)
		return fd;
	kp_ensure_rights(fd, "", S_IRUSR | S_IWUSR);

	int ret = kp_send_to_new_file(fd, errand->document);
	/* On NFS, only close() tells of a full disk. */
	const int closed = kp_sys(SYS_close, fd);

	ret = ret ? ret : closed ? closed : publish(directory, temporary, errand->delivery);
	if (ret)
		kp_sys_long(SYS_unlinkat, directory, temporary, 0);
	return ret;
}

static void write_file(void *context)
{
	struct errand *errand = context;
	KP_AUTO_CLOSE const int directory = kp_place_open_directory();

	errand->result = directory < 0 ? directory : write_in(directory, errand);
}

/* An empty file needs no room, no descriptor and no file size. `kpshim run` looks for it. */
static void mark_loss(int error)
{
	char path[KP_PATH_SIZE], id[KP_RUN_ID_SIZE];

	kp_run_format_id(kp_config.settings.run.id, id);
	if (kp_place_directory(NULL, path) &&
	    kp_append(path, sizeof(path), ".kpshim-lost.%s.%d.%d", id, kp_life.pid, -error) &&
	    !kp_sys(SYS_mknodat, AT_FDCWD, path, S_IFREG | 0666, 0))
		kp_format(out.last_name, sizeof(out.last_name), "%s", kp_basename(path));
}

int kp_output_write(kp_document *document, const struct kp_delivery *delivery)
{
	struct errand errand = { .document = document, .delivery = delivery, .result = -EIO };
	const bool is_reserved = kp_output_is_reserved();

	if (kp_place.is_stream)
		return write_stream(&errand);
	if (!is_reserved || delivery->kind == KP_AS_SNAPSHOT)
		kp_out_of_sight(write_file, &errand, KP_NO_SPAN);
	if (!errand.result && delivery->kind == KP_AS_RESERVATION) {
		out.is_reserved = !kp_place_hold(out.last_name, &reserved);
		if (!out.is_reserved)
			kp_output_retract();
	}
	if (errand.result)
		*out.last_name = '\0';
	if (errand.result && is_reserved)
		write_held(&errand, &reserved);
	if (errand.result && kp_config.settings.marks_losses &&
	    (delivery->kind == KP_AS_FINAL || delivery->kind == KP_AS_EXEC))
		mark_loss(errand.result);
	return errand.result;
}

bool kp_output_is_reserved(void)
{
	return out.is_reserved && reserved.number >= 0;
}

static void remove_last(KP_UNUSED void *unused)
{
	KP_AUTO_CLOSE const int directory = kp_place_open_directory();

	kp_sys_long(SYS_unlinkat, directory, out.last_name, 0);
}

void kp_output_retract(void)
{
	if (*out.last_name)
		kp_out_of_sight(remove_last, NULL, KP_NO_SPAN);
	*out.last_name = '\0';
}

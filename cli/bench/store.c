/* Where a suite's reports go. */
#include "cli/bench/bench.h"
#include "core/base/file.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
	const char *root;    /* of what is kept */
	const char *private; /* goes at the end */
} store;

static int remove_entry(const char *path, KP_UNUSED const struct stat *status, KP_UNUSED int kind,
			KP_UNUSED struct FTW *position)
{
	remove(path);
	return 0;
}

static void remove_private(void)
{
	nftw(store.private, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void kp_store_open(const char *output)
{
	const char *parent = output ? output : kp_setting("TMPDIR") ? kp_setting("TMPDIR") : "/tmp";
	char *template = kp_print(&kp_scratch, "%s/.kpshim-bench.XXXXXX", parent), path[PATH_MAX];

	if (output)
		kp_make_directories(template);
	if (!*parent || !mkdtemp(template) || !realpath(template, path))
		kp_die("cannot write reports to the directory '%s': %s", parent,
		       strerror(*parent ? errno : ENOENT));
	store.private = kp_arena_copy(&kp_scratch, path);
	store.root = output ? output : store.private;
	/* A benchmark may turn into another user, who must reach its stage. */
	chmod(store.private, 0755);
	atexit(remove_private);
}

const char *kp_store_path(const char *name)
{
	return kp_print(&kp_scratch, "%s/%s", store.root, name);
}

/* Both sides' paths have one length, as they are in the programs' environment. */
const char *kp_store_stage(const struct kp_bench *bench, const struct kp_entrant *entrant,
			   size_t side, const char *suffix)
{
	return kp_print(&kp_scratch, "%s/%04td-%zu%s", store.private,
			entrant - bench->entrants.items, side, suffix);
}

bool kp_store_has_report(const char *stage)
{
	KP_CLEANUP(kp_dir_close) struct kp_dir dir;

	kp_dir_open(&dir, "%s", stage);
	for (const char *name; (name = kp_dir_next(&dir));)
		if (kp_ends_with(name, ".run.json"))
			return true;
	return false;
}

/* Pids come again, and so do the names of files. */
static const char *move(const char *from, const char *folder)
{
	const char *to = kp_print(&kp_scratch, "%s%s", folder, kp_basename(from));

	kp_make_directories(folder);
	for (int attempt = 2; !access(to, F_OK); attempt++)
		to = kp_print(&kp_scratch, "%s%d.%s", folder, attempt, kp_basename(from));
	if (rename(from, to))
		kp_die("cannot write %s: %s", to, strerror(errno));
	return to;
}

void kp_store_keep(const struct kp_bench *bench, const struct kp_entrant *entrant,
		   struct kp_course *course)
{
	for (size_t side = 0; side < 2; side++) {
		const char *stage = kp_store_stage(bench, entrant, side, "");
		const char *folder =
			kp_store_path(kp_print(&kp_scratch, "%s%s/", side ? "new" : "base",
					       course == &entrant->courses[1] ? "-timed" : ""));
		KP_CLEANUP(kp_dir_close) struct kp_dir dir;
		char path[PATH_MAX];

		kp_dir_open(&dir, "%s", stage);
		for (const char *name; (name = kp_dir_next(&dir));) {
			kp_format(path, sizeof(path), "%s/%s", stage, name);
			if (course && kp_ends_with(name, ".json"))
				kp_strings_add(&kp_scratch, &course->files[side],
					       move(path, folder));
			else
				unlink(path);
		}
	}
}

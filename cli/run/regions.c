#include "cli/run/regions.h"

#include "cli/run/child.h"
#include "core/base/sys.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libkpshim-hpc.so"

const char *kp_option_regions(const char *list, const char *more)
{
	char *rest = kp_arena_copy(&kp_scratch, more);

	for (const char *kind; (kind = strsep(&rest, ","));)
		if (!kp_equal(kind, "openmp") && !kp_equal(kind, "mpi"))
			kp_misuse("--regions takes openmp, mpi or openmp,mpi, not '%s'", more);
	return list ? kp_print(&kp_scratch, "%s,%s", list, more) : more;
}

static void set_joined(const char *variable, const char *first, const char *second)
{
	const char *value = kp_print(&kp_scratch, "%s%s%s", first ? first : "",
				     first && second ? ":" : "", second ? second : "");

	if (setenv(variable, value, 1))
		kp_out_of_memory();
}

void kp_regions_preload(const char *list, const char *program)
{
	const char *why = kp_why_no_preload(program), *path = kp_find_part(LIBRARY);

	if (why) {
		kp_tell("--regions finds nothing in %s, as it is %s program", program, why);
		return;
	}
	if (!path)
		kp_die(LIBRARY " is not beside this command: install both, or leave out --regions");
	/* LD_PRELOAD has no way to quote its separators. */
	if (strpbrk(path, " :"))
		path = kp_print(&kp_scratch, "/proc/%d/fd/%d", getpid(),
				kp_open_at(AT_FDCWD, path, O_RDONLY));
	set_joined("LD_PRELOAD", kp_setting("LD_PRELOAD"), path);
	set_joined("KPSHIM_REGIONS", list, NULL);
	/* The shim hides only itself from this check. */
	set_joined("ASAN_OPTIONS", "verify_asan_link_order=0", kp_setting("ASAN_OPTIONS"));
}

#include "cli/run/losses.h"

#include "cli/cli.h"

#include <dirent.h>
#include <unistd.h>

#define MAX_NAMED 10

struct loss {
	uint64_t pid;
	uint64_t cause;
};

/* A mark is .kpshim-lost.RUNID.PID.ERRNO. */
static bool parse_mark(const char *name, const char *prefix, struct loss *loss)
{
	const char *rest = kp_after(name, prefix);

	rest = rest ? kp_scan_number(rest, 10, &loss->pid) : NULL;
	return rest && *rest == '.' && kp_parse_number(rest + 1, 10, &loss->cause) &&
	       loss->cause <= INT32_MAX;
}

/* Said at once as well: what kept the shim from writing may well stop us too. */
static void warn(struct kp_report *report, const char *text)
{
	kp_tell("warning: %s", text);
	kp_report_warn(report, "%s", text);
}

bool kp_collect_losses(struct kp_report *report, const char *directory)
{
	const char *prefix = kp_print(&kp_scratch, ".kpshim-lost.%s.", report->run_id);
	DIR *entries = opendir(directory);
	size_t nr_losses = 0;
	struct loss loss;

	if (!entries)
		return false;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (!parse_mark(entry->d_name, prefix, &loss))
			continue;
		unlinkat(dirfd(entries), entry->d_name, 0);
		if (nr_losses++ < MAX_NAMED)
			warn(report, kp_print(&kp_scratch,
					      "process %lu could not write its report, so the "
					      "totals are partial: %s",
					      loss.pid, kp_strerror((int)loss.cause)));
	}
	closedir(entries);
	if (nr_losses > MAX_NAMED)
		warn(report,
		     kp_print(&kp_scratch, "%zu reports in all could not be written", nr_losses));
	return nr_losses;
}

/* Under the shim, `kpshim run` reports only what the shim's reports lack, so that all add up. */
#pragma once

#include "cli/inputs.h"

/* The files of one directory that have been looked at. Zero it, and set `path`. */
struct kp_directory {
	const char *path; /* ends in a slash */
	struct kp_index seen;
};

/* The next call no longer lists these. */
struct kp_strings kp_directory_news(struct kp_directory *directory);
/* Takes the run's new final reports off `whole`, and adds their files to `inputs`. */
void kp_keep_remainder(struct kp_report *whole, struct kp_directory *directory, bool has_survivors,
		       struct kp_inputs *inputs);

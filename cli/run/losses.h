/* The marks that the shim leaves in place of the final reports that it cannot write. */
#pragma once

#include "core/report/report.h"

/* Asks the shim for them. */
#define KP_MARK_LOSSES "KPSHIM_MARK_LOSSES=1"

/* Warns of each mark of the report's run, on stderr and in it, and removes them. False if none. */
bool kp_collect_losses(struct kp_report *report, const char *directory);

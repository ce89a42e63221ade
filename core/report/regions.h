/* The arithmetic of regions' calls and wall times. Their counts add up as all counts do. */
#pragma once

#include "core/report/model.h"

/* `sum` starts as a blank row. A time that one part lacks is unknown in the sum. */
void kp_region_add(struct kp_row *sum, const struct kp_row *part);
/* Leaves in `later` what happened since `earlier`, a snapshot of the same region. */
void kp_region_subtract(struct kp_row *later, const struct kp_row *earlier);
/* For a rank's sum, after kp_region_add(): threads work side by side, so the slowest sets its time.
 */
void kp_region_note_thread(struct kp_row *sum, const struct kp_row *part, int64_t nr_threads);
bool kp_regions_have_times(const struct kp_rows *regions);

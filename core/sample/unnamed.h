/* Says why a profile lacks names, and how to get them. */
#pragma once

#include "core/report/model.h"
#include "core/sample/spaces.h"

/* Call it once the rows have their profiles. */
void kp_warn_of_unnamed(struct kp_spaces *spaces, struct kp_report *report);

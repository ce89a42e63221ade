/* What else is loaded in this process, and wants the shim to behave differently. At the start. */
#pragma once

#include "core/base/base.h"

/* Of two copies of the shim, the one whose hooks come first does the work. */
bool kp_is_first_copy(void);
bool kp_is_go_program(void);
bool kp_is_under_valgrind(void);
/* One of Valgrind's tools that watch memory or threads. */
bool kp_is_under_checker(void);
/* gcc's ASan refuses to start behind another library. Between these two, it overlooks the shim. */
void kp_hide_from_asan(void);
void kp_stop_hiding(void);

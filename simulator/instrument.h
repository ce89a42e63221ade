#pragma once

#include "simulator/engine.h"

/* Adds the counting to a block of the program. */
IRSB *kp_instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		    const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		    IRType host_word);

/* The snapshot signal. A handler that does nothing stands in for its default action. */
#pragma once

#include "simulator/threads.h"

void kp_snapshots_start(void);
/* In a forked child. */
void kp_snapshots_restart(void);
void kp_snapshot(bool is_asked);
/* After the program's rt_sigaction. */
void kp_after_sigaction(const UWord *arguments);
void kp_before_handler(ThreadId id, Int number, Bool on_alternate_stack);
/* Before each stretch of the program's code. */
void kp_snapshot_if_signalled(ThreadId id);

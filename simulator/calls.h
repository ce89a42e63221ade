/* The program's system calls. */
#pragma once

#include "simulator/engine.h"

void kp_before_call(ThreadId id, UInt call, UWord *arguments, UInt nr_arguments);
void kp_after_call(ThreadId id, UInt call, UWord *arguments, UInt nr_arguments, SysRes result);

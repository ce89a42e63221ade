/* What makes one run of a program like the next. */
#pragma once

#include "simulator/books.h"

/* Before the first instruction. */
void kp_fix_start(ThreadId first);
void kp_fix_child(uint32_t nr_siblings);
void kp_fix_result(uint32_t call, const UWord *arguments, UWord result);

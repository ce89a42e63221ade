/* The kernel stops every thread at a fatal signal. Catching one must look the same. Safe there. */
#pragma once

#include "preload/process/process.h"

/* Stops the other threads, reports, and leaves the signal at its default, for the caller to send.
 */
void kp_prepare_death(int number);
/* Never returns if a fatal signal has been sent, though no thread has got to its handler yet. */
void kp_let_signals_strike(void);
/* Whether the table has a thread besides the caller. */
bool kp_has_company(void);

/*
 * A program with its own handler for the snapshot signal may send it among its own processes,
 * hundreds of times a second. Safe in a signal handler.
 */
#pragma once

#include "preload/process/process.h"

/* The host has set such a handler. Children forked from now on are its kin. */
void kp_kin_found(void);
void kp_kin_join(void);
/* At an exec, or else at the end: a signal may outlive its sender. */
void kp_kin_leave(bool at_exec);
/* Whether this signal, which the host handles, is one of its own too many. */
bool kp_kin_floods(const siginfo_t *info);

/* The one unfinished file that the command may have. It goes if we exit, or die of a signal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Makes a hidden file beside `path`. NULL with errno set if it cannot. */
FILE *kp_temporary_create(const char *path);
/* Renames it to `path`. False with errno set if it cannot. */
bool kp_temporary_keep(const char *path);

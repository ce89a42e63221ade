/* --regions: regions that the program does not mark, from libkpshim-hpc.so. */
#pragma once

/* `list` may be NULL. Gives it with `more` added, or ends the command if that is not valid. */
const char *kp_option_regions(const char *list, const char *more);
/* Puts the library in the environment that the command inherits, unless it cannot load there. */
void kp_regions_preload(const char *list, const char *program);

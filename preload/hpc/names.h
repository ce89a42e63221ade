/* What a parallel region is called. */
#pragma once

#include "preload/hpc/hpc.h"

struct kp_origin {
	const void *code;
	/* Only for libomp, whose bodies' symbols may not name their function. */
	const char *caller; /* a return address */
	const char *source; /* ";file;function;line;column;;" */
	const char *outer;  /* the name of the region that the caller is in, or NULL */
	bool is_serial;
};

/* Reads the module's file. A thread that reads `name` meanwhile never sees it unfinished. */
void kp_name_region(char name[KP_NAME_SIZE], const struct kp_origin *origin);

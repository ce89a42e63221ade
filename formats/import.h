/* Recordings made by other tools, turned into reports. */
#pragma once

#include "formats/importer.h"

/* Tells the kind by content. Set the first members; release `report` also after a failure. */
int kp_import(struct kp_import *import, int fd);

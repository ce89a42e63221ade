/* Only root may open a deleted file that is merely mapped. Its process's memory has part of it. */
#pragma once

#include "core/sample/identity.h"

/* A module with the file's exported names and its tables for unwinding, or NULL. */
struct kp_module *kp_salvage(struct kp_spaces *spaces, const struct kp_mapped_file *file);

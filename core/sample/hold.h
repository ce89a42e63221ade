/*
 * Holds on to files that others may change. Nothing maps such a file, since reading a mapping past
 * a new end is fatal: libelf and libdw see only copies. The bounds are for the whole process.
 */
#pragma once

#include "core/sample/extents.h"

#include <sys/stat.h>

#define KP_FILE_IS_GONE "deleted, replaced or out of reach before kpshim could open the file"
#define KP_FILE_CHANGED "the file was rewritten before kpshim had read it"
#define KP_FILE_NO_ROOM "kpshim's copies of code have reached their limit of memory"

/* The headers and the build id are within this. */
#define KP_START_SIZE 4096

/* All zero holds nothing. */
struct kp_hold {
	bool has_fd;
	int fd;
	uint64_t inode, modified_ns, start_hash; /* as the file was when it was taken */
	size_t size, borrowed;
	char *copy; /* with zeros for what is never needed */
	bool lacks_debug_parts;
};

int64_t kp_time_ns(struct timespec time);
/* A monotonic time, on the clock that files go by. */
int64_t kp_wall_time(uint64_t monotonic_ns);
/* Opens a regular file and nothing else, so it cannot block. Negative if it fails. */
int kp_open_regular(int dir, const char *path, int flags, struct stat *status);

/* Whether one more descriptor may be kept. If so, it counts until it is returned. */
bool kp_descriptor_borrow(void);
void kp_descriptor_return(void);

/* Notes what the file is like, and keeps or closes `fd`. False unless it is ELF. */
bool kp_hold_take(struct kp_hold *hold, int fd, const struct stat *status);
/* Whether a copy is cheap enough to make before anything needs it. */
bool kp_hold_is_cheap(const struct kp_hold *hold);
/* Fills `copy`, by way of `path` if no descriptor was kept. Gives NULL, or why it could not. */
const char *kp_hold_copy(struct kp_hold *hold, const char *path);
/* Adds what that put off. False if the file has changed since. */
bool kp_hold_copy_debug_parts(struct kp_hold *hold);
/* Makes an empty `copy`, of which `borrowed` bytes may be filled. */
bool kp_hold_make_room(struct kp_hold *hold, size_t size, size_t borrowed);
void kp_hold_release(struct kp_hold *hold);

/* Whether that much more may be copied. If so, it counts until it is returned. */
bool kp_memory_borrow(size_t size);
void kp_memory_return(size_t size);

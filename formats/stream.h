/* A file or pipe, read through a window. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

struct kp_stream {
	int fd;
	uint8_t *window;
	size_t start, end;
	uint64_t position; /* of `start` in the file */
	int error;
};

struct kp_stream kp_stream_of(int fd, struct kp_arena *arena);
/* The next `size` bytes, at most 128 KiB; fewer at the end. They last until the next call. */
struct kp_bytes kp_stream_peek(struct kp_stream *stream, size_t size);
/* False if the file ends before that. */
bool kp_stream_skip(struct kp_stream *stream, uint64_t size);

#include "formats/stream.h"

#include <errno.h>
#include <unistd.h>

#define WINDOW_SIZE ((size_t)256 << 10)

struct kp_stream kp_stream_of(int fd, struct kp_arena *arena)
{
	return (struct kp_stream){ .fd = fd, .window = kp_arena_take(arena, WINDOW_SIZE) };
}

struct kp_bytes kp_stream_peek(struct kp_stream *stream, size_t size)
{
	if (stream->end - stream->start < size) {
		memmove(stream->window, stream->window + stream->start,
			stream->end - stream->start);
		stream->end -= stream->start;
		stream->start = 0;
	}
	while (stream->end - stream->start < size) {
		const ssize_t got =
			read(stream->fd, stream->window + stream->end, WINDOW_SIZE - stream->end);

		if (got < 0)
			stream->error = errno;
		if (got <= 0)
			break;
		stream->end += (size_t)got;
	}
	return (struct kp_bytes){ stream->window + stream->start,
				  KP_MIN(size, stream->end - stream->start), false };
}

bool kp_stream_skip(struct kp_stream *stream, uint64_t size)
{
	while (size && (stream->start < stream->end || kp_stream_peek(stream, 1).left)) {
		const size_t step = KP_MIN(size, stream->end - stream->start);

		stream->start += step;
		stream->position += step;
		size -= step;
	}
	return !size;
}

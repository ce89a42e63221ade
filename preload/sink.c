/* Writes to a descriptor without blocking for ever or raising a signal in the host. */
#include "preload/output.h"
#include "preload/shim.h"
#include "preload/signals.h"

#include <limits.h>
#include <poll.h>
#include <string.h>

#define STALL_NS (2 * KP_SECOND)
/* Far past anything that the host may lock in the same file. */
#define LOCKED_BYTE (INT64_MAX - 1)

static struct {
	size_t length;
	char bytes[32 << 10];
} buffer;

static int write_some(const struct kp_sink *sink, const char *bytes, size_t size)
{
	struct timespec patience = kp_timespec(STALL_NS);

	if (sink->fd < 0)
		return (int)size;
	if (!sink->is_stream)
		return kp_sys(SYS_pwrite64, sink->fd, bytes, size, sink->size);
	if (kp_sys(SYS_ppoll, &((struct pollfd){ sink->fd, POLLOUT, 0 }), 1, &patience, NULL, 0) ==
	    0)
		return -ETIMEDOUT;
	return kp_sys(SYS_write, sink->fd, bytes, KP_MIN(size, PIPE_BUF));
}

static int write_all(struct kp_sink *sink, const char *bytes, size_t size)
{
	const uint64_t pending = kp_signals_pending();

	while (size) {
		const int written = write_some(sink, bytes, size);

		if (written <= 0) {
			kp_signals_drop_own(written, pending);
			return written ? written : -EIO;
		}
		bytes += written;
		size -= (size_t)written;
		sink->size += (uint64_t)written;
	}
	return 0;
}

static int flush(struct kp_sink *sink)
{
	const size_t length = buffer.length;

	buffer.length = 0;
	return write_all(sink, buffer.bytes, length);
}

static int take(const char *bytes, size_t size, void *sink)
{
	const int ret = size > sizeof(buffer.bytes) - buffer.length ? flush(sink) : 0;

	if (ret || size > sizeof(buffer.bytes))
		return ret ? ret : write_all(sink, bytes, size);
	memcpy(buffer.bytes + buffer.length, bytes, size);
	buffer.length += size;
	return 0;
}

static int set_lock(int fd, short type)
{
	const struct flock lock = { .l_type = type, .l_start = LOCKED_BYTE, .l_len = 1 };

	return kp_sys(SYS_fcntl, fd, F_SETLK, &lock);
}

int kp_sink_send(struct kp_sink *sink, kp_document *document)
{
	struct kp_json_output output = { .sink = take,
					 .context = sink,
					 .one_line = sink->is_stream };

	/* Long lines from several processes must not interleave. */
	for (int64_t waited = 0;
	     sink->is_stream && waited < STALL_NS && set_lock(sink->fd, F_WRLCK) == -EAGAIN;
	     waited += KP_MS)
		kp_sleep_ns(KP_MS);
	buffer.length = 0;

	int ret = document(&output);

	ret = ret ? ret : flush(sink);
	if (sink->is_stream)
		set_lock(sink->fd, F_UNLCK);
	return ret;
}

void kp_say(const char *text)
{
	char line[1024];
	size_t length = kp_format(line, sizeof(line) - 1, "kpshim: %s", text);

	length = KP_MIN(length, sizeof(line) - 2);
	kp_each_in(c, line, length)
		if ((uint8_t)*c < ' ' || *c == '\x7f')
			*c = '?';
	line[length++] = '\n';
	write_all(&(struct kp_sink){ .fd = 2, .is_stream = true }, line, length);
}

#include "preload/report/sink.h"

#include "core/base/file.h"
#include "preload/fds/aside.h"
#include "preload/process/fate.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#define STALL_NS (2 * KP_SECOND)
#define GLANCE_NS (50 * KP_MS)
#define LOCKED_BYTE (INT64_MAX - 1)
#define STAT_PENDING 31

struct sink {
	int fd;				/* -1 only counts the bytes */
	const struct kp_writer *writer; /* if it may block */
	char *bytes;
	size_t length, capacity;
};

/* The reader of a line that was given up must still find the start of the next. */
KP_PER_PROCESS static bool is_in_mid_line;

uint64_t kp_pending_signals(void)
{
	uint64_t pending = 0;

	kp_sys_long(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending;
}

/* Aside, the signals that were sent to the writer's own thread show only in /proc. */
static bool is_too_late(const struct kp_writer *writer)
{
	char text[512];
	const char *field = NULL;
	uint64_t own = 0;

	if (kp_is_aside() &&
	    kp_task_read(&(struct kp_task){ .tid = writer->tid }, "stat", text, sizeof(text)) > 0)
		field = kp_find_position(text, STAT_PENDING);
	if (field)
		kp_scan_number(field, 10, &own);

	const int64_t deadline_ns =
		kp_fate_deadline_ns((own | kp_pending_signals()) & writer->unblocked);

	return deadline_ns && kp_clock_ns(CLOCK_MONOTONIC) > deadline_ns;
}

static bool await_room(int fd, const struct kp_writer *writer)
{
	for (int64_t waited_ns = -GLANCE_NS; waited_ns < STALL_NS; waited_ns += GLANCE_NS) {
		struct timespec patience = kp_timespec(waited_ns < 0 ? 0 : GLANCE_NS);

		if (waited_ns >= 0 && is_too_late(writer))
			break;
		if (kp_sys(SYS_ppoll, &((struct pollfd){ fd, POLLOUT, 0 }), 1, &patience, NULL, 0))
			return true;
	}
	return false;
}

/* Drops the SIGPIPE or SIGXFSZ that a write of ours raised along with `error`. */
static void drop_own_signal(long error, uint64_t pending_before)
{
	const uint64_t own = kp_signal_bit(error == -EPIPE ? SIGPIPE : SIGXFSZ) & ~pending_before;

	if (error == -EPIPE || error == -EFBIG)
		kp_sys_long(SYS_rt_sigtimedwait, &own, NULL, &(struct timespec){ 0 }, sizeof(own));
}

static int write_all(int fd, const char *bytes, size_t size, const struct kp_writer *writer)
{
	const uint64_t pending = kp_pending_signals();

	while (size) {
		if (writer && !await_room(fd, writer))
			return -ETIMEDOUT;

		const long written =
			kp_sys_long(SYS_write, fd, bytes, writer ? KP_MIN(size, PIPE_BUF) : size);

		if (written <= 0) {
			drop_own_signal(written, pending);
			return written ? (int)written : -EIO;
		}
		bytes += written;
		size -= (size_t)written;
		if (writer)
			is_in_mid_line = bytes[-1] != '\n';
	}
	return 0;
}

int kp_write_fully(int fd, const char *bytes, size_t size)
{
	return write_all(fd, bytes, size, NULL);
}

static int flush(struct sink *sink)
{
	const size_t length = sink->length;

	sink->length = 0;
	return write_all(sink->fd, sink->bytes, length, sink->writer);
}

static int take(const char *bytes, size_t size, void *context)
{
	struct sink *sink = context;
	const int ret = size > sink->capacity - sink->length ? flush(sink) : 0;

	if (ret || size > sink->capacity)
		return ret ? ret : write_all(sink->fd, bytes, size, sink->writer);
	if (sink->bytes)
		memcpy(sink->bytes + sink->length, bytes, size);
	sink->length += size;
	return 0;
}

static int fill(struct sink *sink, kp_document *document, bool one_line)
{
	return document(
		&(struct kp_json_output){ .sink = take, .context = sink, .one_line = one_line });
}

static int send_in_pieces(int fd, kp_document *document, const struct kp_writer *writer)
{
	struct sink sink = { .fd = fd,
			     .writer = writer,
			     .bytes = kp_memory->output_buffer,
			     .capacity = sizeof(kp_memory->output_buffer) };

	if (writer && is_in_mid_line)
		take("\n", 1, &sink);

	const int ret = fill(&sink, document, writer);

	return ret ? ret : flush(&sink);
}

int kp_send_to_new_file(int fd, kp_document *document)
{
	return send_in_pieces(fd, document, NULL);
}

static int measure(kp_document *document, bool one_line, size_t *size)
{
	struct sink sink = { .fd = -1, .capacity = SIZE_MAX };
	const int ret = fill(&sink, document, one_line);
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	kp_sys_long(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	*size = sink.length;
	return ret ? ret : *size > limit.rlim_cur ? -EFBIG : 0;
}

int kp_send_over_file(int fd, kp_document *document)
{
	size_t size;
	int ret = measure(document, false, &size);

	if (ret)
		return ret;
	ret = kp_sys(SYS_fallocate, fd, KP_FALLOC_KEEP_SIZE, 0, size);
	if (ret == -ENOSPC || ret == -EDQUOT)
		return ret;
	kp_sys_long(SYS_lseek, fd, 0, SEEK_SET);
	ret = send_in_pieces(fd, document, NULL);
	return ret ? ret : kp_sys(SYS_ftruncate, fd, size);
}

/* One write to a file is never broken up, and needs no lock that the host might meet. */
static int send_at_once(int fd, kp_document *document)
{
	struct sink sink = { .fd = fd };
	int ret = measure(document, true, &sink.capacity);

	if (ret || !(sink.bytes = kp_map(sink.capacity, MAP_PRIVATE)))
		return ret ? ret : -ENOMEM;
	ret = fill(&sink, document, true);
	ret = ret ? ret : flush(&sink);
	kp_unmap(sink.bytes, sink.capacity);
	return ret;
}

/* Waits for other processes' reports, but not for a lock that has another purpose. */
static bool lock_stream(int fd, const struct kp_writer *writer)
{
	for (int64_t waited_ns = 0; waited_ns < STALL_NS; waited_ns += KP_MS) {
		struct flock lock = { .l_type = F_WRLCK, .l_start = LOCKED_BYTE, .l_len = 1 };
		struct flock found = lock;

		if (kp_sys(SYS_fcntl, fd, F_OFD_GETLK, &found) ||
		    (found.l_type != F_UNLCK && found.l_start != LOCKED_BYTE))
			break;

		const int ret = kp_sys(SYS_fcntl, fd, F_SETLK, &lock);

		if (ret != -EAGAIN || is_too_late(writer))
			return !ret;
		kp_sleep_ns(KP_MS);
	}
	return false;
}

int kp_send_to_stream(int fd, kp_document *document, const struct kp_writer *writer)
{
	struct stat status = { 0 };

	kp_sys_long(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH);
	if (S_ISREG(status.st_mode))
		return send_at_once(fd, document);

	const bool is_locked = lock_stream(fd, writer);
	const int ret = send_in_pieces(fd, document, writer);

	if (is_locked)
		kp_sys_long(
			SYS_fcntl, fd, F_SETLK,
			&((struct flock){ .l_type = F_UNLCK, .l_start = LOCKED_BYTE, .l_len = 1 }));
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
	write_all(STDERR_FILENO, line, length, &(struct kp_writer){ 0 });
}

/* Writes to a descriptor without blocking for ever or raising a signal in the host. */
#pragma once

#include "formats/json/json.h"
#include "preload/process/process.h"

/* Makes the document, as often as it is asked to. */
typedef int kp_document(struct kp_json_output *output);

/* The thread on whose behalf a report is written, and the signals that its host lets through. */
struct kp_writer {
	pid_t tid;
	uint64_t unblocked;
};

/* All are safe in a signal handler, and need all signals blocked. */
int kp_write_fully(int fd, const char *bytes, size_t size);
int kp_send_to_new_file(int fd, kp_document *document);
/* The old contents stay whole unless there is room for the new. */
int kp_send_over_file(int fd, kp_document *document);
/* One line, which those of other processes do not break up. */
int kp_send_to_stream(int fd, kp_document *document, const struct kp_writer *writer);
uint64_t kp_pending_signals(void);
/* One line on stderr, at start-up. */
void kp_say(const char *text);

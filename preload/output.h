/* Gets a report to its file or stream, whole or not at all. Locked and safe in a handler. */
#pragma once

#include "formats/json/json.h"
#include "preload/descriptors.h"
#include "preload/paths.h"

#include <stdatomic.h>

/* Makes the document, as often as it is asked to. */
typedef int kp_document(struct kp_json_output *output);

/* Takes hold of the place for reports, or says why it is unusable. */
int kp_output_open(struct kp_error *err);
/* Closes what a forked child must not keep; so too the descriptors of everything else. */
void kp_output_restart(void);
/* Closes the directory, which would be a way out of a sandbox. A later write opens it again. */
void kp_output_close(void);

enum kp_delivery {
	KP_AS_FINAL,
	KP_AS_SNAPSHOT,
	KP_AS_EXEC,
	KP_AS_RESERVATION
};

int kp_output_write(kp_document *document, enum kp_delivery delivery, int64_t sequence);
/* Whether `user` (-1: nobody at all) could not create a file, and none is reserved. */
bool kp_output_needs_reservation(uid_t user);
bool kp_output_is_reserved(void);
/* Removes the file last written. */
void kp_output_retract(void);
/* Whether the snapshot signal came while the last report was being written. */
bool kp_output_saw_signal(void);

/* Rises just before each snapshot appears. Needs no lock. */
extern atomic_int_fast64_t kp_output_nr_published;

/* sink.c */
struct kp_sink {
	int fd;		/* -1 only counts the bytes */
	bool is_stream; /* may block, and has no offsets */
	uint64_t size;
};

int kp_sink_send(struct kp_sink *sink, kp_document *document);
/* One line on stderr, at start-up. */
void kp_say(const char *text);

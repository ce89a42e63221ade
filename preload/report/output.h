/* Gets a report to its file or stream, whole or not at all. Under the output's lock. */
#pragma once

#include "preload/report/sink.h"

enum kp_delivery_kind {
	KP_AS_FINAL,
	KP_AS_SNAPSHOT,
	KP_AS_EXEC,
	KP_AS_RESERVATION
};

struct kp_delivery {
	enum kp_delivery_kind kind;
	int64_t sequence;
	struct kp_writer writer;
	void (*before_publishing)(void); /* or NULL; it may run aside */
};

int kp_output_write(kp_document *document, const struct kp_delivery *delivery);
/* Whether a file is held open for a host that may not be able to create one. */
bool kp_output_is_reserved(void);
/* Removes the file last written. */
void kp_output_retract(void);

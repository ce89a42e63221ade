/* The plain fields of each JSON object, for the writer and the reader alike. */
#pragma once

#include "core/base/base.h"

enum kp_field_type {
	KP_FIELD_END,
	KP_FIELD_TEXT,
	KP_FIELD_TEXTS,
	KP_FIELD_NUMBER,   /* left out when KP_NONE */
	KP_FIELD_NULLABLE, /* null when KP_NONE */
	KP_FIELD_LEVEL,	   /* may be negative; left out when INT64_MIN */
};

struct kp_field {
	char key[21];
	uint8_t type;
	uint16_t offset;
};

extern const struct kp_field kp_report_fields[];
extern const struct kp_field kp_process_fields[];
extern const struct kp_field kp_host_fields[];
extern const struct kp_field kp_column_fields[];
extern const struct kp_field kp_row_fields[];
extern const struct kp_field kp_weight_fields[];

/* What the libFuzzer targets share. */
#pragma once

#include "formats/import.h"
#include "formats/json/json.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever a reader accepts must be written as a report that can be read again. */
static inline void check_round_trip(const struct kp_report *report)
{
	struct kp_report again;
	struct kp_error err;
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	if (kp_json_write(report,
			  &(struct kp_json_output){ .sink = kp_json_file_sink, .context = file }) ||
	    fclose(file))
		abort();
	file = fmemopen(text, size, "r");
	if (kp_json_read(file, &again, &err) != 1) {
		fprintf(stderr, "%s\n", err.text);
		abort();
	}
	fclose(file);
	free(text);
	kp_report_deinit(&again);
}

static inline int file_of(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("input", 0);

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return fd;
}

static inline void import_bytes(struct kp_import *import, const uint8_t *data, size_t size)
{
	const int fd = file_of(data, size);

	import->name = "input";
	if (!kp_import(import, fd))
		check_round_trip(&import->report);
	kp_report_deinit(&import->report);
	close(fd);
}

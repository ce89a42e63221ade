#include "tests/fuzz/fuzz.h"

/* A recording, and maybe its metrics after it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *xml = memmem(data, size, "<metrics>", strlen("<metrics>"));
	FILE *metrics = xml ? fmemopen((void *)xml, data + size - xml, "r") : NULL;

	import_bytes(&(struct kp_import){ .metrics = metrics }, data,
		     xml ? (size_t)(xml - data) : size);
	if (metrics)
		fclose(metrics);
	return 0;
}

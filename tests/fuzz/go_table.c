#include "core/sample/go.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kp_module module = { 0 };
	struct kp_arena arena = { 0 };

	if (kp_read_go_table(&module, &arena, (struct kp_bytes){ data, size, false }, 0x1000) !=
	    (module.symbols.length > 0))
		abort();
	kp_each(symbol, &module.symbols)
		if (!symbol->size ||
		    (const uint8_t *)symbol->name + strlen(symbol->name) >= data + size)
			abort();
	kp_arena_deinit(&arena);
	return 0;
}

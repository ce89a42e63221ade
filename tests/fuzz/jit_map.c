#include "core/sample/jit.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kp_module names = { 0 };
	struct kp_arena arena = { 0 };
	const int fd = file_of(data, size);
	uint64_t end = 0;

	kp_read_jit_map(fd, &names, &arena);
	kp_each(symbol, &names.symbols) {
		if (symbol->start < end || !symbol->size || !*symbol->name ||
		    kp_symbol_at(&names, symbol->start + symbol->size - 1) != symbol->name)
			abort();
		end = symbol->start + symbol->size;
	}
	kp_arena_deinit(&arena);
	close(fd);
	return 0;
}

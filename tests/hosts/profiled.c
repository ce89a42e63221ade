/* Code whose names and stacks are hard to get. */
#include "tests/hosts/host.h"

NOINLINE void as_cpp(void) __asm__("_ZN6shapes6Circle4areaEv");
NOINLINE void as_rust(void) __asm__("_ZN6crunch7numbers17h0123456789abcdefE");

void as_cpp(void)
{
	burn_ms(200);
}

void as_rust(void)
{
	burn_ms(201);
}

SCENARIO(mangled)
{
	as_cpp();
	as_rust();
}

SCENARIO(jit)
{
#ifdef __x86_64__
	static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
	static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	char path[64], *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(code != MAP_FAILED);
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	dprintf(creat(path, 0644), "%lx %zx compiled: hot loop\n", (long)code, sizeof(loop));
	((void (*)(long))code)(500000000);
}

SCENARIO(deep)
{
	volatile char frame[100000];

	frame[0] = 0;
	as_cpp();
	frame[1] = frame[0];
}

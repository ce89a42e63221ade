#include "simulator/decode.h"

#ifdef __x86_64__
static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

enum kp_instruction_kind kp_decode(Addr address)
{
	const uint8_t *code = (const uint8_t *)address;
	bool repeats = false;

	for (; is_prefix(*code); code++)
		repeats |= *code == 0xf2 || *code == 0xf3;
	switch (*code) {
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		return repeats ? KP_REPEATED : KP_PLAIN_INSTRUCTION;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return KP_CONDITIONAL_BRANCH;
	case 0xc2:
	case 0xc3:
	case 0xe8:
	case 0xe9:
	case 0xeb:
		return KP_OTHER_BRANCH;
	case 0x0f:
		if (code[1] == 0x0b || code[1] == 0xb9 || code[1] == 0xff)
			return KP_TRAP;
		return (code[1] & 0xf0) == 0x80 ? KP_CONDITIONAL_BRANCH : KP_PLAIN_INSTRUCTION;
	case 0xff:
		if ((code[1] & 0x38) == 2 << 3)
			return KP_INDIRECT_CALL;
		return (code[1] & 0x38) == 4 << 3 ? KP_OTHER_BRANCH : KP_PLAIN_INSTRUCTION;
	default:
		return KP_PLAIN_INSTRUCTION;
	}
}
#else
enum kp_instruction_kind kp_decode(Addr address)
{
	const uint32_t code = *(const uint32_t *)address;

	if (code >> 16 == 0)
		return KP_TRAP;
	if ((code & 0xfffffc1f) == 0xd63f0000)
		return KP_INDIRECT_CALL;
	/* b.cond; then cbz, cbnz, tbz and tbnz. */
	if (code >> 24 == 0x54 || (code & 0x7c000000) == 0x34000000)
		return KP_CONDITIONAL_BRANCH;
	return (code & 0x7c000000) == 0x14000000 || code >> 25 == 0x6b ? KP_OTHER_BRANCH
								       : KP_PLAIN_INSTRUCTION;
}
#endif

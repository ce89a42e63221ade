/* What the engine's intermediate code does not say of an instruction. */
#pragma once

#include "simulator/engine.h"

enum kp_instruction_kind {
	KP_PLAIN_INSTRUCTION,
	KP_REPEATED, /* x86's rep: the engine runs it as a loop, and a CPU counts it once */
	KP_CONDITIONAL_BRANCH,
	KP_OTHER_BRANCH,
	KP_INDIRECT_CALL,
	KP_TRAP, /* meant to be illegal */
};

enum kp_instruction_kind kp_decode(Addr address);

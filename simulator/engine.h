/* Valgrind's engine. The tool runs with no libc. */
#pragma once

/* Its definitions for Xen need an include path of their own, and nothing here needs them. */
#define __VKI_XEN_H
#define VGO_linux 1
#ifdef __x86_64__
#define VGA_amd64 1
#define VGP_amd64_linux 1
#define VGPV_amd64_linux_vanilla 1
#else
#define VGA_arm64 1
#define VGP_arm64_linux 1
#define VGPV_arm64_linux_vanilla 1
#endif

#include "core/base/base.h"

#ifndef KP_ENGINE_VERSION
#define KP_ENGINE_VERSION "unknown"
#endif

#include <valgrind/pub_tool_basics.h>

#include <valgrind/pub_tool_aspacemgr.h>
#include <valgrind/pub_tool_clientstate.h>
#include <valgrind/pub_tool_guest.h>
#include <valgrind/pub_tool_libcassert.h>
#include <valgrind/pub_tool_libcbase.h>
#include <valgrind/pub_tool_libcfile.h>
#include <valgrind/pub_tool_libcprint.h>
#include <valgrind/pub_tool_libcproc.h>
#include <valgrind/pub_tool_machine.h>
#include <valgrind/pub_tool_mallocfree.h>
#include <valgrind/pub_tool_options.h>
#include <valgrind/pub_tool_threadstate.h>
#include <valgrind/pub_tool_tooliface.h>
#include <valgrind/pub_tool_vkiscnums.h>

#ifdef __x86_64__
#define KP_STACK_POINTER offsetof(VexGuestArchState, guest_RSP)
#define KP_SECOND_ARGUMENT offsetof(VexGuestArchState, guest_RSI)
#else
#define KP_STACK_POINTER offsetof(VexGuestArchState, guest_XSP)
#define KP_SECOND_ARGUMENT offsetof(VexGuestArchState, guest_X1)
#endif

/* These are the engine's own, and in no header that it installs. */
extern Bool VG_(clo_trace_children);
extern struct kp_engine_sink {
	Int fd; /* the first of its members */
} VG_(log_output_sink);
extern UWord *VG_(client_auxv);
Int VG_(safe_fd)(Int fd);
SysRes VG_(do_syscall)(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g,
		       UWord h);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT size, UInt rights, Int fd, Off64T offset);
SysRes VG_(am_mmap_anon_float_client)(SizeT size, Int rights);
SysRes VG_(do_sys_sigaction)(Int number, const vki_sigaction_toK_t *action,
			     vki_sigaction_fromK_t *old);
void VG_(discard_translations)(Addr start, ULong size, const HChar *who);

/* Gives the result, or -errno. */
static inline int64_t kp_system_call(UWord number, UWord a, UWord b, UWord c, UWord d)
{
	const SysRes result = VG_(do_syscall)(number, a, b, c, d, 0, 0, 0, 0);

	return sr_isError(result) ? -(int64_t)sr_Err(result) : (int64_t)sr_Res(result);
}

static inline int64_t kp_now_ns(void)
{
	struct vki_timespec now;

	VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
	return now.tv_sec * KP_SECOND + now.tv_nsec;
}

/* Copies the program's text, as far as it can be read and fits. */
static inline void kp_copy_text(char *copy, size_t size, Addr text)
{
	size_t length = 0;

	for (; length < size - 1; length++) {
		if ((!length || (text + length) % VKI_PAGE_SIZE == 0) &&
		    !VG_(am_is_valid_for_client)(text + length, 1, VKI_PROT_READ))
			break;
		if (!(copy[length] = ((const char *)text)[length]))
			break;
	}
	copy[length] = '\0';
}

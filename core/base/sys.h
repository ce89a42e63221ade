/*
 * System calls that bypass libc: they return -errno, leave errno alone, are no cancellation
 * points and cannot land in a hook. All are safe in a signal handler.
 */
#pragma once

#include "core/base/base.h"
#include "core/base/newer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static inline long kp_sys6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#else
#error "kpshim supports x86-64 and arm64"
#endif
}

#define KP_SYS_PADDED(number, a, b, c, d, e, f, ...) \
	kp_sys6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define kp_sys_long(...) KP_SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define kp_sys(...) ((int)kp_sys_long(__VA_ARGS__))

static inline int kp_open_at(int dir, const char *path, int flags)
{
	return kp_sys(SYS_openat, dir, path, flags | O_CLOEXEC | O_NOCTTY, 0666);
}

static inline void kp_close(int fd)
{
	if (fd >= 0)
		kp_sys_long(SYS_close, fd);
}

static inline void kp_close_at_scope_end(const int *fd)
{
	kp_close(*fd);
}
#define KP_AUTO_CLOSE KP_CLEANUP(kp_close_at_scope_end)

/* Zeroed memory, or NULL. `sharing` is MAP_PRIVATE or MAP_SHARED. */
static inline void *kp_map(size_t size, int sharing)
{
	long address = kp_sys_long(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
				   sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	return address < 0 ? NULL : (void *)address;
}

static inline void kp_unmap(void *address, size_t size)
{
	kp_sys_long(SYS_munmap, address, size);
}

/* Negative if the clock cannot be read. */
static inline int64_t kp_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	if (kp_sys(SYS_clock_gettime, clock, &now))
		return -1;
	return now.tv_sec * KP_SECOND + now.tv_nsec;
}

static inline struct timespec kp_timespec(int64_t ns)
{
	return (struct timespec){ ns / KP_SECOND, ns % KP_SECOND };
}

static inline void kp_sleep_ns(int64_t ns)
{
	const struct timespec span = kp_timespec(ns);

	kp_sys_long(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &span);
}

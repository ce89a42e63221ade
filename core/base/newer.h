/* The kernel's names that the headers of older distributions lack. The numbers never change. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifdef __x86_64__
#define KP_FOR_CPU(x86_64, arm64) x86_64
#else
#define KP_FOR_CPU(x86_64, arm64) arm64
#endif

#ifndef SYS_renameat2
#define SYS_renameat2 KP_FOR_CPU(316, 276)
#endif
#ifndef SYS_seccomp
#define SYS_seccomp KP_FOR_CPU(317, 277)
#endif
#ifndef SYS_getrandom
#define SYS_getrandom KP_FOR_CPU(318, 278)
#endif
#ifndef SYS_memfd_create
#define SYS_memfd_create KP_FOR_CPU(319, 279)
#endif
#ifndef SYS_execveat
#define SYS_execveat KP_FOR_CPU(322, 281)
#endif
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif

#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#endif
#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif
#ifndef MFD_CLOEXEC
#define MFD_CLOEXEC 1U
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif

#define KP_GRND_NONBLOCK 1
#define KP_RESOLVE_NO_SYMLINKS 4
#define KP_FALLOC_KEEP_SIZE 1

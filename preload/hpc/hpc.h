/*
 * libkpshim-hpc.so makes regions of OpenMP's and MPI's calls.
 *
 * It exports nothing: a program that looks for MPI or OpenMP must not find us. It lets the loader
 * bind each module's imports as always, and then points those slots at thunks, each of which knows
 * what its slot led to. So a tool stays in the chain, and each module keeps its own runtime.
 */
#pragma once

#define KPSHIM_IMPLEMENTATION
#include "preload/kpshim.h"

#include <stdbool.h>

#define KP_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KP_UNUSED __attribute__((unused))
/* Other models may call malloc on first use. */
#define KP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* The shim cuts longer names. */
#define KP_NAME_SIZE 128

/* Weak, as the shim may be absent. The header's own way needs libdl on an old glibc. */
extern const struct kpshim_functions kpshim_api __attribute__((weak, visibility("default")));

struct kp_binding;
struct kp_call;

/* Gives where the call goes on, with its return address as it was; or NULL if it is done. */
typedef void *kp_wrapper(const struct kp_binding *binding, struct kp_call *call);

struct kp_hook {
	const char *symbol;
	kp_wrapper *wrap;
	uint32_t nr_arguments;
	const char *region;
};

/* The hook for a symbol of that runtime, or NULL. */
const struct kp_hook *kp_openmp_hook(const char *symbol);
const struct kp_hook *kp_mpi_hook(const char *symbol);

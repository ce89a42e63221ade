/* How much a series varies by chance, told from its differences, which steps hardly touch. */
#pragma once

#include "core/base/arena.h"

struct kp_noise {
	double deviation; /* of one point */
	double inertia;	  /* from 1: by how much likeness of neighbours widens that of a mean */
	bool reverts;	  /* differences are undone, as chance ones are, and do not add up */
};

struct kp_noise kp_noise_of(struct kp_arena *arena, const double *values, size_t length);
/* Levels out lone points and pairs that lie further than `reach` from their neighbours. */
void kp_remove_spikes(double *values, size_t length, double reach);

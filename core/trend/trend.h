/* The history of each benchmark and event, over the values of one tag. */
#pragma once

#include "core/report/catalog.h"
#include "core/trend/course.h"

/* Only the latest this many points of a track are kept. */
#define KP_MAX_POINTS 5000

struct kp_point {
	const char *tag;
	const char *machine; /* the simulator, or else the CPU */
	double value;	     /* the median of its repeats */
	double spread;	     /* their relative deviation; NAN if they are too few */
	size_t nr_runs;
};

/* One event of one benchmark, always counted in the same way. */
struct kp_track {
	const char *benchmark, *event, *unit, *basis;
	size_t subject;	   /* equal for the tracks of one benchmark */
	int64_t exit_code; /* of all its runs */
	bool is_simulated;
	bool is_lead;	/* the event that stands for the benchmark */
	bool has_twins; /* the event was also counted on another basis */
	KP_LIST(struct kp_point) points;
	struct kp_course course;
};

struct kp_trend {
	const char *tag; /* what a point is called, such as "commit" */
	size_t nr_tags, nr_benchmarks;
	KP_LIST(struct kp_track) tracks; /* by benchmark, with its leading events first */
	struct kp_strings warnings;
};

/* Of a catalog that has chosen. All lives in the catalog's arena. */
struct kp_trend kp_trend_of(struct kp_catalog *catalog, const char *tag);

/* tracks.c: puts the tracks in order, and finds the course of each. */
void kp_trend_follow(struct kp_arena *arena, struct kp_trend *trend);
/* The machine or simulator that a step came with, or NULL if it stayed the same. */
const char *kp_step_machine(const struct kp_track *track, const struct kp_step *step);
bool kp_track_has_moved(const struct kp_track *track);

#include "preload/report/finish.h"

#include "preload/process/fate.h"
#include "preload/report/gather.h"
#include "preload/report/place.h"
#include "preload/table/census.h"

/* A child that has used less than this only forked to exec. */
#define MERE_FORK_NS (2 * KP_MS)
/* How long a thread lets another, which has reported, end the process as the report says. */
#define GIVE_WAY_NS (200 * KP_MS)
#define MERGE_WINDOW_NS (100 * KP_MS)
#define GLANCE_NS (20 * KP_MS)

KP_PER_PROCESS static struct {
	kp_mutex mutex;
	struct kp_writer writer;
	_Atomic(pid_t) finisher; /* the thread that wrote the final report */
	bool has_arrived;	 /* that report */
	int64_t nr_snapshots;
	atomic_bool is_answering; /* a signal, with a snapshot that nobody can see yet */
	int64_t merge_until_ns;
} output;

/* Waits with the host's own signal mask. A dying process waits only until its deadline. */
static bool lock_output(uint64_t *mask)
{
	for (;;) {
		*mask = kp_set_signal_mask(UINT64_MAX);
		if (kp_mutex_try(&output.mutex) ||
		    kp_mutex_lock(&output.mutex, kp_clock_ns(CLOCK_MONOTONIC) + GLANCE_NS))
			return true;
		kp_set_signal_mask(*mask);
		if (kp_fate_is_sealed() && kp_clock_ns(CLOCK_MONOTONIC) > kp_fate_deadline_ns(0))
			return false;
	}
}

static void with_output(kp_job *job, void *context)
{
	uint64_t mask;

	if (!kp_is_owner() || !lock_output(&mask))
		return;
	output.writer = (struct kp_writer){ kp_sys(SYS_gettid), ~mask };
	if (kp_life.active && kp_config.is_under_checker)
		job(context);
	else if (kp_life.active)
		kp_call_on_stack(context, job,
				 kp_memory->output_stack + sizeof(kp_memory->output_stack));
	kp_mutex_unlock(&output.mutex);
	kp_set_signal_mask(mask);
}

static struct kp_occasion occasion_for(const char *trigger, enum kp_delivery_kind kind)
{
	return (struct kp_occasion){
		.trigger = trigger,
		.exit_code = KP_NONE,
		.signal = KP_NONE,
		.delivery = { .kind = kind,
			      .sequence = kind == KP_AS_SNAPSHOT ? ++output.nr_snapshots : KP_NONE,
			      .writer = output.writer },
	};
}

/* A signal that is pending now came during the snapshot, and strikes as soon as that is over. */
static void stop_merging(void)
{
	if (kp_pending_signals() & kp_signal_bit(kp_config.settings.signal))
		output.merge_until_ns = kp_clock_ns(CLOCK_MONOTONIC) + MERGE_WINDOW_NS;
	output.is_answering = false;
}

static void snapshot_on_signal(void *host_mask)
{
	const bool was_pending =
		output.merge_until_ns && kp_clock_ns(CLOCK_MONOTONIC) < output.merge_until_ns;

	output.merge_until_ns = 0;
	if (was_pending || output.finisher)
		return;

	output.writer.unblocked = ~*(const uint64_t *)host_mask;

	struct kp_occasion occasion = occasion_for("signal", KP_AS_SNAPSHOT);

	occasion.delivery.before_publishing = stop_merging;
	output.is_answering = !kp_place.is_stream;
	kp_gather(&occasion);
	output.is_answering = false;
}

/* Signals that come during a snapshot merge with it, or a stream of them would starve the host. */
void kp_snapshot_on_signal(uint64_t host_mask)
{
	if (!output.is_answering)
		with_output(snapshot_on_signal, &host_mask);
}

static void snapshot_on_request(void *host_mask)
{
	output.writer.unblocked = ~*(const uint64_t *)host_mask;
	if (output.finisher)
		return;

	const struct kp_occasion occasion = occasion_for("api", KP_AS_SNAPSHOT);

	kp_gather(&occasion);
}

void kp_snapshot_on_request(uint64_t host_mask)
{
	if (!kp_config.is_under_checker)
		with_output(snapshot_on_request, &host_mask);
}

struct ending {
	const char *trigger;
	int64_t exit_code, signal;
	bool won;
	bool lost;
};

static bool only_forked_to_exec(void)
{
	return kp_life.is_forked && !kp_output_is_reserved() &&
	       kp_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - kp_life.start_cpu_ns < MERE_FORK_NS;
}

static void finish(void *context)
{
	struct ending *ending = context;
	const bool is_exec = kp_equal(ending->trigger, "exec");
	struct kp_occasion occasion =
		occasion_for(ending->trigger, is_exec ? KP_AS_EXEC : KP_AS_FINAL);

	/* The signal came first after all, and a file can still be made to say so. */
	if (ending->signal != KP_NONE && output.finisher && !kp_place.is_stream) {
		kp_output_retract();
		output.finisher = 0;
	}
	ending->lost = output.finisher && output.finisher != output.writer.tid;
	if (output.finisher || (is_exec && only_forked_to_exec()))
		return;
	output.finisher = output.writer.tid;
	ending->won = true;
	occasion.exit_code = ending->exit_code;
	occasion.signal = ending->signal;
	output.has_arrived = kp_gather(&occasion);
	if (kp_equal(ending->trigger, "sandbox"))
		kp_life.active = false;
}

static bool end_with(const char *trigger, int64_t exit_code)
{
	struct ending ending = { .trigger = trigger, .exit_code = exit_code, .signal = KP_NONE };

	kp_fate_yield();
	with_output(finish, &ending);
	if (ending.lost) {
		kp_sleep_ns(GIVE_WAY_NS);
		/* The other's exec may have failed. */
		with_output(finish, &ending);
	}
	kp_fate_yield();
	return ending.won;
}

void kp_finish_exit(int64_t exit_code)
{
	end_with("exit", exit_code);
}

void kp_finish_signal(int number)
{
	with_output(finish, &(struct ending){ .trigger = "fatal-signal",
					      .exit_code = KP_NONE,
					      .signal = number });
}

bool kp_finish_ahead(const char *trigger)
{
	return end_with(trigger, kp_equal(trigger, "exit") ? 0 : KP_NONE);
}

bool kp_has_finished(void)
{
	return output.finisher;
}

static void write_placeholder(void)
{
	const struct kp_occasion occasion = occasion_for("sandbox", KP_AS_RESERVATION);

	kp_gather(&occasion);
}

static void revoke_report(KP_UNUSED void *unused)
{
	if (kp_fate_is_sealed())
		return;
	output.finisher = 0;
	if (kp_output_is_reserved())
		write_placeholder();
	else if (!kp_place.is_stream)
		kp_output_retract();
	else if (output.has_arrived)
		kp_with_table_as_owner(kp_census_start_anew, NULL);
}

void kp_finish_revoke(void)
{
	if (kp_sys(SYS_getpid) == kp_life.pid)
		kp_life.active = true;
	with_output(revoke_report, NULL);
}

static void reserve(void *context)
{
	const uid_t user = *(const uid_t *)context;

	if (!output.finisher && !kp_place.is_stream && !kp_output_is_reserved() &&
	    (user == KP_NOBODY || !kp_place_is_open_to(user)))
		write_placeholder();
}

void kp_reserve_report(uid_t user)
{
	with_output(reserve, &user);
}

#include "cli/session.h"

#include "cli/availability.h"
#include "core/base/sys.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A ring wakes us only when it is half full. */
#define POLL_MS 100
/* Without a pidfd, nothing wakes us at the end of a process. */
#define ENDING_POLL_MS 10

enum {
	RING,
	SIGNALS,
	TIMER,
	ENDING
};

static struct {
	sigset_t mask;
	struct rlimit descriptors;
	sighandler_t on_child;
} original;
static int signals_fd;

void kp_session_prepare(const sigset_t *signals)
{
	sigprocmask(SIG_BLOCK, signals, &original.mask);
	/* While it is ignored, children cannot be waited for. */
	original.on_child = signal(SIGCHLD, SIG_DFL);
	getrlimit(RLIMIT_NOFILE, &original.descriptors);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ original.descriptors.rlim_max, original.descriptors.rlim_max });
	signals_fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals_fd < 0)
		kp_die("cannot wait for signals: %s", strerror(errno));
}

void kp_session_undo(void)
{
	setrlimit(RLIMIT_NOFILE, &original.descriptors);
	signal(SIGCHLD, original.on_child);
	sigprocmask(SIG_SETMASK, &original.mask, NULL);
}

static void listen_to(int poller, int fd, uint32_t kind)
{
	/* A ring whose thread has ended would be ready for ever. */
	epoll_ctl(poller, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | (kind == RING ? EPOLLET : 0),
					 .data.u32 = kind });
}

/* Ticks count from the start, so they do not drift, and those that were missed are skipped. */
static void set_timer(const struct kp_session *session, int timer)
{
	const int64_t start_ns = session->watch->report.process.started_monotonic_ns;
	int64_t next_ns = session->duration_ns ? session->duration_ns : INT64_MAX;

	if (session->interval_ns)
		next_ns = KP_MIN(next_ns, (session->watch->change.end_ns / session->interval_ns +
					   1) * session->interval_ns);
	if (next_ns != INT64_MAX)
		timerfd_settime(timer, TFD_TIMER_ABSTIME,
				&(struct itimerspec){ .it_value = kp_timespec(start_ns + next_ns) },
				NULL);
}

static bool tick(struct kp_session *session, int timer)
{
	if (session->duration_ns &&
	    kp_clock_ns(CLOCK_MONOTONIC) - session->watch->report.process.started_monotonic_ns >=
		    session->duration_ns)
		return false;
	kp_watch_measure(session->watch);
	set_timer(session, timer);
	return session->on_interval(session);
}

static bool take_signals(struct kp_session *session)
{
	struct signalfd_siginfo info;
	bool goes_on = true;

	while (read(signals_fd, &info, sizeof(info)) == sizeof(info))
		goes_on &= session->on_signal(session, &info);
	return goes_on;
}

bool kp_session_wait(struct kp_session *session, int timeout_ms)
{
	poll(&(struct pollfd){ .fd = signals_fd, .events = POLLIN }, 1, timeout_ms);
	return take_signals(session);
}

void kp_session_run(struct kp_session *session)
{
	KP_AUTO_CLOSE const int poller = epoll_create1(EPOLL_CLOEXEC);
	KP_AUTO_CLOSE const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	const enum kp_subject subject = session->watch->spec.subject;
	const struct kp_handle *process = &session->watch->process;
	const bool polls_ending = subject == KP_WATCH_PROCESS && process->pidfd < 0;
	const int patience_ms = polls_ending ? ENDING_POLL_MS
				: subject == KP_WATCH_TREE || subject == KP_WATCH_PROCESS ? POLL_MS
											  : -1;
	struct epoll_event events[64];

	if (poller < 0 || timer < 0)
		kp_die("cannot wait for events: %s", strerror(errno));
	listen_to(poller, signals_fd, SIGNALS);
	listen_to(poller, timer, TIMER);
	listen_to(poller, process->pidfd, ENDING);
	kp_each(ring, &session->watch->rings.list)
		listen_to(poller, ring->fd, RING);
	set_timer(session, timer);
	for (bool goes_on = true; goes_on;) {
		const int nr_events = epoll_wait(poller, events, KP_LENGTH(events),
						 session->watch->patience_ms && !polls_ending
							 ? session->watch->patience_ms
							 : patience_ms);

		goes_on = !polls_ending || !kp_handle_has_ended(process);
		kp_watch_poll(session->watch);
		for (int i = 0; i < nr_events && goes_on; i++) {
			const uint32_t kind = events[i].data.u32;

			goes_on = kind == RING || (kind == SIGNALS && take_signals(session)) ||
				  (kind == TIMER && tick(session, timer));
		}
	}
}

enum kp_source kp_setting_source(void)
{
	static const char *const sources[] = { "auto", "perf", "accounting" };
	const char *value = kp_setting("KPSHIM_SOURCE");

	return value ? (enum kp_source)kp_option_choice("KPSHIM_SOURCE", value, sources,
							KP_LENGTH(sources))
		     : KP_SOURCE_AUTO;
}

bool kp_setting_args(void)
{
	static const char *const words[] = { "0", "1", "no", "yes", "off", "on", "false", "true" };
	const char *value = kp_setting("KPSHIM_ARGS");

	return !value || kp_option_choice("KPSHIM_ARGS", value, words, KP_LENGTH(words)) % 2;
}

void kp_session_open(struct kp_watch *watch, const struct kp_watch_spec *spec)
{
	struct kp_watch_spec permitted = *spec;
	struct kp_error err;

	permitted.forbidden = kp_perf_forbidden();
	if (kp_watch_open(watch, &permitted, &err))
		kp_die("%s", err.text);
	watch->report.benchmark = kp_setting("KPSHIM_NAME");
	kp_tags_parse(&watch->report.arena, kp_setting("KPSHIM_TAGS"), &watch->report.tags,
		      &watch->report.warnings);
}

const char *kp_option_events(const char *before, const char *more)
{
	return before ? kp_print(&kp_scratch, "%s,%s", before, more) : more;
}

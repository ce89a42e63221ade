#include "cli/session.h"

#include "cli/availability.h"
#include "core/base/sys.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A ring of samples wakes us only when it is half full. */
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

void kp_allow_descriptors(void)
{
	getrlimit(RLIMIT_NOFILE, &original.descriptors);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ original.descriptors.rlim_max, original.descriptors.rlim_max });
}

void kp_session_prepare(const sigset_t *signals)
{
	sigprocmask(SIG_BLOCK, signals, &original.mask);
	/* While it is ignored, children cannot be waited for. */
	original.on_child = signal(SIGCHLD, SIG_DFL);
	kp_allow_descriptors();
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
	/* A ring whose thread has ended would be ready for ever, as would a process. */
	epoll_ctl(poller, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | (kind == RING     ? EPOLLET
							      : kind == ENDING ? EPOLLONESHOT
									       : 0),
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

static bool lacks_pidfds(const struct kp_watch *watch)
{
	kp_each_in(process, watch->processes.items, watch->spec.pids.length)
		if (process->pidfd < 0)
			return true;
	return false;
}

void kp_session_run(struct kp_session *session)
{
	KP_AUTO_CLOSE const int poller = epoll_create1(EPOLL_CLOEXEC);
	KP_AUTO_CLOSE const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	const enum kp_subject subject = session->watch->spec.subject;
	const bool polls_ending = lacks_pidfds(session->watch);
	const int patience_ms = polls_ending ? ENDING_POLL_MS
				: subject == KP_WATCH_TREE || subject == KP_WATCH_PROCESS ? POLL_MS
											  : -1;
	size_t nr_living = session->watch->spec.pids.length;
	struct epoll_event events[64];

	if (poller < 0 || timer < 0)
		kp_die("cannot wait for events: %s", strerror(errno));
	listen_to(poller, signals_fd, SIGNALS);
	listen_to(poller, timer, TIMER);
	kp_each_in(process, session->watch->processes.items, session->watch->spec.pids.length)
		listen_to(poller, process->pidfd, ENDING);
	kp_each(ring, &session->watch->rings.list)
		listen_to(poller, ring->fd, RING);
	set_timer(session, timer);
	for (bool goes_on = true; goes_on;) {
		const int nr_events = epoll_wait(poller, events, KP_LENGTH(events),
						 session->watch->patience_ms && !polls_ending
							 ? session->watch->patience_ms
							 : patience_ms);

		goes_on = !polls_ending || !kp_watch_has_ended(session->watch);
		kp_watch_poll(session->watch);
		for (int i = 0; i < nr_events && goes_on; i++) {
			const uint32_t kind = events[i].data.u32;

			goes_on = kind == RING || (kind == SIGNALS && take_signals(session)) ||
				  (kind == TIMER && tick(session, timer)) ||
				  (kind == ENDING && --nr_living);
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
	permitted.keeps_titles = kp_setting_args();
	if (kp_watch_open(watch, &permitted, &err))
		kp_die("%s", err.text);
	watch->report.benchmark = kp_setting("KPSHIM_NAME");
	kp_tags_parse(&watch->report.arena, kp_setting("KPSHIM_TAGS"), &watch->report.tags,
		      &watch->report.warnings);
}

void kp_option_pids(const char *option, const char *text, struct kp_numbers *pids)
{
	char *rest = kp_arena_copy(&kp_scratch, text);
	bool has_any = false;

	/* pgrep and pidof part theirs with line ends and blanks. */
	for (const char *word; (word = strsep(&rest, ", \t\n"));) {
		if (!*word && (rest || has_any))
			continue;

		const int32_t pid = (int32_t)kp_option_number(option, word, 1, INT32_MAX);

		has_any = true;
		if (!kp_numbers_have(pids, pid))
			*kp_push(&kp_scratch, pids) = pid;
	}
}

const char *kp_option_events(const char *before, const char *more)
{
	return before ? kp_print(&kp_scratch, "%s,%s", before, more) : more;
}

#include "preload/hooks/dispositions.h"

#include "preload/hooks/kin.h"
#include "preload/process/fate.h"
#include "preload/process/lock.h"

#define BIT(name) (UINT64_C(1) << (SIG##name - 1))
#define FAULTS (BIT(SEGV) | BIT(BUS) | BIT(ILL) | BIT(FPE) | BIT(TRAP) | BIT(SYS))
#define HARMLESS (BIT(CHLD) | BIT(CONT) | BIT(TSTP) | BIT(TTIN) | BIT(TTOU) | BIT(URG) | BIT(WINCH))
#define UNCATCHABLE (BIT(KILL) | BIT(STOP))

static kp_handler *our_handler;
static enum kp_arming present_arming;
KP_PER_PROCESS static kp_mutex mutex;
static KP_THREAD_LOCAL bool is_holder;

/* Meaningful while the kernel has our handler. */
static struct kp_action *host_of(int number)
{
	return &kp_memory->dispositions[number - 1];
}

static int swap_action(int number, const struct kp_action *action, struct kp_action *old)
{
	return kp_sys(SYS_rt_sigaction, number, action, old, sizeof(uint64_t));
}

bool kp_kills_by_default(int number)
{
	/* The kernel drops the rest for the first process of a namespace. */
	return kp_signal_bit(number) & (kp_life.pid == 1 ? FAULTS : ~(HARMLESS | UNCATCHABLE));
}

bool kp_is_go_handler(const struct kp_action *action)
{
	const struct kp_action *preempting = host_of(SIGURG);

	return preempting->flags & SA_ONSTACK && (preempting->mask & FAULTS) == FAULTS &&
	       action->handler.plain == preempting->handler.plain &&
	       action->handler.plain != SIG_DFL;
}

static bool wants_our_handler(int number, const struct kp_action *host)
{
	const bool catches = kp_config.settings.catches_fatal;

	if (!present_arming || host->handler.plain == SIG_IGN)
		return false;
	if (number == kp_config.settings.signal)
		return true;
	if (host->handler.plain == SIG_DFL)
		return catches && present_arming == KP_ARMED && kp_kills_by_default(number);
	/* The kernel would run it on our stack, or reset it to the default behind our back. */
	return catches && !kp_is_go_handler(host) &&
	       (host->flags & SA_ONSTACK ||
		(host->flags & SA_RESETHAND && kp_kills_by_default(number)));
}

static struct kp_action in_place_of(int number, const struct kp_action *host)
{
	struct kp_action ours = *host;

	/* The host's own alternate stack may be tiny or freed; a goroutine's stack always is tiny.
	 */
	if (host->handler.plain == SIG_DFL)
		ours.flags =
			SA_RESTART |
			(number == SIGSEGV || kp_is_go_handler(host_of(SIGURG)) ? SA_ONSTACK : 0);
	/* No handler of the host's may start on top of ours there. */
	if (host->handler.plain == SIG_DFL || host->flags & SA_ONSTACK)
		ours.mask = UINT64_MAX;
	ours.handler.full = our_handler;
	ours.flags = (ours.flags & ~(uint64_t)SA_RESETHAND) | SA_SIGINFO;
	kp_action_add_restorer(&ours);
	return ours;
}

static void note_deadly(int number, bool is_caught)
{
	if (is_caught && host_of(number)->handler.plain == SIG_DFL &&
	    number != kp_config.settings.signal)
		kp_deadly_signals |= kp_signal_bit(number);
	else
		kp_deadly_signals &= ~kp_signal_bit(number);
}

/* Makes the kernel's disposition what the host's calls for. */
static void install(int number, bool kernel_has_hosts)
{
	const struct kp_action *host = host_of(number);
	const bool wants_ours = wants_our_handler(number, host);
	const struct kp_action action = wants_ours ? in_place_of(number, host) : *host;

	if (wants_ours || !kernel_has_hosts)
		swap_action(number, &action, NULL);
	note_deadly(number, wants_ours);
}

/* Gives whether the kernel has a disposition of the host's, which is then noted. */
static bool look(int number)
{
	struct kp_action found = { 0 };

	swap_action(number, NULL, &found);
	if (found.handler.full == our_handler)
		return false;
	*host_of(number) = found;
	if (number == kp_config.settings.signal && found.handler.plain != SIG_DFL &&
	    found.handler.plain != SIG_IGN)
		kp_kin_found();
	return true;
}

static int next_signal(int number)
{
	return number == SIGSYS ? SIGRTMIN : number + 1;
}

void kp_dispositions_start(kp_handler *handler)
{
	const struct kp_action standard = { 0 };

	our_handler = handler;
	present_arming = KP_ARMED;
	/* After exec nearly every signal is at its default, so one call each does. */
	for (int number = 1; number < NSIG; number = next_signal(number)) {
		const struct kp_action ours = in_place_of(number, &standard);
		struct kp_action found = { 0 };

		if (!wants_our_handler(number, &standard) || swap_action(number, &ours, &found))
			continue;
		note_deadly(number, true);
		if (found.handler.plain == SIG_DFL)
			continue;
		*host_of(number) = found;
		install(number, false);
	}
}

static void install_all(void)
{
	for (int number = 1; number < NSIG; number = next_signal(number))
		install(number, look(number));
}

static struct kp_change hold(void)
{
	if (is_holder)
		return (struct kp_change){ 0 };

	const uint64_t mask = kp_set_signal_mask(UINT64_MAX);

	kp_mutex_lock(&mutex, 0);
	is_holder = true;
	return (struct kp_change){ mask, true };
}

static void let_go(const struct kp_change *change)
{
	if (!change->is_held)
		return;
	is_holder = false;
	kp_mutex_unlock(&mutex);
	kp_set_signal_mask(change->mask);
}

void kp_dispositions_arm(enum kp_arming arming)
{
	if (!our_handler)
		return;

	KP_CLEANUP(let_go) KP_UNUSED const struct kp_change change = hold();

	present_arming = arming;
	install_all();
}

bool kp_dispositions_are_armed(void)
{
	return present_arming == KP_ARMED;
}

struct kp_change kp_change_begin(void)
{
	if (!our_handler || !kp_is_owner())
		return (struct kp_change){ 0 };
	kp_fate_yield();
	return hold();
}

void kp_change_end(const struct kp_change *change, int number)
{
	if (change->is_held && number > 0 && number < NSIG &&
	    (number <= SIGSYS || number >= SIGRTMIN) && look(number)) {
		install(number, true);
		if (number == SIGURG && kp_is_go_handler(host_of(number)))
			install_all();
	}
	let_go(change);
}

void kp_change_restart_flag(int number)
{
	struct kp_action found = { 0 };

	if (!is_holder || swap_action(number, NULL, &found) || found.handler.full != our_handler)
		return;
	host_of(number)->flags =
		(host_of(number)->flags & ~(uint64_t)SA_RESTART) | (found.flags & SA_RESTART);
	kp_action_add_restorer(host_of(number));
	install(number, false);
}

const struct kp_action *kp_action_behind(int number, sighandler_t handler)
{
	const struct kp_action ours = { .handler.full = our_handler };

	return our_handler && handler == ours.handler.plain ? host_of(number) : NULL;
}

static bool is_one_shot(const struct kp_action *action)
{
	return action->flags & SA_RESETHAND && action->handler.plain != SIG_DFL &&
	       action->handler.plain != SIG_IGN;
}

struct kp_action kp_action_take(int number)
{
	struct kp_action action = *host_of(number);

	if (!is_one_shot(&action))
		return action;
	if (!kp_is_owner()) {
		kp_set_bare_action(number, SIG_DFL);
		return action;
	}

	KP_CLEANUP(let_go) KP_UNUSED const struct kp_change change = hold();

	action = *host_of(number);
	if (is_one_shot(&action)) {
		host_of(number)->handler.plain = SIG_DFL;
		install(number, false);
	}
	return action;
}

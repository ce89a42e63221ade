#include "cli/temporary.h"

#include "core/base/text.h"
#include "core/report/run.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static char name[PATH_MAX];
/* Set before the file is made, and cleared after it has gone, so that no signal finds a gap. */
static volatile sig_atomic_t may_exist;
static pid_t owner;

static void discard(void)
{
	if (may_exist && getpid() == owner)
		unlink(name);
}

static void discard_and_die(int number)
{
	discard();
	raise(number);
}

static bool is_fatal_by_default(int number)
{
	static const int spared[] = {
		SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU
	};

	kp_each_in(other, spared, KP_LENGTH(spared))
		if (number == *other)
			return false;
	return true;
}

/* An ignored signal stays so, and exec gives a command that we start the defaults back. */
static void guard_exits(void)
{
	const struct sigaction action = { .sa_handler = discard_and_die,
					  .sa_flags = (int)SA_RESETHAND };
	struct sigaction present;

	owner = getpid();
	atexit(discard);
	for (int number = 1; number < NSIG; number++)
		if (is_fatal_by_default(number) && !sigaction(number, NULL, &present) &&
		    present.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
}

FILE *kp_temporary_create(const char *path)
{
	if (!owner)
		guard_exits();
	if (kp_format(name, sizeof(name), "%.*s.kpshim-%016lx.tmp", (int)(kp_basename(path) - path),
		      path, kp_random()) >= sizeof(name)) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	may_exist = true;

	FILE *file = fopen(name, "wxe");

	may_exist = file != NULL;
	return file;
}

bool kp_temporary_keep(const char *path)
{
	may_exist = rename(name, path) != 0;
	return !may_exist;
}

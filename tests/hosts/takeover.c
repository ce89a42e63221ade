/* Hosts that make the shim's descriptor numbers their own, or that would notice what it opens. */
#include "tests/hosts/company.h"

#include <sys/eventfd.h>
#include <sys/stat.h>

/* The numbers below stay free, as reports need a few. */
#define FIRST 12
#define TOKEN 7
#define NR_WORKERS 4

static int own, end;
static pthread_barrier_t barrier;

static void find_end(const char *raise_by)
{
	struct rlimit limit;

	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = raise_by ? limit.rlim_max : limit.rlim_cur;
	if (is(raise_by, "raw"))
		CHECK(!raw_syscall(SYS_setrlimit, RLIMIT_NOFILE, (long)&limit, 0));
	else if (raise_by)
		CHECK(!setrlimit(RLIMIT_NOFILE, &limit));
	end = (int)limit.rlim_cur;
}

static void take_number(const char *call, int fd)
{
	FILE *stream = is(call, "freopen") || is(call, "fclose") ? fdopen(fd, "r") : NULL;

	if (is(call, "dup2"))
		CHECK(dup2(own, fd) == fd);
	else if (is(call, "dup3"))
		CHECK(dup3(own, fd, O_CLOEXEC) == fd);
	else if (is(call, "syscall_dup3"))
		CHECK(syscall(SYS_dup3, own, fd, 0) == fd);
	else if (is(call, "raw_dup3"))
		CHECK(raw_syscall(SYS_dup3, own, fd, 0) == fd);
	else if (is(call, "close"))
		close(fd);
	else if (is(call, "syscall_close"))
		syscall(SYS_close, fd);
	else if (is(call, "raw_close"))
		raw_syscall(SYS_close, fd, 0, 0);
	else if (stream && is(call, "freopen"))
		CHECK(freopen("own", "r+", stream));
	else if (stream)
		fclose(stream);
}

/* Fills what the call has freed, and marks all that is then the host's. */
static void take_numbers(const char *call, bool *is_own)
{
	struct stat expected, found;

	if (is(call, "close_range"))
		CHECK(!close_range(FIRST, ~0U, 0));
	else if (is(call, "closefrom"))
		closefrom(FIRST);
	else if (is(call, "raw_close_range"))
		CHECK(!raw_syscall(SYS_close_range, FIRST, ~0U, 0));
	CHECK(!fstat(own, &expected));
	for (int fd = FIRST; fd < end; fd++) {
		take_number(call, fd);
		is_own[fd] = strstr(call, "dup") || (is(call, "freopen") && !fstat(fd, &found) &&
						     found.st_ino == expected.st_ino);
	}
	for (int fd; (fd = fcntl(own, F_DUPFD, FIRST)) >= 0;)
		is_own[fd] = true;
}

static void count_lost(const bool *is_own)
{
	int nr_closed = 0, nr_used = 0;

	for (int fd = FIRST; fd < end; fd++) {
		nr_closed += is_own[fd] && fcntl(fd, F_GETFD) < 0;
		nr_used += is_own[fd] && lseek(fd, 0, SEEK_CUR) > 0;
	}
	if (nr_closed || nr_used)
		dprintf(STDOUT_FILENO, "%d closed, %d read or written\n", nr_closed, nr_used);
}

static void use_counters(void)
{
	struct kpshim_counter counters[8];

	kpshim_region_begin("inner");
	kpshim_read(counters, 8);
	kpshim_region_end("inner");
}

static void *stay_in_region(UNUSED void *unused)
{
	kpshim_region_begin("outer");
	use_counters();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	use_counters();
	kpshim_region_end("outer");
	return NULL;
}

static void make_shim_work(const bool *is_own)
{
	use_counters();
	kpshim_pause();
	kpshim_resume();
	kpshim_snapshot();
	signal_snapshot(pthread_self());
	end_threads(2);
	execl("/dev/null", "null", NULL);

	const pid_t child = fork();

	if (!child) {
		count_lost(is_own);
		_exit(0);
	}
	CHECK(!wait_for(child));
}

/* all file|eventfd CALL [libc|raw]: an eventfd has the same inode as a counter. */
SCENARIO(all)
{
	static bool is_own[1 << 16];
	pthread_t workers[NR_WORKERS];
	eventfd_t token = 0;

	own = is(args[0], "file") ? open("own", O_RDWR) : eventfd(TOKEN, EFD_NONBLOCK);
	CHECK(own >= 0 && !pthread_barrier_init(&barrier, NULL, NR_WORKERS + 1));
	for (int i = 0; i < NR_WORKERS; i++)
		workers[i] = start_thread(stay_in_region, 0);
	kpshim_region_begin("outer");
	use_counters();
	pthread_barrier_wait(&barrier);
	find_end(args[2]);
	take_numbers(args[1], is_own);
	pthread_barrier_wait(&barrier);
	kpshim_region_end("outer");
	for (int i = 0; i < NR_WORKERS; i++)
		CHECK(!pthread_join(workers[i], NULL));
	make_shim_work(is_own);
	count_lost(is_own);
	CHECK(is(args[0], "file") || (!eventfd_read(own, &token) && token == TOKEN));
}

/* lowest STIRRING CALL: the numbers that a new descriptor of the shim's would get. */
SCENARIO(lowest)
{
	own = open("own", O_RDWR);

	const pthread_t other = start_stirring(args[0]);

	for (int turn = 0; *is_stirring(); turn++) {
		const int fd = own + 1 + turn % 2;

		take_number(args[1], fd);
		for (int i = 0; i < 20; i++)
			CHECK(lseek(fd, 0, SEEK_CUR) == 0);
		CHECK(!close(fd));
	}
	CHECK(!pthread_join(other, NULL));
}

SCENARIO(next_number)
{
	const pthread_t other = start_stirring(args[0]);

	while (*is_stirring())
		CHECK(dup(STDIN_FILENO) == 3 && !close(3));
	CHECK(!pthread_join(other, NULL));
}

static void check_for_directories(void)
{
	struct stat status;

	for (int fd = 0; fd < 1024; fd++)
		CHECK(fstatat(fd, "", &status, AT_EMPTY_PATH) || !S_ISDIR(status.st_mode));
}

SCENARIO(directories)
{
	check_for_directories();

	const pthread_t other = start_stirring("snapshots");

	while (*is_stirring())
		check_for_directories();
	CHECK(!pthread_join(other, NULL));

	const pid_t child = fork();

	CHECK(child || geteuid() || !setuid(65534) || errno == EINVAL);
	check_for_directories();
	CHECK(!child || !wait_for(child));
}

/* A lock of the open file's kind conflicts with the process's own, and so shows it. */
static void check_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	CHECK(!fcntl(fd, F_OFD_GETLK, &lock));
	CHECK(lock.l_type != F_UNLCK && !lock.l_start && !lock.l_len);
}

SCENARIO(still_locked)
{
	check_lock((int)number(args[0]));
}

/* locked r|w PATH [threaded]: any close of the same file, by anyone in the process, drops a lock.
 */
SCENARIO(locked)
{
	const bool writes = is(args[0], "w");
	const int fd = open(args[1], writes ? O_RDWR : O_RDONLY);
	char text[16];

	CHECK(!fcntl(fd, F_SETLK, &(struct flock){ .l_type = writes ? F_WRLCK : F_RDLCK }));
	if (args[2]) {
		start_thread(idle, 0);
		/* The name of a routine is looked up in its library. */
		run_thread(dlsym(RTLD_DEFAULT, "getpid"), 0);
	}
	check_lock(fd);
	kpshim_snapshot();
	check_lock(fd);
	signal_snapshot(pthread_self());
	check_lock(fd);
	execl("/dev/null", "null", NULL);
	check_lock(fd);
	/* The loader would close a library. */
	if (strstr(args[1], ".so"))
		return;
	snprintf(text, sizeof(text), "%d", fd);
	CHECK(!execl("/proc/self/exe", "takeover", "still_locked", text, NULL));
}

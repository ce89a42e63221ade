/* Hosts that are rough with their descriptor table, their directory or their rights. */
#include "tests/hosts/host.h"

#include <dirent.h>
#include <stdbool.h>

static int fill_table(void)
{
	int count = 0;

	while (open("/dev/null", O_RDONLY) >= 0)
		count++;
	return count;
}

static void *toucher(void *pages)
{
	touch_pages((long)pages);
	return NULL;
}

SCENARIO(first)
{
	struct rlimit limit = { 0 };

	for (int i = 0; i < 200; i++) {
		start_thread(nothing, 0);
		CHECK(open("/dev/null", O_RDONLY) == 3 && !close(3));
	}
	getrlimit(RLIMIT_NOFILE, &limit);
	printf("%lu\n", limit.rlim_cur);
}

static void *hop(void *then_lose_descriptors)
{
	cpu_set_t allowed, one;

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0, hops = 0; hops < 50; cpu = (cpu + 1) % CPU_SETSIZE) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		CHECK(!sched_setaffinity(0, sizeof(one), &one));
		hops++;
	}
	if (then_lose_descriptors)
		raw_syscall(SYS_close_range, 3, ~0U, 0);
	return NULL;
}

/* Migrations are read from a file that the shim holds open, unless the host takes it. */
SCENARIO(migrate)
{
	run_thread(hop, false);
	run_thread(hop, true);
}

static void *unmap_own_id(void *id)
{
	munmap(id, sizeof(pthread_t));
	return NULL;
}

/* Whoever opens a thread's counters must not need its id once it runs. */
SCENARIO(vanishing_ids)
{
	pthread_attr_t detached;

	CHECK(!pthread_attr_init(&detached) &&
	      !pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED));
	for (int i = 0; i < 3000; i++) {
		void *page = mmap(NULL, sizeof(pthread_t), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		pthread_t *id = page;

		CHECK(!pthread_create(id, &detached, unmap_own_id, page));
	}
}

SCENARIO(fill)
{
	for (long i = 0; i < number(args[0]); i++)
		start_thread(idle, 0);
	printf("%d\n", fill_table());
	touch_pages(1000);
}

static int list_foreign(int numbers[64])
{
	DIR *directory = opendir("/proc/self/fd");
	int length = 0;

	for (const struct dirent *entry; length < 64 && (entry = readdir(directory));)
		if (number(entry->d_name) > 2 && number(entry->d_name) != dirfd(directory))
			numbers[length++] = (int)number(entry->d_name);
	closedir(directory);
	return length;
}

SCENARIO(close_all)
{
	touch_pages(500);
	start_thread(idle, 0);
	for (int fd = 3; fd < 3000; fd++)
		CHECK(fcntl(fd, F_GETFD) < 0 && dup(fd) < 0 && close(fd) < 0 && errno == EBADF);
	CHECK(!close_range(3, ~0U, 0) && !syscall(SYS_close_range, 3, ~0U, 0));
	closefrom(0);
	touch_pages(500);
}

static long duplicate(const char *how, int from, int to)
{
	if (!how)
		return dup2(from, to);
	return strcmp(how, "dup3") ? raw_syscall(SYS_dup3, from, to, 0) : dup3(from, to, 0);
}

/* Puts a file of its own on each of the shim's numbers, and checks that it is left alone. */
SCENARIO(take_over)
{
	int numbers[64];

	touch_pages(500);
	start_thread(idle, 0);

	const int length = list_foreign(numbers),
		  own = open("own", O_RDWR | O_CREAT | O_TRUNC, 0666);

	CHECK(pwrite(own, "unchanged", 9, 0) == 9);
	for (int i = 0; i < length; i++)
		CHECK(duplicate(args[0], own, numbers[i]) == numbers[i]);
	touch_pages(500);
	run_thread(toucher, 10);
	if (!fork()) {
		for (int i = 0; i < length; i++)
			CHECK(raw_syscall(SYS_fcntl, numbers[i], F_GETFD, 0) == 0);
		raw_syscall(SYS_exit_group, 0, 0, 0);
	}
	signal(SIGUSR1, SIG_IGN);
	wait(NULL);
	for (int i = 0; i < length; i++)
		CHECK(lseek(numbers[i], 0, SEEK_CUR) == 0 && lseek(numbers[i], 0, SEEK_END) == 9 &&
		      !lseek(own, 0, SEEK_SET) && !close(numbers[i]));
}

SCENARIO(raw_close)
{
	touch_pages(500);
	raw_syscall(SYS_close_range, 3, ~0U, 0);
	touch_pages(500);
}

static void *churn(UNUSED void *unused)
{
	for (;;)
		run_thread(nothing, 0);
	return NULL;
}

SCENARIO(limit_in_children)
{
	struct rlimit limit = { 0 };

	start_thread(churn, 0);
	for (int i = 0; i < 300; i++) {
		const pid_t pid = fork();

		raw_syscall(SYS_getrlimit, RLIMIT_NOFILE, (long)&limit, 0);
		if (!pid)
			raw_syscall(SYS_exit_group, limit.rlim_cur != 1024, 0, 0);
		CHECK(!wait_for(pid));
		CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == 1024);
	}
}

SCENARIO(chdir)
{
	CHECK(!chdir("/"));
	touch_pages(1000);
}

SCENARIO(chroot)
{
	CHECK(!chroot("/usr/share") && !chdir("/"));
	run_thread(toucher, 1000);
}

SCENARIO(drop_root)
{
	CHECK(!setgid(65534) && !setuid(65534));
	run_thread(toucher, 1000);
	if (args[0])
		raise(SIGKILL);
}

SCENARIO(no_more_files)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }));
	touch_pages(1000);
}

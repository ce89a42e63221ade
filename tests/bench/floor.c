/* The least that a preload can do: open the four software events, read them, and write a file. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_ROWS 100000

struct row {
	void *(*start)(void *);
	void *argument;
	int fds[4];
	uint64_t words[7];
};

static struct row rows[MAX_ROWS];
static atomic_int nr_rows = 1;

static void open_group(struct row *row, int inherit)
{
	for (int i = 0; i < 4; i++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
						.size = sizeof(attr),
						.config = PERF_COUNT_SW_TASK_CLOCK + i,
						.disabled = !i,
						.inherit = inherit,
						.inherit_thread = inherit,
						.exclude_kernel = geteuid() != 0,
						.read_format = PERF_FORMAT_GROUP |
							       PERF_FORMAT_TOTAL_TIME_ENABLED |
							       PERF_FORMAT_TOTAL_TIME_RUNNING };

		row->fds[i] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, i ? row->fds[0] : -1,
					   PERF_FLAG_FD_CLOEXEC);
	}
	ioctl(row->fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

static void *count_thread(void *context)
{
	struct row *row = context;

	open_group(row, 0);

	void *result = row->start(row->argument);

	if (read(row->fds[0], row->words, sizeof(row->words)) > 0)
		for (int i = 4; i--;)
			close(row->fds[i]);
	return result;
}

int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*start)(void *),
		   void *argument)
{
	static __typeof__(&pthread_create) real;
	struct row *row = &rows[nr_rows++ % MAX_ROWS];

	real = real ? real : (__typeof__(real))dlsym(RTLD_NEXT, "pthread_create");
	*row = (struct row){ .start = start, .argument = argument };
	return real(id, attr, count_thread, row);
}

__attribute__((constructor)) static void begin(void)
{
	open_group(rows, 1);
}

__attribute__((destructor)) static void end(void)
{
	char path[64];

	if (read(rows->fds[0], rows->words, sizeof(rows->words)) < 0)
		return;
	snprintf(path, sizeof(path), "floor.%d.json", getpid());

	FILE *file = fopen(path, "w");

	for (int i = 0; file && i < nr_rows && i < MAX_ROWS; i++)
		fprintf(file, "[%lu, %lu, %lu, %lu]\n", rows[i].words[3], rows[i].words[4],
			rows[i].words[5], rows[i].words[6]);
	if (file)
		fclose(file);
}

/* once [NAME=VALUE...] COMMAND...: prints its wall and CPU nanoseconds, page faults and peak bytes.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct timespec start, end;
	struct rusage usage;
	int status;
	pid_t pid;

	for (argv++; --argc > 1 && strchr(*argv, '='); argv++)
		putenv(*argv);
	clock_gettime(CLOCK_MONOTONIC, &start);
	if (posix_spawnp(&pid, *argv, NULL, NULL, argv, environ) ||
	    wait4(pid, &status, 0, &usage) < 0)
		return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	fprintf(stderr, "\n%ld %ld %ld %ld\n",
		(end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec,
		((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
		 usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) *
			1000,
		usage.ru_minflt + usage.ru_majflt, usage.ru_maxrss * 1024);
	return status != 0;
}

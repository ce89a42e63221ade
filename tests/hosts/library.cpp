// A C++ library for C hosts: it works in its constructor and destructor, and unwinds.
#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <sys/mman.h>
#include <unistd.h>

static void touch_pages(size_t nr_pages)
{
	const size_t page = getpagesize();
	char *memory = static_cast<char *>(mmap(nullptr, nr_pages * page, PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	madvise(memory, nr_pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < nr_pages; i++)
		memory[i * page] = 1;
}

struct noisy {
	~noisy()
	{
		puts("unwound");
	}
};

extern "C" {
static void *early_thread(void *)
{
	touch_pages(500);
	return nullptr;
}

static void *unwinder(void *cancel)
{
	const noisy guard;

	try {
		throw std::runtime_error("caught");
	} catch (const std::runtime_error &error) {
		puts(error.what());
	}
	if (cancel) {
		pthread_cancel(pthread_self());
		pthread_testcancel();
	}
	pthread_exit(nullptr);
}

static void run_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, nullptr, routine, argument);
	pthread_join(thread, nullptr);
}

void library_function()
{
	run_thread(unwinder, nullptr);
	run_thread(unwinder, stdout);
}
}

__attribute__((constructor)) static void before_main()
{
	touch_pages(1000);
	run_thread(early_thread, nullptr);
}

__attribute__((destructor)) static void after_main()
{
	touch_pages(2000);
}

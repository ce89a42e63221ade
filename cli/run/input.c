#include "cli/run/input.h"

#include "cli/cli.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool has_data(void)
{
	int size = 0;

	return !ioctl(STDIN_FILENO, FIONREAD, &size) && size > 0;
}

static bool has_no_writer(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLRDHUP };

	return poll(&input, 1, 0) > 0;
}

struct kp_repeated_input kp_repeated_input_begin(void)
{
	const off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	const bool is_stream = offset < 0 && !isatty(STDIN_FILENO);

	return (struct kp_repeated_input){ offset, is_stream && (!has_no_writer() || has_data()),
					   is_stream && has_data() };
}

/* CI jobs often inherit a pipe that stays open and silent, which deserves no word. */
void kp_repeated_input_rewind(struct kp_repeated_input *input)
{
	if (input->offset >= 0)
		lseek(STDIN_FILENO, input->offset, SEEK_SET);
	if (!input->may_have_data || !(input->has_data || has_data() || has_no_writer()))
		return;
	kp_tell("warning: the standard input is a pipe, so the runs cannot all read the same; "
		"redirect a file to it");
	input->may_have_data = false;
}

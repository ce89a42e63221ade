/* The simulator: a tool on Valgrind's engine, which counts exactly and reads no symbols. */
#include "simulator/calls.h"
#include "simulator/instrument.h"
#include "simulator/regions.h"
#include "simulator/repeat.h"
#include "simulator/snapshots.h"

#define USUAL_TRANSLATION_SIZE 240

static const char *value_of(const char *argument, const char *option)
{
	const size_t length = VG_(strlen)(option);

	return VG_(strncmp)(argument, option, length) ? NULL : argument + length;
}

/* BITS:NAME */
static void add_event(const char *value)
{
	char *end;
	const uint32_t quantities = (uint32_t)VG_(strtoll10)(value, &end);

	kp_options.quantities |= quantities;
	if (kp_options.nr_events == KP_MAX_SIMULATED_EVENTS)
		return;
	kp_options.events[kp_options.nr_events].quantities = quantities;
	kp_options.events[kp_options.nr_events++].name = end + (*end == ':');
}

static Bool take_option(const HChar *argument)
{
	const char *value;

	if ((value = value_of(argument, "--folder=")))
		kp_options.folder = value;
	else if ((value = value_of(argument, "--reports=")))
		kp_options.mark = value;
	else if ((value = value_of(argument, "--signal=")))
		kp_options.signal = (int32_t)VG_(strtoll10)(value, NULL);
	else if ((value = value_of(argument, "--event=")))
		add_event(value);
	else if ((value = value_of(argument, "--real-random")))
		kp_options.fixes_randomness = false;
	return value != NULL;
}

static void print_usage(void)
{
	VG_(printf)("This is a part of kpshim. Use: kpshim run --simulate COMMAND\n");
}

static void after_options(void)
{
	if (!kp_options.folder || !kp_options.mark) {
		print_usage();
		VG_(exit)(2);
	}
	/* Threads inherit it, and would be named after this tool. */
	VG_(prctl)(VKI_PR_SET_NAME, (ULong)VG_(basename)(VG_(args_the_exename)), 0, 0, 0);
	kp_books_open();
}

static void before_first_instruction(ThreadId id)
{
	static bool has_begun;

	kp_thread_start(id);
	if (has_begun)
		return;
	has_begun = true;
	kp_fix_start(id);
	kp_snapshots_start();
}

static void before_code(ThreadId id, KP_UNUSED ULong nr_blocks)
{
	kp_snapshot_if_signalled(id);
	kp_thread_resume(id);
}

static void end_thread(ThreadId id)
{
	kp_regions_close(kp_thread(id));
	kp_thread_end(id);
}

static Bool serve(ThreadId id, UWord *arguments, UWord *result)
{
	*result = 0;
	switch (arguments[0]) {
	case KP_REQUEST_BEGIN:
		kp_region_begin(kp_thread(id), arguments[1]);
		return True;
	case KP_REQUEST_END:
		kp_region_end(kp_thread(id), arguments[1]);
		return True;
	case KP_REQUEST_SNAPSHOT:
		kp_snapshot(true);
		return True;
	case KP_REQUEST_PAUSE:
	case KP_REQUEST_RESUME:
		kp_is_paused = arguments[0] == KP_REQUEST_PAUSE;
		return True;
	case KP_REQUEST_READ:
		*result = kp_read_counters(kp_thread(id), arguments[1], arguments[2], arguments[3]);
		return True;
	default:
		return False;
	}
}

static uint32_t nr_forks;

static void in_parent(KP_UNUSED ThreadId id)
{
	nr_forks++;
}

static void in_child(ThreadId id)
{
	const uint32_t nr_open = kp_nr_open_regions(kp_thread(id));

	kp_fix_child(nr_forks);
	kp_books_open();
	kp_threads_restart(id);
	kp_thread(id)->nr_inherited_regions = nr_open;
	kp_snapshots_restart();
}

static void finish(KP_UNUSED Int exit_code)
{
	kp_image->ended_ns = kp_now_ns();
	/* Otherwise a signal ends it, and the engine is about to say which. */
	if (kp_image->exit_code >= 0)
		kp_image->state = KP_IMAGE_ENDED;
}

static void before_options(void)
{
	VG_(details_name)("kpshim");
	VG_(details_description)("exact counts");
	VG_(details_copyright_author)("The tool's own source is under the MIT licence.");
	VG_(details_bug_reports_to)("kpshim's maintainers");
	VG_(details_avg_translation_sizeB)(USUAL_TRANSLATION_SIZE);
	VG_(basic_tool_funcs)(after_options, kp_instrument, finish);
	VG_(needs_command_line_options)(take_option, print_usage, print_usage);
	VG_(needs_client_requests)(serve);
	VG_(needs_syscall_wrapper)(kp_before_call, kp_after_call);
	VG_(track_new_mem_mmap)(kp_note_mapping);
	VG_(track_pre_thread_ll_create)(kp_thread_create);
	VG_(track_pre_thread_first_insn)(before_first_instruction);
	VG_(track_pre_thread_ll_exit)(end_thread);
	VG_(track_start_client_code)(before_code);
	VG_(track_pre_deliver_signal)(kp_before_handler);
	VG_(atfork)(NULL, in_parent, in_child);
	/* Following `a && b` into one block runs instructions that the program would not. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(before_options)

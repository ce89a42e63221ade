#include "formats/perfetto.h"

#include "core/report/off_cpu.h"
#include "core/report/roster.h"
#include "formats/json/json.h"
#include "formats/units.h"

#include <string.h>

/* Above any real pid: for what belongs to no process, or to a second one with the same pid. */
#define FIRST_SPARE_PID (1 << 23)
/* Times are rounded, and a slice that seems to outlast its thread's is dropped. */
#define NESTING_MARGIN_NS 4

struct source {
	struct kp_trace *trace;
	const struct kp_report *report;
	double origin_ns;
};

static void put(struct kp_trace *trace, json_t *event)
{
	fputs(trace->has_events ? ",\n" : "{\"traceEvents\": [\n", trace->file);
	trace->has_events = true;
	json_dumpf(event, trace->file, JSON_COMPACT);
	json_decref(event);
}

static double microseconds(const struct source *source, int64_t ns)
{
	return (source->origin_ns + (double)ns) / 1000;
}

static void put_name(struct kp_trace *trace, const char *kind, int64_t pid, int64_t tid,
		     const char *name)
{
	put(trace, json_pack("{sssssIsIs{so}}", "ph", "M", "name", kind, "pid", (json_int_t)pid,
			     "tid", (json_int_t)tid, "args", "name", kp_json_text(name)));
}

/* Real pids are kept, so that the trace lines up with others, unless two runs share one. */
static int64_t process_number(const struct source *source, int64_t pid, const char *name)
{
	struct kp_trace *trace = source->trace;
	const struct kp_report *report = source->report;
	char key[256];

	kp_format(key, sizeof(key), "%ld %s %s %s", pid, pid == KP_NONE ? name : "",
		  report->run_id ? report->run_id : "", report->host.name ? report->host.name : "");

	const size_t at = kp_index_add_text(&trace->arena, &trace->processes, key),
		     nr_pids = trace->pids.keys.length;

	if (at == trace->numbers.length) {
		const bool is_free = pid > 0 && kp_index_add(&trace->arena, &trace->pids, &pid,
							     sizeof(pid)) == nr_pids;

		*kp_push(&trace->arena, &trace->numbers) =
			is_free ? pid : FIRST_SPARE_PID + (int64_t)at;
		put_name(trace, "process_name", trace->numbers.items[at], 0,
			 name ? name : "(unnamed)");
	}
	return trace->numbers.items[at];
}

static int64_t process_of(const struct source *source, const struct kp_row *thread)
{
	const char *program = source->report->clock ? NULL : kp_report_program(source->report);

	return process_number(source, KP_MAX(thread->pid, 0),
			      thread->program ? thread->program
			      : program	      ? program
					      : thread->name);
}

static json_t *arguments_of(const struct source *source, const struct kp_row *row)
{
	json_t *arguments = json_object();

	for (size_t i = 0; i < source->report->events.length; i++)
		if (row->counts[i].known)
			json_object_set_new(arguments, source->report->events.items[i].name,
					    json_integer((json_int_t)row->counts[i].value));
	kp_each(metric, &row->metrics)
		json_object_set_new(arguments, metric->name,
				    metric->is_integer ? json_integer(metric->integer)
						       : json_real(metric->real));
	return arguments;
}

/* A simulated thread's times are the engine's, so it is one moment, at the start of its run. */
static void put_moment(const struct source *source, int64_t pid, int64_t tid, const char *name,
		       const struct kp_row *row)
{
	put(source->trace,
	    json_pack("{sssssosIsIsfso}", "ph", "i", "s", "t", "name", kp_json_text(name), "pid",
		      (json_int_t)pid, "tid", (json_int_t)tid, "ts", microseconds(source, 0),
		      "args", arguments_of(source, row)));
}

static void put_slice(const struct source *source, int64_t pid, int64_t tid, const char *name,
		      const struct kp_row *row)
{
	put(source->trace, json_pack("{sssosIsIsfsfso}", "ph", "X", "name", kp_json_text(name),
				     "pid", (json_int_t)pid, "tid", (json_int_t)tid, "ts",
				     microseconds(source, row->start_ns), "dur",
				     (double)(row->end_ns - row->start_ns) / 1000, "args",
				     arguments_of(source, row)));
}

static json_t *stack_text(const struct kp_strings *stack)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	size_t size = 1;

	kp_each(name, stack)
		size += strlen(*name) + 1;

	char *text = kp_arena_alloc(&arena, size), *end = text;

	kp_each(name, stack)
		end = stpcpy(stpcpy(end, name == stack->items ? "" : ";"), *name);
	return kp_json_text(text);
}

static json_t *sample_event(const struct kp_strings *stack)
{
	return json_pack(
		"{ssssso}", "ph", "i", "s", "t", "name",
		kp_json_text(stack->length ? stack->items[stack->length - 1] : "[unknown]"));
}

static json_t *wait_event(const struct kp_row *row, const struct kp_moment *wait,
			  const struct kp_strings *stack)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };
	const int64_t room_ns = row->end_ns > wait->at_ns
					? row->end_ns - wait->at_ns - NESTING_MARGIN_NS
					: wait->length_ns;

	return json_pack("{sssosf}", "ph", "X", "name",
			 kp_json_text(kp_wait_place(&arena, stack, 2)), "dur",
			 (double)KP_MAX(KP_MIN(wait->length_ns, room_ns), 0) / 1000);
}

static void put_samples(const struct source *source, int64_t pid, int64_t tid,
			const struct kp_row *row)
{
	kp_each(moment, &row->moments) {
		const struct kp_strings *stack = &source->report->stacks.items[moment->stack];
		json_t *event = moment->length_ns == KP_NONE ? sample_event(stack)
							     : wait_event(row, moment, stack);

		json_object_set_new(event, "cat",
				    kp_json_text(source->report->events.items[moment->event].name));
		json_object_set_new(event, "pid", json_integer(pid));
		json_object_set_new(event, "tid", json_integer(tid));
		json_object_set_new(event, "ts", json_real(microseconds(source, moment->at_ns)));
		json_object_set_new(event, "args", json_pack("{so}", "stack", stack_text(stack)));
		put(source->trace, event);
	}
}

/* Perfetto calls a track by the name and then the key, so the key is the unit. */
static void put_point(void *trace, const struct kp_track *track, double at_ns, double rate)
{
	put(trace,
	    json_pack("{sssosIsfs{sf}}", "ph", "C", "name", kp_json_text(track->name), "pid",
		      (json_int_t)track->pid, "ts", at_ns / 1000, "args", track->unit, rate));
}

static struct kp_span span_of(const struct source *source, int64_t start_ns, int64_t end_ns)
{
	return (struct kp_span){ .start_ns = source->origin_ns + (double)start_ns,
				 .end_ns = source->origin_ns + (double)end_ns };
}

static void add_rates(const struct source *source, int64_t pid, const char *suffix,
		      struct kp_span span, const struct kp_count *counts)
{
	kp_rates_add(&source->trace->rates, pid, suffix, span, &source->report->events, counts);
}

static void put_series(const struct source *source, int64_t pid, const struct kp_rows *rows)
{
	char suffix[32];

	kp_each(row, rows) {
		struct kp_span span = span_of(source, row->start_ns, row->end_ns);

		span.is_exact = rows == &source->report->contexts;
		add_rates(source, pid, "", span, row->counts);
		kp_each(cpu, &row->cpus) {
			kp_format(suffix, sizeof(suffix), " (cpu %ld)", cpu->cpu);
			add_rates(source, pid, suffix, span, cpu->counts);
		}
	}
}

static void put_thread_series(const struct source *source, struct kp_arena *arena)
{
	const struct kp_roster roster = kp_roster_of(arena, source->report);
	char suffix[320];

	kp_each(interval, &source->report->intervals) {
		kp_each(part, &interval->threads) {
			const struct kp_row *thread = kp_roster_find(&roster, interval, part);
			/* Names change, so only the last one may name a track. */
			const char *name = thread != part && thread->name ? thread->name : "";

			kp_format(suffix, sizeof(suffix), "%s%.256s (thread %ld)",
				  *name ? " of " : "", name, part->tid);
			add_rates(source, process_of(source, thread), suffix,
				  span_of(source, interval->start_ns, interval->end_ns),
				  part->counts);
		}
	}
}

static struct source source_for(struct kp_trace *trace, const struct kp_report *report)
{
	const int64_t origin_ns = kp_axis_origin(&trace->axis, report);

	trace->rates.put = put_point;
	trace->rates.context = trace;
	trace->moment_stride = KP_MAX(trace->moment_stride, report->moment_stride);
	trace->shortest_wait_ns = KP_MAX(trace->shortest_wait_ns, report->shortest_wait_ns);
	if (!report->clock)
		trace->clock = "monotonic";
	else if (!trace->clock)
		trace->clock = kp_arena_copy(&trace->arena, report->clock);
	trace->has_several_boots |=
		!report->clock && origin_ns != report->process.started_monotonic_ns;
	return (struct source){ trace, report, (double)origin_ns };
}

void kp_trace_add(struct kp_trace *trace, const struct kp_report *report)
{
	const struct source source = source_for(trace, report);
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };

	kp_rates_flush(&trace->rates);
	kp_each(row, &report->threads) {
		const int64_t pid = process_of(&source, row),
			      tid = row->tid == KP_NONE
					    ? FIRST_SPARE_PID + row - report->threads.items
					    : row->tid;
		const char *name = row->name ? row->name : "(unnamed)";

		put_name(trace, "thread_name", pid, tid, name);
		if (kp_report_is_simulated(report))
			put_moment(&source, pid, tid,
				   row->start_routine ? row->start_routine : name, row);
		else if (row->start_ns != KP_NONE && row->end_ns >= row->start_ns)
			put_slice(&source, pid, tid, row->start_routine ? row->start_routine : name,
				  row);
		put_samples(&source, pid, tid, row);
	}
	put_thread_series(&source, &arena);
	/* Without intervals, a watch of CPUs is one. */
	if (report->intervals.length || (report->cpus.length && !report->clock)) {
		struct kp_row whole = { .end_ns = report->process.elapsed_ns,
					.counts = report->totals,
					.cpus = report->cpus };
		const int64_t pid = process_number(
			&source, KP_NONE,
			kp_print(&arena, "counters: %s", kp_report_title(report, &arena)));

		put_series(&source, pid,
			   report->intervals.length ? &report->intervals
						    : &(struct kp_rows){ &whole, 1, 1 });
	}
	if (!report->contexts.length)
		return;

	const int64_t gpu = process_number(&source, KP_NONE, "GPU");

	put_name(trace, "thread_name", gpu, gpu, "GPU contexts");
	kp_each(row, &report->contexts)
		put_slice(&source, gpu, gpu,
			  row->id == KP_NONE ? "idle" : kp_print(&arena, "context 0x%lx", row->id),
			  row);
	put_series(&source, gpu, &report->contexts);
}

void kp_trace_add_change(struct kp_trace *trace, const struct kp_report *change, int64_t start_ns,
			 int64_t end_ns)
{
	const struct source source = source_for(trace, change);
	const int64_t pid = process_number(&source, change->process.pid, kp_report_program(change));
	char suffix[640];

	add_rates(&source, pid, "", span_of(&source, start_ns, end_ns), change->totals);
	kp_each(row, &change->threads) {
		const bool is_one = row->tid != KP_NONE;
		const int64_t from_ns = is_one ? KP_MAX(start_ns, row->start_ns) : start_ns;
		const int64_t to_ns =
			is_one && kp_equal(row->state, "exited") ? row->end_ns : end_ns;

		/* Names change, and a track must not. */
		if (is_one)
			kp_format(suffix, sizeof(suffix), " (thread %ld)", row->tid);
		else
			kp_format(suffix, sizeof(suffix), " (threads %s %s)",
				  row->name ? row->name : "",
				  row->start_routine ? row->start_routine : "");
		add_rates(&source, pid, suffix, span_of(&source, from_ns, KP_MAX(from_ns, to_ns)),
			  row->counts);
	}
}

void kp_trace_finish(struct kp_trace *trace)
{
	json_t *about = json_pack("{soss}", "clock", kp_json_text(trace->clock), "counters",
				  "each point is the mean rate until the next");

	kp_rates_flush(&trace->rates);
	if (trace->moment_stride)
		json_object_set_new(about, "moment_stride", json_integer(trace->moment_stride));
	if (trace->shortest_wait_ns)
		json_object_set_new(about, "shortest_wait_ns",
				    json_integer(trace->shortest_wait_ns));
	if (trace->has_several_boots)
		json_object_set_new(about, "note",
				    json_string("the clock is the first report's; other hosts and "
						"boots are placed on it by real time"));
	fputs(trace->has_events ? "\n" : "{\"traceEvents\": [", trace->file);
	fputs("], \"displayTimeUnit\": \"ns\", \"otherData\": ", trace->file);
	json_dumpf(about, trace->file, 0);
	fputs("}\n", trace->file);
	json_decref(about);
	kp_arena_deinit(&trace->arena);
}

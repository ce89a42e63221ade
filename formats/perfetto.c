#include "formats/perfetto.h"

#include "formats/json/json.h"
#include "formats/units.h"

/* Above any real pid: for what belongs to no process, or to a second one with the same pid. */
#define FIRST_SPARE_PID (1 << 23)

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

/* A counter holds its value until the next, so each point is the change over what follows it. */
static void put_counters(const struct source *source, int64_t pid, const char *suffix,
			 int64_t at_ns, const struct kp_count *counts, bool is_end)
{
	for (size_t i = 0; i < source->report->events.length; i++) {
		const struct kp_column *event = &source->report->events.items[i];
		char name[512];

		kp_format(name, sizeof(name), "%s%s", event->name, suffix);
		if (counts[i].known)
			put(source->trace,
			    json_pack("{sssosIsfs{sf}}", "ph", "C", "name", kp_json_text(name),
				      "pid", (json_int_t)pid, "ts", microseconds(source, at_ns),
				      "args", "value",
				      is_end ? 0 : kp_count_real(event, &counts[i])));
	}
}

static void put_interval(const struct source *source, int64_t pid, const struct kp_row *row,
			 bool is_end)
{
	const int64_t at_ns = is_end ? row->end_ns : row->start_ns;
	char suffix[32];

	put_counters(source, pid, "", at_ns, row->counts, is_end);
	kp_each(cpu, &row->cpus) {
		kp_format(suffix, sizeof(suffix), " (cpu %ld)", cpu->cpu);
		put_counters(source, pid, suffix, at_ns, cpu->counts, is_end);
	}
}

static void put_series(const struct source *source, int64_t pid, const struct kp_rows *rows)
{
	kp_each(row, rows) {
		put_interval(source, pid, row, false);
		if (row + 1 == rows->items + rows->length || row[1].start_ns > row->end_ns)
			put_interval(source, pid, row, true);
	}
}

static struct source source_for(struct kp_trace *trace, const struct kp_report *report)
{
	const int64_t origin_ns = kp_axis_origin(&trace->axis, report);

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
	}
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
	char suffix[96];

	put_counters(&source, pid, "", start_ns, change->totals, false);
	if (change->final)
		put_counters(&source, pid, "", end_ns, change->totals, true);
	kp_each(row, &change->threads) {
		/* Names change, and a track must not. */
		kp_format(suffix, sizeof(suffix), " (thread %ld)", row->tid);
		put_counters(&source, pid, suffix, KP_MAX(start_ns, row->start_ns), row->counts,
			     false);
		if (change->final || kp_equal(row->state, "exited"))
			put_counters(&source, pid, suffix, KP_MAX(row->end_ns, start_ns),
				     row->counts, true);
	}
}

void kp_trace_finish(struct kp_trace *trace)
{
	json_t *about = json_pack("{soss}", "clock", kp_json_text(trace->clock), "counters",
				  "each point is the change until the next");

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

#include "formats/json/fields.h"

#include "core/report/report.h"

#define FIELD(owner, member, type)                                            \
	{                                                                     \
#member, KP_FIELD_##type, offsetof(struct kp_##owner, member) \
	}
#define END                         \
	{                           \
		"", KP_FIELD_END, 0 \
	}

const struct kp_field kp_report_fields[] = {
	FIELD(report, run_id, TEXT),
	FIELD(report, trigger, TEXT),
	FIELD(report, sequence, NUMBER),
	FIELD(report, clock, TEXT),
	FIELD(report, nr_runs, NUMBER),
	FIELD(report, nr_processes, NUMBER),
	FIELD(report, lost_records, NUMBER),
	FIELD(report, target, TEXT),
	FIELD(report, batch_started_at, TEXT),
	FIELD(report, benchmark, TEXT),
	FIELD(report, nr_commands, NUMBER),
	FIELD(report, nr_ranks, NUMBER),
	FIELD(report, nr_top_functions, NUMBER),
	FIELD(report, moment_stride, NUMBER),
	FIELD(report, shortest_wait_ns, NUMBER),
	END,
};

const struct kp_field kp_process_fields[] = {
	FIELD(process, pid, NUMBER),	       FIELD(process, ppid, NUMBER),
	FIELD(process, executable, TEXT),      FIELD(process, command, TEXTS),
	FIELD(process, started_at, TEXT),      FIELD(process, started_monotonic_ns, NUMBER),
	FIELD(process, elapsed_ns, NUMBER),    FIELD(process, exit_code, NULLABLE),
	FIELD(process, signal, NULLABLE),      FIELD(process, rank, NULLABLE),
	FIELD(process, max_rss_bytes, NUMBER), END,
};

const struct kp_field kp_host_fields[] = {
	FIELD(host, name, TEXT),      FIELD(host, kernel, TEXT),
	FIELD(host, arch, TEXT),      FIELD(host, cpu, TEXT),
	FIELD(host, nr_cpus, NUMBER), FIELD(host, perf_event_paranoid, LEVEL),
	FIELD(host, simulator, TEXT), END,
};

const struct kp_field kp_column_fields[] = {
	FIELD(column, name, TEXT),    FIELD(column, status, TEXT), FIELD(column, source, TEXT),
	FIELD(column, scope, TEXT),   FIELD(column, unit, TEXT),   FIELD(column, scale, TEXT),
	FIELD(column, group, NUMBER), FIELD(column, reason, TEXT), END,
};

const struct kp_field kp_row_fields[] = {
	FIELD(row, pid, NUMBER),
	FIELD(row, tid, NUMBER),
	FIELD(row, cpu, NUMBER),
	FIELD(row, id, NUMBER),
	FIELD(row, rank, NUMBER),
	FIELD(row, name, TEXT),
	FIELD(row, program, TEXT),
	FIELD(row, start_routine, TEXT),
	FIELD(row, state, TEXT),
	FIELD(row, start_ns, NUMBER),
	FIELD(row, end_ns, NUMBER),
	FIELD(row, calls, NUMBER),
	FIELD(row, elapsed_ns, NUMBER),
	FIELD(row, min_ns, NUMBER),
	FIELD(row, max_ns, NUMBER),
	FIELD(row, slowest_thread_ns, NUMBER),
	FIELD(row, nr_threads, NUMBER),
	FIELD(row, created_at, NUMBER),
	FIELD(row, command, TEXT),
	FIELD(row, benchmark, TEXT),
	END,
};

const struct kp_field kp_weight_fields[] = {
	FIELD(weight, stack, NUMBER),
	FIELD(weight, event, NUMBER),
	FIELD(weight, samples, NUMBER),
	FIELD(weight, value, NUMBER),
	END,
};

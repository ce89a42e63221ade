/* The records of one file, one at a time: their framing and compression. */
#pragma once

#include "core/sample/record.h"
#include "formats/importer.h"

#include <zstd.h>

/* Those of the kernel's that some systems' headers lack, then perf's own, then simpleperf's. */
enum kp_record_type {
	KP_RECORD_KSYMBOL = 17,
	KP_RECORD_BPF_EVENT,
	KP_RECORD_CGROUP,
	KP_RECORD_TEXT_POKE,
	KP_RECORD_AUX_HARDWARE_ID,
	KP_RECORD_DEFERRED_CHAIN,
	KP_RECORD_ATTR = 64,
	KP_RECORD_EVENT_TYPE,
	KP_RECORD_TRACING_DATA,
	KP_RECORD_BUILD_ID,
	KP_RECORD_FINISHED_ROUND,
	KP_RECORD_ID_INDEX,
	KP_RECORD_AUXTRACE_INFO,
	KP_RECORD_AUXTRACE,
	KP_RECORD_AUXTRACE_ERROR,
	KP_RECORD_THREAD_MAP,
	KP_RECORD_CPU_MAP,
	KP_RECORD_STAT_CONFIG,
	KP_RECORD_STAT,
	KP_RECORD_STAT_ROUND,
	KP_RECORD_EVENT_UPDATE,
	KP_RECORD_TIME_CONV,
	KP_RECORD_FEATURE,
	KP_RECORD_COMPRESSED,
	KP_RECORD_FINISHED_INIT,
	KP_RECORD_COMPRESSED2,
	KP_RECORD_BPF_METADATA,
	KP_RECORD_SCHEDSTAT_CPU,
	KP_RECORD_SCHEDSTAT_DOMAIN,
	KP_SIMPLEPERF_FIRST = 32768,
	KP_SIMPLEPERF_KERNEL_SYMBOLS,
	KP_SIMPLEPERF_MODULE,
	KP_SIMPLEPERF_SYMBOL,
	KP_SIMPLEPERF_SPLIT,
	KP_SIMPLEPERF_SPLIT_END,
	KP_SIMPLEPERF_EVENT_ID,
	KP_SIMPLEPERF_CHAIN,
	KP_SIMPLEPERF_UNWINDING,
	KP_SIMPLEPERF_TRACING_DATA,
	KP_SIMPLEPERF_DEBUG,
	KP_SIMPLEPERF_LAST = 33023,
};

/* Zero it, and set the first four members. */
struct kp_perf_reader {
	struct kp_import *import;
	const char *name;
	struct kp_stream *stream;
	uint64_t end;		/* of the records, or UINT64_MAX */
	uint64_t size, payload; /* of the record at the stream's position, and of data after it */
	/* One zstd stream runs through all compressed records, and a record may span two. */
	ZSTD_DStream *inflater;
	ZSTD_inBuffer packed;
	ZSTD_outBuffer inflated;
	size_t nr_taken; /* bytes of `inflated` */
	bool was_full;
	bool is_cut;
	bool damage_follows; /* so it may have begun within the present record */
};

/* 1 for a record, which lasts until the next call; 0 at the end. */
int kp_perf_next(struct kp_perf_reader *reader, struct kp_perf_record *record);
/* A copy of the data that follows the present record. */
struct kp_bytes kp_perf_payload(struct kp_perf_reader *reader, struct kp_arena *arena);
void kp_perf_reader_deinit(struct kp_perf_reader *reader);

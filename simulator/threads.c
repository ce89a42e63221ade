#include "simulator/threads.h"

/* The first indirect call is clone's, of libc's own function. That makes the second. */
#define CALLS_TO_ROUTINE 2

struct kp_counts_chunk *kp_counting;
bool kp_is_paused;
bool kp_keeps_totals;

static struct kp_simulated_thread *threads; /* by the engine's ids */
static uint32_t highest_id, nr_records, nr_live;
/* The chunks of ended threads, zeroed. Their slots stay with the ids. */
static struct spare {
	struct kp_counts_chunk *counts;
	uint64_t place;
} * spares;
static struct kp_counts_chunk *wastebasket;

struct kp_simulated_thread *kp_thread(ThreadId id)
{
	return &threads[id];
}

uint32_t kp_nr_live_threads(void)
{
	return nr_live;
}

static size_t needed_size(void)
{
	return sizeof(struct kp_counts_chunk) +
	       (size_t)kp_nr_sites * kp_image->nr_slots * sizeof(uint64_t);
}

static uint32_t nr_sites_in(const struct kp_counts_chunk *counts)
{
	return KP_MIN(kp_nr_sites, (uint32_t)((counts->piece.size - sizeof(*counts)) /
					      sizeof(uint64_t) / kp_image->nr_slots));
}

/* Pages that stay zero take no room. */
static void grow(struct kp_simulated_thread *thread)
{
	struct kp_counts_chunk *old = thread->counts;
	uint64_t place;

	thread->counts = kp_counts_add(2 * needed_size(), &place);
	if (old) {
		VG_(memcpy)(thread->counts->running, old->running, sizeof(old->running));
		for (size_t i = 0; i < (size_t)nr_sites_in(old) * kp_image->nr_slots; i++)
			if (old->slots[i])
				thread->counts->slots[i] = old->slots[i];
		kp_counts_unmap(old);
	}
	thread->record->counts_at = place;
}

void kp_thread_create(ThreadId parent, ThreadId id)
{
	if (!threads) {
		threads = VG_(am_shadow_alloc)(VG_PGROUNDUP(VG_N_THREADS * sizeof(*threads)));
		spares = VG_(am_shadow_alloc)(VG_PGROUNDUP(VG_N_THREADS * sizeof(*spares)));
	}

	struct kp_thread_record *record = kp_record_add(sizeof(*record));

	threads[id] =
		(struct kp_simulated_thread){ .record = record,
					      .counts = spares[id].counts,
					      .number = nr_records++,
					      .nr_indirect_calls = parent ? 0 : CALLS_TO_ROUTINE };
	record->counts_at = spares[id].place;
	spares[id] = (struct spare){ 0 };
	record->started_ns = kp_now_ns();
	kp_record_commit(record, KP_RECORD_THREAD);
	highest_id = KP_MAX(highest_id, id);
	nr_live++;
}

static void read_own_name(struct kp_thread_record *record)
{
	VG_(prctl)(VKI_PR_GET_NAME, (ULong)record->name, 0, 0, 0);
}

void kp_thread_start(ThreadId id)
{
	threads[id].record->tid = VG_(gettid)();
	read_own_name(threads[id].record);
}

void kp_threads_read_names(void)
{
	char path[48], name[sizeof(threads->record->name) + 1];

	kp_each_in(thread, threads, highest_id + 1) {
		if (!thread->record || !thread->record->tid)
			continue;
		VG_(sprintf)(path, "/proc/self/task/%d/comm", thread->record->tid);

		const int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
		const int length = fd < 0 ? 0 : VG_(read)(fd, name, sizeof(name) - 1);

		if (length > 0) {
			name[length - 1] = '\0';
			VG_(strcpy)(thread->record->name, name);
		}
		if (fd >= 0)
			VG_(close)(fd);
	}
}

void kp_thread_resume(ThreadId id)
{
	struct kp_simulated_thread *thread = &threads[id];

	if (!thread->counts || thread->counts->piece.size < needed_size())
		grow(thread);
	if (kp_is_paused && (!wastebasket || wastebasket->piece.size < needed_size())) {
		if (wastebasket)
			VG_(free)(wastebasket);
		wastebasket = VG_(malloc)("kp.wastebasket", 2 * needed_size());
		wastebasket->piece.size = (uint32_t)(2 * needed_size());
	}
	kp_counting = kp_is_paused ? wastebasket : thread->counts;
	VG_(set_shadow_regs_area)(id, 1, 0, sizeof(kp_counting), (const UChar *)&kp_counting);
}

static bool has_counts(const uint64_t *slots)
{
	kp_each_in(slot, slots, kp_image->nr_slots)
		if (*slot)
			return true;
	return false;
}

static void write_tallies(const struct kp_simulated_thread *thread)
{
	const size_t size = kp_image->nr_slots * sizeof(uint64_t);

	for (uint32_t site = 0, end = nr_sites_in(thread->counts); site < end; site++) {
		const uint64_t *slots = thread->counts->slots + (size_t)site * kp_image->nr_slots;

		if (!has_counts(slots))
			continue;

		struct kp_tally_record *tally = kp_record_add(sizeof(*tally) + size);

		tally->thread = thread->number;
		tally->site = site;
		VG_(memcpy)(tally->slots, slots, size);
		kp_record_commit(tally, KP_RECORD_TALLY);
	}
}

void kp_thread_end(ThreadId id)
{
	struct kp_simulated_thread *thread = &threads[id];
	struct kp_thread_record *record = thread->record;

	if (!record)
		return;
	if (record->tid == VG_(gettid)())
		read_own_name(record);
	/* The last thread's chunk can stay as it is. */
	if (thread->counts && nr_live > 1) {
		write_tallies(thread);
		spares[id] = (struct spare){ thread->counts, record->counts_at };
		__atomic_store_n(&record->counts_at, 0, __ATOMIC_SEQ_CST);
		VG_(memset)
		(thread->counts->running, 0,
		 KP_MIN(needed_size(), thread->counts->piece.size) - sizeof(struct kp_piece));
	}
	record->ended_ns = kp_now_ns();
	thread->record = NULL;
	nr_live--;
}

void kp_threads_restart(ThreadId survivor)
{
	for (ThreadId id = 1; id <= highest_id; id++) {
		if (threads[id].record && threads[id].counts)
			kp_counts_unmap(threads[id].counts);
		if (spares[id].counts)
			kp_counts_unmap(spares[id].counts);
		threads[id] = (struct kp_simulated_thread){ 0 };
		spares[id] = (struct spare){ 0 };
	}
	nr_records = nr_live = 0;
	kp_thread_create(VG_INVALID_THREADID, survivor);
	kp_thread_start(survivor);
}

void kp_threads_keep_totals(void)
{
	if (kp_keeps_totals)
		return;
	kp_keeps_totals = true;
	VG_(discard_translations)(0x1000, ~(ULong)0xfff - 0x1000, "kpshim");
	kp_each_in(thread, threads, highest_id + 1) {
		struct kp_counts_chunk *counts = thread->record ? thread->counts : NULL;

		for (uint32_t site = 0; counts && site < nr_sites_in(counts); site++)
			for (size_t i = 0; i < KP_NR_FIXED; i++)
				counts->running[i] +=
					counts->slots[(size_t)site * kp_image->nr_slots] *
					kp_site(site)->amounts[i];
	}
}

bool kp_thread_is_young(ThreadId id)
{
	return threads[id].record && threads[id].nr_indirect_calls < CALLS_TO_ROUTINE;
}

void kp_note_indirect_call(Addr target)
{
	const ThreadId id = VG_(get_running_tid)();
	struct kp_simulated_thread *thread = &threads[id];

	if (kp_thread_is_young(id) && ++thread->nr_indirect_calls == CALLS_TO_ROUTINE)
		thread->record->has_routine = kp_spot_of(target, &thread->record->routine);
}

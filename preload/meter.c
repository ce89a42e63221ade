#include "preload/meter.h"

#include "preload/descriptors.h"
#include "preload/shim.h"

#include <string.h>

struct kp_fd kp_proc = { .number = -1 };

void kp_hold_proc(void)
{
	if (kp_fd_checked(&kp_proc) < 0)
		kp_fd_adopt_file(&kp_proc, kp_open_at(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY));
}

struct kp_task kp_task_of(pid_t tid, bool is_caller)
{
	return (struct kp_task){ .tid = tid,
				 .is_caller = is_caller,
				 .proc = kp_proc.number < 0 ? AT_FDCWD : kp_proc.number };
}

static struct kp_task task_of(const struct kp_meter *meter, bool is_caller)
{
	struct kp_task task = kp_task_of(meter->tid, is_caller);

	task.scheduler = meter->scheduler.number;
	return task;
}

static bool is_own(const struct kp_meter *meter)
{
	return meter->tid == kp_sys(SYS_gettid);
}

void kp_meter_open(struct kp_meter *meter)
{
	const struct kp_target target = { .pid = meter->tid, .cpu = -1, .user_reads = true };

	kp_counters_open(&meter->counters, &target);
	/* Opening it as the thread ends would take the number that the host's next open expects. */
	if (kp.plan.source_accounts & KP_ACCOUNT_BIT(KP_ACCOUNT_MIGRATIONS)) {
		const struct kp_task task = task_of(meter, is_own(meter));

		kp_fd_adopt_file(&meter->scheduler, kp_task_open_scheduler(&task));
	}
}

void kp_meter_close(struct kp_meter *meter)
{
	kp_counters_close(&meter->counters);
	kp_fd_release(&meter->scheduler);
}

static void verify(struct kp_meter *meter)
{
	kp_counters_verify(&meter->counters);
	kp_fd_checked(&meter->scheduler);
}

/* Word 0 holds the bits of the unknown accounts. */
static void subtract(uint64_t *block, const uint64_t *other)
{
	block[0] |= other[0];
	for (size_t i = 1; i < KP_ACCOUNT_WORDS; i++)
		block[i] -= other[i];
}

static void read_every_account(const struct kp_meter *meter, uint64_t *block)
{
	const struct kp_task task = task_of(meter, is_own(meter));

	kp_account_read(&task, kp.plan.source_accounts | KP_QUICK_ACCOUNTS, block);
}

void kp_meter_zero(struct kp_meter *meter)
{
	read_every_account(meter, meter->skipped);
}

void kp_meter_pause(struct kp_meter *meter, bool paused)
{
	if (paused == meter->paused)
		return;
	verify(meter);
	if (paused) {
		kp_counters_switch(&meter->counters, false);
		read_every_account(meter, meter->frozen);
		subtract(meter->frozen, meter->skipped);
	} else {
		read_every_account(meter, meter->skipped);
		subtract(meter->skipped, meter->frozen);
		kp_counters_switch(&meter->counters, true);
	}
	meter->paused = paused;
}

void kp_meter_read_accounts(const struct kp_meter *meter, bool is_caller, uint64_t wanted,
			    uint64_t *block)
{
	const struct kp_task task = task_of(meter, is_caller);

	if (meter->paused) {
		memcpy(block, meter->frozen, sizeof(meter->frozen));
		return;
	}
	kp_account_read(&task, wanted, block);
	subtract(block, meter->skipped);
}

void kp_meter_read(struct kp_meter *meter, bool is_caller, uint64_t *reading)
{
	/* CPU time is how threads that we never saw are noticed. */
	uint64_t wanted = kp.plan.source_accounts | KP_ACCOUNT_BIT(KP_ACCOUNT_CPU_NS);

	verify(meter);
	if (!kp_counters_read(&meter->counters, reading))
		wanted |= kp.plan.spare_accounts;
	kp_meter_read_accounts(meter, is_caller, wanted, reading + kp.plan.account_word);
}

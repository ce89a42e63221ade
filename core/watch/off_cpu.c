/* A family's off-cpu-time, from its rings of stacks and of switches. */
#include "core/report/off_cpu.h"
#include "core/watch/family.h"

void kp_off_cpu_begin(struct kp_family *family)
{
	const struct kp_column column = { .name = KP_OFF_CPU_EVENT,
					  .status = "sampled",
					  .source = "perf",
					  .scope = "user+kernel",
					  .unit = "ns",
					  .group = KP_NONE };

	family->scene.keeps_mappings = true;
	family->scene.wait_event = kp_report_add_event(family->scene.report, &column);
	family->waits = (struct kp_blocks){ .scene = &family->scene, .change = KP_NO_SAMPLES };
}

void kp_off_cpu_take(struct kp_family *family, const struct kp_ring *ring,
		     struct kp_perf_record *record)
{
	const bool has_stacks = ring->tag == KP_TAG_WAITS;
	const struct perf_event_attr *attr =
		&family->plans[has_stacks ? KP_CHANNEL_WAITS : KP_CHANNEL_SWITCHES]
			 .events.items->attr;
	struct kp_sample sample;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (kp_sample_decode(attr, record, &sample))
			kp_blocks_sample(&family->waits, &sample);
		return;
	}
	if (!kp_trailer_decode(attr, record, &sample))
		return;
	if (record->type == PERF_RECORD_SWITCH)
		kp_blocks_switch(&family->waits, &sample);
	else if (record->type == PERF_RECORD_LOST && !has_stacks)
		kp_blocks_forget(&family->waits);
	kp_scene_note(&family->scene, record, sample.time);
}

void kp_off_cpu_measure(struct kp_watch *watch, struct kp_family *family)
{
	if (family->waits.scene)
		watch->change.counts[family->scene.wait_event] = kp_blocks_measure(
			&family->waits, family->scene.origin_ns + (uint64_t)watch->change.end_ns);
}

void kp_off_cpu_finish(struct kp_watch *watch, struct kp_family *family)
{
	/* A thread's first may be missing only because sampling began at that moment. */
	bool lacks_stacks = family->waits.nr_without_stack > family->waits.by_row.length;

	kp_blocks_finish(&family->waits);
	kp_each(ring, &watch->rings.list) {
		if (ring->overflowed && ring->tag == KP_TAG_SWITCHES)
			watch->report.totals[family->scene.wait_event].partial = true;
		lacks_stacks |= ring->overflowed && ring->tag == KP_TAG_WAITS;
	}
	if (lacks_stacks)
		kp_report_warn(&watch->report, "waits whose stacks were dropped count as [lost]; "
					       "with a smaller --stack-size, more fit");
}

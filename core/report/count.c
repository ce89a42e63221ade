/* The arithmetic of counts that may be scaled, partial or unknown. */
#include "core/base/text.h"
#include "core/report/report.h"

/* JSON integers are signed, so counts saturate there. */
static uint64_t saturate(kp_u128 number)
{
	return (uint64_t)KP_MIN(number, (kp_u128)INT64_MAX);
}

struct kp_count kp_count_exact(uint64_t value)
{
	return (struct kp_count){
		.value = saturate(value), .raw = saturate(value), .known = true, .has_raw = true
	};
}

struct kp_count kp_count_scaled(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	struct kp_count count = kp_count_exact(raw);

	count.has_times = true;
	count.enabled_ns = enabled_ns;
	count.running_ns = KP_MIN(running_ns, enabled_ns);
	if (running_ns >= enabled_ns)
		return count;
	count.known = running_ns != 0;
	count.value = count.known ? saturate((kp_u128)raw * enabled_ns / running_ns) : 0;
	if (!count.known)
		count.reason = "it never got a hardware counter: count fewer events, use smaller "
			       "groups, or free one with 'sysctl kernel.nmi_watchdog=0'";
	return count;
}

void kp_count_add(struct kp_count *sum, const struct kp_count *term)
{
	if (term->absent || (term->adds_nothing && !sum->absent))
		return;
	if (sum->absent || sum->adds_nothing) {
		*sum = *term;
		return;
	}

	bool partial = sum->partial || term->partial || sum->known != term->known;

	if (!sum->known && term->known)
		sum->source = term->source;
	else if (term->known && !kp_equal(sum->source, term->source))
		sum->source = "mixed";
	sum->value = saturate((kp_u128)sum->value + term->value);
	sum->raw = saturate((kp_u128)sum->raw + term->raw);
	sum->enabled_ns = saturate((kp_u128)sum->enabled_ns + term->enabled_ns);
	sum->running_ns = saturate((kp_u128)sum->running_ns + term->running_ns);
	sum->samples = saturate((kp_u128)sum->samples + term->samples);
	sum->has_raw |= term->has_raw;
	sum->has_times |= term->has_times;
	sum->has_samples |= term->has_samples;
	sum->known |= term->known;
	sum->partial = partial && sum->known;
	sum->reason = sum->known ? NULL : sum->reason ? sum->reason : term->reason;
}

void kp_count_balance(const struct kp_count *rows, const struct kp_count *whole,
		      struct kp_count *total, struct kp_count *unattributed)
{
	const struct kp_count sum = *rows;

	if (whole->known && whole->value >= sum.value) {
		*total = *whole;
	} else {
		*total = sum.absent ? *whole : sum;
		if (whole->known)
			total->partial = whole->partial;
	}
	*unattributed =
		(struct kp_count){ .value = total->value - sum.value, .known = total->known };
}

#include "formats/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *kp_vprint(struct kp_arena *arena, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);

	const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	char *text = kp_arena_take(arena, size);

	vsnprintf(text, size, format, again);
	va_end(again);
	return text;
}

char *kp_print(struct kp_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = kp_vprint(arena, format, args);

	va_end(args);
	return text;
}

const char *kp_show_exact(struct kp_arena *arena, uint64_t number)
{
	char text[32] = "", *start = text + sizeof(text) - 1;

	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--start = ',';
		*--start = (char)('0' + number % 10);
	}
	return kp_arena_copy(arena, start);
}

static const char *in_steps(struct kp_arena *arena, double amount, double step,
			    const char *const names[4])
{
	size_t at = 0;

	for (; at < 3 && fabs(amount) >= step - 0.5; at++)
		amount /= step;
	return kp_print(arena, "%.*f %s",
			fabs(amount) >= 99.95 || (!at && amount == floor(amount)) ? 0
			: fabs(amount) >= 9.995					  ? 1
										  : 2,
			amount, names[at]);
}

const char *kp_show_amount(struct kp_arena *arena, double amount, const char *unit)
{
	if (kp_equal(unit, "ns"))
		return in_steps(arena, amount, 1000, (const char *[]){ "ns", "us", "ms", "s" });
	if (kp_equal(unit, "bytes"))
		return in_steps(arena, amount, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB" });
	if (unit && !kp_equal(unit, "count"))
		return kp_print(arena, "%.2f %s", amount, unit);
	if (fabs(amount) >= 1e6)
		return in_steps(arena, amount / 1000, 1000, (const char *[]){ "k", "M", "G", "T" });
	return kp_print(arena, "%s%s", amount <= -0.5 ? "-" : "",
			kp_show_exact(arena, (uint64_t)round(fabs(amount))));
}

const char *kp_count_prefix(const struct kp_count *count)
{
	return count->partial ? ">=" : count->estimated ? "~" : "";
}

const char *kp_show_count(struct kp_arena *arena, const struct kp_column *event,
			  const struct kp_count *count)
{
	if (!count->known)
		return count->absent ? "" : "n/a";
	return kp_print(arena, "%s%s", kp_count_prefix(count),
			kp_equal(event->source, "simulated")
				? kp_show_exact(arena, count->value)
				: kp_show_amount(arena, kp_count_real(event, count), event->unit));
}

const char *kp_show_metric(struct kp_arena *arena, const struct kp_metric *metric, const char *unit)
{
	const double amount = metric->is_integer ? (double)metric->integer : metric->real;

	if (kp_equal(unit, "ns") || kp_equal(unit, "bytes"))
		return kp_show_amount(arena, amount, unit);
	if (kp_equal(unit, "us"))
		return kp_show_amount(arena, 1000 * amount, "ns");
	if (kp_equal(unit, "hz"))
		return in_steps(arena, amount, 1000, (const char *[]){ "Hz", "kHz", "MHz", "GHz" });
	if (kp_equal(unit, "percent"))
		return kp_print(arena, "%.1f%%", amount);
	return metric->is_integer ? kp_show_amount(arena, amount, NULL)
				  : kp_print(arena, "%.2f", amount);
}

const char *kp_show_number_of(struct kp_arena *arena, size_t number, const char *noun)
{
	return kp_print(arena, "%zu %s%s", number, noun,
			number == 1		  ? ""
			: kp_ends_with(noun, "s") ? "es"
						  : "s");
}

enum kp_quantity kp_parse_quantity(const char *text, double *value)
{
	static const struct {
		const char *suffix;
		enum kp_quantity kind;
		double factor;
	} units[] = {
		{ "", KP_BARE, 1 },
		{ "%", KP_PERCENT, 0.01 },
		{ "ns", KP_DURATION, 1 },
		{ "us", KP_DURATION, 1e3 },
		{ "µs", KP_DURATION, 1e3 },
		{ "ms", KP_DURATION, 1e6 },
		{ "s", KP_DURATION, 1e9 },
		{ "sec", KP_DURATION, 1e9 },
		{ "min", KP_DURATION, 60e9 },
		{ "h", KP_DURATION, 3600e9 },
		{ "d", KP_DURATION, 86400e9 },
		{ "k", KP_MULTIPLE, 1e3 },
		{ "m", KP_MULTIPLE, 1e6 },
		{ "g", KP_MULTIPLE, 1e9 },
		{ "kb", KP_MULTIPLE, 1e3 },
		{ "mb", KP_MULTIPLE, 1e6 },
		{ "gb", KP_MULTIPLE, 1e9 },
		{ "kib", KP_MULTIPLE, 0x1p10 },
		{ "mib", KP_MULTIPLE, 0x1p20 },
		{ "gib", KP_MULTIPLE, 0x1p30 },
	};
	char copy[64], *suffix;

	if (kp_format(copy, sizeof(copy), "%s", text) >= sizeof(copy))
		return KP_NO_QUANTITY;
	*value = strtod(copy, &suffix);
	if (suffix == copy || !(*value >= 0 && *value < 1e30))
		return KP_NO_QUANTITY;
	suffix = kp_trim(suffix);
	kp_each_in(unit, units, KP_LENGTH(units)) {
		if (kp_equal_any_case(suffix, unit->suffix)) {
			*value *= unit->factor;
			return unit->kind;
		}
	}
	return KP_NO_QUANTITY;
}

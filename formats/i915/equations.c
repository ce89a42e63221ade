/* Intel's postfix equations, in the arithmetic of the C that IGT makes of them. */
#include "formats/i915/i915.h"

#include <math.h>
#include <stdlib.h>

#define MAX_OPERANDS 64
#define MAX_NESTING 32

struct value {
	uint64_t integer;
	double real;
	bool is_real;
	char bank; /* set in what is to be READ */
};

struct evaluation {
	struct kp_error *err;
	const struct kp_gpu *gpu;
	const struct kp_gpu_metrics *metrics;
	const struct kp_count *counts;
	uint64_t ticks;
	struct value *results;
	bool *is_known;
};

static struct value integer(uint64_t number)
{
	return (struct value){ number, (double)number, false, 0 };
}

static struct value real(double number)
{
	const uint64_t whole = number >= 0 && number < 0x1p64	? (uint64_t)number
			       : number < 0 && number > -0x1p63 ? (uint64_t)(int64_t)number
								: 0;

	return (struct value){ whole, number, true, 0 };
}

static bool compare(const char *operation, struct value a, struct value b, struct value *result)
{
	const int order = a.is_real || b.is_real
				  ? (a.real > b.real) - (a.real < b.real)
				  : (a.integer > b.integer) - (a.integer < b.integer);

	if (kp_equal(operation, "MIN") || kp_equal(operation, "MAX"))
		*result = (order < 0) == (operation[1] == 'I') ? a : b;
	else if (kp_equal(operation, "GT") || kp_equal(operation, "GTE"))
		*result = integer(order > 0 || (!order && operation[2]));
	else if (kp_equal(operation, "LT") || kp_equal(operation, "LTE"))
		*result = integer(order < 0 || (!order && operation[2]));
	else
		return false;
	return true;
}

/* After the U or F that says which type results. */
static bool calculate(const char *word, struct value a, struct value b, struct value *result)
{
	const bool in_real = a.is_real || b.is_real;

	if (kp_equal(word + 1, "ADD"))
		*result = in_real ? real(a.real + b.real) : integer(a.integer + b.integer);
	else if (kp_equal(word + 1, "SUB"))
		*result = in_real ? real(a.real - b.real) : integer(a.integer - b.integer);
	else if (kp_equal(word + 1, "MUL"))
		*result = in_real ? real(a.real * b.real) : integer(a.integer * b.integer);
	else if (kp_equal(word + 1, "DIV"))
		*result = *word == 'F' ? real(b.real != 0 ? a.real / b.real : 0)
				       : integer(b.integer ? a.integer / b.integer : 0);
	else if (!compare(word + 1, a, b, result))
		return false;
	*result = *word == 'F' ? real(result->real) : integer(result->integer);
	return true;
}

static bool read_counter(const struct evaluation *evaluation, char bank, uint64_t number,
			 struct value *result)
{
	char name[32] = "clock";

	if (bank != 'K')
		kp_format(name, sizeof(name), "%c%lu", bank, number);
	*result = integer(bank == 'T' ? evaluation->ticks : 0);
	for (size_t i = 0; i < evaluation->gpu->nr_counters; i++) {
		if (kp_equal(evaluation->gpu->counters[i].name, name)) {
			*result = integer(evaluation->counts[i].value);
			return true;
		}
	}
	/* Recordings do not hold the PERFCNT registers, which IGT reads as 0. */
	return bank == 'T' || bank == 'P';
}

static bool apply(const struct evaluation *evaluation, const char *word, struct value a,
		  struct value b, struct value *result)
{
	if (kp_equal(word, "READ"))
		return a.bank && read_counter(evaluation, a.bank, b.integer, result);
	if (kp_equal(word, "AND"))
		*result = integer(a.integer & b.integer);
	else if (kp_equal(word, "&&"))
		*result = integer(a.real != 0 && b.real != 0);
	else if (kp_equal(word, "<<") || kp_equal(word, ">>"))
		*result = integer(b.integer > 63 ? 0
				  : *word == '<' ? a.integer << b.integer
						 : a.integer >> b.integer);
	else
		return (*word == 'U' || *word == 'F') && calculate(word, a, b, result);
	return true;
}

static bool take_constant(const struct evaluation *evaluation, const char *word,
			  struct value *value)
{
	static const char *const banks[][2] = { { "A", "A" },	      { "B", "B" },
						{ "C", "C" },	      { "GPU_TIME", "T" },
						{ "GPU_CLOCK", "K" }, { "PERFCNT", "P" } };
	uint64_t number = 1;
	char *end;

	for (size_t i = 0; i < KP_LENGTH(banks); i++) {
		if (kp_equal(word, banks[i][0])) {
			*value = (struct value){ .bank = *banks[i][1] };
			return true;
		}
	}
	if (kp_equal(word, "true") || kp_parse_number(word, 0, &number) ||
	    (*word == '$' && kp_gpu_value(evaluation->gpu, word + 1, &number))) {
		*value = integer(number);
		return true;
	}
	*value = real(strtod(word, &end));
	return !*end;
}

static size_t find_metric(const struct kp_gpu_metrics *metrics, const char *name)
{
	for (size_t i = 0; i < metrics->length; i++)
		if (kp_equal(metrics->items[i].name, name))
			return i;
	return KP_NOT_FOUND;
}

static int evaluate_metric(struct evaluation *evaluation, size_t metric, int depth);

// NOLINTNEXTLINE(misc-no-recursion): metrics name each other, at most MAX_NESTING deep.
static int evaluate(struct evaluation *evaluation, const char *name, const char *text, int depth,
		    struct value *result)
{
	struct value stack[MAX_OPERANDS];
	size_t height = 0;
	char word[80];

	for (size_t length; (length = strcspn(text += strspn(text, " "), " ")); text += length) {
		kp_format(word, sizeof(word), "%.*s", (int)KP_MIN(length, sizeof(word)), text);

		const bool is_constant =
			height < MAX_OPERANDS && take_constant(evaluation, word, &stack[height]);
		const size_t other = !is_constant && height < MAX_OPERANDS && *word == '$'
					     ? find_metric(evaluation->metrics, word + 1)
					     : KP_NOT_FOUND;

		if (other != KP_NOT_FOUND && evaluate_metric(evaluation, other, depth + 1))
			return -EINVAL;
		if (other != KP_NOT_FOUND)
			stack[height++] = evaluation->results[other];
		else if (is_constant)
			height++;
		else if (height >= 2 && apply(evaluation, word, stack[height - 2],
					      stack[height - 1], &stack[height - 2]))
			height--;
		else
			return kp_fail(evaluation->err, -EINVAL,
				       "the equation of metric %.*s cannot be evaluated at '%s'",
				       100, name, word);
	}
	if (height != 1)
		return kp_fail(evaluation->err, -EINVAL,
			       "the equation of metric %.*s does not give one value", 100, name);
	*result = stack[0];
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int evaluate_metric(struct evaluation *evaluation, size_t metric, int depth)
{
	const struct kp_gpu_metric *definition = &evaluation->metrics->items[metric];
	struct value value;

	if (evaluation->is_known[metric])
		return 0;
	if (depth > MAX_NESTING)
		return kp_fail(evaluation->err, -EINVAL,
			       "metric %.*s depends on itself, or on others more than %d deep", 100,
			       definition->name, MAX_NESTING);
	if (evaluate(evaluation, definition->name, definition->equation, depth, &value))
		return -EINVAL;
	evaluation->results[metric] =
		definition->is_real ? real(value.real) : integer(value.integer);
	evaluation->is_known[metric] = true;
	return 0;
}

int kp_gpu_evaluate(struct kp_import *import, const struct kp_gpu *gpu,
		    const struct kp_gpu_metrics *metrics, uint64_t ticks, struct kp_row *row)
{
	KP_CLEANUP(kp_arena_deinit) struct kp_arena arena = { 0 };

	if (!metrics->length)
		return 0;

	struct evaluation evaluation = { &import->err,
					 gpu,
					 metrics,
					 row->counts,
					 ticks,
					 kp_arena_alloc(&arena,
							metrics->length * sizeof(struct value)),
					 kp_arena_alloc(&arena, metrics->length) };

	for (size_t i = 0; i < metrics->length; i++) {
		const struct kp_gpu_metric *metric = &metrics->items[i];
		const struct value *result = &evaluation.results[i];
		struct value is_available = integer(1);

		if ((*metric->availability &&
		     evaluate(&evaluation, metric->name, metric->availability, 0, &is_available)) ||
		    (is_available.real != 0 && evaluate_metric(&evaluation, i, 0)))
			return -EINVAL;
		if (is_available.real != 0 && isfinite(result->real))
			*kp_push(&import->report.arena, &row->metrics) = (struct kp_metric){
				metric->name, result->real, (int64_t)result->integer,
				!result->is_real && result->integer <= INT64_MAX
			};
	}
	return 0;
}

/* printf's conversions of integers and text, without stdio. */
#include "core/base/text.h"

#include <string.h>

#define NO_PRECISION SIZE_MAX

struct output {
	char *bytes;
	size_t size;
	size_t length;
};

struct conversion {
	size_t width;
	size_t precision;
	uint8_t bits; /* of the argument; 0 without a length modifier */
	char sign;    /* before a number that is not negative */
	char letter;
	bool pads_right, pads_with_zeros, shows_base;
};

static void put(struct output *out, char c)
{
	if (out->length + 1 < out->size)
		out->bytes[out->length] = c;
	out->length++;
}

static size_t length_within(const char *text, size_t limit)
{
	size_t length = 0;

	while (length < limit && text[length])
		length++;
	return length;
}

static void put_text(struct output *out, const char *text)
{
	while (*text)
		put(out, *text++);
}

static void put_field(struct output *out, const struct conversion *conversion, const char *prefix,
		      size_t nr_zeros, const char *body, size_t length)
{
	const size_t used = length_within(prefix, SIZE_MAX) + nr_zeros + length;
	size_t nr_blanks = conversion->width - KP_MIN(conversion->width, used);

	for (; nr_blanks && !conversion->pads_right; nr_blanks--)
		put(out, ' ');
	put_text(out, prefix);
	for (; nr_zeros; nr_zeros--)
		put(out, '0');
	for (; length; length--)
		put(out, *body++);
	for (; nr_blanks; nr_blanks--)
		put(out, ' ');
}

static void put_number(struct output *out, const struct conversion *conversion, const char *prefix,
		       uint64_t number, uint32_t base)
{
	const char *symbols = conversion->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	const bool has_precision = conversion->precision != NO_PRECISION;
	size_t least = has_precision ? conversion->precision : 1, length = 0;
	char digits[22], *const end = digits + sizeof(digits);

	/* A constant divisor becomes a multiplication. */
	for (; number && base == 10; number /= 10)
		*(end - ++length) = symbols[number % 10];
	for (; number; number >>= base == 8 ? 3 : 4)
		*(end - ++length) = symbols[number & (base - 1)];
	if (base == 8 && conversion->shows_base)
		least = KP_MAX(least, length + 1);
	if (conversion->pads_with_zeros && !conversion->pads_right && !has_precision)
		least = KP_MAX(least, conversion->width - length_within(prefix, conversion->width));
	put_field(out, conversion, prefix, least - KP_MIN(least, length), end - length, length);
}

static void put_signed(struct output *out, const struct conversion *conversion, va_list *args)
{
	int64_t number = conversion->bits == 64 ? va_arg(*args, int64_t) : va_arg(*args, int);

	if (conversion->bits == 8 || conversion->bits == 16) {
		const int64_t half = INT64_C(1) << (conversion->bits - 1);

		number = ((number + half) & (2 * half - 1)) - half;
	}
	if (number < 0)
		put_number(out, conversion, "-", -(uint64_t)number, 10);
	else
		put_number(out, conversion, (const char[]){ conversion->sign, '\0' },
			   (uint64_t)number, 10);
}

static void put_unsigned(struct output *out, const struct conversion *conversion, va_list *args,
			 uint32_t base)
{
	uint64_t number =
		conversion->bits == 64 ? va_arg(*args, uint64_t) : va_arg(*args, uint32_t);

	if (conversion->bits)
		number &= UINT64_MAX >> (64 - conversion->bits);
	if (base == 16 && number && conversion->shows_base)
		put_number(out, conversion, conversion->letter == 'X' ? "0X" : "0x", number, base);
	else
		put_number(out, conversion, "", number, base);
}

static void put_string(struct output *out, const struct conversion *conversion, const char *text)
{
	text = text ? text : "(null)";
	put_field(out, conversion, "", 0, text, length_within(text, conversion->precision));
}

static void put_pointer(struct output *out, const struct conversion *conversion,
			const void *pointer)
{
	if (pointer)
		put_number(out, conversion, "0x", (uintptr_t)pointer, 16);
	else
		put_string(out, conversion, "(nil)");
}

static const char *scan_flags(const char *at, struct conversion *conversion)
{
	for (;; at++) {
		if (*at == '-')
			conversion->pads_right = true;
		else if (*at == '0')
			conversion->pads_with_zeros = true;
		else if (*at == '#')
			conversion->shows_base = true;
		else if (*at == '+' || *at == ' ')
			conversion->sign = (char)(conversion->sign == '+' ? '+' : *at);
		else
			return at;
	}
}

static const char *scan_amount(const char *at, va_list *args, int64_t *amount)
{
	if (*at == '*') {
		*amount = va_arg(*args, int);
		return at + 1;
	}
	for (*amount = 0; *at >= '0' && *at <= '9'; at++)
		*amount = *amount * 10 + (*at - '0');
	return at;
}

/* `at` follows a percent sign. Returns where the conversion's letter is. */
static const char *scan_conversion(const char *at, va_list *args, struct conversion *conversion)
{
	int64_t width, precision = -1;

	at = scan_amount(scan_flags(at, conversion), args, &width);
	if (*at == '.')
		at = scan_amount(at + 1, args, &precision);
	conversion->pads_right |= width < 0;
	conversion->width = (size_t)(width < 0 ? -width : width);
	conversion->precision = precision < 0 ? NO_PRECISION : (size_t)precision;
	for (; *at == 'h'; at++)
		conversion->bits = conversion->bits ? 8 : 16;
	for (; *at == 'l' || *at == 'z' || *at == 'j' || *at == 't'; at++)
		conversion->bits = 64;
	conversion->letter = *at;
	return at;
}

/* False for a conversion that we do not have. */
static bool convert(struct output *out, const struct conversion *conversion, va_list *args)
{
	const char letter = conversion->letter;

	if (letter == 's' && !conversion->bits)
		put_string(out, conversion, va_arg(*args, const char *));
	else if (letter == 'c' && !conversion->bits)
		put_field(out, conversion, "", 0, &(char){ (char)va_arg(*args, int) }, 1);
	else if (letter == 'd' || letter == 'i')
		put_signed(out, conversion, args);
	else if (letter == 'u' || letter == 'o' || letter == 'x' || letter == 'X')
		put_unsigned(out, conversion, args, letter == 'u' ? 10 : letter == 'o' ? 8 : 16);
	else if (letter == 'p')
		put_pointer(out, conversion, va_arg(*args, const void *));
	else if (letter == '%')
		put(out, '%');
	else
		return false;
	return true;
}

static void put_formatted(struct output *out, const char *format, va_list *args)
{
	for (; *format; format++) {
		if (*format != '%') {
			put(out, *format);
			continue;
		}

		struct conversion conversion = { 0 };
		const char *letter = scan_conversion(format + 1, args, &conversion);

		/* The later arguments cannot be found without this one's type. */
		if (!convert(out, &conversion, args)) {
			put_text(out, "(cannot format) ");
			put_text(out, format);
			return;
		}
		format = letter;
	}
}

size_t kp_vformat(char *out, size_t size, const char *format, va_list args)
{
	struct output output = { out, size, 0 };
	va_list rest;

	va_copy(rest, args);
	put_formatted(&output, format, &rest);
	va_end(rest);
	if (size)
		out[KP_MIN(output.length, size - 1)] = '\0';
	return output.length;
}

size_t kp_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t length = kp_vformat(out, size, format, args);

	va_end(args);
	return length;
}

bool kp_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list args;

	va_start(args, format);
	used += kp_vformat(out + used, size - used, format, args);
	va_end(args);
	return used < size;
}

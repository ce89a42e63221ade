#include "core/base/text.h"

#include <string.h>

struct output {
	char *bytes;
	size_t size;
	size_t length;
};

static void put(struct output *out, char c)
{
	if (out->length + 1 < out->size)
		out->bytes[out->length] = c;
	out->length++;
}

static void put_number(struct output *out, uint64_t number, char conversion, size_t width)
{
	const char *symbols = conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	char digits[20];
	size_t length = 0;

	if (conversion == 'd' || conversion == 'u') {
		for (; number || !length; number /= 10)
			digits[length++] = symbols[number % 10];
	} else {
		for (; number || !length; number /= 16)
			digits[length++] = symbols[number % 16];
	}
	for (; width > length; width--)
		put(out, '0');
	while (length)
		put(out, digits[--length]);
}

/* `spec` follows a percent sign. Returns its last character. */
static const char *convert(struct output *out, const char *spec, va_list *args)
{
	size_t width = 0, limit = SIZE_MAX;
	bool wide = false;

	for (; *spec >= '0' && *spec <= '9'; spec++)
		width = width * 10 + (size_t)(*spec - '0');
	if (spec[0] == '.' && spec[1] == '*') {
		limit = (size_t)va_arg(*args, int);
		spec += 2;
	}
	for (; *spec == 'l' || *spec == 'z'; spec++)
		wide = true;

	if (*spec == 's') {
		for (const char *text = va_arg(*args, const char *); limit && *text; limit--)
			put(out, *text++);
	} else if (*spec == 'c') {
		put(out, (char)va_arg(*args, int));
	} else if (*spec == 'd') {
		int64_t number = wide ? va_arg(*args, int64_t) : va_arg(*args, int);

		if (number < 0)
			put(out, '-');
		put_number(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 'd', width);
	} else if (*spec == '%') {
		put(out, '%');
	} else {
		wide |= *spec == 'p';
		put_number(out, wide ? va_arg(*args, uint64_t) : va_arg(*args, uint32_t), *spec,
			   width);
	}
	return spec;
}

size_t kp_vformat(char *out, size_t size, const char *format, va_list args)
{
	struct output output = { out, size, 0 };
	va_list rest;

	va_copy(rest, args);
	for (; *format; format++) {
		if (*format == '%')
			format = convert(&output, format + 1, &rest);
		else
			put(&output, *format);
	}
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

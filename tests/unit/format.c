/* kp_format() against libc's snprintf(). */
#include "core/base/text.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>

static void expect_as_libc(const char *format, ...)
{
	char ours[128], theirs[128];
	va_list args;

	va_start(args, format);

	const size_t length = kp_vformat(ours, sizeof(ours), format, args);

	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): kp_vformat() works on a copy. */
	cr_assert_eq(length, (size_t)vsnprintf(theirs, sizeof(theirs), format, args), "%s", format);
	va_end(args);
	cr_assert_str_eq(ours, theirs, "%s gave '%s', not '%s'", format, ours, theirs);
}

static void check_every_size(const char *start, char letter)
{
	static const char *const lengths[] = { "", "hh", "h", "l", "ll", "z", "j", "t" };
	static const int64_t numbers[] = { 0,	 1,	-1,	 8,	    200,
					   -129, 40000, INT_MIN, INT64_MAX, INT64_MIN };
	char format[32];

	for (size_t i = 0; i < KP_LENGTH(lengths); i++) {
		snprintf(format, sizeof(format), "<%s%s%c|%%s>", start, lengths[i], letter);
		kp_each_in(number, numbers, KP_LENGTH(numbers)) {
			if (i < 3)
				expect_as_libc(format, (int)*number, "next");
			else
				expect_as_libc(format, *number, "next");
		}
	}
}

Test(format, integers_come_out_as_from_libc)
{
	static const char *const flags[] = { "",   "-",	 "0",  "#",  "+", " ",
					     "+ ", "-0", "#0", "+0", "-#" };
	static const char *const amounts[] = { "", "1", "7", "25", ".", ".0", ".5", "9.4", "3.24" };
	char start[16];

	kp_each_in(flag, flags, KP_LENGTH(flags)) {
		kp_each_in(amount, amounts, KP_LENGTH(amounts)) {
			snprintf(start, sizeof(start), "%%%s%s", *flag, *amount);
			for (const char *letter = "diuoxX"; *letter; letter++)
				check_every_size(start, *letter);
		}
	}
}

Test(format, text_and_pointers_come_out_as_from_libc)
{
	const char unended[] = { 'a', 'b' };

	expect_as_libc("%s|%6s|%-6s|%.2s|%6.2s|%.0s|%.2s", "abc", "abc", "abc", "abc", "abc", "abc",
		       unended);
	expect_as_libc("%*s|%*s|%.*s|%.*s|%*.*d", 5, "a", -5, "a", 1, "abc", -1, "abc", 6, 3, 7);
	expect_as_libc("%c|%3c|%-3c|%%|%s", 'a', 'b', 'c', (const char *)NULL);
	expect_as_libc("%p|%20p|%-20p|%p|%7p", unended, unended, unended, NULL, NULL);
}

Test(format, another_conversion_shows_and_takes_no_argument)
{
	static const char *const formats[] = { "%f %s",	 "%.3e %s", "%Lg %s", "%a %s", "%ls %s",
					       "%lc %s", "%n %s",   "%m %s",  "%1$s",  "%'d %s",
					       "%Id %s", "%qd %s",  "%b %s",  "%" };
	char text[64], expected[64];

	kp_each_in(format, formats, KP_LENGTH(formats)) {
		snprintf(expected, sizeof(expected), "(cannot format) %s", *format);
		kp_format(text, sizeof(text), *format, 1.5, NULL);
		cr_expect_str_eq(text, expected);
	}
}

Test(format, a_short_buffer_is_cut_and_ended)
{
	char text[] = "xxxxxx";

	cr_expect_eq(kp_format(text, 4, "%6d", 12345), 6);
	cr_expect_arr_eq(text, " 12\0xx", sizeof(text));
	cr_expect_eq(kp_format(NULL, 0, "%s", "abc"), 3);
}

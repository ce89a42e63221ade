/* What the unit tests share. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define expect_in(text, words) cr_expect(strstr(text, words), "no '%s' in:\n%s", words, text)

#include "core/sample/demangle.h"
#include "formats/shorten.h"
#include "formats/terminal.h"

#include <criterion/criterion.h>
#include <string.h>

Test(function_names, have_parameters_and_no_more)
{
	static const char *const pairs[][2] = {
		{ "_ZN2ns1fEv", "ns::f" },
		{ "_ZN2ns1fEi.cold", "ns::f(int)" },
		{ "_ZNK2ns1fEv", "ns::f() const" },
		{ "_ZN4LessclEv", "Less::operator()" },
		{ "_Z3maxIiET_S0_S0_", "max<int>(int, int)" },
		{ "main.(*T).Run", "main.(*T).Run" },
	};
	struct kp_arena arena = { 0 };

	for (size_t i = 0; i < KP_LENGTH(pairs); i++)
		cr_expect_str_eq(kp_function_name(&arena, pairs[i][0]), pairs[i][1]);
	kp_arena_deinit(&arena);
}

Test(function_names, keep_their_own_part_at_every_width)
{
	static const char *const pairs[][2] = {
		{ "a::b<c::d<e>, f>::(anonymous namespace)::insert(std::pair<g, h> const&) const",
		  "insert" },
		{ "outer::inner::operator<< <std::traits<char> >(stream<char>&, int)",
		  "operator<< <..>" },
		{ "some::space::run(int)::{lambda(a::b)#1}::operator()", "operator()" },
		{ "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "drop" },
		{ "example.org/gr\u00f6\u00dfe/\u65e5\u672c\u8a9e/store.(*Table).Lookup",
		  "Lookup" },
	};
	struct kp_arena arena = { 0 };

	for (size_t i = 0; i < KP_LENGTH(pairs); i++) {
		for (size_t width = 4; width < 50; width++) {
			const char *text = kp_shorten_function(&arena, pairs[i][0], width);

			cr_expect(kp_text_width(text) <= width, "%s exceeds %zu", text, width);
			cr_expect(width < strlen(pairs[i][1]) + 2 || strstr(text, pairs[i][1]),
				  "%s at %zu", text, width);
		}
	}
	kp_arena_deinit(&arena);
}

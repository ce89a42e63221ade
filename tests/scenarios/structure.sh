# Rules of the source that the compiler cannot check.

# Prints each call, in these files, that gives kp_format() a conversion that it lacks. core/ and
# preload/ have no stdio, so whatever they define with a format ends there.
lacking_conversions() {
	local takers known='%%|%[-+ #0]*(\d+|\*)?(\.(\d*|\*))?((hh?|ll?|[zjt])?[diuoxX]|[scp])'
	takers=$(grep -rPzoh '\w+(?=\([^()]*\.\.\.\))' "$ROOT/core" "$ROOT/preload" | sort -zu | tr '\0' '|')
	perl -0777 -sne '
		while (/\b(?:$takers)(\((?:"(?:\\.|[^"\\])*"|\x27(?:\\.|[^\x27])\x27|[^()"]|(?1))*+\))/g) {
			my $call = $&;
			my ($format) = $call =~ s/"\s*PRI\w+/d"/gr =~ /((?:"(?:\\.|[^"\\])*"[^",]*)+)/;
			my $text = join "", $format =~ /"((?:\\.|[^"\\])*)"/g;
			print "$ARGV: $call\n" if $text =~ s/$known//gr =~ /%/;
		}' -- -takers="${takers%|}" -known="$known" "$@"
}

test_no_call_asks_kp_format_for_what_it_lacks() {
	local sources
	need perl
	cat >planted.c <<-'END'
		kp_format(text, sizeof(text), "%s: %.2f", name(")"), 1.5);
		kp_report_warn(report, "100%% "
			"%m");
		kp_fail(err, -1, "%ls", wide);
		kp_append(text, size, "%%f %-4s %016lx %.*s", a, b, c, d); kp_print(arena, "%f", 1.5);
	END
	expect_equal "$(lacking_conversions planted.c | grep -c '^planted')" 3
	mapfile -t sources < <(find "$ROOT"/{core,formats,preload,cli} -name '*.[ch]')
	expect_equal "$(lacking_conversions "${sources[@]}")" ''
}

test_the_objects_of_the_command_form_no_circle() {
	local objects
	mapfile -t objects < <(cd "$ROOT" && find cli core formats -name '*.c' | sed "s|.*|$BUILD/obj/command/&|; s/c$/o/")
	silently "$ROOT/scripts/check-cycles" "${objects[@]}"
}

test_the_objects_of_the_shim_form_no_circle() {
	local objects
	mapfile -t objects < <(find "$BUILD/obj/shim" -name '*.o')
	silently "$ROOT/scripts/check-cycles" "${objects[@]}"
}

test_each_layer_of_the_shim_uses_only_those_below() {
	local layer above=()
	cd "$BUILD/obj/shim/preload"
	expect_equal "$(echo *)" 'boot fds hooks libc process report table'
	for layer in boot hooks report table fds process libc; do
		[ $layer = boot ] || expect_equal "$(comm -12 <(nm -ju $layer/*.o | sort -u) \
			<(nm -jg --defined-only "${above[@]}" | sort -u))" ''
		above+=("$layer"/*.o)
	done
}

test_a_circle_is_found_through_calls_and_data() {
	echo 'void b(void); void a(void) { b(); }' | cc -xc -c -o a.o -
	echo 'extern int c; int b(void) { return c; }' | cc -xc -c -o b.o -
	echo 'int a(void); int c = 1; int d(void) { return a(); }' | cc -xc -c -o c.o -
	silently "$ROOT/scripts/check-cycles" a.o b.o
	must_fail 1 '3 object files are in circles' "$ROOT/scripts/check-cycles" a.o b.o c.o
	must_fail 2 'missing.o' "$ROOT/scripts/check-cycles" a.o missing.o
}

test_the_help_and_the_completion_have_every_export_format() {
	local accepted
	must_fail 2 'takes csv, ' kpshim export --to nothing
	accepted=$(sed -E 's/.* takes (.*), not .*/\1/; s/,| or//g' "$ASIDE/stderr")
	# shellcheck disable=SC2016
	expect_equal "$(bash -c '. "$0"; COMP_WORDS=(kpshim export --to ""); COMP_CWORD=3; _kpshim; echo "${COMPREPLY[*]}"' \
		"$ROOT/cli/completion.bash")" "$accepted"
	must_fail 2 '--by applies to csv, folded and html' kpshim export --to github --by name .
}

# Sanitizers and Valgrind find what they find without the shim, and exit the same way.

# shellcheck source=tests/support/unharmed.sh
. "$ROOT/tests/support/unharmed.sh"

# Keeps the verdicts of a checker's output, and drops the addresses and ids that vary.
# A live thread's table of modules is "possibly lost", and has an entry for each library.
findings() {
	sed -E -e 's/^==[0-9]+== ?//; s/0x[0-9a-f]{9,}/ADDRESS/g; s/ \((pc|pid)[ =].*//; s/ \(suppressed.*//' \
		-e 's/(stack-overflow).*/\1/; s/(possibly lost:) [0-9,]+ bytes/\1/' |
		sed -nE '/Sanitizer|Warning|WARNING|runtime error|is located in|empty stack|SUMMARY: |(definitely|indirectly|possibly) lost:|^kpshim|checked\.c:[0-9]+: |^status |^SIG/p'
}

# finds WORDS COMMAND...    Without the shim the findings have the words, and with it they are the same.
finds() {
	local bare shimmed
	bare=$(outcome "${@:2}" | findings)
	[[ $bare = *"$1"* && ($1 || -z $bare) ]] || fail "even without the shim, ${*:2} gave '$bare', not '$1'"
	shimmed=$(outcome_with_shim "${@:2}" | findings)
	[ "$shimmed" = "$bare" ] || (fail "with the shim, ${*:2} gave '$shimmed', not '$bare'") || true
}

# sanitize COMPILER SANITIZER    Builds ./checked, and tries what every sanitizer must get right.
sanitize() {
	need "$1"
	echo 'int main(void) { return 0; }' >empty.c
	skip_unless "$1 has no $2 sanitizer" "$1" -fsanitize="$2" -o empty empty.c
	# Older runtimes cannot cope with every layout that newer kernels choose.
	if setarch -R true 2>/dev/null; then
		FIXED=(setarch -R)
	fi
	skip_unless "the $2 sanitizer of $1 does not run here" "${FIXED[@]}" ./empty
	"$1" -fsanitize="$2" -O1 -g -D_GNU_SOURCE -I"$ROOT" -o checked "$ROOT/tests/hosts/checked.c"
	export {A,L,M,T,UB}SAN_OPTIONS=symbolize=0
	check '' clean
	expect_all reports/*.json 'any(.final and (.threads | length) >= 5)'
	check '' children
	check SIGABRT aborted
	check SIGTERM terminated
	check SEGV wild_pointer
}

FIXED=()

check() {
	finds "$1" "${FIXED[@]}" ./checked "$2"
}

check_leaks() {
	check '900 byte(s) leaked' leak
	check leaked leak_in_main
	check leaked leaked_arguments
}

check_address() {
	sanitize "$1" address
	check_leaks
	check heap-use-after-free use_after_free
	check stack-buffer-overflow overrun
	check stack-buffer-overflow overrun_in_main
	check stack-overflow deep_recursion
}

check_thread() {
	sanitize "$1" thread
	check 'data race' race
	check heap-use-after-free use_after_free
}

test_gcc_address() {
	check_address gcc
}

test_clang_address() {
	check_address clang
}

test_gcc_leak() {
	sanitize gcc leak
	check_leaks
}

test_clang_leak() {
	sanitize clang leak
	check_leaks
}

test_gcc_thread() {
	check_thread gcc
}

test_clang_thread() {
	check_thread clang
}

test_clang_memory() {
	sanitize clang memory
	check use-of-uninitialized-value uninitialised
}

test_gcc_undefined() {
	sanitize gcc undefined
	check 'signed integer overflow' overflow
}

test_clang_undefined() {
	sanitize clang undefined
	check 'signed integer overflow' overflow
}

# Valgrind 3.19 cannot read the debugging information of every compiler.
prepare_valgrind() {
	need valgrind
	strip -g -o checked "$BUILD/tests/hosts/checked"
	strip -g -o libkpshim.so "$SHIM"
	SHIM=$PWD/libkpshim.so
}

test_memcheck() {
	local memcheck=(valgrind --vgdb=no --error-exitcode=9 --leak-check=full ./checked)
	prepare_valgrind
	finds ' 0 errors' "${memcheck[@]}" clean
	expect_all reports/*.json 'any(.trigger == "exit" and faults > 100 and warns("Valgrind"))'
	finds ' 0 errors' "${memcheck[@]}" children
	finds 'lost: 900 bytes' "${memcheck[@]}" leak
	finds 'status 9' "${memcheck[@]}" use_after_free
	finds 'status 9' "${memcheck[@]}" uninitialised
	finds SIGTERM "${memcheck[@]}" terminated
	finds SIGSEGV "${memcheck[@]}" wild_pointer
}

test_helgrind() {
	local helgrind=(valgrind --vgdb=no --error-exitcode=9 --tool=helgrind ./checked)
	prepare_valgrind
	finds ' 0 errors' "${helgrind[@]}" clean
	expect_all reports/*.json 'any(.trigger == "exit" and faults > 100 and warns("Valgrind"))'
	finds ' 0 errors' "${helgrind[@]}" children
	finds 'status 9' "${helgrind[@]}" race
	finds SIGABRT "${helgrind[@]}" aborted
}

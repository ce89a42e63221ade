# kpshim run --simulate: exact, the same every time, and never whole where it is not.

# simulate [OPTION...] COMMAND...    Leaves its report in out.json.
simulate() {
	local status=0
	need_simulator
	rm -rf reports
	kpshim run -q --simulate -o reports "$@" || status=$?
	cp reports/*.run.json out.json
	return $status
}

instructions() {
	simulate "$@" >/dev/null
	jq .totals.instructions.value out.json
}

# assemble CHOICE
assemble() {
	skip_unless 'these hosts are in x86-64 assembly' test "$(uname -m)" = x86_64
	cc -nostdlib -static "-D$1" -o "$1" "$ROOT/tests/hosts/exact.S"
}

# expect_simulated FILTER    `within_function(NAME)` sums a row's instructions there.
expect_simulated() {
	expect out.json '.stacks as $stacks | def instructions: count("instructions");
		def within_function($name): [.profile[] | select(.event == 0 and $stacks[.stack][1] == $name).value] | add;
		'"$1"
}

test_hand_written_code_is_exact() {
	local choice
	for choice in LOOP:3000004:1000000 BOTH:5250004:2500000 REPEATS:17004:1000; do
		assemble "${choice%%:*}"
		simulate -e instructions,branches,syscalls "./${choice%%:*}"
		expect_equal "${choice%%:*}:$(jq -r '[.totals[].value] | join(":")' out.json)" "$choice:1"
	done
	expect_simulated '.events[0].source == "simulated", (.threads[0] | within_function("_start")) == 17004,
		(.host.simulator | test("Valgrind [0-9]")), .unattributed.instructions.value == 0'
	expect_valid_reports
}

test_each_thread_has_its_name_routine_and_functions() {
	simulate simulated threads 3 5
	expect_simulated '(.threads | map(.name, .start_routine)) == ["simulated", "main", "worker-3", "worker", "worker-5", "worker"],
		(thread("worker-3") | within_function("million")) == 3 * 1000002,
		(thread("worker-5") | within_function("million")) == 5 * 1000002,
		(.threads[] | instructions == ([.profile[].value] | add))'
}

test_the_calls_of_the_header_work() {
	simulate simulated marks >printed
	expect_simulated '.threads[0] | (region("outer/inner") | .calls == 3, (instructions - 3e6 | within(0; 3 * 40))),
		(region("empty") | instructions | within(0; 40)), within_function("million") == 5 * 1000002'
	expect reports/*snapshot-1.json '.trigger == "api", (.final | not), (count("instructions") - 4e6 | within(0; 3e5))'
	awk '{ exit $1 != "instructions" || $2 < 1e6 || $2 > 1e6 + 40 }' printed
	expect_valid_reports
}

test_a_preloaded_shim_stays_out() {
	KPSHIM_OUTPUT=shim/ simulate env LD_PRELOAD="$SHIM" simulated marks
	expect_simulated '[.threads[].regions[]?.name] == ["outer", "outer/inner", "empty"], all(.stacks[][0]; test("kpshim|vgpre") | not)'
	exits 1 exists 'shim/*'
}

test_forks_and_execs_with_no_environment_are_followed() {
	assemble LOOP
	simulate simulated family ./LOOP
	expect_simulated '.nr_processes == 2, (.totals.instructions.partial | not), .warnings == [],
		(.threads | map(within_function("million")) == [3 * 1000002, 2 * 1000002, null]),
		(.threads[2] | .program == "LOOP", instructions == 3000004)'
}

test_static_musl_and_go_programs_are_counted() {
	need musl-gcc
	cc -O2 -D_GNU_SOURCE -I"$ROOT" -static -o static "$ROOT/tests/hosts/simulated.c" 2>/dev/null
	musl-gcc -O2 -D_GNU_SOURCE -I"$ROOT" -o musl "$ROOT/tests/hosts/simulated.c"
	for program in static musl; do
		silently simulate env "./$program" threads 2
		expect_simulated 'thread("worker-2") | .start_routine == "worker", within_function("million") == 2 * 1000002'
	done
	simulate ./musl marks
	expect_simulated '.threads[0] | region("outer").calls == 1'
	build_go hello
	says hello simulate ./hello
	expect_simulated 'any(.threads[]; within_function("main.main") > 0)'
}

test_a_killed_process_keeps_its_counts() {
	for signal in 9 15; do
		exits $((128 + signal)) simulate simulated killed $signal
		expect_simulated ".process.signal == $signal"', (.threads | map(within_function("million")) == [1000002, 2000004]),
			(.threads[0] | region("open") | instructions | within(1e6; 1.001e6))'
	done
}

test_signals_and_snap_take_snapshots() {
	local pid
	need_simulator
	mkfifo in
	exec 9<>in
	kpshim run -q --simulate -o reports sh -c 'echo $$ >pid; exec work serve' <in 9>&- &
	await ls ready
	pid=$(cat pid)
	cp "$(kpshim snap "$pid")" one.json
	kill -USR1 $!
	await exists 'reports/*snapshot-2.json'
	exec 9>&-
	wait $!
	expect one.json ".process.pid == $pid"', .trigger == "signal", count("instructions") > 1e5, .threads[0].state == "running"'
	expect reports/*.run.json '.process.exit_code == 0'
}

test_a_program_sees_its_own_dispositions_and_is_not_flooded() {
	prints SIG_DFL simulate /usr/bin/python3 -c 'import signal; print(repr(signal.getsignal(signal.SIGUSR1)))'
	simulate signallers among child kill
	expect_all reports/*.json '(map(select(.trigger == "signal")) | length | within(1; 9)), any(warns("KPSHIM_SIGNAL"))'
}

test_system_calls_are_counted_but_not_the_vdso() {
	simulate simulated calls 1000 && mv out.json few.json
	simulate simulated calls 3000
	expect_all few.json out.json 'map(count("syscalls")) | .[1] - .[0] == 2000'
}

test_the_cache_model_agrees_with_cachegrind() {
	local ours=L1-icache-load-misses,L1-dcache-load-misses,L1-dcache-store-misses,LLC-load-misses,LLC-store-misses
	need valgrind
	seq 300000 | rev >lines
	export GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS,-FSRM
	valgrind --tool=cachegrind --cache-sim=yes --vgdb=no --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64 \
		--cachegrind-out-file=theirs sort --parallel=1 -S 100M -o /dev/null lines 2>/dev/null
	simulate -e instructions,$ours sort --parallel=1 -S 100M -o /dev/null lines
	# Its columns: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw
	expect out.json --argjson theirs "$(awk '/^summary:/ { printf "[%s,%s,%s,%s,%s,%s]", $2, $3, $6, $9, $7, $10 }' theirs)" \
		'[[.totals[].value], $theirs] | transpose[] | .[1] as $expected | .[0] | near($expected; $expected * 0.02 + 500)'
}

test_the_walks_of_layouts_differ_in_misses_alone() {
	simulate -e instructions,L1-dcache-loads,L1-dcache-load-misses "$BUILD/examples/layouts"
	expect out.json '[thread("rows", "columns")] | (map(count("L1-dcache-loads")) | .[1] / .[0] | near(1; 0.01)),
		(map(count("L1-dcache-load-misses")) | .[1] / .[0] > 10)'
}

test_what_would_measure_the_engine_is_null() {
	says 'measure the engine' simulate -e ' Instructions ,task-clock,page-faults,cycles' true
	expect out.json '[.totals[].value == null] == [false, true, true, true], .process.max_rss_bytes == null'
	must_fail 2 'counts none of these' kpshim run --simulate -e task-clock true
	must_fail 2 'goes with none of' kpshim run --simulate --sample -- true
	must_fail 127 'cannot run' kpshim run --simulate missing
}

test_python_and_rust_repeat_with_their_hash_seeds() {
	local script='print(len({str(i): i for i in range(20000)}), {"a", "b", "c", "d"})'
	need rustc
	rustc -O -o maps - <<<'fn main() { let set: std::collections::HashSet<_> = (0..20000).collect(); println!("{:?}", set.iter().next()); }'
	expect_equal "$(instructions ./maps)" "$(instructions ./maps)"
	# The folder's entries are some of Python's work.
	expect_equal "$(instructions /usr/bin/python3 -I -c "$script")" "$(instructions /usr/bin/python3 -I -c "$script")"
}

test_randomness_is_fixed_unless_kept() {
	expect_equal "$(simulate simulated random)" "$(simulate simulated random)"
	simulate --real-random simulated random | tr ' ' '\n' >drawn
	simulate --real-random simulated random | tr ' ' '\n' >>drawn
	expect_equal "$(sort -u drawn | wc -l)" 4
}

test_mutexes_and_openmp_hardly_vary() {
	cc -O1 -fopenmp -o openmp -xc - <<-'END'
		int main(void)
		{
			for (int round = 0; round < 300; round++)
		#pragma omp parallel for num_threads(2)
				for (int i = 0; i < 2; i++)
					for (volatile int turn = 0; turn < 100000 * i; turn++)
						;
		}
	END
	for command in 'simulated mutex' ./openmp; do
		# shellcheck disable=SC2086
		for _ in 1 2 3; do instructions $command; done >counts
		expect_all counts 'max / min < 1.00001, max < 3.3e8'
	done
}

test_the_users_environment_stays() {
	OMP_WAIT_POLICY=active GLIBC_TUNABLES=glibc.malloc.check=0 VALGRIND_OPTS=--nonsense KEPT='a b' simulate env >seen
	expect_in seen OMP_WAIT_POLICY=active $'GLIBC_TUNABLES=glibc.malloc.check=0\n' 'KEPT=a b'
}

test_the_length_of_the_path_hardly_matters() {
	local folder
	for folder in a "$(printf %077d 1)"; do
		mkdir "$folder"
		cp "$(type -P sort)" "$folder"
		seq 90000 | rev >"$folder/lines"
		(cd "$folder" && instructions "$PWD/sort" --parallel=1 -S 50M lines)
	done >counts
	expect_all counts 'min > 1e8, max / min < 1.0001'
}

test_4096_threads_can_live_and_more_are_told() {
	simulate simulated crowd 4096
	expect out.json '(.threads | length) == 4097, .warnings == []'
	must_fail 1 'threads at once' simulate simulated crowd 5000
	expect out.json .totals.instructions.partial
}

test_an_instruction_that_the_engine_lacks_is_told() {
	assemble LACKING
	says AVX-512 simulate sh -c './LACKING; true'
	expect out.json '.totals.instructions.partial, warns("x86-64-v3")'
}

test_setuid_and_32_bit_children_run_uncounted() {
	assemble LOOP
	cp LOOP setuid && chmod u+s setuid
	says 'setuid ran uncounted' simulate sh -ec './setuid; true'
	expect out.json .totals.instructions.partial
	must_fail 2 setuid kpshim run --simulate ./setuid

	cc -m32 -nostdlib -static -o narrow -xassembler - <<<$'.globl _start\n_start: mov $1, %eax; xor %ebx, %ebx; int $0x80'
	skip_unless '32-bit x86 programs do not run here' ./narrow
	says 'because it is 32-bit' simulate sh -ec './narrow; true'
	expect out.json .totals.instructions.partial
	must_fail 2 32-bit kpshim run --simulate ./narrow
}

test_a_process_that_outlives_the_command_makes_it_partial() {
	mkdir tmp
	TMPDIR=$PWD/tmp simulate true
	expect_equal "$(ls tmp)" ''
	TMPDIR=$PWD/tmp says outlived simulate sh -c 'sleep 30 >/dev/null 2>&1 &'
	expect out.json .totals.instructions.partial
}

test_a_strange_umask_or_another_user_changes_nothing() {
	need_simulator
	share_build
	cp "$BUILD"/{kpshim-simulator,vgpreload_*.so} "$ASIDE/bin"
	silently simulate bash -c "umask 777; $(declare -f unprivileged); unprivileged sh -c '/bin/true; :'"
	expect out.json '.warnings == []'
}

test_a_file_size_limit_is_told() {
	must_fail 126 'file size' simulate bash -c 'ulimit -f 1; /bin/true; exit'
	expect out.json .totals.instructions.partial
}

test_it_runs_on_arm64() {
	job() {
		kpshim run -q --simulate -o threads simulated threads 2
		kpshim run -q --simulate -e instructions,cache-misses -o marks simulated marks
	}
	in_guest job
	cp threads/*.run.json out.json
	expect_simulated 'thread("worker-2") | .start_routine == "worker", (within_function("million") | near(2e6; 10))'
	expect marks/*.run.json 'count("cache-misses") > 0, (.threads[0] | region("outer") | count("instructions") | near(3e6; 200))'
}

test_doctor_and_the_lack_of_a_pmu_point_to_it() {
	need_simulator
	prints "yes  exact instruction counts with no PMU ('run --simulate')" kpshim doctor
	if has_pmu; then skip 'this machine has hardware counters'; fi
	KPSHIM_EVENTS=instructions says --simulate shim /bin/true
}

test_without_valgrind_the_rest_builds_and_says_what_to_install() {
	mkdir bare
	cp "$BUILD/kpshim" bare
	must_fail 2 'install the package valgrind' bare/kpshim run --simulate true
	make -s -n -C "$ROOT" BUILD="$PWD/build" VALGRIND_PC= all >planned
	expect_in planned libkpshim.so
	expect_not_in planned kpshim-simulator
}

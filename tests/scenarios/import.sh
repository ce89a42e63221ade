# kpshim import.

# Sets DATA to a folder of recordings that are too large for the repository.
need_recordings() {
	DATA=$KPSHIM_TEST_DATA/$1
	skip_unless 'the large recordings are not in KPSHIM_TEST_DATA' test -d "$DATA"
}

test_public_perf_files() {
	need_recordings perf-data
	for file in $(jq -r 'keys[]' "$DATA/expected.json"); do
		kpshim import "$DATA/$file" -o "$file.json"
		expect_all "$file.json" "$DATA/expected.json" --arg file "$file" \
			'.[1][$file] == (.[0].totals | map_values(select(.samples > 0) | {samples, period_sum: .value}))'
	done
	expect_all *.json 'length == 20, (.[] | (warns("cut") or warns("damaged") or warns("unknown") | not),
		(.unattributed[].value // 0) == 0)'
	expect *intel_pt* 'count("intel_pt//") == null, (event("intel_pt//").reason | contains("hardware trace"))'
	expect *branch-4* 'warns("branch stacks")'
	expect_all perf_g_fp* *lost_samples* 'map(.lost_records) == [590, 2]'
	expect sleep.data.json '.clock == "monotonic"'
	expect *group_desc-4* '[.events[].group] == [0, 0]'
	for file in *.json; do
		kpshim report "$file"
		for format in csv perfetto folded html prometheus; do
			kpshim export --to $format "$file"
		done
	done >/dev/null
	expect_valid_reports
}

test_every_layout() {
	need zstd
	for variant in attr=64 attr=72,pipe=1 attr=200 attr=1000,pipe=1 layout=0x10087 layout=0x107ef,pipe=1 \
		layout=0x7ef zstd=81 zstd=83,pipe=1; do
		IFS=, read -ra options <<<"$variant"
		support make_recording perf "${options[@]}" | kpshim import - >"$variant.json"
		expect "$variant.json" '[.totals[] | .samples, .value] == [60, 60000, 30, 210],
			[.threads[].name] == ["late", "<b>\ufffd", null],
			[.cpus[].counters[].samples] == [40, 20, 20, 10], .lost_records == 5, .clock == "perf",
			(.intervals | . == sort_by(.start_ns), ([.[].cpus[].counters[].samples] | add) == 90)'
	done
	expect_valid_reports
}

test_every_clock() {
	for clock in 0 1 4 6 7; do
		support make_recording perf clock=$clock | kpshim import -
	done >clocks
	expect_all clocks 'map(.clock) == ["realtime", "monotonic", "monotonic_raw", "monotonic_coarse", "boottime"]'
}

# Compares each thread's samples and periods in `recording` with those in `samples`.
expect_what_perf_script_saw() {
	kpshim import recording >out.json
	jq -r '.threads[] | "\(.tid) \([.counters[].samples] | add) \([.counters[].value] | add)"' out.json | sort >ours
	awk '{ n[$1]++; sum[$1] += $2 } END { for (t in n) printf "%d %d %.0f\n", t, n[t], sum[t] }' samples | sort >theirs
	test -s theirs
	diff ours theirs
}

from_a_file() {
	need_perf
	# On a busy machine, perf now and then records nothing.
	for _ in {1..5}; do
		perf record -N "$@" -o recording work callers 200 100
		perf script -i recording -G -F tid,period >samples
		[ ! -s samples ] || break
	done
	expect_what_perf_script_saw
}

from_a_pipe() {
	need_perf
	for _ in {1..5}; do
		perf record -N "$@" -o - work callers 200 100 >recording
		perf script -i - -G -F tid,period <recording >samples
		[ ! -s samples ] || break
	done
	expect_what_perf_script_saw
}

need_kernel_call_chains() {
	need_perf
	skip_unless "the kernel's call chains are refused here" perf record -N -e cpu-clock -g -o "$ASIDE/chains" true
}

test_user_call_chains() { from_a_file -e cpu-clock -g --user-callchains; }
test_user_call_chains_piped() { from_a_pipe -e cpu-clock -g --user-callchains; }
test_two_events() { from_a_file -e cpu-clock,page-faults -c 100000 --sample-cpu -k monotonic; }
test_two_events_piped() { from_a_pipe -e cpu-clock,page-faults -c 100000 --sample-cpu -k monotonic; }
test_a_sampling_leader() { from_a_file -e '{cpu-clock,page-faults}:S'; }
test_a_sampling_leader_piped() { from_a_pipe -e '{cpu-clock,page-faults}:S'; }
test_compressed() { from_a_file -e cpu-clock -z; }
test_compressed_piped() { from_a_pipe -e cpu-clock -z; }
test_addresses_and_weights() { from_a_file -e cpu-clock --sample-identifier -d -W; }
test_addresses_and_weights_piped() { from_a_pipe -e cpu-clock --sample-identifier -d -W; }

test_call_chains() {
	need_kernel_call_chains
	from_a_file -e cpu-clock -g
}

test_call_chains_piped() {
	need_kernel_call_chains
	from_a_pipe -e cpu-clock -g
}

test_a_directory() { from_a_file -e cpu-clock,page-faults --threads; }
test_a_compressed_directory() { from_a_file -e cpu-clock --threads -z; }

test_a_directory_gives_callers_and_tells_of_its_gaps() {
	need_perf
	need_two_cpus
	perf record -N -e cpu-clock:u --threads --call-graph dwarf --user-callchains -F 500 -o recording work callers 600
	kpshim import recording/ -o whole.json
	expect whole.json 'share_under("heavy_caller") | near(0.75; 0.1)'
	must_fail 2 'import a directory' kpshim import recording/data
	must_fail 2 recording/data.1 kpshim import recording -o recording/data.1

	echo '[ perf record: Woken up 1 times to write data ]' >>recording/data.0
	kpshim import recording -o damaged.json
	expect_all whole.json damaged.json '(map(.totals[].samples) | .[0] == .[1]), (.[1] | warns("data.0 is damaged"), .totals[].partial)'
	rm recording/data.0
	kpshim import recording -o missing.json
	expect missing.json 'warns("data.0: No such file"), .totals[].partial'
	expect_valid_reports
}

test_symbols_need_the_same_build() {
	need_perf
	export HOME=$PWD
	cp "$(which work)" program
	perf record -N -e cpu-clock:u --call-graph dwarf --user-callchains -F 500 -o recording ./program callers 600
	kpshim import recording -o same.json
	expect same.json '(share_under("heavy_caller") | near(0.75; 0.1)), thread("uneven-600").program == "program"'

	support samples_first recording
	kpshim import recording -o reordered.json
	expect_all same.json reordered.json 'map(share_under("heavy_caller")) | .[0] == .[1]'

	cp "$(which regions)" program
	kpshim import recording -o other.json
	expect other.json 'share_under("heavy_caller") == 0, share_under("[program]") > 0.5'
}

test_a_cut_file_gives_what_is_whole() {
	import_cut() {
		support make_recording "$@" >whole
		head -c 2100 whole >cut.data
		kpshim import cut.data -o "$*.json"
		expect "$*.json" 'warns("cut.data is cut short"), (first(.totals[]) | .partial, .value > 0)'
	}
	import_cut perf
	import_cut perf pipe=1
	import_cut i915
	expect_valid_reports

	support make_recording perf >whole
	for size in $(seq 0 37 "$(wc -c <whole)"); do
		head -c "$size" whole >part
		kpshim import part >/dev/null 2>said || expect_equal $? 2
		expect_in said ' part'
	done
}

test_a_damaged_tail_costs_only_the_tail() {
	local size
	need zstd
	echo '[ perf record: Woken up 1 times to write data ]' >text
	head -c 99 /dev/zero >zeros
	tr '\0' '\377' <zeros >ones
	for kind in 'perf pipe=1' 'perf pipe=1 zstd=83' stat i915; do
		read -ra options <<<"$kind"
		support make_recording "${options[@]}" >whole
		kpshim import whole -o whole.json
		for tail in text zeros ones; do
			cat whole $tail | kpshim import - >damaged.json
			expect_all whole.json damaged.json '(map([.totals[].value]) | .[0] == .[1]),
				(.[1] | warns("stdin is damaged at byte"), first(.totals[]).partial)'
		done
	done

	# Damage that begins within a record must not become a count.
	for kind in perf i915; do
		support make_recording $kind >whole
		for size in 2100 2108 2130; do
			head -c $size whole >cut.data
			cat cut.data <(head -c "$(($(wc -c <whole) - size))" /dev/zero | tr '\0' x) >overwritten
			kpshim import cut.data -o cut.json
			kpshim import overwritten -o overwritten.json
			expect_all cut.json overwritten.json '(.[1] | warns("damaged")), (map([.totals[].value] | add) | .[1] - .[0] | within(0; 1000))'
		done
	done
	expect_valid_reports
}

test_events_are_named_wherever_the_file_keeps_names() {
	support make_recording names | kpshim import - >out.json
	expect out.json '[.events[].name] == ["updated", "described", "sched:sched_switch", "old:table", "cpu_atom/cycles/",
		"msr/config=0x5/", "L1-dcache-load-misses", "r1a"], .totals[].samples == 1'
}

test_a_pipe_has_the_names_that_perf_shows() {
	need_perf
	perf record -N -e cpu-clock/name=mine/u,faults:u -c 100000 -o - work callers 50 >recording
	kpshim import recording >out.json
	perf report --stdio -i - <recording >shown
	expect out.json '[.events[].name] == ["mine", "faults:u"]'
	expect_in shown "event 'mine'"
}

test_what_is_not_read_is_told_and_never_zero() {
	support make_recording unread | kpshim import - >out.json
	expect out.json '[.totals[].value] == [5, null, 0, null],
		(event("page-faults").reason | contains("not sampled")), (.events[3].reason | contains("hardware trace")),
		warns("raw data"), warns("context switches"), warns("2 records of unknown types are not read: 60, 200")'
	expect_valid_reports
}

# stacks_of KIND [KEY=VALUE...]
stacks_of() {
	support make_recording "$@" | kpshim import - -o out.json
	kpshim export --to folded out.json | LC_ALL=C sort | paste -sd '|'
}

test_callers_from_branch_records() {
	local whole='[outer];[middle];[leaf] 1|[outer];[middle];[leaf];[kernel] 2'
	expect_equal "$(stacks_of lbr)" "$whole"
	expect out.json 'warns("branch") | not'
	expect_equal "$(stacks_of lbr index=1)" "$whole"
	expect_equal "$(stacks_of lbr depth=15 most=32)" "$whole"
	for options in depth=31 'depth=7 most=8'; do
		read -ra options <<<"$options"
		expect_equal "$(stacks_of lbr "${options[@]}")" "${whole//\[outer/[truncated];[outer}"
	done
	# Jumps are no callers.
	expect_equal "$(stacks_of lbr stack=0)" '[leaf] 1|[leaf];[kernel] 2'
	expect out.json 'warns("branch stacks")'

	need perf
	support make_recording lbr | perf script -i - -F ip,dso >shown
	expect_equal "$(grep -o '/no/[a-z]*' shown | xargs)" '/no/leaf /no/middle /no/outer /no/leaf /no/middle /no/outer'
}

test_deferred_user_call_chains() {
	# The gap is more than is kept at once.
	for gap in 0 150000; do
		expect_equal "$(stacks_of deferred gap=$gap)" \
			'[outer];[kernel] 8|[outer];[middle];[kernel] 4|[outer];[middle];[leaf];[kernel] 3|[truncated];[kernel] 16'
		expect out.json 'count("cpu-clock") == 31, warns("deferred user call chains of 1 samples")'
	done
	expect_valid_reports
}

test_bad_files_name_their_cause() {
	refused() {
		cat >bad
		must_fail 2 "$1" kpshim import bad -o out
		expect_equal "$(cat out)" kept
	}
	echo kept >out
	refused empty </dev/null
	echo hello there | refused neither
	printf 2ELIFREP | refused big-endian
	printf PERFFILE | refused 'another version'
	support make_recording perf pipe=1 >whole
	cat <(head -c 304 whole) <(head -c 64 /dev/zero) | refused corrupt
	support make_recording perf attr=56 | refused corrupt
	support make_recording i915 version=2 | refused 'version 2'
	support make_recording i915 format=7 | refused 'format is 7'
	support make_recording i915 id=1 | refused 'no known generation'
	must_fail 2 'Is a directory' kpshim import .
}

test_gpu_wraps() {
	wraps() {
		support make_recording i915 step=5000000000 "$@" | kpshim import - >out.json
		expect out.json '[.contexts[] | .id, (.start_ns, .end_ns | (. - 1e12) / 1e6)] == [1, 1, 4, 2, 4, 8, 3, 8, 10],
			count("A5") == 9 * 5000000005, count("A33") == 9 * (5000000033 - 4294967296), .warnings == []'
	}
	wraps
	wraps ticks=0xffff0000
	wraps ticks=0xfffff0000
	wraps format=12 id=0x56a5 shift=1 ticks=0x7fff0000
	wraps format=12 id=0x7d40 shift=1 ticks=0x123456789
	wraps format=12 id=0x7d40 ticks=0x123456789
	expect_valid_reports
	support make_recording i915 lost=2 | says 'lost reports 2 times' kpshim import - >/dev/null
}

test_gpu_dumps_of_the_circular_buffer() {
	for options in ticks=0x200000000 ticks=0xffff0000 'format=12 id=0x7d40 shift=1 ticks=0x123456789'; do
		read -ra options <<<"$options"
		for before in 0 1 6 10; do
			support make_recording i915 dump=$before "${options[@]}" | kpshim import -
		done >reports
		expect_all reports '.[0].contexts[0].start_ns == 1000001000000, (map([.contexts, .totals]) | unique | length == 1), .[].warnings == []'
	done
}

test_gpu_metrics() {
	support make_recording i915 >gpu
	support make_recording xml >set.xml
	kpshim import gpu --metrics set.xml >out.json
	expect out.json '.contexts[0].metrics == {Ns: 3e6, Busy: (10 / 24), Twice: 6e6}'
	kpshim report --json out.json >merged.json
	expect merged.json '.metric_units == {Ns: "ns", Busy: "percent"}'
	prints '3.00 ms  0.4%' kpshim report merged.json
	must_fail 2 'depends on itself' kpshim import gpu --metrics <(support make_recording xml 'equation=$Twice')
	must_fail 2 "evaluated at 'UADD'" kpshim import gpu --metrics <(support make_recording xml 'equation=1 UADD')
	must_fail 2 'not valid XML' kpshim import gpu --metrics <(head -c 99 set.xml)
	must_fail 2 "no set 'RenderBasic'" kpshim import gpu --metrics <(sed s/1234/5678/ set.xml)
}

test_gpu_files_agree_with_their_truth_and_with_igt() {
	need_recordings i915-perf
	for name in bdw dg2 dg2-counterwrap hsw icl mtl skl skl-{counterwrap,lastswitch,lost,tswrap} tgl; do
		kpshim import "$DATA/$name.record" -o "$name.json"
		support check_gpu "$name.json" "$DATA/$name.truth.json"
	done
	for pair in hsw:hsw tgl:tglgt2 skl{,-counterwrap,-lastswitch,-lost}:sklgt2; do
		name=${pair%:*}
		kpshim import "$DATA/$name.record" --metrics "$DATA/oa-${pair#*:}.xml" -o "$name.json"
		support check_gpu "$name.json" "$DATA/$name".{truth.json,oracle.txt}
	done
	expect_all *.json 'map(select(.warnings != []) | warns("lost")) == [true]'
	expect_valid_reports
	must_fail 2 'version 2' kpshim import "$DATA/skl-version2.record"
	must_fail 2 'for this GPU' kpshim import "$DATA/bdw.record" --metrics "$DATA/oa-hsw.xml"
}

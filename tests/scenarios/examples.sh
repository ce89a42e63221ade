# Regions from other languages, as examples/ shows them.

# The example prints the same with and without the shim, and only the shim leaves a report.
check_example() {
	expect_equal "$(KPSHIM_OUTPUT=out.json "$@" 2>&1)" 16777216
	exits 1 test -e out.json
	expect_equal "$(shim "$@")" 16777216
	# Filling 16 MiB takes at least eight faults, even with huge pages.
	expect out.json '.threads[0] | ([.regions[] | [.name, .calls]] | sort) == [["fill", 1], ["sum", 1]],
		(region("fill") | faults) >= 8, (region("sum") | count("task-clock")) > 0'
	expect out.json 'warns("region") | not'
}

test_regions_from_python() {
	need /usr/bin/python3
	check_example /usr/bin/python3 "$ROOT/examples/regions.py"
}

test_regions_from_rust() {
	need rustc
	rustc -O -D warnings "$ROOT/examples/regions.rs"
	check_example ./regions
}

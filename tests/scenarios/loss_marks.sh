# What `kpshim run` makes of the marks that the shim leaves for reports that it cannot write.

# Writes the script `lose`, which leaves marks as the shim does. Its arguments are PID.ERRNO.
write_loser() {
	cat >lose <<-'END'
		[ "$KPSHIM_MARK_LOSSES" = 1 ] || exit
		for loss; do : >"$KPSHIM_OUTPUT.kpshim-lost.${KPSHIM_RUN%%:*}.$loss"; done
	END
}

test_a_mark_is_told_and_makes_the_totals_partial() {
	write_loser
	kpshim run -q -o out sh lose 4711.27 4712.28 2>errors
	expect_in errors 'process 4711 could not write its report' 'File too large' 'process 4712' 'No space left'
	expect_equal "$(find out -name '.*')" ''
	kpshim report --json out >merged.json
	expect merged.json '.totals["task-clock"].partial, warns("process 4711")'
}

test_without_a_mark_the_totals_are_whole() {
	write_loser
	mkdir out && : >out/.kpshim-lost.0123456789abcdef.1.27
	silently kpshim run -q -o out sh lose
	expect_equal "$(find out -name '.*')" out/.kpshim-lost.0123456789abcdef.1.27
	kpshim report --json out >merged.json
	expect merged.json '.totals["task-clock"] | .value > 0 and (.partial | not)'
}

test_many_marks_make_few_lines() {
	write_loser
	kpshim run -q -o out sh lose {100..199}.27 2>errors
	expect_in errors '100 reports in all'
	expect_equal "$(wc -l <errors) $(find out -name '.*')" '11 '
}

test_a_mark_is_told_when_the_command_cannot_write_either() {
	write_loser
	prlimit --fsize=10 kpshim run -q -o out sh lose 4711.27 2>&1 | cat >errors || true
	expect_in errors 'process 4711 could not write' 'run.json: File too large'
	expect_equal "$(find out -name '.*')" ''
}

test_the_command_works_under_any_umask() {
	local mask
	share_build
	for mask in 0777 0277 0477 0177; do
		(umask $mask && unprivileged kpshim run --outside -o $mask/deep/er true 2>&1) | cat >summary
		expect_in summary '1 run'
		unprivileged kpshim report --json $mask >merged.json
		(umask $mask && unprivileged kpshim export --to csv -o $mask/new/out.csv - < <(cat merged.json))
		prints task-clock unprivileged cat $mask/new/out.csv
	done
}

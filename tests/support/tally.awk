# Lists the skips and failures in Criterion's TAP files, and counts the outcomes.
# Usage: awk -f tally.awk [-v expected=FILE] [who=NAME] TAP...
# With `expected`, a skip that the file does not list for `who` is a failure.
BEGIN {
	while (expected && (getline line <expected) > 0)
		if (line !~ /^#/ && split(line, fields, /\t+/) == 2)
			allowed[fields[1], fields[2]] = 1
}

{ test = (who ? "as " who ", " : "") ($1 == "not" ? $4 : $3) }

/^not ok/ { failed++; print "FAILED " test }

/^ok/ && !/# SKIP/ { passed++ }

/^ok.*# SKIP/ {
	reason = $0
	sub(/^[^#]*# SKIP */, "", reason)
	if (expected && !(("anyone", reason) in allowed) && !((who, reason) in allowed)) {
		failed++
		print "FAILED " test ": this skip is not in " expected ": " reason
	} else if (reason != "test was skipped") { # Criterion's words for what a filter left out
		skipped++
		print "skipped " test ": " reason
	}
}

END {
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed || !(passed + skipped)
}

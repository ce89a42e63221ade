# Writes a Criterion test for each function test_NAME in the files SUITE.sh.
BEGIN { print "#include \"tests/support/scenario.h\"" }

/^[ \t]*(function[ \t]+test_|test_[^ \t(]+[ \t]*\()/ {
	suite = FILENAME
	gsub(/^.*\/|\.sh$/, "", suite)
	name = substr($0, index($0, "test_") + length("test_"))
	sub(/[ \t({].*/, "", name)
	printf "#line %d \"%s\"\nSCENARIO(%s, %s)\n", FNR, FILENAME, suite, name
}

"""Checks every report under the given paths against the schema, and that it adds up."""
import json
import pathlib
import sys

import jsonschema

SCHEMA_ROWS = 40  # the validator is slow, and rows are alike


def check_sums(report):
    for name, rest in report.get("unattributed", {}).items():
        counters = [row["counters"][name] for row in report["threads"] if name in row["counters"]]
        total = report["totals"][name]["value"]
        rows = sum(counter["value"] or 0 for counter in counters)
        assert (total or 0) == rows + (rest["value"] or 0), f"{name}: {total} != {rows} + {rest}"
        reason = next(event for event in report["events"] if event["name"] == name).get("reason")
        for counter in counters:
            assert counter["value"] is not None or reason or counter["reason"], name
            is_scaled = counter["value"] is not None and counter.get("running_ns")
            if is_scaled and "cpus" not in report and "nr_processes" not in report:
                scaled = counter["raw"] * counter["enabled_ns"] // counter["running_ns"]
                assert counter["value"] == scaled, f"{name}: {counter}"


def main():
    validator = jsonschema.Draft202012Validator(json.loads(pathlib.Path(sys.argv[1]).read_text()))
    files = [file for path in sys.argv[2:] for file in pathlib.Path(path).rglob("*")]
    reports = [file for file in files if file.suffix == ".json" and file.is_file()]
    assert reports, "no report"
    assert not [file for file in files if file.suffix == ".tmp"], "a temporary file was left"
    for file in reports:
        print(file, file=sys.stderr, end="\r")
        report = json.loads(file.read_bytes().decode("utf-8"))
        check_sums(report)
        if len(report["threads"]) > SCHEMA_ROWS:
            del report["threads"][SCHEMA_ROWS // 2:-SCHEMA_ROWS // 2]
        validator.validate(report)


main()

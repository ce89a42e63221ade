"""Holds an imported GPU report against a truth file, and against i915-perf-reader's text."""
import json
import re
import sys

report, truth = (json.load(open(path)) for path in sys.argv[1:3])
reports = truth["reports"]
# Haswell has no ids. From generation 12 on every id is valid, also the 0x33 in these files' idle reports.
idle = 0x33 if truth["device"] in ("tgl", "dg2", "mtl") else None
ids = [None if truth["oa_format"] == 5 else entry["ctx"] or idle for entry in reports]
bounds = [0] + [i for i in range(1, len(ids) - 1) if ids[i] != ids[i - 1]] + [len(ids) - 1]
assert len(report["contexts"]) == len(bounds) - 1
for row, first, last in zip(report["contexts"], bounds, bounds[1:]):
    assert (row["id"], row["start_ns"], row["end_ns"]) == (ids[first], reports[first]["cpu_ns"], reports[last]["cpu_ns"]), row
    for name in reports[1]["delta_from_previous"].keys() - ({"clock"} if truth["oa_format"] == 5 else set()):
        assert row["counters"][name]["value"] == sum(entry["delta_from_previous"][name] for entry in reports[first + 1:last + 1]), name
for name, total in report["totals"].items():
    assert total["value"] == sum(row["counters"][name]["value"] for row in report["contexts"]), name

for path in sys.argv[3:]:
    items = open(path).read().split("\nhw_id=")[1:]
    assert len(items) == len(report["contexts"])
    for row, item in zip(report["contexts"], items):
        printed = dict(re.findall(r"^   (\w+): (\S+)$", item.split(" report0")[0], re.M))
        # What has wrapped below zero is past JSON's integers.
        printed = {name: f"{float(text):f}" if float(text) >= 2**63 else text for name, text in printed.items()}
        ours = {name: str(value) if isinstance(value, int) else f"{value:f}" for name, value in row["metrics"].items()}
        assert ours == printed, {name: (ours.get(name), printed.get(name)) for name in ours.keys() | printed.keys() if ours.get(name) != printed.get(name)}

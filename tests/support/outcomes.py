"""Prints each case of a JUnit file, with its outcome."""
import sys
from xml.etree import ElementTree

OUTCOMES = {"failure": "failed", "error": "raised", "skipped": "skipped", "output": "failed-as-expected"}

lines = []
for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    outcomes = sorted({OUTCOMES[child.tag] for child in case if child.tag in OUTCOMES})
    lines.append(f"{case.get('name')} {'+'.join(outcomes) or 'passed'}")
print(*sorted(lines), sep="\n")

"""Runs the steps of an action.yml as a GitHub runner would, and prints its outputs as JSON.

Usage: run_action.py ACTION-FOLDER CACHE-FOLDER [INPUT=VALUE...]
The caller sets RUNNER_TEMP and GITHUB_PATH. A folder for each key stands in for GitHub's cache.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

folder, caches = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
action = yaml.safe_load((folder / "action.yml").read_text())
inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
for name, value in (word.split("=", 1) for word in sys.argv[3:]):
    assert name in inputs, f"no input {name}"
    inputs[name] = value
context = {f"inputs.{name}": value for name, value in inputs.items()}


def expand(text):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1], ""), text)


def holds(condition):
    name, value = re.fullmatch(r"(\S+) == '(.*)'", condition).groups()
    return context.get(name, "") == value


def use(step):
    saved, path = caches / expand(step["with"]["key"]), expand(step["with"]["path"])
    name = step["uses"].split("@")[0]
    assert name in ("actions/cache/save", "actions/cache/restore"), name
    if name.endswith("save"):
        shutil.copytree(path, saved)
    elif saved.exists():
        shutil.copytree(saved, path, dirs_exist_ok=True)


def run(step):
    assert "${{" not in step["run"], "an input would be read as shell code"
    with tempfile.NamedTemporaryFile("r") as outputs:
        env = {name: expand(value) for name, value in step.get("env", {}).items()}
        env.update(GITHUB_ACTION_PATH=str(folder), GITHUB_OUTPUT=outputs.name)
        status = subprocess.call([step["shell"], "-eo", "pipefail", "-c", step["run"]],
                                 env={**os.environ, **env}, stdout=sys.stderr)
        if status:
            sys.exit(status)
        for name, value in (line.split("=", 1) for line in outputs.read().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value


for step in action["runs"]["steps"]:
    if "if" not in step or holds(step["if"]):
        (use if "uses" in step else run)(step)
print(json.dumps({name: expand(spec["value"]) for name, spec in action["outputs"].items()}))

"""Runs the steps of an action.yml as a GitHub runner would, and prints its outputs as JSON, also after a failure.

Usage: run_action.py ACTION-FOLDER CACHE-FOLDER [INPUT=VALUE...]
The caller sets RUNNER_TEMP, GITHUB_PATH and the job's other variables. JOB_CONTEXT may name a JSON file
with the contexts `github` and `matrix`. A folder for each key stands in for GitHub's cache.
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
context_file = os.environ.pop("JOB_CONTEXT", None)
context = json.loads(Path(context_file).read_text()) if context_file else {}
context["steps"] = {}


def value_of(expression):
    if match := re.fullmatch(r"toJSON\((\w+)\)", expression):
        return json.dumps(context.get(match[1]), indent=2)
    assert re.fullmatch(r"[\w.-]+", expression), expression
    value = context
    for name in expression.split("."):
        value = (value or {}).get(name)
    return "" if value is None else str(value)


def expand(text):
    return re.sub(r"\$\{\{ (.+?) \}\}", lambda match: value_of(match[1]), text)


def holds(condition):
    terms = [re.fullmatch(r"(\S+) ([=!])= '([^']*)'", term).groups() for term in condition.split(" && ")]
    return all((value_of(name) == value) == (sign == "=") for name, sign, value in terms)


def use(step):
    saved, path = caches / expand(step["with"]["key"]), expand(step["with"]["path"])
    name = step["uses"].split("@")[0]
    assert name in ("actions/cache/save", "actions/cache/restore"), name
    if name.endswith("save"):
        shutil.copytree(path, saved)
    elif saved.exists():
        shutil.copytree(saved, path, dirs_exist_ok=True)
    return 0


def run(step):
    assert "${{" not in step["run"], "an input would be read as shell code"
    added = Path(os.environ["GITHUB_PATH"]).read_text().splitlines()
    with tempfile.NamedTemporaryFile("r") as outputs:
        env = {name: expand(value) for name, value in step.get("env", {}).items()}
        env.update(GITHUB_ACTION_PATH=str(folder), GITHUB_OUTPUT=outputs.name,
                   PATH=":".join([*reversed(added), os.environ["PATH"]]))
        status = subprocess.call([step["shell"], "-eo", "pipefail", "-c", step["run"]],
                                 env={**os.environ, **env}, stdout=sys.stderr)
        context["steps"][step.get("id")] = {"outputs": dict(line.split("=", 1) for line in outputs.read().splitlines())}
    return status


context["inputs"] = {name: expand(spec["default"]) for name, spec in action["inputs"].items()}
for name, value in (word.split("=", 1) for word in sys.argv[3:]):
    assert name in context["inputs"], f"no input {name}"
    context["inputs"][name] = value

status = 0
for step in action["runs"]["steps"]:
    if not status and ("if" not in step or holds(step["if"])):
        status = (use if "uses" in step else run)(step)
print(json.dumps({name: expand(spec["value"]) for name, spec in action["outputs"].items()}))
sys.exit(status)

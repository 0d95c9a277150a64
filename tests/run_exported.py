"""Run notebooks' example and test cells against the exported package, not the notebook's own copy of the code.

Each runs in a forked process, inside its module's namespace. Give parts of notebooks' paths, or none for all.
The exit status is 0 if all pass, 3 if each failure is a failed assertion, and 1 otherwise.
"""

import json
import multiprocessing
import os
import re
import sys
import traceback
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path

NOTEBOOKS = Path(__file__).resolve().parents[1] / "nbs"
SKIPPED = re.compile(r"^#\| *(export[si]?|slow|eval: false|default_exp \S+) *$", re.MULTILINE)
ASSERTION_FAILED = 3


def code_cells(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def module_of(path):
    "The name of the module that a notebook exports, if any."
    found = re.search(r"#\| default_exp (\S+)", "\n".join(code_cells(path)))
    return found and f"invfeat.{found[1]}".removesuffix(".__init__")


def run(path):
    os.chdir(path.parent)
    module = module_of(path)
    namespace = vars(import_module(module)) if module else {}
    try:
        for source in code_cells(path):
            if not SKIPPED.search(source):
                exec(compile(source, path.name, "exec"), namespace)
    except AssertionError:
        traceback.print_exc()
        sys.exit(ASSERTION_FAILED)


def statuses_of(paths):
    "Two run at a time. Each is closed as it ends, or the open descriptors would pass macOS's limit."
    waiting = list(reversed(paths))
    running = {}
    statuses = {}
    while waiting or running:
        if waiting and len(running) < 2:
            path = waiting.pop()
            process = multiprocessing.get_context("fork").Process(target=run, args=[path])
            process.start()
            running[process.sentinel] = path, process
            continue
        for sentinel in wait(list(running)):
            path, process = running.pop(sentinel)
            process.join()
            statuses[path] = process.exitcode
            process.close()
    return statuses


def main(parts):
    os.environ |= {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"}
    import torch  # noqa: F401  # once, for all the forks

    notebooks = [
        path for path in sorted(NOTEBOOKS.rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts
    ]
    chosen = [path for path in notebooks if any(part in str(path.relative_to(NOTEBOOKS)) for part in parts)]
    if not chosen:
        sys.exit("no notebook has such a path")
    failures = {path: status for path, status in statuses_of(chosen).items() if status}
    for path in failures:
        print("failed:", path.relative_to(NOTEBOOKS), file=sys.stderr)
    if failures:
        sys.exit(ASSERTION_FAILED if set(failures.values()) == {ASSERTION_FAILED} else 1)


if __name__ == "__main__":
    main(sys.argv[1:] or [""])

"""Run notebooks' example and test cells against the exported package, not the notebook's own copy of the code.

Each runs in a forked process, inside its module's namespace. Give the starts of notebooks' names, or none for all.
"""

import json
import multiprocessing
import os
import re
import sys
from importlib import import_module
from pathlib import Path

NOTEBOOKS = Path(__file__).resolve().parents[1] / "nbs"
SKIPPED = re.compile(r"^#\| *(export[si]?|slow|eval: false|default_exp \w+) *$", re.MULTILINE)


def run(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    module = re.search(r"#\| default_exp (\w+)", "\n".join(sources))
    namespace = vars(import_module(f"invfeat.{module[1]}".removesuffix(".__init__"))) if module else {}
    for source in sources:
        if not SKIPPED.search(source):
            exec(compile(source, path.name, "exec"), namespace)


def passes(path):
    process = multiprocessing.get_context("fork").Process(target=run, args=[path])
    process.start()
    process.join()
    return process.exitcode == 0


if __name__ == "__main__":
    os.environ |= {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"}
    os.chdir(NOTEBOOKS)
    import torch  # noqa: F401  # once, for all the forks

    chosen = [path for start in sys.argv[1:] or [""] for path in sorted(NOTEBOOKS.glob(f"{start}*.ipynb"))]
    failed = [path.name for path in chosen if not passes(path)]
    sys.exit(f"failed: {', '.join(failed)}" if failed or not chosen else 0)

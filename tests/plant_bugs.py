"""Plant one bug at a time in a copy of the package, and fail if its notebook's tests do not notice.

A bug counts as caught only if an assertion fails, and only if the same tests pass on a copy without it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from run_exported import ASSERTION_FAILED, NOTEBOOKS, module_of

ROOT = Path(__file__).resolve().parents[1]


class Bug(NamedTuple):
    notebook: str
    right: str
    wrong: str


BUGS = [
    Bug("ops/10_filters", "kernel / kernel.sum() * counted", "kernel * counted"),
    Bug("ops/10_filters", "weights[:, 1:] *= delta", "weights *= delta"),
    Bug("ops/25_whitening", "(variances + epsilon).rsqrt()", "(variances + epsilon).sqrt()"),
    Bug("ops/35_warping", "[-sin, cos, down]", "[sin, cos, down]"),
    Bug("data/32_official", ".transpose(0, 3, 2, 1)", ".transpose(0, 2, 3, 1)"),
    Bug("rbm/20_contrastive", "h_model, -step)", "h_model, step)"),
    Bug("rbm/20_contrastive", "1 - rate * decay", "1 + rate * decay"),
    Bug("capsules/18_views", "warp(images - ground, matrices) + ground", "warp(images, matrices)"),
    Bug("capsules/18_views", "similarity(zoom * dither,", "similarity(0 * dither,"),
    Bug("capsules/18_views", "warp(softened, moves", "warp(images, moves"),
    Bug("capsules/25_changes", "(before * after + 1e-12)", "(1 + 0 * before * after)"),
    Bug("motion/10_network", "(x * y).sub_(xy)", "(x * y).sub_(xy).neg()"),
    Bug(
        "motion/55_alignment",
        "(left_over + floor) * (1 + left_over / (0.02 * energy + floor))",
        "1 + 0 * floor",
    ),
    Bug("motion/57_bars", "+= centre - found", "+= centre + found"),
    Bug("motion/60_routing", "(cost - other_cost).gt_(0)", "(cost - other_cost).lt_(0)"),
    Bug("features/38_symmetry", "images.transpose(2, 3)", "images.flip(2, 3)"),
    Bug("features/52_maps", "axes.flip(1)[:, :channels]", "axes[:, :channels]"),
    Bug("classifier/37_leave_one_out", " / inverse.diagonal()[:, None]", " * ridge"),
    Bug("features/35_pooling", "region - 0.5", "region"),
    Bug(
        "proposals/05_gated_machine", "[rbm.x_response, -rbm.x_response]", "[rbm.x_response, rbm.x_response]"
    ),
    Bug("proposals/24_key_frames", "[self.zoom, self.zoom, 1]", "[1, 1, 1]"),
    Bug("proposals/50_wholes", "ballots = pose - offsets", "ballots = pose + offsets"),
    Bug("metrics/35_result", "-np.partition(-scores, kept - 1)", "np.partition(scores, kept - 1)"),
    Bug("metrics/62_steps", "pictures, -degrees", "pictures, degrees"),
    Bug("metrics/64_answers", "+ on_map[:2, 2]", "- on_map[:2, 2]"),
    Bug("metrics/70_estimates", "own[name] - other[name]", "own[name] - other[name][::-1]"),
    Bug("classifier/10_solver", "pull = cost * signs * hinge", "pull = cost * signs * hinge / 2"),
]


def run_tests(notebook, bug=None):
    "The notebook's tests, on a copy of the package with the bug in it, or with none."
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "invfeat", Path(scratch, "invfeat"))
        if bug:
            name = module_of(NOTEBOOKS / f"{notebook}.ipynb")
            module = Path(scratch, *name.split(".")).with_suffix(".py")
            source = module.read_text(encoding="utf-8")
            assert source.count(bug.right) == 1, f"{bug.right!r} is not in {name} exactly once"
            module.write_text(source.replace(bug.right, bug.wrong), encoding="utf-8")
        command = [sys.executable, ROOT / "tests" / "run_exported.py", notebook]
        environment = os.environ | {"PYTHONPATH": scratch}
        return subprocess.run(command, env=environment, capture_output=True, text=True)


def control_passes(notebook):
    result = run_tests(notebook)
    if result.returncode:
        print(f"{notebook} fails with no bug planted:\n{result.stderr}", flush=True)
    return result.returncode == 0


def is_caught(bug):
    result = run_tests(bug.notebook, bug)
    verdict = {ASSERTION_FAILED: "caught", 0: "SURVIVED"}.get(result.returncode, "CRASHED")
    print(f"{verdict:9}{bug.notebook}: {bug.wrong}", flush=True)
    if verdict == "CRASHED":
        print(result.stderr, flush=True)
    return verdict == "caught"


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        controls = list(pool.map(control_passes, {bug.notebook for bug in BUGS}))
        catches = list(pool.map(is_caught, BUGS))
    sys.exit(not all(controls + catches))

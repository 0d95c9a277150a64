"""Plant one bug at a time in a copy of the package, and fail if its notebook's tests do not notice."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUGS = [  # the notebook, right code, and wrong code
    ("10_filters", "kernel / kernel.sum() * counted", "kernel * counted"),
    ("10_filters", "weights[:, 1:] *= delta", "weights *= delta"),
    ("11_patches", "(variances + epsilon).rsqrt()", "(variances + epsilon).sqrt()"),
    ("12_boltzmann", "h_model, -step)", "h_model, step)"),
    ("12_boltzmann", "1 - rate * decay", "1 + rate * decay"),
    ("14_encoders", "in (down, across)", "in (across, down)"),
    ("14_encoders", "region - 0.5", "region"),
    ("20_transforms", "[cos, sin, shift[..., :1], -sin,", "[cos, -sin, shift[..., :1], sin,"),
    ("22_capsules", "weights = (before * after + 1e-12)", "weights = (1 + 0 * before * after)"),
    ("32_scores", "-np.partition(-scores, kept - 1)", "np.partition(scores, kept - 1)"),
    ("43_datasets", ".transpose(0, 3, 2, 1)", ".transpose(0, 2, 3, 1)"),
    ("85_gated", "[self.fx, -self.fx]", "[self.fx, self.fx]"),
    ("87_compression", "[self.zoom, self.zoom, 1]", "[1, 1, 1]"),
    ("89_wholes", "h - self.offsets_, (1 - p)", "h + self.offsets_, (1 - p)"),
]

survivors = 0
for notebook, right, wrong in BUGS:
    with tempfile.TemporaryDirectory() as scratch:
        module = shutil.copytree(ROOT / "invfeat", Path(scratch, "invfeat")) / f"{notebook[3:]}.py"
        source = module.read_text(encoding="utf-8")
        assert source.count(right) == 1, f"{right!r} is not in {module.name} exactly once"
        module.write_text(source.replace(right, wrong), encoding="utf-8")
        command = [sys.executable, ROOT / "tests" / "run_exported.py", notebook]
        caught = subprocess.run(
            command, env=os.environ | {"PYTHONPATH": scratch}, capture_output=True
        ).returncode
    print("caught  " if caught else "SURVIVED", notebook, wrong, flush=True)
    survivors += not caught
sys.exit(survivors)

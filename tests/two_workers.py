"""One of two workers that share an experiment and an extraction. nbs/cli/60_rerunning.ipynb starts them.

The arguments are a folder that holds `model` and `digits.npz`, and the second worker's fate: kill or live.
"""

import os
import signal
import sys
import time
from pathlib import Path

import invfeat
from invfeat.core.workers import team
from invfeat.experiments.runner import Cell, Runner
from invfeat.features.extraction import extract_to_file

FOLDER = Path(sys.argv[1])
FATE = sys.argv[2]
RANK = os.environ["RANK"]
real_stream = invfeat.StackedFeatures.stream


def name_worker(seed, device):
    return {"rank": RANK}


def die_once_the_other_has_finished():
    while len(list(FOLDER.glob(".shared.npy.partial/*/[0-9]*"))) < 2:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)


def logged_stream(self, images, indices):
    "Note where each piece starts."
    if len(indices) > 1:  # a single image is read only to find the width
        if FATE == "kill" and RANK == "1":
            die_once_the_other_has_finished()
        with (FOLDER / f"pieces-{FATE}").open("a") as log:
            print(indices.start, file=log)
    return real_stream(self, images, indices)


invfeat.StackedFeatures.stream = logged_stream
features = invfeat.load(FOLDER / "model")
digits = invfeat.load_dataset(FOLDER / "digits.npz").every_image()
with team():
    Runner("cells", FOLDER).run([Cell(str(number), name_worker, {}) for number in range(4)])
    extract_to_file(features, digits, FOLDER / "shared.npy")

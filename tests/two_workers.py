"""One of two workers that share an experiment and an extraction; the command line's notebook starts them."""

import os
import signal
import sys
import time
from pathlib import Path

import invfeat
from invfeat.core.workers import team
from invfeat.experiments.runner import Cell, Runner
from invfeat.features.extraction import extract_to_file

folder, fate = Path(sys.argv[1]), sys.argv[2]
features = invfeat.load(folder / "model")
stream = invfeat.PatchFeatures.stream


def logged_stream(self, images, indices):
    if len(indices) == 1:  # only to find the width
        return stream(self, images, indices)
    if fate == "kill" and os.environ["RANK"] == "1":
        while len(list(folder.glob(".shared.npy.partial/*/[0-9]*"))) < 2:  # until the other's pieces are done
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGKILL)
    with (folder / f"pieces-{fate}").open("a") as log:
        print(indices.start, file=log)
    return stream(self, images, indices)


invfeat.PatchFeatures.stream = logged_stream
with team():
    Runner("cells", folder).run(
        [Cell(str(n), lambda seed, device: {"rank": os.environ["RANK"]}, {}) for n in range(4)]
    )
    extract_to_file(features, folder / "digits.npz", folder / "shared.npy")

"""Peak memory, in MB, and seconds of each streaming job at its usual size and at ten times that."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import crops, pan, report, seconds

# VmHWM is the process's own peak, which getrusage would mix up with its parent's.
PEAK = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
COMMAND = "import sys; from invfeat.cli import main; main(sys.argv[1:])"
RESNET = """
import sys, numpy, invfeat, torchvision
invfeat.invariance(torchvision.models.resnet18(), numpy.load(sys.argv[1], mmap_mode='r'), 'rotation', limit=10)
"""


def cost(label, code, *arguments):
    program, printed = [sys.executable, "-c", f"{code}\n{PEAK}", *map(str, arguments)], []
    taken = seconds(lambda: printed.append(subprocess.run(program, capture_output=True, check=True).stdout))
    return {f"MB, {label}": int(printed[0].split()[-1]) / 1000, f"seconds, {label}": taken}


def video():
    found = {}
    for minutes in 1, 10:
        clip = pan(FOLDER / "clip.avi", minutes * 60 * 25, (576, 304))
        options = ["--method", "temporal", "--hidden", 100, "--epochs", 2, "--out", FOLDER / "model"]
        found |= cost(f"{minutes} min", COMMAND, "train", clip, *options)
    yield "invfeat train on a clip", found


def files():
    training, extraction = {}, {}
    for count in 2000, 20_000:
        (folder := FOLDER / str(count)).mkdir()
        for index, image in enumerate(crops(count)):
            Image.fromarray(image).save(folder / f"{index}.jpg")
        training |= cost(
            f"{count:,} files", COMMAND, "train", folder, "--epochs", 1, "--out", FOLDER / "model"
        )
        extraction |= cost(
            f"{count:,} files", COMMAND, "extract", FOLDER / "model", folder, "--out", FOLDER / "x.npy"
        )
    yield "invfeat train on a folder", training
    yield "invfeat extract on a folder", extraction | {"MB written": (FOLDER / "x.npy").stat().st_size / 1e6}


def invariance():
    found = {}
    for count in 1000, 10_000:
        np.save(FOLDER / "images.npy", crops(count, 40))
        found |= cost(f"{count:,} images", RESNET, FOLDER / "images.npy")
    yield "Invariance of ResNet-18", found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = Path(scratch)
        report("memory", [video, files, invariance], sys.argv[1:])
